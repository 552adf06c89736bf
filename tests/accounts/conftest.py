import pytest

from agents import signals


@pytest.fixture
def announced():
    """Every announcement from here on, as (action, the actor's name or None, details)."""
    heard = []

    def hear(action, actor, details, **kwargs):
        heard.append((action, actor and actor.username, details))

    signals.changed.connect(hear)
    yield heard
    signals.changed.disconnect(hear)
