"""Run each as `python -m benchmarks.NAME` from the project's root. They start sites with the tests' own tools."""

import os

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
django.setup()
