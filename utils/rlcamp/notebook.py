"""What a lesson calls: `start`, `check`, `hint` and `progress`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from rlcamp import engines
from rlcamp.checking.cards import Card, hint_card, progress_card, verdict_card
from rlcamp.checking.checker import Checker
from rlcamp.checking.runner import shared_runner
from rlcamp.checking.verdict import Verdict
from rlcamp.course.copies import lessons
from rlcamp.course.folder import Course
from rlcamp.course.helping import next_hints
from rlcamp.course.keys import Key
from rlcamp.errors import RlcampError

HOW_TO_GET_RAY = (
    "Ray is not installed here. In the course's folder, run `python run.py extras`, or "
    '`pip install ".[ray]"`. Then restart the kernel. Ray has no build for Python 3.15, so '
    "use 3.14."
)


class CheckFailedError(RlcampError, AssertionError):
    """Raised under the card of a check that did not pass, so that nbval fails the cell."""

    def __init__(self, verdicts: list[Verdict]) -> None:
        super().__init__("\n".join(f"{v.exercise}: {v.message}" for v in verdicts))
        self.verdicts = verdicts

    def _render_traceback_(self) -> list[str]:
        return [
            f"{v.exercise} does not pass yet ({v.mistake or v.status}). "
            "Edit the lab file, save it, and run this cell again."
            for v in self.verdicts
        ]


def _shell() -> Any:
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _show(card: Card) -> None:
    if _shell():
        from IPython.display import display

        display(card)
    else:
        print(card.text)


def check(name: str | None = None) -> None:
    """Check an exercise (`"gae.td_errors"`) or a whole lab (`"gae"`), as it is on disk now.

    Shows a card for each, and raises `CheckFailedError` unless all pass.
    """
    course = Course.find()
    checker = Checker(course)
    verdicts = checker.check(name)
    course.forget()  # so that the next `from labs... import` gets the code that was just checked
    for verdict in verdicts:
        _show(verdict_card(verdict, hints=checker.key.exercises[verdict.exercise].hints))
    if failed := [verdict for verdict in verdicts if verdict.status != "pass"]:
        raise CheckFailedError(failed)


def hint(name: str) -> None:
    """Show the next of an exercise's three hints."""
    course = Course.find()
    exercise = Key.read(course.keys).one(name)
    _show(hint_card(exercise.name, next_hints(course, exercise), len(exercise.hints)))


def progress() -> None:
    """Show how far the whole course has come."""
    course = Course.find()
    checker = Checker(course)
    notebooks = {number: _address(path) for number, path in lessons(course).items()}
    _show(progress_card(checker.key, checker.check(), notebooks, _address(course.labs)))


def _address(path: Path) -> str:
    """A link from the running notebook, whose folder is the current one."""
    try:
        return Path(os.path.relpath(path)).as_posix()
    except ValueError:  # it is on another drive
        return ""


def start() -> None:
    """Prepare a notebook: make `labs` importable and keep it fresh, and set the plots' style."""
    course = Course.find()
    shared_runner().start()
    course.forget()
    from rlcamp.plots import use_style

    use_style()
    shell = _shell()
    if shell and "needs_chainer" not in shell.magics_manager.magics["cell"]:
        shell.events.register("pre_run_cell", _LabWatcher(course))
        shell.register_magic_function(_needs_chainer, "cell", "needs_chainer")
        shell.register_magic_function(_needs_ray, "cell", "needs_ray")


class _LabWatcher:
    """Before each cell, forget the imported labs if any file has been saved. It runs none of them,
    so a lab that hangs or exits on import cannot take the kernel before a check explains it."""

    def __init__(self, course: Course) -> None:
        self._course, self._seen = course, course.lab_versions()

    def __call__(self, _cell: Any) -> None:
        if (versions := self._course.lab_versions()) != self._seen:
            self._seen = versions
            self._course.forget()


def _needs_chainer(_line: str, cell: str) -> None:
    """`%%needs_chainer`: run this cell if Chainer is installed, or else say how to get it."""
    _run_if(engines.has_chainer(), cell, engines.HOW_TO_GET_CHAINER)


def _needs_ray(_line: str, cell: str) -> None:
    """`%%needs_ray`: run this cell if Ray is installed, or else say how to get it."""
    _run_if(find_spec("ray") is not None, cell, HOW_TO_GET_RAY)


def _run_if(installed: bool, cell: str, how_to_get: str) -> None:
    if not installed:
        print(f"This cell is skipped. {how_to_get}")
    elif not (result := _shell().run_cell(cell)).success:
        raise RlcampError(f"The cell stopped: {result.error_before_exec or result.error_in_exec!r}")
