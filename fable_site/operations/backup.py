"""The embedded set-up as one zip file, and back."""

import os
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from django.conf import settings
from django.core.files.storage import default_storage

from agents.errors import Conflict, Invalid

DATABASE, KEY, FILES = "fable.sqlite3", "secret_key", "files"
DATABASE_FILES = (DATABASE, f"{DATABASE}-wal", f"{DATABASE}-shm")
# zipfile raises RuntimeError for a password, and for a compression that it does not know.
UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, KeyError, sqlite3.DatabaseError)


class Contents(NamedTuple):
    tasks: int
    files: int
    missing: int  # Files that were erased while the backup ran, or had been lost.
    has_key: bool


def existing_database() -> Path:
    if not (path := settings.FABLE_HOME / DATABASE).is_file():
        raise Invalid(f"There is no database in {settings.FABLE_HOME}. Set FABLE_HOME to the site's data folder.")
    return path


def write(target: Path, replace: bool) -> Contents:
    source = existing_database()
    if target.exists() and not replace:
        raise Conflict(f"{target} exists. Give another name, or add --force to replace it.")
    # Beside the target, so that it appears whole or not at all.
    with tempfile.TemporaryDirectory(prefix=".fable-backup-", dir=target.parent) as folder:
        copy, draft = Path(folder, DATABASE), Path(folder, "draft")
        tasks, names = _snapshot(source, copy)
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.write(copy, DATABASE)
            if has_key := not os.environ.get("FABLE_SECRET_KEY"):
                archive.writestr(KEY, settings.SECRET_KEY)
            files = sum(_add_file(archive, name) for name in names)
        _flush(draft)
        draft.replace(target)
    _flush(target.parent)
    return Contents(tasks, files, len(names) - files, has_key)


def _snapshot(source: Path, copy: Path) -> tuple[int, list[str]]:
    """VACUUM reads one moment's state and blocks no writer. Unlike a copy of the pages, it omits deleted text."""
    taken_at = datetime.now(UTC).strftime("%Y-%m-%d %H:%M:%S.%f")
    with closing(sqlite3.connect(source, timeout=30)) as live:
        live.execute("VACUUM INTO ?", [str(copy)])
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("INSERT INTO operations_snapshot (taken_at) VALUES (?)", [taken_at])
        [(tasks,)] = database.execute("SELECT COUNT(*) FROM agents_task")
        return tasks, [name for (name,) in database.execute("SELECT DISTINCT content FROM files_taskfile")]


def _add_file(archive: zipfile.ZipFile, name: str) -> bool:
    """A file is stored before its row and never changes, so the snapshot's are whole unless they have gone."""
    try:
        with default_storage.open(name) as content, archive.open(f"{FILES}/{name}", "w") as member:
            shutil.copyfileobj(content, member)
    except FileNotFoundError:
        return False
    return True


def restore(path: Path, replace: bool) -> tuple[Path | None, bool]:
    """Where the site that was here has been put, and whether the backup had a key. The caller has locked the home."""
    home = settings.FABLE_HOME
    if (occupied := any((home / name).exists() for name in (*DATABASE_FILES, FILES))) and not replace:
        raise Conflict(f"{home} already holds a site. Set FABLE_HOME to a new folder, or add --force to replace it.")
    with tempfile.TemporaryDirectory(prefix=".restoring-", dir=home) as folder:
        _unpack(path, staged := Path(folder))
        has_key = (staged / KEY).exists()
        aside = None
        if occupied:
            aside = Path(tempfile.mkdtemp(prefix=f"replaced-{datetime.now(UTC):%Y%m%d-%H%M%S}-", dir=home))
            _move((*DATABASE_FILES, FILES, KEY), home, aside)
        elif has_key and (home / KEY).exists():  # Most likely made by this very command, but nothing proves it.
            (home / KEY).replace(home / f"{KEY}.replaced")
        _move((KEY, FILES, DATABASE), staged, home)  # The database last: without it, nothing has been restored.
    _flush(home)
    return aside, has_key


def _unpack(path: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            archive.getinfo(DATABASE)
            archive.extractall(folder)
        with closing(sqlite3.connect(folder / DATABASE)) as database:
            marked = database.execute("SELECT 1 FROM operations_snapshot").fetchone()
    except UNREADABLE as error:
        raise Invalid(f"{path} is damaged, or `fable backup` did not make it ({error}). Nothing was changed.") from None
    if not marked:
        raise Invalid(f"`fable backup` did not make {path}. Nothing was changed.")
    for file in filter(Path.is_file, folder.rglob("*")):
        file.chmod(0o600)
        _flush(file)


def _move(names: tuple[str, ...], source: Path, target: Path) -> None:
    for name in names:
        if (source / name).exists():
            (source / name).replace(target / name)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
