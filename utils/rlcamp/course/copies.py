"""Copies of the course. Labs come from the keys and notebooks lose their outputs, so that
nothing typed or run in the source can give an answer away."""

import json
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import rlcamp
from rlcamp.course.files import LABS_INIT, write
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.course.stubs import without_markers
from rlcamp.errors import InputError, unknown

# What a release holds beside the lessons: a list of what may go, not of what may not.
_RELEASED = (
    *("README.md", "CHANGELOG.md", "LICENSE", ".gitignore"),
    *("run.py", "pyproject.toml", "requirements*.txt", "environment.yml"),
    *("docs/*.md", "docs/images/*", "tests/library/*.py"),
    *(f"utils/rlcamp/**/*.{kind}" for kind in ("py", "json", "html", "css", "js", "toml", "typed")),
)


def packaged_course() -> Course:
    """The lessons that came with this installation: in the wheel, or in its checkout."""
    package = Path(rlcamp.__file__).resolve().parent
    return Course(package / "template" if (package / "template").is_dir() else package.parents[1])


def init(destination: Path) -> list[Path]:
    """Add the notebooks and labs that `destination` lacks, and return them."""
    _require_folder(destination)
    added = []
    for name, content in _lesson_files(packaged_course(), solved=()):
        if not (destination / name).exists():
            write(destination / name, content)
            added.append(destination / name)
    return added


def release(course: Course, destination: Path, reveal: Collection[str] = ()) -> None:
    """Write a self-contained learner's copy, with the labs in `reveal` solved."""
    _require_folder(destination)
    if destination.exists() and any(destination.iterdir()):
        raise InputError(f"{destination} is not empty. Release into a new folder.")
    if not (course.root / "run.py").exists():
        raise InputError("A release is made from the course's repository. Here, use `rlcamp init`.")
    lessons = dict(_lesson_files(course, reveal))
    for pattern in _RELEASED:
        for path in _visible(course.root, pattern):
            (destination / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(course.root / path, destination / path)
    for name, content in lessons.items():
        write(destination / name, content)


def solved_copy(course: Course, destination: Path) -> Course:
    """Write the notebooks with every lab solved."""
    return _copy(course, destination, Key.read(course.keys).labs)


def unsolved_copy(course: Course, destination: Path) -> Course:
    """Write the notebooks with fresh stubs."""
    return _copy(course, destination, ())


def _copy(course: Course, destination: Path, solved: Collection[str]) -> Course:
    for name, content in _lesson_files(course, solved):
        write(destination / name, content)
    return Course(destination)


def lessons(course: Course) -> dict[int, Path]:
    """The notebooks by number. Jupyter's duplicates, such as `01_returns-Copy1`, are left out."""
    paths = sorted(course.notebooks.glob("[0-9][0-9]_*.ipynb"))
    return {int(path.name[:2]): path for path in paths if path.stem[3:].isidentifier()}


def lesson(course: Course, number: int) -> Path:
    known = lessons(course)
    if number not in known:
        numbers = ", ".join(f"{each:02}" for each in known)
        raise InputError(f"There is no lesson {number}. The lessons are: {numbers}.")
    return known[number]


def _lesson_files(source: Course, solved: Collection[str]) -> Iterator[tuple[Path, str | bytes]]:
    labs = Key.read(source.keys).labs
    for name in solved:
        source.require_solutions("A copy with solved labs")
        if name not in labs:
            raise unknown("lab", name, labs)
    yield Path("labs/__init__.py"), LABS_INIT
    for name, lab in labs.items():
        solution = source.solutions / f"{name}.py"
        text = without_markers(solution.read_text("utf-8-sig")) if name in solved else lab.stub
        yield Path(f"labs/{name}.py"), text
        yield Path(f"labs/keys/{name}.json"), (source.keys / f"{name}.json").read_bytes()
    for path in lessons(source).values():
        yield path.relative_to(source.root), _without_outputs(path)
    for path in _visible(source.root, "notebooks/figures/*"):
        yield path, (source.root / path).read_bytes()


def _visible(root: Path, pattern: str) -> list[Path]:
    paths = [path.relative_to(root) for path in root.glob(pattern) if path.is_file()]
    return [path for path in paths if ".ipynb_checkpoints" not in path.parts]


def read_notebook(path: Path) -> dict[str, Any]:
    """As plain JSON: importing nbformat takes longer than most commands do."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not a readable notebook: {error}") from error


def _without_outputs(path: Path) -> str:
    notebook = read_notebook(path)
    notebook["metadata"].pop("widgets", None)
    for cell in notebook["cells"]:
        if cell["cell_type"] == "code":
            cell.update(outputs=[], execution_count=None)
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _require_folder(path: Path) -> None:
    if path.exists() and not path.is_dir():
        raise InputError(f"{path} is a file. Name a folder.")
