"""`rlcamp probe` and `rlcamp diagnose`."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from rlcamp.cli.algorithms import running
from rlcamp.cli.learning import JsonFlag
from rlcamp.course.folder import Course


def probe(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="A lab, such as ppo or dqn.")],
    solutions: Annotated[bool, typer.Option("--solutions", help="Run the solutions.")] = False,
    seed: Annotated[int, typer.Option(help="Correct code passes on any.")] = 0,
    engine: Annotated[str, typer.Option(help="jax or chainer.")] = "jax",
    as_json: JsonFlag = False,
) -> None:
    """Try an algorithm on tiny tasks with known answers. Exits with 0 only if it passes all."""
    from rlcamp.clinic import probing
    from rlcamp.course.keys import read_algorithm

    course = Course.find()
    lab = read_algorithm(course.keys, algorithm)
    with running(course, lab, solutions, engine, "Probing") as made:
        report = probing.probe(made, seed=seed, engine=engine)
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
