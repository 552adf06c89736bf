from contextlib import ExitStack

import pytest

from agents.examples.data import sandbox
from agents.testing import Trial


@pytest.fixture(autouse=True)
def fresh_samples(settings, tmp_path):
    settings.FABLE_HOME = tmp_path


@pytest.fixture
def ask(db):
    """ask(agent, prompt) launches it on `demo`, and returns the Trial."""
    with ExitStack() as stack:

        def start(agent, prompt, **options):
            trial = stack.enter_context(Trial(agent))
            assert trial.launch(prompt, **options).model == "demo"
            return trial

        yield start


@pytest.fixture
def bubblewrap():
    if reason := sandbox.why_unavailable():
        pytest.skip(reason)
