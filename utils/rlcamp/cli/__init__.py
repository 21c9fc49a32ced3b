"""The `rlcamp` command. Each command imports what it needs, so that the quick ones stay quick."""

import gc
import sys

import typer

from rlcamp.cli import authoring, clinic, grading, learning, opening, playing, presenting, training
from rlcamp.errors import RlcampError

app = typer.Typer(
    help="A deep reinforcement learning bootcamp.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (
    opening.lab,
    learning.check,
    learning.hint,
    learning.reset,
    training.train,
    playing.play,
    clinic.probe,
    clinic.diagnose,
    grading.submit,
):
    kind = training.TrainCommand if command is training.train else None
    app.command(rich_help_panel="Learning", cls=kind)(command)
for tool in (
    authoring.init,
    authoring.build,
    authoring.release,
    grading.grade,
    grading.bundle,
    presenting.slides,
    presenting.export,
):
    app.command(rich_help_panel="Setting up and teaching")(tool)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="replace")  # type: ignore[union-attr]  # a pipe on Windows has no ✓
    # Imports and JAX's tracing make many lasting objects. At the default rate, looking through them
    # for garbage, again and again and once more at exit, takes a fifth of a short run.
    gc.set_threshold(100_000)
    try:
        app(prog_name="rlcamp")
    except (RlcampError, OSError) as error:
        print(f"rlcamp: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, ValueError) else 1)
    finally:
        gc.freeze()
