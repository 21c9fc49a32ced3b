"""A copy of the course that runs solved and has no solution's text to show.

Its labs are the stubs, with `@solved` above each exercise. That gives the function the solution's
compiled code, under a file name that does not exist, so no traceback, warning or card can quote it.
"""

import ast
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import CodeType
from typing import Any

from rlcamp.course import copies
from rlcamp.course.files import write
from rlcamp.course.folder import Course
from rlcamp.course.keys import Key
from rlcamp.course.stubs import without_markers

_HIDDEN = ".solutions"  # Jupyter neither lists nor serves a name that starts with a dot
_IMPORT = "from rlcamp.presenting.scratch import solved\n"
_MARK = "@solved  # delete this line to write the function yourself\n"
OWN_LABS = "This copy has no solutions/, so the lessons run on your own labs."


@contextmanager
def scratch_course(course: Course) -> Iterator[Course]:
    """A temporary copy: solved if `course` has solutions, or else with its labs as they are."""
    folder = tempfile.TemporaryDirectory(prefix="rlcamp-", ignore_cleanup_errors=True)
    with folder as name:
        scratch = copies.unsolved_copy(course, Path(name).resolve())
        if course.checks.is_dir():
            _solve(course, scratch)
        else:
            litter = shutil.ignore_patterns("__pycache__", ".*")
            shutil.copytree(course.labs, scratch.labs, ignore=litter, dirs_exist_ok=True)
        yield scratch


def _solve(course: Course, scratch: Course) -> None:
    for lab in Key.read(course.keys).labs.values():
        solution = without_markers((course.solutions / f"{lab.name}.py").read_text("utf-8-sig"))
        write(scratch.root / _HIDDEN / f"{lab.name}.py", solution)
        text = lab.stub
        for each in lab.exercises:
            text = re.sub(rf"^(?=def {each.function}\()", _MARK, text, flags=re.MULTILINE)
            answer = f"### An answer\n\n```python\n{_definition(solution, each.function)}\n```\n"
            write(scratch.root / "answers" / f"{each.name}.txt", answer)
        lines = text.splitlines(keepends=True)
        imports = ast.Import | ast.ImportFrom | ast.Expr  # the last is the docstring
        body = ast.parse(lab.stub).body
        first = next(i for i, node in enumerate(body) if not isinstance(node, imports))
        lines.insert((body[first - 1].end_lineno or 0) if first else 0, _IMPORT)
        write(scratch.labs / f"{lab.name}.py", "".join(lines))


def _definition(source: str, name: str) -> str:
    """A function's text for a slide: without its annotations and its docstring."""
    functions = [node for node in ast.parse(source).body if isinstance(node, ast.FunctionDef)]
    node = next(each for each in functions if each.name == name)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    head = node.body[0]
    start = head.end_lineno if ast.get_docstring(node) else head.lineno - 1
    body = source.split("\n")[start : node.end_lineno]
    return "\n".join([f"def {name}({ast.unparse(node.args)}):", *body])


def solved[Function](function: Function) -> Function:
    """Make a stub do what its solution does."""
    stub: Any = function
    lab = Path(stub.__code__.co_filename)
    stub.__code__ = _compiled(lab.parents[1] / _HIDDEN / lab.name)[stub.__name__]
    return function


@cache
def _compiled(path: Path) -> dict[str, CodeType]:
    module = compile(path.read_bytes(), f"<solution of {path.stem}>", "exec", dont_inherit=True)
    return {each.co_name: each for each in module.co_consts if isinstance(each, CodeType)}
