"""Set up the course on first use, then run it. Needs Python 3.14 or newer and nothing else.

python run.py          opens lesson 00 in JupyterLab
python run.py test     runs the tests
python run.py extras   adds Ray, Box2D and what only the tests need
python run.py ARGS     is `rlcamp ARGS`
"""

import os
import sys
import zlib
from pathlib import Path

OLDEST_PYTHON = (3, 14)
UV = "uv==0.14.1"

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
SCRIPTS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = SCRIPTS / ("python.exe" if os.name == "nt" else "python")
INSTALL = (PYTHON, "-m", "uv", "pip", "install", "-q", "--compile-bytecode", "--python", PYTHON)
READY = VENV / "rlcamp-ready"  # written last: holds the fingerprint of what was installed
EXTRAS = VENV / "rlcamp-extras"  # the same, for the extras
UNFINISHED = VENV / "rlcamp-unfinished"  # written first: this .venv is ours, and incomplete
EXTRA_NEEDS = {
    "ray": "Ray has no build for Python 3.15: delete .venv, and run this with Python 3.14.",
    "box2d": "Box2D is compiled here, which takes a C++ compiler and Python's headers.",
}


def fingerprint() -> str:
    """Change when the pinned versions do, or when the folder is moved."""
    names = "requirements.txt", "requirements-extras.txt", "pyproject.toml"
    pinned = b"".join((ROOT / name).read_bytes() for name in names)
    return str(zlib.crc32(pinned + os.fsencode(ROOT)))


def is_ready(mark: Path = READY) -> bool:
    return PYTHON.exists() and mark.exists() and mark.read_text() == fingerprint()


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)  # standard output is kept for `--json`


def step(doing: str, *command: object, advice: str = "Check your connection.") -> None:
    import subprocess

    say(f"rlcamp: {doing} ...")
    if subprocess.call([str(word) for word in command], cwd=ROOT, stdout=sys.stderr):
        sys.exit(f"rlcamp: {doing} failed (see above). {advice} Then run this command again.")


def is_too_old() -> bool:
    """Whether the Python in .venv is one that the course has left behind."""
    import subprocess

    question = f"import sys; sys.exit(sys.version_info < {OLDEST_PYTHON})"
    return PYTHON.exists() and subprocess.call([str(PYTHON), "-c", question]) != 0


def install() -> None:
    import shutil
    import venv

    if UNFINISHED.exists():
        say("rlcamp: the last set-up did not finish, so it starts again.")
        for path in VENV.iterdir():
            if path.is_dir() and not path.is_symlink():
                shutil.rmtree(path)
    if is_too_old():  # it may hold packages that the learner added, so that is left to them
        sys.exit(f"rlcamp: {VENV} has an older Python. Delete that folder, and run this again.")
    if not PYTHON.exists():
        VENV.mkdir(exist_ok=True)
        UNFINISHED.touch()
        for link in SCRIPTS.glob("python*"):  # left dangling when their Python was uninstalled
            link.unlink()
        venv.create(VENV, symlinks=os.name != "nt")
    READY.unlink(missing_ok=True)
    EXTRAS.unlink(missing_ok=True)

    advice = "On Debian and Ubuntu, install the package python3-venv."
    step("installing pip", PYTHON, "-m", "ensurepip", advice=advice)
    step("installing uv", PYTHON, "-m", "pip", "install", "-q", "--disable-pip-version-check", UV)
    step(
        "installing the course (a few minutes, once)",
        *(*INSTALL, "--reinstall", "-r", "requirements.txt", "--editable", "."),
    )
    step("compiling it", PYTHON, "-m", "compileall", "-q", "utils", advice="")
    UNFINISHED.unlink(missing_ok=True)
    READY.write_text(fingerprint())


def install_extras() -> bool:
    """One at a time, since Ray and Box2D are not built for every system. True if all went in."""
    import subprocess

    failed = []
    for extra in () if is_ready(EXTRAS) else ("ray", "box2d", "outside", "browser"):
        say(f"rlcamp: installing the extra `{extra}` ...")
        pins = "--constraint", "requirements-extras.txt"
        command = *INSTALL, *pins, "-r", "pyproject.toml", "--extra", extra
        if subprocess.call([str(word) for word in command], cwd=ROOT, stdout=sys.stderr):
            failed.append(extra)
    if failed:
        say(f"rlcamp: these could not be installed here (see above): {', '.join(failed)}.")
        for extra in filter(EXTRA_NEEDS.__contains__, failed):
            say(f"  {EXTRA_NEEDS[extra]}")
    else:
        EXTRAS.write_text(fingerprint())
    return not failed


def install_alone() -> None:
    """Install under a lock, so that a second terminal waits instead of starting over."""
    import time

    with open(ROOT / ".venv.lock", "w") as lock:  # the system frees it however we end
        waiting = False
        while True:
            try:
                if sys.platform == "win32":
                    import msvcrt

                    msvcrt.locking(lock.fileno(), msvcrt.LK_NBLCK, 1)
                else:
                    import fcntl

                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except (BlockingIOError, PermissionError):
                if not waiting:
                    say("rlcamp: waiting for the set-up that is running in another terminal ...")
                waiting = True
                time.sleep(0.5)
        if not is_ready():
            install()


def main() -> None:
    if not is_ready():
        if sys.version_info < OLDEST_PYTHON:
            sys.exit(f"rlcamp needs Python 3.14 or newer, and this is {sys.version.split()[0]}.")
        try:
            install_alone()
        except KeyboardInterrupt:
            sys.exit("\nrlcamp: set-up was interrupted. Run the same command to finish it.")
        except OSError as error:
            sys.exit(f"rlcamp: set-up failed: {error}")

    arguments = sys.argv[1:] or ["lab", "0"]
    if arguments[0] == "extras":
        sys.exit(not install_extras())
    if arguments[0] == "test":
        if (ROOT / "solutions").is_dir():
            install_extras()  # without one, its tests are skipped
        os.chdir(ROOT)
        command = [
            "pytest",
            "--numprocesses=auto",
            "--maxprocesses=4",
            "--dist=loadgroup",
            *arguments[1:],
        ]
    else:
        command = ["rlcamp", *arguments]
    command = [str(PYTHON), "-P", "-m", *command]
    os.environ["PATH"] = str(SCRIPTS) + os.pathsep + os.environ.get("PATH", "")
    os.environ["RLCAMP_COURSE"] = str(ROOT)  # for when the current folder is outside any course
    if os.name != "nt":
        os.execv(command[0], command)

    import signal
    import subprocess

    signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C is the child's to handle
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    main()
