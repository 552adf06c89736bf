from dataclasses import replace
from unittest.mock import patch

import pytest
from pydantic import BaseModel, Field

from agents.declare import registry
from agents.schedules.models import Schedule
from tests.bank import bank

FORM = {"agent": "bank", "prompt": "Check.", "cron": "0 9 * * *", "time_zone": "UTC", "inputs-bank-days": "7"}


class Period(BaseModel):
    days: int = Field(ge=1)


@pytest.fixture
def client(browse, operator, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "not-used-here")
    with patch.dict(registry.agents(), bank=replace(bank, inputs=Period)):
        yield browse(operator)


def test_inputs_are_saved_shown_again_and_launched(client):
    assert "At 09:00" in client.post("/schedules/new/", FORM | {"preview": "1"}).text and not Schedule.objects.exists()
    url = client.post("/schedules/new/", FORM).url
    assert 'name="inputs-bank-days" value="7"' in client.get(f"{url}edit/").text
    client.post(f"{url}run/")
    assert Schedule.objects.get().firings.get().task.inputs == {"days": 7}


@pytest.mark.parametrize("change", [{"inputs-bank-days": "0"}, {"cron": "x"}, {"time_zone": "\0"}, {"agent": "x"}])
def test_a_mistake_keeps_what_was_typed(client, change):
    response = client.post("/schedules/new/", FORM | change)
    assert response.status_code == 422 and "Check.</textarea>" in response.text


def test_a_colleague_may_pause_but_not_edit(client, browse, person):
    url, colleague = client.post("/schedules/new/", FORM).url, browse(person("otto", "operator"))
    assert "/pause/" in (page := colleague.get(url).text) and "/edit/" not in page
    assert colleague.post(f"{url}edit/", FORM).status_code == 403
