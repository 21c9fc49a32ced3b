"""Run a learner's function on an exercise's inputs, and report what happened as plain data.

This is the side that runs the learner's code. It never sees an expected output.
"""

import ast
import builtins
import inspect
import io
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

from rlcamp import engines
from rlcamp.course.folder import Course
from rlcamp.course.guard import NotPortableError
from rlcamp.course.observe import Interface, observe
from rlcamp.errors import RlcampError, explain, is_users_file, place, raised_at

MAX_PRINTED = 1500  # characters kept for each case

Watch = Callable[[str], AbstractContextManager[None]]


class _Capped(io.StringIO):
    def write(self, text: str) -> int:
        super().write(text[: max(0, MAX_PRINTED - self.tell())])
        return len(text)


def attempt(
    course: Course, lab: str, name: str, interface: Interface, cases: list[Any], watch: Watch
) -> dict[str, Any]:
    """Return `outcomes`, one for each case, and `called`, the labs' functions that ran.

    If the function cannot be loaded, return its `fault` instead. `watch(stage)` is entered around
    each stretch of the learner's code.
    """
    if interface.uses_engine:
        engines.get()  # its import is not the learner's time
    path = course.labs / f"{lab}.py"
    try:
        if not path.is_file():
            raise RlcampError(f"labs/{lab}.py is missing. `rlcamp reset {lab}` brings it back.")
        with _contained(_Capped()), watch("import"):
            module = course.load(f"labs.{lab}")
        function = _function(module, lab, name)
    except BaseException as error:
        return {"fault": _fault(error, f"labs/{lab}.py")}

    outcomes, called = [], set[str]()
    for inputs in cases:
        printed = _Capped()
        try:
            with _contained(printed), watch("call"), _noting_calls(course.labs, called):
                outcome = observe(function, interface, inputs)
        except BaseException as error:
            outcome = {"fault": _fault(error, _definition(function, lab))}
        outcomes.append({**outcome, "printed": printed.getvalue()})
    return {"outcomes": outcomes, "called": sorted(called), "place": _definition(function, lab)}


def _function(module: ModuleType, lab: str, name: str) -> Callable[..., Any]:
    function = getattr(module, name, None)
    if callable(function):
        return function
    import difflib

    text = f"labs/{lab}.py has no function called {name}."
    body = ast.parse(Path(str(module.__file__)).read_bytes())
    lines = {node.name: node.lineno for node in ast.walk(body) if isinstance(node, ast.FunctionDef)}
    for close in difflib.get_close_matches(name, lines, n=1, cutoff=0.75):
        how = "indented" if close == name else f"renamed to {close}"
        text += f" Was it {how}, on line {lines[close]}?"
    raise RlcampError(f"{text} `rlcamp reset {lab}.{name}` brings its stub back.")


def _definition(function: Callable[..., Any], lab: str) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return place(code.co_filename, code.co_firstlineno) if code else f"labs/{lab}.py"


def _fault(error: BaseException, otherwise_at: str) -> dict[str, Any]:
    fault = {"status": "error", "mistake": None, "place": raised_at(error) or otherwise_at}
    cause: BaseException | None = error
    while cause and not isinstance(cause, NotPortableError):  # NumPy wraps some in its own
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, NotPortableError):
        return fault | {"status": "fail", "mistake": cause.mistake, "text": str(cause)}
    if library := _engine_called_on_guard(error):
        text = (
            f"A function of {library} was called directly. It would not run on the other engine: "
            "use the one in F, which is rlcamp.functions."
        )
        return fault | {"status": "fail", "mistake": "one-engine-only", "text": text}
    if isinstance(error, NotImplementedError):
        fault["status"] = "todo"
    if isinstance(error, MemoryError):
        return fault | {"text": "The code ran out of memory. Does a loop keep adding to a list?"}
    return fault | {"text": explain(error)}


def _engine_called_on_guard(error: BaseException) -> str | None:
    """Name the engine's library, if the learner's own line called it and it choked on a guard."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    own = [i for i, frame in enumerate(frames) if is_users_file(frame.f_code.co_filename)]
    if not own:
        return None
    if own[-1] + 1 < len(frames):
        entered = frames[own[-1] + 1].f_globals.get("__name__", "").partition(".")[0]
    else:  # JAX's compiled entry points leave no frame
        entered = "jax" if re.search("abstract array|JAX type", str(error)) else ""
    guarded = any(frame.f_code.co_name in ("_with_gradients", "_on_variables") for frame in frames)
    return entered if guarded and entered in engines.NAMES else None


@contextmanager
def _contained(printed: io.StringIO) -> Iterator[None]:
    def no_keyboard(*_: Any, **__: Any) -> NoReturn:
        raise RlcampError(
            "The code waits for the keyboard, with input() or breakpoint(), but a check runs "
            "with nobody there to type. Use the function's arguments, and print() to look at them."
        )

    originals = builtins.input, sys.breakpointhook
    builtins.input = sys.breakpointhook = no_keyboard
    try:
        with redirect_stdout(printed), redirect_stderr(printed), warnings.catch_warnings():
            yield
    finally:
        builtins.input, sys.breakpointhook = originals


@contextmanager
def _noting_calls(labs: Path, called: set[str]) -> Iterator[None]:
    """Note the labs' functions that run, and those that they name: a call may fail before it
    begins, or run a function that was defined under another name."""
    folder, ran = str(labs), set[CodeType]()

    def note(frame: FrameType, _event: str, _argument: Any) -> None:
        if frame.f_code.co_filename.startswith(folder):
            ran.add(frame.f_code)

    earlier = sys.gettrace()
    sys.settrace(note)  # `note` returns None, so it hears of calls only, and not of every line
    try:
        yield
    finally:
        sys.settrace(earlier)
        called.update(f"{Path(code.co_filename).stem}.{code.co_name}" for code in ran)
        named = {name for code in ran for name in code.co_names}
        for lab, module in list(sys.modules.items()):
            if lab.startswith("labs."):
                called.update(f"{lab[5:]}.{name}" for name in named & vars(module).keys())
