"""Test an agent through the real engine, with a scripted model in place of Claude. See docs/testing.md."""

from agents.testing.server import Script, ScriptedModel, Turn, call, together
from agents.testing.trial import Trial, work

__all__ = ["Script", "ScriptedModel", "Trial", "Turn", "call", "together", "work"]
