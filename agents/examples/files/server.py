"""An MCP server for one folder of text files. It stands alone, so any client can run it: python server.py FOLDER"""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations

LARGEST_FILE_BYTES = 2**20
READS = ToolAnnotations(read_only_hint=True)


def build(root: Path) -> MCPServer:
    server = MCPServer("files", log_level="WARNING")

    @server.tool(title="List a folder", annotations=READS)
    def list_directory(path: str = ".") -> dict[str, Any]:
        """List the files and folders at a path. "." is the top."""
        with inside(root, path) as folder:
            return {"path": path, "entries": [_entry(each) for each in sorted(folder.iterdir())]}

    @server.tool(title="Read a file", annotations=READS)
    def read_file(path: str) -> dict[str, Any]:
        """Read a UTF-8 text file, such as reviews.txt."""
        with inside(root, path) as file:
            if not file.is_file():
                raise ToolError(f"There is no file at {path}. List the folder to see what there is.")
            if file.stat().st_size > LARGEST_FILE_BYTES:
                raise ToolError(f"{path} is larger than {LARGEST_FILE_BYTES:,} bytes.")
            return {"path": path, "content": file.read_text("utf-8-sig")}

    @server.tool(title="Write a file", annotations=ToolAnnotations(idempotent_hint=True))
    def write_file(path: str, content: str, overwrite: bool = False) -> dict[str, Any]:
        """Write a text file, making its folders. One that exists is replaced only with overwrite."""
        with inside(root, path) as file:
            data = content.encode()
            if file.is_dir():
                raise ToolError(f"{path} is a folder.")
            if file.exists() and not overwrite and file.read_bytes() != data:
                raise ToolError(f"{path} already exists. Use another name, or overwrite it if that was asked for.")
            _replace(file, data)
            return {"path": path, "bytes": len(data)}

    return server


@contextmanager
def inside(root: Path, path: str) -> Iterator[Path]:
    """The real place that a path leads to, after `..` and links. Errors do not give the folder's own path away."""
    try:
        if not (place := (root / path).resolve()).is_relative_to(root):
            raise ToolError(f"{path} is outside the folder. Use a relative path, such as reviews.txt.")
        yield place
    except UnicodeError:
        raise ToolError(f"{path} is not UTF-8 text.") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise ToolError(f"{path}: {getattr(error, 'strerror', 'Not a usable path')}.") from None


def _entry(path: Path) -> dict[str, Any]:
    kind = "link" if path.is_symlink() else "folder" if path.is_dir() else "file"
    return {"name": path.name, "type": kind} | ({"bytes": path.stat().st_size} if kind == "file" else {})


def _replace(file: Path, data: bytes) -> None:
    """All or nothing, which is what lets the agent trust this server's errors."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=file.parent, prefix=".", ignore_cleanup_errors=True) as scratch:
        (draft := Path(scratch, "draft")).write_bytes(data)
        os.replace(draft, file)


def seed(root: Path) -> None:
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=root.parent) as scratch, suppress(OSError):  # Another worker's came first.
        shutil.copytree(Path(__file__).with_name("samples"), Path(scratch, "copy"), copy_function=shutil.copyfile)
        os.rename(Path(scratch, "copy"), root)


if __name__ == "__main__":
    top = Path(sys.argv[1]).resolve()
    if not top.exists():
        seed(top)
    build(top).run()
