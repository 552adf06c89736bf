"""The guards are tried only against files and listeners that these tests make."""

import errno
import os
import socket
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from agents.examples.data import sandbox
from agents.examples.data.sandbox import LIMITS, MB

pytestmark = pytest.mark.usefixtures("bubblewrap")


def run(code, files=None, **limits):
    return sandbox.run(code, files or {}, replace(LIMITS, **limits))


def test_files_go_in_and_only_new_or_changed_ones_come_out():
    code = "open('新.txt', 'w').write(open('--a b').read() * 2); open('log', 'a').write('!'); print('好')"
    report = run(code, {"--a b": b"x", "log": b"hi"})
    assert (report.status, report.output, report.files) == (0, "好\n", {"新.txt": b"xx", "log": b"hi!"})


def test_there_is_no_network():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        report = run(f"import socket; socket.create_connection({listener.getsockname()}, 5)")
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "ConnectionRefusedError" in report.output


def test_the_workers_environment_and_files_are_out_of_sight(monkeypatch):
    monkeypatch.setenv("PLANTED", "planted value")
    with tempfile.NamedTemporaryFile() as planted:
        os.chmod(planted.name, 0o644)
        report = run(f"import os; print(dict(os.environ), os.path.exists({planted.name!r}))")
    assert "planted value" not in report.output and report.output.endswith(" False\n")


def test_links_and_pipes_are_not_offered(tmp_path):
    (planted := tmp_path / "planted").write_text("planted value")
    report = run(f"import os; os.symlink({str(planted)!r}, 'link'); os.mkfifo('pipe'); os.mkdir('folder')")
    assert (report.status, report.files) == (0, {})


@pytest.mark.parametrize("folder", ["/", "/dev/shm", "/sandbox"])
def test_only_the_bounded_folders_can_be_written(folder):
    assert "Read-only file system" in run(f"open('{folder}/made-by-a-test', 'w')").output


def test_time_is_limited():
    assert run("import time; time.sleep(100)", seconds=1).status is None


def test_memory_is_limited():
    assert "MemoryError" in run("bytearray(300 * 2**20)", memory_bytes=200 * MB).output
    assert "PermissionError" in run("import os; os.memfd_create('uncounted')").output


def test_processes_are_limited_even_when_the_worker_is_root():
    report = run("import subprocess\nfor n in range(30): subprocess.Popen(['sleep', '30']); print(n)")
    assert "BlockingIOError" in report.output and f"\n{LIMITS.processes}\n" not in report.output


@pytest.mark.parametrize("folder", ["/work", "/tmp"])
def test_disk_is_limited(folder):
    code = f"try: [open(f'{folder}/{{n}}', 'wb').write(bytes(2**20)) for n in range(9)]\n"
    code += "except OSError as error: exit(error.errno)"
    assert run(code, disk_bytes=4 * MB).status == errno.ENOSPC


def test_long_output_keeps_its_start_and_end():
    output = run("print('start', 'x' * 10**6, 'end')").output
    assert len(output) < LIMITS.output_bytes + 100 and output.startswith("start") and output.endswith("end\n")


@pytest.mark.parametrize("code", ["for n in range(21): open(str(n), 'w')", "open('sparse', 'w').truncate(30 * 2**20)"])
def test_too_many_or_too_large_files_are_not_kept(code):
    report = run(code)
    assert report.too_much and not report.files


def test_without_a_working_sandbox_nothing_runs(monkeypatch):
    monkeypatch.setattr(sandbox, "_has_worked", False)
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        monkeypatch.setenv("PATH", folder)
        assert "apt install bubblewrap" in sandbox.why_unavailable()
        (bwrap := Path(folder, "bwrap")).write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
        bwrap.chmod(0o755)
        assert "No permissions" in sandbox.why_unavailable()
        with pytest.raises(sandbox.Failed):
            run(f"open('{folder}/ran', 'w')")
        assert not Path(folder, "ran").exists()
