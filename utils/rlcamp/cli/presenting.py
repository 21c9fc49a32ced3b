"""`rlcamp slides` and `export`."""

import os
import re
from contextlib import chdir
from pathlib import Path
from typing import Annotated

import typer

from rlcamp.cli.opening import Browser, Port
from rlcamp.course.folder import Course
from rlcamp.errors import InputError

_JOBS = min(4, os.cpu_count() or 1)


def slides(
    lesson: Annotated[int, typer.Argument(metavar="N", help="The lesson's number.")],
    browser: Browser = True,
    port: Port = 8888,
    check: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            file_okay=False,
            help="Page through it unseen, report what does not fit, and save the slides in DIR.",
        ),
    ] = None,
) -> None:
    """Present a lesson, solved, with a live kernel. Your own files are left as they are."""
    from rlcamp.course import copies
    from rlcamp.jupyter.server import serve
    from rlcamp.presenting.scratch import OWN_LABS, scratch_course

    course = Course.find()
    notebook = copies.lesson(course, lesson)
    if not course.checks.is_dir():
        typer.echo(OWN_LABS, err=True)
    if check:
        from rlcamp.presenting.rehearsal import rehearse

        result = rehearse(course, lesson, check)
        typer.echo("\n".join(result.problems) or "Every page fits, and every cell ran.")
        typer.echo(f"{len(result.pages)} pages and their contact sheets are in {check}")
        raise typer.Exit(1 if result.problems else 0)
    with scratch_course(course) as scratch, chdir(scratch.root):
        typer.echo("Presenting a temporary copy: what you change in it is gone when this stops.")
        serve(scratch, notebook, port, browser, deck=True)


def export(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, site/ in the course.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The same as DIR.")] = None,
    lessons: Annotated[str | None, typer.Option(help="Such as 0-3,7. By default, all.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Lessons to run at once.")] = _JOBS,
) -> None:
    """Run the lessons and write them as linked HTML pages, with no solution code."""
    from rlcamp.course import copies
    from rlcamp.presenting import destination, running, site
    from rlcamp.presenting.scratch import OWN_LABS

    if folder and out and folder != out:
        raise InputError("Name the folder once: as DIR, or with --out.")
    course = Course.find()
    folder = folder or out or course.root / "site"
    numbers = copies.lessons(course) if lessons is None else _numbers(lessons)
    paths = [copies.lesson(course, number) for number in numbers]
    names = [path.stem for path in paths]
    files = site.fixed_files(course, names)
    destination.require_room(folder, [*files, *site.page_names(names)])
    if not course.checks.is_dir():
        typer.echo(OWN_LABS, err=True)
    typer.echo(f"Running {', '.join(names)} ...", err=True)
    notebooks = running.run_lessons(course, paths, jobs, lambda text: typer.echo(text, err=True))
    destination.replace_export(folder, files | site.pages(notebooks, files))
    typer.echo(f"Open {folder / 'index.html'}")


def _numbers(text: str) -> list[int]:
    numbers: set[int] = set()
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d\d?)(?:-(\d\d?))?\s*", part)
        if not match or not (span := range(int(match[1]), int(match[2] or match[1]) + 1)):
            raise InputError(f"--lessons takes numbers and ranges, such as 0-3,7, not {text!r}.")
        numbers.update(span)
    return sorted(numbers)
