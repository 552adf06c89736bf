import pytest

from agents.testing import call
from tests.sites import Process, free_port, is_open

pytestmark = pytest.mark.django_db(transaction=True)


@pytest.fixture
def remote(ledger_command):
    port = free_port()
    process = Process([*ledger_command, str(port)], lambda: is_open(port))
    process.url = f"http://127.0.0.1:{port}/mcp"
    yield process
    process.stop()


@pytest.mark.parametrize("sessions", [False, True])
def test_a_write_survives_a_restart_of_the_server_while_it_waits(
    launch, agent_with, remote, ledger, tmp_path, sessions
):
    if sessions:
        (tmp_path / "old").touch()
    agent = agent_with(url=remote.url, read_only=["show"])
    trial = launch(call("show", kind="large"), call("pay", ref="A-1"), "Done.", agent=agent)
    assert trial.calls[0].result["size"] == 2_000_000
    remote.stop()
    remote.start()
    assert (trial.approve().status, trial.changes, len(ledger("A-1"))) == ("completed", [("pay", "ok")], 1)


def test_a_write_is_unknown_if_the_server_died_in_it_and_an_error_if_it_was_never_sent(launch, agent_with, remote):
    turns = call("pay", ref="A-1", then="die"), call("pay", ref="A-2"), "Done."
    trial = launch(*turns, agent=agent_with(url=remote.url, trusted=True))
    trial.approve()
    assert trial.changes == [("pay", "unknown")]
    trial.resolve(happened=True)
    assert (trial.approve().status, trial.changes[1]) == ("completed", ("pay", "error"))
    assert "The call was not sent" in trial.calls[1].result["output"]


def test_callable_headers_are_asked_for_again_and_masked(launch, agent_with, remote, tmp_path):
    (token := tmp_path / "token").write_text("Bearer first-sample-token")
    agent = agent_with(url=remote.url, headers=lambda: {"Authorization": token.read_text()})
    trial = launch(call("whoami"), "Done.", agent=agent)
    token.write_text("Bearer second-sample-token")
    assert trial.approve().status == "completed"
    assert '"authorization": "[secret]"' in trial.calls[0].result["output"]


def test_faults_in_the_headers_are_explained(launch, agent_with, remote, tmp_path):
    (tmp_path / "token").write_text("Bearer right")
    for headers, words in [({"Authorization": "Bearer wrong"}, "HTTP 401"), (lambda: {}["vault"], "KeyError: 'vault'")]:
        assert words in launch("Hello.", agent=agent_with(url=remote.url, headers=headers)).task.error
