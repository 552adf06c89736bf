"""The names that an agent's author imports."""

from agents.declare.agent import Agent, Route
from agents.declare.context import ToolContext, ToolError
from agents.declare.mcp.server import MCPServer
from agents.declare.tools import tool

__all__ = ["Agent", "MCPServer", "Route", "ToolContext", "ToolError", "tool"]
