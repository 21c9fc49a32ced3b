"""Run a command in a network namespace that has loopback only: anything that starts Ray has to.

    from tests.instructor.loopback import pytest_on_loopback, run_on_loopback
    python tests/instructor/loopback.py pytest tests/instructor/trainer/on_ray -k impala

Ray's token and its temporary files go into a folder of the command's own, which is then deleted.
"""

import os
import secrets
import shutil
import signal
import socket
import struct
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

INSIDE = "RLCAMP_ON_LOOPBACK"  # an environment variable, set within the namespace


def run_on_loopback(*command, timeout=900, env=None, **options):
    """Return the finished process, with both of its streams in `stdout`.

    `env` adds to the environment. Without Ray or namespaces, skip the test; in CI, fail it.
    """
    import pytest

    if lacking := _lacking():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(lacking)
    with _isolated(command) as (whole, environment), tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            whole,
            env=environment | (env or {}),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
            **options,
        )
        try:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        text = output.read().decode(errors="replace")
    return subprocess.CompletedProcess(whole, process.returncode, text)


def pytest_on_loopback(*arguments, **options):
    """Run pytest there, and fail with its report unless every test passes."""
    command = sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *arguments
    result = run_on_loopback(*command, **options)
    assert result.returncode == 0, f"exit code {result.returncode}\n{result.stdout}"
    return result


def _lacking():
    if not find_spec("ray"):
        return "Ray is not installed"
    return None if _unshare() else "no network namespace can be made here"


@cache
def _unshare():
    """The second form is for a user who is not root."""
    for command in (["unshare", "--net"], ["unshare", "--map-root-user", "--net"]):
        trial = [*command, sys.executable, __file__, "--enter", "true"]
        if shutil.which("unshare") and not subprocess.run(trial, capture_output=True).returncode:
            return command
    return None


@contextmanager
def _isolated(command):
    # Not under pytest's own folder: the path of a Unix socket has room for only 107 bytes.
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        token = Path(folder, "token")
        token.write_text(secrets.token_hex(32))
        inherited = {name: x for name, x in os.environ.items() if not name.startswith("RAY_")}
        yield (
            [*_unshare(), sys.executable, __file__, "--enter", *map(str, command)],
            inherited | {INSIDE: "1", "RAY_TMPDIR": folder, "RAY_AUTH_TOKEN_PATH": str(token)},
        )


def _enter(command):
    """Bring up the new namespace's loopback, as `ip link set lo up` would, and become `command`."""
    import fcntl

    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))
    os.execvp(command[0], command)


if __name__ == "__main__":
    if sys.argv[1] == "--enter":
        _enter(sys.argv[2:])
    if _lacking():
        sys.exit(_lacking())
    with _isolated(sys.argv[1:]) as (whole, environment):
        sys.exit(subprocess.run(whole, env=environment).returncode)
