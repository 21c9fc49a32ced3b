"""`rlcamp probe` and `rlcamp diagnose`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer

from rlcamp.cli.learning import JsonFlag
from rlcamp.cli.training import _check_first
from rlcamp.course.folder import Course
from rlcamp.errors import RlcampError, explain, raised_at, unknown


def probe(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="A lab, such as ppo or dqn.")],
    solutions: Annotated[bool, typer.Option("--solutions", help="Run the solutions.")] = False,
    seed: Annotated[int, typer.Option(help="Correct code passes on any.")] = 0,
    engine: Annotated[str, typer.Option(help="jax or chainer.")] = "jax",
    as_json: JsonFlag = False,
) -> None:
    """Try an algorithm on tiny tasks with known answers. Exits with 0 only if it passes all."""
    from rlcamp.clinic import probing
    from rlcamp.course.keys import Key

    course = Course.find()
    key = Key.read(course.keys)
    lab = key.lab_called(algorithm)
    if lab is None or lab.algorithm is None:
        raise unknown("algorithm", algorithm, [x.name for x in key.labs.values() if x.algorithm])
    if solutions:
        course.require_solutions("--solutions")
    else:
        _check_first(course, key, lab.name)
    try:
        with redirect_stdout(sys.stderr):  # a debug print in a lab must not spoil the JSON
            module = course.load(f"{'solutions' if solutions else 'labs'}.{lab.name}")
            if not hasattr(module, lab.algorithm):
                raise RlcampError(
                    f"labs/{lab.name}.py has lost its class {lab.algorithm}. "
                    f"See `rlcamp reset {lab.name}`."
                )
            report = probing.probe(getattr(module, lab.algorithm)(), seed=seed, engine=engine)
    except (Exception, SystemExit) as error:
        if isinstance(error, RlcampError) or (where := raised_at(error)) is None:
            raise
        raise RlcampError(f"Probing stopped. {explain(error)}\n{where}") from error
    _finish(report, report.passed, as_json)


def diagnose(
    run: Annotated[
        Path, typer.Argument(metavar="RUN", help="A run's folder, or its progress.csv.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Read a run's logs for signs of trouble. Exits with 0 only if there are none."""
    from rlcamp.clinic import diagnosing

    diagnosis = diagnosing.diagnose(run)
    _finish(diagnosis, not diagnosis.findings, as_json)


def _finish(report: Any, good: bool, as_json: bool) -> None:
    typer.echo(json.dumps(report.as_data()) if as_json else repr(report))
    raise typer.Exit(0 if good else 1)
