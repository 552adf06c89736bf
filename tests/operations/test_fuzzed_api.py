"""Schemathesis against the OpenAPI document. TEST_FUZZ_EXAMPLES and TEST_FUZZ_SEED make a longer or another run."""

import os
import subprocess
import sys

import pytest

from agents.testing import call
from tests import sites

EXAMPLES, SEED = os.environ.get("TEST_FUZZ_EXAMPLES", "4"), os.environ.get("TEST_FUZZ_SEED", "1")
# Ids that the fuzzer will not guess, or it would revoke its own token.
FUZZER = """
from fable_site.accounts import models, tokens
person = models.Person.objects.create(pk=738_291_046, username="fuzzer", roles=["admin"])
print(tokens.issue(person))
person.tokens.update(id=738_291_046)
"""
# Requests about a thing that exists get further than a 404.
KNOWN = "[parameters]\n" + "".join(
    f'"path.{name}" = {value}\n' for name, value in dict(task_id=1, approval_id=1, schedule_id=1, batch_id=1).items()
)


@pytest.mark.timeout(1200)
def test_no_request_causes_a_500():
    with sites.Site(cluster=bool(os.environ.get("TEST_FUZZ_CLUSTER"))) as site:
        site.card(site.launch(call("pay", ref="A", amount=1), "Done."))
        site.model.script("Done.")
        site.post("/schedules", agent="bank", prompt="Go.", cron="0 9 1 1 *", time_zone="UTC")
        site.post("/batches", agent="bank", prompt="Look up {a}.", csv="a,b\n1,2\n")
        (site.folder / "schemathesis.toml").write_text(KNOWN if int(SEED) % 2 else "")
        token = {"Authorization": f"Bearer {site.shell(FUZZER).strip()}"}
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/openapi.json"]
        command += ["--header", f"Authorization: {token['Authorization']}", "--checks", "not_a_server_error"]
        command += ["--exclude-path-regex", "notifications"]  # Those would send to whatever address it made up.
        command += ["--phases", os.environ.get("TEST_FUZZ_PHASES", "fuzzing"), "--max-examples", EXAMPLES]
        command += ["--seed", SEED, "--suppress-health-check", "all", "--no-shrink", "--request-timeout", "60"]
        done = subprocess.run(
            command, cwd=site.folder, text=True, capture_output=True, env=site.env | {"NO_PROXY": "*"}
        )
        print(done.stdout[-20_000:], done.stderr[-2000:], site.log[-8000:])
        assert done.returncode == 0 and "Traceback" not in site.log
        assert site.api().get("/me", headers=token).is_success
