"""What a tool is given, and how it says no."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from agents.files.folder import Folder


class ToolError(Exception):
    """Nothing happened. The call is not retried, and the model is told why."""

    suggestion: str | None = None  # For a subclass with an __init__ of its own.

    def __init__(self, message: str, suggestion: str | None = None) -> None:
        super().__init__(message)
        self.suggestion = suggestion


@dataclass
class ToolContext:
    """Passed to a tool that has a parameter of this type. The model never sees it."""

    idempotency_key: str
    task_id: int
    launched_by: str
    inputs: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def files(self) -> "Folder":
        from agents.files.folder import Folder

        return Folder(self.task_id)
