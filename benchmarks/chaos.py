"""Runs payments on a cluster while its parts are killed and stalled at random, then counts the damage.

    python -m benchmarks.chaos [--tasks 1000] [--faults 50] [--seed 1]

The seed fixes the tasks, the decisions and the faults. Exits with 1 unless nothing was lost, repeated or unapproved.
"""

import argparse
import random
import signal
import sys
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import httpx2

from agents.testing import call
from tests.sites import Site

LEASE = 3
Json = dict[str, Any]


class Chaos:
    def __init__(self, site: Site, options: argparse.Namespace) -> None:
        self.site, self.options = site, options
        self.deadline = time.monotonic() + options.minutes * 60
        plan = random.Random(options.seed)
        self.tools = {f"ref-{n}": plan.choice(["pay", "pay_keyed"]) for n in range(options.tasks)}
        self.to_reject = {ref for ref in self.tools if plan.random() < 0.1}
        self.approved_at: dict[str, float] = {}
        self.task_ids: dict[str, int] = {}
        self.faults: Counter[str] = Counter()
        self.asked: set[int] = set()

    def send(self, method: str, path: str, **options: Any) -> httpx2.Response:
        """Tries until the site answers, as a client with an idempotency key would."""
        while time.monotonic() < self.deadline:
            try:
                if (response := self.site.api().request(method, path, **options)).status_code < 500:
                    return response
            except httpx2.TransportError:
                pass
            time.sleep(0.2)
        raise TimeoutError("The run is out of time.")

    def launch(self) -> None:
        """Keeps pace with the faults, so that each one meets tasks in every state."""
        pace = random.Random(self.options.seed)
        for number, (ref, tool) in enumerate(self.tools.items()):
            while number / len(self.tools) > (self.faults.total() + 1) / (self.options.faults + 1):
                time.sleep(0.05)
            turns = [call("lookup", ref=f"read {ref}"), call(tool, ref=ref, amount=5, seconds=pace.random())]
            script = self.site.model.script(*(replace(turn, delay=pace.random()) for turn in turns), "Done.")
            body = {"agent": "bank", "prompt": f"Refund. {script.tag}"}
            self.task_ids[ref] = self.send("POST", "/tasks", json=body, headers={"Idempotency-Key": ref}).json()["id"]
            time.sleep(0.1)

    def decide(self) -> None:
        """Approves or rejects by the plan, and answers an outcome card truthfully, from the bank's ledger."""
        for card in self.send("GET", "/approvals?status=pending").json()["items"]:
            ref, body = card["arguments"]["ref"], {"revision": card["revision"], "comment": "By the plan."}
            if card["kind"] == "outcome":
                self.asked.add(card["id"])
                verb, body["happened"] = "resolve", bool(self.site.ledger(ref))
            elif (verb := "reject" if ref in self.to_reject else "approve") == "approve":
                self.approved_at.setdefault(ref, time.time())
            self.send("POST", f"/approvals/{card['id']}/{verb}", json=body)

    def harm(self) -> None:
        site, dice = self.site, random.Random(self.options.seed)
        parts = {"web": site.web, "redis": site.redis, "postgresql": site.postgres}
        for _ in range(self.options.faults):
            time.sleep(dice.uniform(1, 3))
            name, stall = dice.choice([*parts, "worker", "worker", "worker"]), dice.random() < 0.4
            process = parts.get(name) or dice.choice(site.workers)
            if stall:
                process.send(signal.SIGSTOP)
                time.sleep(dice.uniform(1, 2 * LEASE))
                process.send(signal.SIGCONT)
            else:
                process.stop()
                time.sleep(dice.random())
                process.start()
            self.faults[f"{name} {'stalled' if stall else 'killed'}"] += 1
            for worker in site.workers:  # As a supervisor would, for one that started while the database was away.
                if worker.popen.poll() is not None:
                    worker.start()

    def run(self) -> Counter[str]:
        with ThreadPoolExecutor() as pool:
            jobs = [pool.submit(self.launch), pool.submit(self.harm)]
            while not all(job.done() for job in jobs) or self.unfinished():
                self.decide()
                time.sleep(0.2)
                [job.result() for job in jobs if job.done()]
        return self.damage()

    def unfinished(self) -> bool:
        for worker in self.site.workers:
            if worker.popen.poll() is not None:
                worker.start()
        paths = [f"/tasks?status={status}" for status in ("waiting", "queued", "running", "waiting")]
        return any(self.send("GET", path).json()["items"] for path in paths)

    def damage(self) -> Counter[str]:
        payments = defaultdict(list)
        for entry in self.site.ledger():
            payments[entry["ref"]].append(entry["at"])
        found = Counter({"tasks lost": 0, "writes repeated": 0, "writes unapproved": 0, "writes misreported": 0})
        for ref in self.tools:
            task = self.send("GET", f"/tasks/{self.task_ids[ref]}").json()
            found["tasks lost"] += task["status"] != "completed"
            found["writes repeated"] += len(payments[ref]) > 1
            found["writes unapproved"] += any(at < self.approved_at.get(ref, float("inf")) for at in payments[ref])
            found["writes misreported"] += [c["outcome"] == "ok" for c in task["changes"]] != [bool(payments[ref])]
        print(f"{sum(len(payments[ref]) for ref in self.tools)} payments, {len(self.to_reject)} rejections")
        print(f"{len(self.asked)} unknown outcomes put before a person")
        return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in {"tasks": 1000, "faults": 50, "seed": 1, "minutes": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, began = parser.parse_args(), time.monotonic()
    with Site(cluster=True, workers=3, FABLE_LEASE_SECONDS=str(LEASE)) as site:
        chaos = Chaos(site, options)
        damage = chaos.run()
        if damage.total():
            print(site.log[-20_000:])
    print(f"{options.tasks} tasks in {time.monotonic() - began:.0f} s; faults: {dict(sorted(chaos.faults.items()))}")
    print(", ".join(f"{count} {name}" for name, count in damage.items()))
    sys.exit(bool(damage.total()))


if __name__ == "__main__":
    main()
