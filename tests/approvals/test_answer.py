import pytest

from agents.testing import call
from agents.testing.trial import work


@pytest.fixture
def asking(launch):
    return launch(call("ask_user", question="Which account?", choices=["A", "B"]), "Done.")


def test_an_operator_answers_in_their_own_words(asking, decide, operator):
    assert decide(operator, asking, "answer", text="都不是").json()["status"] == "answered"
    work()
    assert asking.script.told[0]["content"] == "都不是"


def test_a_viewer_may_not_and_an_empty_answer_is_refused(asking, decide, viewer, operator):
    assert decide(viewer, asking, "answer", text="A").status_code == 403
    assert decide(operator, asking, "answer", text="  ").status_code == 422


def test_each_kind_of_card_takes_only_its_own_verb(asking, pay, decide, admin):
    assert decide(admin, asking).status_code == 409
    assert decide(admin, waiting := pay(), "answer", text="yes").status_code == 409
    assert decide(admin, waiting, "resolve", happened=True).status_code == 409
