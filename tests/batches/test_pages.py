from dataclasses import replace
from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pydantic import BaseModel

from agents.batches.models import Batch
from agents.declare import registry
from tests.bank import bank

FORM = {"key": "k", "agent": "bank", "prompt": "Look up {order}.", "rows": "order\n007", "concurrency": 2}


class Ticket(BaseModel):
    number: int


@pytest.fixture
def client(browse, operator, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-used-here")
    return browse(operator)


def test_only_the_launch_button_launches_and_only_once(client):
    assert "Look up 007." in client.post("/batches/new/", FORM).text and not Batch.objects.exists()
    urls = {client.post("/batches/new/", FORM | {"launch": ""}).url for _ in range(2)}
    assert urls == {Batch.objects.get().get_absolute_url()}


def test_a_refused_launch_keeps_the_files_rows(client):
    file = SimpleUploadedFile("a.csv", b"ticket\nT-55")
    response = client.post("/batches/new/", FORM | {"launch": "", "rows": "", "file": file})
    assert response.status_code == 422 and "no such column" in response.text and "T-55</textarea>" in response.text


def test_a_column_is_given_to_an_input(client):
    with patch.dict(registry.agents(), bank=replace(bank, inputs=Ticket)):
        assert "Line 2: number" in client.post("/batches/new/", FORM).text
        client.post("/batches/new/", FORM | {"launch": "", "input-bank-number": "{order}"})
    assert Batch.objects.get().inputs == {"number": "{order}"}


@pytest.mark.parametrize("change", [{"rows": "a\0"}, {"agent": "x"}, {"concurrency": ""}, {"key": ""}, {"prompt": ""}])
def test_bad_input_gets_the_form_back(client, change):
    assert client.post("/batches/new/", FORM | {"launch": ""} | change).status_code == 422


def test_a_viewer_has_no_controls(client, browse, viewer):
    url = client.post("/batches/new/", FORM | {"launch": ""}).url
    assert "Cancel all" in client.get(url).text and "Cancel all" not in browse(viewer).get(url).text
    assert browse(viewer).get("/batches/new/").status_code == 403
    assert client.get(f"{url}cancel/").status_code == 405
