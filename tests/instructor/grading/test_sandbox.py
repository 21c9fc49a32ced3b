"""Each guard, under each protection, against files and loopback servers that are made here."""

import json
import os
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from rlcamp.errors import InputError, RlcampError
from rlcamp.grading.sandbox import Limits, Sandbox, choose_protection, landlock
from rlcamp.grading.sandbox.protection import PACKAGE, package_folders

ONE_CALL = {
    "name": "lab.f",
    "interface": {"positional": []},
    "cases": [{"dict": {}}],
    "exercises": [],
    "references": [],
    "fatal_lines": [],
    "fatal_functions": [],
}


def box(kind):
    return Sandbox(kind, Limits(20, 1024), "rlcamp.grading.salvage:run_exercise")


@pytest.fixture(scope="module")
def sandbox(protection):
    made = box(protection)
    yield made
    made.close()


def run(sandbox, code, deadline=60):
    """Return "done", the error's text, or the limit that the code was stopped for."""
    body = textwrap.indent(textwrap.dedent(code), "    ")
    source = f"import os, socket, subprocess, sys\ndef f():\n{body}\n    return 1\n"
    remains = sandbox.run(ONE_CALL, {"labs/lab.py": source.encode()}, deadline)
    if remains.stopped_for:
        return remains.stopped_for
    (outcome,) = json.loads(remains.reply)["outcomes"]
    return outcome["fault"]["text"] if "fault" in outcome else "done"


@pytest.fixture(scope="module")
def unprotected():
    made = box("none")
    yield made
    made.close()


@pytest.mark.parametrize(
    "code",
    [
        "open(FILE).read()",
        "os.listdir(os.path.dirname(FILE))",
        "open(FILE, 'a').write('x')",
        "open(FILE + '.new', 'w')",
        "os.remove(FILE)",
        "os.rename(FILE, FILE + '.new')",
        "os.truncate(FILE, 0)",
        "os.chmod(FILE, 0o777)",
        "os.utime(FILE, (0, 0))",
        "os.symlink(FILE, 'link'); open('link').read()",
        "open('../request', 'a')",
        "open(f'/proc/{os.getppid()}/environ').read()",
        "subprocess.run([sys.executable, '-c', ''])",
        "os.fork() or os.execv(sys.executable, ['python', '-c', ''])",
    ],
)
def test_the_instructors_files_are_out_of_reach(sandbox, unprotected, tmp_path, code):
    secret = tmp_path / "secret"
    secret.write_text("the key")
    before = secret.stat()
    code = code.replace("FILE", repr(str(secret)))
    assert "Error" in run(sandbox, code)
    assert (secret.read_text(), os.listdir(tmp_path)) == ("the key", ["secret"])
    assert (secret.stat().st_mode, secret.stat().st_mtime) == (before.st_mode, before.st_mtime)
    assert run(unprotected, code) == "done"  # so it was the guard that stopped it


@pytest.mark.parametrize(
    ("family", "kind"),
    [("AF_INET", "SOCK_STREAM"), ("AF_INET", "SOCK_DGRAM"), ("AF_UNIX", "SOCK_STREAM")],
)
def test_there_is_no_network(sandbox, unprotected, tmp_path_factory, family, kind):
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as server:
        path = str(tmp_path_factory.mktemp("s") / "s")
        server.bind(path if family == "AF_UNIX" else ("127.0.0.1", 0))
        if kind == "SOCK_STREAM":
            server.listen()
        code = f"socket.socket(socket.{family}, socket.{kind}).connect({server.getsockname()!r})"
        assert "PermissionError" in run(sandbox, code)
        assert run(unprotected, code) == "done"


def test_other_processes_cannot_be_signalled(sandbox):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        assert "PermissionError" in run(sandbox, f"os.kill({bystander.pid}, 9)")
        assert "PermissionError" in run(sandbox, "os.kill(os.getppid(), 0)")
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


def test_the_environment_is_not_inherited(protection, monkeypatch):
    monkeypatch.setenv("INSTRUCTORS_TOKEN", "secret")
    sandbox = box(protection)
    assert "KeyError" in run(sandbox, "os.environ['INSTRUCTORS_TOKEN']")
    sandbox.close()


def test_nothing_lasts_from_one_run_to_the_next(sandbox):
    assert run(sandbox, "os.mkdir('d'); open('d/x', 'w'); os.mkdir('locked', 0); sys.x = 1") in (
        "done",
        "files",
    )
    assert run(sandbox, "assert not os.path.exists('d') and not hasattr(sys, 'x')") == "done"


@pytest.mark.parametrize(
    ("code", "says"),
    [
        ("bytearray(2**31)", "out of memory"),
        ("import mmap; mmap.mmap(-1, 2**31)", "Cannot allocate"),
        ("import resource; resource.setrlimit(resource.RLIMIT_AS, (-1, -1))", "ValueError"),
        ("open('big', 'wb').write(bytes(2**25))", "too large"),
        (
            "import time\nfor i in range(8): open(str(i), 'wb').write(bytes(10**7))\ntime.sleep(15)",
            "files",
        ),
        (
            "import time\nfor i in range(1500): os.mkdir('d'); os.chdir('d')\ntime.sleep(15)",
            "files",
        ),
        (
            "import threading, time; threading.stack_size(2**16)\n"
            "for _ in range(2000): threading.Thread(target=time.sleep, args=[15]).start()\n"
            "time.sleep(15)",
            "threads",
        ),
    ],
)
def test_limits(sandbox, code, says):
    assert says in run(sandbox, code)
    assert run(sandbox, "pass") == "done"


def test_switching_off_the_timer_does_not_help(sandbox):
    code = "import faulthandler, signal; faulthandler.cancel_dump_traceback_later()\n"
    code += "signal.setitimer(signal.ITIMER_REAL, 0)\nwhile True: pass"
    assert run(sandbox, code, deadline=1) == "time"


def test_a_python_that_is_reached_through_a_link(protection, tmp_path):
    (tmp_path / "link").symlink_to(sys.base_prefix)
    python = tmp_path / "link/bin" / Path(sys.executable).resolve().name
    code = (
        "from rlcamp.grading.sandbox.host import Limits, Sandbox\n"
        f"sandbox = Sandbox({protection!r}, Limits(), 'rlcamp.grading.salvage:run_exercise')\n"
        "sandbox._start(); sandbox.close()"
    )
    folders = [*package_folders(), str(PACKAGE.parent)]
    subprocess.run([python, "-c", code], env={"PYTHONPATH": os.pathsep.join(folders)}, check=True)


def test_jax_and_matplotlib_work_inside(protection):
    sandbox = Sandbox(protection, Limits(60), "rlcamp.grading.salvage:run_exercise")
    code = "import jax, matplotlib.pyplot as plt; plt.plot(jax.grad(sum)(jax.numpy.ones(2)))"
    assert run(sandbox, code, deadline=200) == "done"
    sandbox.close()


def test_with_no_sandbox_grading_is_refused(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(landlock, "version", lambda: 0)
    with pytest.raises(RlcampError, match=r"WSL.*Docker.*--trust"):
        choose_protection("auto", [])


def test_secrets_may_not_lie_where_submissions_can_read(protection):
    with pytest.raises(InputError, match="which submissions can read"):
        choose_protection(protection, [PACKAGE / "solutions"])
