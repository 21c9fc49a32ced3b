"""Run a lab's algorithm from a command: check it first, and explain what stops it."""

import itertools
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from importlib import import_module
from typing import TYPE_CHECKING, Any

import typer

from rlcamp.course.folder import Course
from rlcamp.errors import RlcampError, explain, raised_at
from rlcamp.importing import lasting_imports

if TYPE_CHECKING:
    from rlcamp.course.keys import LabKey


@contextmanager
def running(
    course: Course, lab: "LabKey", solutions: bool, engine: str, doing: str
) -> Iterator[Any]:
    """Yield a new object of the lab's algorithm. `doing` names the work, in error messages."""
    from concurrent.futures import ThreadPoolExecutor

    with lasting_imports(freeze=True), ThreadPoolExecutor(1) as meanwhile:
        if engine == "jax":
            meanwhile.submit(import_module, "jax")  # the checks run in another process
        if solutions:
            course.require_solutions("--solutions")
        else:
            _check_first(course, lab.name)
    try:
        with redirect_stdout(sys.stderr):  # a debug print in a lab must not spoil the JSON
            module = course.load(f"{'solutions' if solutions else 'labs'}.{lab.name}")
            if (kind := getattr(module, str(lab.algorithm), None)) is None:
                raise RlcampError(
                    f"labs/{lab.name}.py has lost its class {lab.algorithm}. "
                    f"See `rlcamp reset {lab.name}`."
                )
            yield kind()
    except RlcampError:
        raise
    except KeyboardInterrupt as error:
        typer.echo(f"Interrupted{f' at {at}' if (at := raised_at(error)) else '.'}", err=True)
        raise typer.Exit(130) from None
    except (Exception, SystemExit) as error:
        if (where := raised_at(error)) is None:
            raise
        raise RlcampError(f"{doing} stopped. {explain(error)}\n{where}") from error


def _check_first(course: Course, lab: str) -> None:
    """Name any mistake in the labs that training will use; refuse code that hangs or crashes."""
    from rlcamp.checking.cards import headline
    from rlcamp.checking.checker import Checker
    from rlcamp.checking.runner import shared_runner

    checker = Checker(course)
    labs = checker.key.labs_used_by([lab])
    for verdict in itertools.chain.from_iterable(map(checker.check, labs)):
        if verdict.fatal:
            raise RlcampError(f"{verdict.exercise} cannot be trained with. {verdict.message}")
        if verdict.status in ("fail", "error"):
            typer.echo(f"{headline(verdict)} (see `rlcamp check {verdict.exercise}`)", err=True)
    shared_runner().close()
