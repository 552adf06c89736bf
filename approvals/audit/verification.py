"""Checks the log against its chain, while the site goes on writing."""

import re
from dataclasses import dataclass
from typing import Self

from agents.errors import Invalid
from approvals.audit import chain
from approvals.audit.erasure import ERASED
from approvals.audit.models import Entry, Seal

SEALS_AT_ONCE = 40


class Broken(Exception):
    """The message names the first thing that is wrong."""


@dataclass(frozen=True)
class Head:
    """A point in the chain. Kept elsewhere, it proves that nothing before it was cut off or rewritten."""

    number: int = 0
    link: bytes = b""

    def __str__(self) -> str:
        return f"{self.number}:{self.link.hex():0>64}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"([0-9]{1,18}):([0-9a-f]{64})", text.strip().lower())):
            raise Invalid("A head is a number, a colon and 64 hex digits, as `fable audit verify` prints it.")
        return cls(int(match[1]), bytes.fromhex(match[2]))


class Verification:
    """`run` raises Broken, or leaves the totals and the newest head here."""

    def __init__(self, kept: Head | None = None) -> None:
        self.kept, self.head = kept, Head()
        self.entries = self.erased = 0
        self._covered = bytearray()  # By entry id. A set would take gigabytes where this takes megabytes.
        self._erasures: dict[int, int] = {}  # For each task, the id of the last entry that records erasing it.

    def run(self) -> Self:
        self._follow_chain()
        ids = Entry.objects.filter(sealed=True).order_by("pk").values_list("pk", flat=True)
        uncovered = [pk for pk in ids.iterator(10_000) if not self._is_covered(pk)]
        self._follow_chain()  # They may have been sealed since the first pass.
        if stray := [pk for pk in uncovered if not self._is_covered(pk)]:
            raise Broken(f"Entry {stray[0]} is in no seal: it was inserted, or the end of the chain was removed.")
        if self.kept and self.kept.number > self.head.number:
            raise Broken(
                f"The chain ends at seal {self.head.number}, but the head that you kept is seal {self.kept.number}: "
                f"the entries after entry {max(len(self._covered) - 1, 0)} are missing."
            )
        while chain.seal() == chain.BATCH:  # Only now: a process with the wrong key must not add to the chain.
            pass
        self._follow_chain()
        return self

    def _follow_chain(self) -> None:
        while seals := list(Seal.objects.filter(number__gt=self.head.number).order_by("number")[:SEALS_AT_ONCE]):
            members: list[tuple[int, bytes]] = []
            try:
                for seal in seals:
                    self._check_seal(seal, after=members[-1][0] if members else len(self._covered) - 1)
                    members += chain.MEMBER.iter_unpack(seal.members)
            finally:  # A fault in an earlier seal's entries comes first.
                entries = Entry.objects.in_bulk([pk for pk, _ in members])
                for pk, expected in members:
                    self._check_entry(pk, entries.get(pk), expected)

    def _check_seal(self, seal: Seal, after: int) -> None:
        number = self.head.number + 1
        place = f"which follows entry {after}" if after > 0 else "the first"
        if seal.number != number:
            raise Broken(f"Seal {number}, {place}, is missing.")
        if bytes(seal.link) != chain.link(self.head.link, bytes(seal.members)):
            doubt = ", or FABLE_SECRET_KEY is not the key that made it" if number == 1 else ""
            raise Broken(f"Seal {number}, {place}, has been altered{doubt}.")
        self.head = Head(number, bytes(seal.link))
        if self.kept and self.kept.number == number and self.kept != self.head:
            raise Broken(f"Seal {number} is not the head that you kept: the log was rewritten, or is another site's.")

    def _check_entry(self, pk: int, entry: Entry | None, expected: bytes) -> None:
        if entry is None:
            raise Broken(f"Entry {pk} is missing.")
        if chain.entry_hash(entry) != expected:
            raise Broken(f"Entry {pk} has been altered.")
        if entry.content is None and not self._erasure_is_recorded(entry):
            raise Broken(f"Entry {pk} has been erased, and no entry records the erasure.")
        if not self._is_covered(pk):
            self._covered.extend(bytes(max(pk + 1 - len(self._covered), 0)))
            self._covered[pk] = True
            self.entries += 1
            self.erased += entry.content is None

    def _is_covered(self, pk: int) -> bool:
        return 0 <= pk < len(self._covered) and bool(self._covered[pk])

    def _erasure_is_recorded(self, entry: Entry) -> bool:
        """The records are entries too, so the chain vouches for each when the walk reaches it."""
        if entry.task is None:
            return False
        if self._erasures.get(entry.task, 0) < entry.pk:  # Read again: it may have been erased just now.
            for record in Entry.objects.filter(action=ERASED, content__isnull=False).order_by("pk").iterator(100):
                self._erasures |= dict.fromkeys(_tasks_of(record), record.pk)
        return self._erasures.get(entry.task, 0) > entry.pk


def _tasks_of(record: Entry) -> list[int]:
    try:
        return [int(task) for task in (record.details or {})["tasks"]]
    except (ValueError, TypeError, KeyError):
        raise Broken(f"Entry {record.pk} has been altered.") from None
