"""The bundled agents, over sample data. FABLE_AGENTS defaults to this module."""

from agents.examples.refunds import agent as refunds_agent

__all__ = ["refunds_agent"]
