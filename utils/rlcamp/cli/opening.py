"""`rlcamp lab`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from rlcamp.course.folder import Course

Browser = Annotated[bool, typer.Option(help="Open a browser window.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="Or the next one that is free.")]


def lab(
    lesson: Annotated[int, typer.Argument(metavar="[N]", help="The lesson's number.")] = 0,
    solutions: Annotated[bool, typer.Option("--solutions", help="Use a solved copy.")] = False,
    browser: Browser = True,
    port: Port = 8888,
) -> None:
    """Open a lesson in JupyterLab, its lab file beside it."""
    from rlcamp.course import copies
    from rlcamp.jupyter.server import serve

    course = Course.find()
    notebook = copies.lesson(course, lesson)
    if solutions:
        course.require_solutions("--solutions")
        course.state.mkdir(exist_ok=True)
        scratch = tempfile.mkdtemp(prefix="solved-", dir=course.state)
        course = copies.solved_copy(course, Path(scratch))
        typer.echo(f"The solved copy is in {course.root}")
    serve(course, notebook, port, browser)
