"""Which protection this machine offers, and what a submission may read under it."""

import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path

import rlcamp
from rlcamp.errors import InputError, RlcampError, unknown
from rlcamp.grading.sandbox import landlock, seccomp

PROTECTIONS = {
    "bubblewrap": "bubblewrap, with a system-call filter and resource limits",
    "landlock": "Landlock, with a system-call filter and resource limits",
    "none": "NONE: the submissions were trusted, and could do all that the instructor can",
}
PACKAGE = Path(rlcamp.__file__).resolve().parent
PYTHON = Path(sys.executable).resolve()


def package_folders() -> list[str]:
    return [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]


def readable_paths() -> list[str]:
    """Python, its packages and the system's libraries: no home folder, no course, no /proc."""
    paths: list[str | Path] = [
        *(PYTHON, PACKAGE, sysconfig.get_path("stdlib"), Path(sys.base_prefix, "lib")),
        *package_folders(),
        *("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/etc/ld.so.cache", "/dev/urandom"),
        *("/proc/cpuinfo", "/sys/devices/system/cpu"),
    ]
    # A Python that was installed through a link looks for its library under its real path.
    present = [Path(path) for path in paths if Path(path).exists()]
    return sorted({str(name) for path in present for name in (path, path.resolve())})


def bubblewrap_command(root: Path | None = None) -> list[str]:
    command = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent"]
    command += ["--new-session", "--cap-drop", "ALL", "--dev-bind", "/dev/null", "/dev/null"]
    for path in readable_paths():
        command += ["--dev-bind" if path.startswith("/dev/") else "--ro-bind", path, path]
    if root:
        command += ["--ro-bind", str(root), str(root), "--bind", *[str(root / "work")] * 2]
    return [*command, "--remount-ro", "/"]


def _works(protection: str) -> bool:
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return False
    if protection == "landlock":
        return landlock.version() > 0
    try:
        command = [*bubblewrap_command(), str(PYTHON), "-I", "-S", "-c", ""]
        return subprocess.run(command, capture_output=True).returncode == 0
    except FileNotFoundError:
        return False


def choose_protection(wanted: str, secrets: Iterable[Path]) -> str:
    """Return the name of the protection to use. `secrets` must stay out of its reach."""
    if wanted == "none":
        return wanted
    real = ["bubblewrap", "landlock"]
    if wanted not in ("auto", *real):
        raise unknown("sandbox", wanted, ["auto", *real])
    chosen = next((name for name in real if wanted in ("auto", name) and _works(name)), None)
    if chosen is None:
        raise RlcampError(
            f"No {'' if wanted == 'auto' else wanted + ' '}sandbox works on this machine, and "
            "without one a submission can read and change your files. On Linux, install "
            "bubblewrap, or use a kernel with Landlock (5.13 or newer). On Windows, grade in WSL "
            "2; on macOS, in Docker or another Linux virtual machine. Only if you trust every "
            "submission, pass --trust."
        )
    for secret in secrets:
        for path in readable_paths():
            if secret.resolve().is_relative_to(Path(path).resolve()):
                raise InputError(f"{secret} lies in {path}, which submissions can read. Move it.")
    return chosen
