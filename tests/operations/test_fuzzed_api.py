"""Schemathesis against the OpenAPI document. TEST_FUZZ_EXAMPLES and TEST_FUZZ_SEED make a longer or another run."""

import os
import subprocess
import sys

import pytest

from agents.testing import call
from tests import sites

EXAMPLES, SEED = os.environ.get("TEST_FUZZ_EXAMPLES", "8"), os.environ.get("TEST_FUZZ_SEED", "1")
# It learns ids from the answers, and would revoke its own token. These are the viewer's.
SOMEBODY_ELSE = {"person": 5, "token": 5}
# Requests about a thing that exists get further than a 404. Even seeds make these ids up.
KNOWN = {"task": 1, "approval": 1, "schedule": 1, "batch": 1} if int(SEED) % 2 else {}
CONFIGURATION = "[parameters]\n" + "".join(f'"path.{name}_id" = {pk}\n' for name, pk in (SOMEBODY_ELSE | KNOWN).items())


@pytest.mark.timeout(1200)
def test_no_request_causes_a_500():
    with sites.Site(cluster=bool(os.environ.get("TEST_FUZZ_CLUSTER"))) as site:
        site.card(site.launch(call("pay", ref="A", amount=1), "Done."))
        site.model.script("Done.")
        site.post("/schedules", agent="bank", prompt="Go.", cron="0 9 1 1 *", time_zone="UTC")
        site.post("/batches", agent="bank", prompt="Look up {a}.", csv="a,b\n1,2\n")
        (site.folder / "schemathesis.toml").write_text(CONFIGURATION)
        command = [sys.executable, "-m", "schemathesis.cli", "run", f"{site.url}/api/v1/openapi.json"]
        command += ["--header", f"Authorization: Bearer {site.tokens['admin']}", "--checks", "not_a_server_error"]
        command += ["--exclude-path-regex", "notifications"]  # Those would send to whatever address it made up.
        command += ["--phases", os.environ.get("TEST_FUZZ_PHASES", "fuzzing"), "--max-examples", EXAMPLES]
        command += ["--seed", SEED, "--suppress-health-check", "all", "--no-shrink", "--request-timeout", "60"]
        done = subprocess.run(
            command, cwd=site.folder, text=True, capture_output=True, env=site.env | {"NO_PROXY": "*"}
        )
        print(done.stdout[-20_000:], done.stderr[-2000:], site.log[-8000:])
        assert done.returncode == 0 and "Traceback" not in site.log
        assert site.get("/me")["roles"] == ["admin"]
