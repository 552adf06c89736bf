"""`ctx.files`: a task's files, as its tools see them."""

from collections.abc import Iterator, Mapping

from django.core.files.base import ContentFile

from agents import limits, sql
from agents.errors import Refusal
from agents.files import actions
from agents.files.models import TaskFile


class Folder(Mapping[str, bytes]):
    """File names to their content. Adding a name again keeps both for download, and reads give the newer."""

    def __init__(self, task_id: int) -> None:
        self.task_id = task_id

    def __iter__(self) -> Iterator[str]:
        return iter(self._files())

    def __len__(self) -> int:
        return len(self._files())

    def __contains__(self, name: object) -> bool:
        return name in self._files()

    def __getitem__(self, name: str) -> bytes:
        with self._files()[name].content.open("rb") as content:
            return content.read()

    def add(self, name: str, content: bytes | str) -> None:
        """Raises ValueError for a bad name, or past a limit."""
        with sql.borrowed():
            if TaskFile.objects.filter(task=self.task_id).count() >= limits.FILES_PER_TASK:
                raise ValueError(f"A task may have at most {limits.FILES_PER_TASK} files.")
            try:
                data = content.encode() if isinstance(content, str) else content
                actions.store(name, ContentFile(data), task_id=self.task_id)
            except Refusal as error:
                raise ValueError(str(error)) from None

    def _files(self) -> dict[str, TaskFile]:
        with sql.borrowed():
            return {file.name: file for file in TaskFile.objects.filter(task=self.task_id).order_by("pk")}
