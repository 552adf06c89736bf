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


class Order(BaseModel):
    tags: list[str] = []
    limit: int | None = 5
    note: str = ""
    ticket: str = "none"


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


@pytest.fixture
def again(client, api, operator):
    """again(body, typed) rehearses a batch through the API, then sends its "Run for real" form as a browser would."""

    def send(body, typed=()):
        first = api(operator).post("/api/v1/batches", {"agent": "bank", "rehearsal": True} | body).json()
        form = client.get(f"/batches/{first['id']}/again/").context["form"]
        shown = {field.html_name: field.value() for field in form if field.value() not in (None, False)}
        shown |= {field.html_name: str(field.value() or "").replace("\n", "") for field in form.inputs}
        response = client.post("/batches/new/", shown | dict(typed) | {"launch": ""})
        assert response.status_code == 302, response.context["problem"]
        return Batch.objects.latest("pk")

    with patch.dict(registry.agents(), bank=replace(bank, inputs=Order)):
        yield send


@pytest.mark.parametrize("inputs", [{"tags": ["a", "b"]}, {"limit": None}, {"note": "One\n{order}"}, {"ticket": ""}])
def test_the_real_run_has_the_inputs_that_were_rehearsed(again, inputs):
    real = again({"prompt": "Look up {order}.", "csv": "order,ticket\n007,T-1", "inputs": inputs})
    assert (real.rehearsal, real.inputs) == (False, {"ticket": "{ticket}"} | inputs)


def test_an_input_can_be_changed_for_the_real_run(again):
    body = {"prompt": "Look up {order}.", "csv": "order\n007", "inputs": {"limit": 3, "tags": ["a"], "note": "Hi"}}
    assert again(body, {"input-bank-limit": "4", "input-bank-note": ""}).inputs == {"limit": "4", "tags": ["a"]}


def test_the_real_run_has_the_header_that_was_rehearsed(again):
    assert again({"prompt": "Find {# in stock}.", "csv": "# in stock\n7\n8", "header_line": 1}).rows.count() == 2


@pytest.mark.parametrize("earlier", ["{", "[1]", '{"input-bank-tags": NaN}'])
def test_unreadable_earlier_inputs_get_the_form_back(client, earlier):
    assert client.post("/batches/new/", FORM | {"launch": "", "earlier": earlier}).status_code == 422


@pytest.mark.parametrize("change", [{"rows": "a\0"}, {"agent": "x"}, {"concurrency": ""}, {"key": ""}, {"prompt": ""}])
def test_bad_input_gets_the_form_back(client, change):
    assert client.post("/batches/new/", FORM | {"launch": ""} | change).status_code == 422


def test_a_viewer_has_no_controls(client, browse, viewer):
    url = client.post("/batches/new/", FORM | {"launch": ""}).url
    assert "Cancel all" in client.get(url).text and "Cancel all" not in browse(viewer).get(url).text
    assert browse(viewer).get("/batches/new/").status_code == 403
    assert client.get(f"{url}cancel/").status_code == 405
