"""The `fable` command, which is also `manage.py`."""

import os
import sys

import dotenv
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

INHERITED = dict(os.environ)


def main() -> None:
    # The user's settings module and agent modules live in the folder that they start from.
    sys.path.append(os.getcwd())
    dotenv.load_dotenv(".env", interpolate=False, encoding="utf-8-sig")
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "fable_site.settings")
    try:
        __import__(os.environ["DJANGO_SETTINGS_MODULE"])
        execute_from_command_line(sys.argv)
    except ImproperlyConfigured as error:
        sys.exit(str(error))
