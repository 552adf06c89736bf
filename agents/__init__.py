"""The names that an agent's author imports."""

from agents.declare.agent import Agent, Route
from agents.declare.context import ToolContext, ToolError
from agents.declare.tools import tool

__all__ = ["Agent", "Route", "ToolContext", "ToolError", "tool"]
