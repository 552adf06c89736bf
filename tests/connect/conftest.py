import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from agents import Agent, MCPServer


@pytest.fixture
def ledger_command(ledger, tmp_path):
    return [sys.executable, str(Path(__file__).with_name("ledger_server.py")), str(tmp_path / "ledger")]


@pytest.fixture
def agent_with():
    """agent_with(command=…) is an agent whose only tools are that MCP server's."""
    with ExitStack() as stack:

        def declare(**options):
            stack.callback((server := MCPServer(**options)).close)
            return Agent(name="connected", instructions="Use the server.", tools=[server])

        yield declare
