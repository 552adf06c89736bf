"""Entries as the API shows them, and as files."""

from typing import Literal

from django.db.models import QuerySet
from django.http import StreamingHttpResponse

from agents import jsontext
from agents.history import spreadsheet
from agents.jsontext import Json
from approvals.audit.filters import oldest_first
from approvals.audit.models import Entry

Format = Literal["csv", "jsonl"]
COLUMNS = ["id", "time (UTC)", "action", "person", "task", "agent", "details"]


def describe(entry: Entry) -> Json:
    return {
        "id": entry.pk,
        "at": entry.at,
        "action": entry.action,
        "person": entry.person or None,
        "task": entry.task,
        "agent": entry.agent or None,
        "details": entry.details,
        "sealed": entry.sealed,
    }


def download(entries: QuerySet[Entry], format: Format) -> StreamingHttpResponse:
    found = oldest_first(entries)
    if format == "csv":
        rows = ([e.pk, e.at, e.action, e.person, e.task, e.agent, e.content or "(erased)"] for e in found)
        return spreadsheet.download("audit.csv", COLUMNS, rows)
    lines = (jsontext.dumps(describe(entry)) + "\n" for entry in found)
    headers = {"Content-Disposition": 'attachment; filename="audit.jsonl"'}
    return StreamingHttpResponse(lines, content_type="application/x-ndjson", headers=headers)
