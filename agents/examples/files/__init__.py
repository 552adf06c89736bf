"""The files agent: an MCP server's tools beside Python ones, with a write that waits for a person."""

import os
import sys
from pathlib import Path

from django.conf import settings

from agents import Agent, MCPServer
from agents.examples.files.analysis import analyze_sentiment, calculate_statistics
from agents.examples.files.rules import stand_in


class SampleFolder(os.PathLike[str]):
    """Looked up when the server starts, so that importing this module needs no settings."""

    def __fspath__(self) -> str:
        return str(settings.FABLE_HOME / "sample-files")


server = MCPServer(
    command=[sys.executable, "-P", Path(__file__).with_name("server.py"), SampleFolder()],
    trusted=True,  # It is ours: its annotations are true, and a write that fails has changed no file.
    subject={"write_file": "path"},
    timeout=30,
)

agent = Agent(
    name="files",
    description="Reads and writes a folder of sample files through an MCP server, with sentiment and statistics.",
    instructions="""
        You work with the text files in one folder of sample data. Paths are relative to it.

        List the folder when you do not know a file's name, and read a file before you say what is in it. Use
        analyze_sentiment and calculate_statistics rather than judging or adding up yourself. Write a file only when
        you are asked to, and overwrite one only when you are told to replace it.
    """,
    tools=[server, analyze_sentiment, calculate_statistics],
    examples=[
        "Analyse the sentiment of each review in reviews.txt and save a report to report.md.",
        "What files are in the folder?",
        "分析這句話的情感：「這個產品真的很棒，我非常喜歡！」",
        "Calculate statistics for the numbers 1 to 10.",
        "Give me statistics for sales.csv.",
        'Write "Call the supplier on Monday." to notes/todo.txt.',
    ],
    stand_in=stand_in,
)
