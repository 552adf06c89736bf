"""Runs pytest with the in-process tests' database on a throwaway PostgreSQL: `python -m tests.on_postgresql ARGS`."""

import os
import subprocess
import sys
from contextlib import ExitStack

import django

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    from tests.sites import Postgres

    with ExitStack() as stack:
        environment = os.environ | {"TEST_DATABASE_URL": Postgres(stack).url}
        sys.exit(subprocess.run([sys.executable, "-m", "pytest", *sys.argv[1:]], env=environment).returncode)
