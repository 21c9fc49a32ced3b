"""Mark one submission, an exercise at a time. This is what the generated notebooks call.

No student's code runs in this process: inputs go to the sandbox, and plain data comes back.
"""

import json
import re
from dataclasses import asdict, dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from rlcamp import engines
from rlcamp.checking.diagnosis import judge
from rlcamp.checking.last_words import PATIENCE, post_mortem, stack
from rlcamp.checking.verdict import Verdict
from rlcamp.course.files import LABS_INIT
from rlcamp.course.keys import ExerciseKey, Key
from rlcamp.course.stubs import make_stub
from rlcamp.errors import RlcampError
from rlcamp.grading.replies import Reply
from rlcamp.grading.sandbox import Limits, Sandbox

MARK = "application/vnd.rlcamp.mark+json"
_MOST_FATAL_LINES = 6  # top-level statements that hang or crash; each costs a wait

_STOPPED = {
    "time": "The code was still running when its time was up, and was stopped.",
    "threads": "The code started too many threads, and was stopped.",
    "files": "The code wrote too much to its scratch folder, and was stopped.",
}


@dataclass(frozen=True)
class Job:
    """What all of a class's submissions are marked by."""

    keys: str  # the folder of the secret key
    solutions: str
    protection: str
    seconds: float
    megabytes: int


@cache
def _equipment(job: Job) -> tuple[Key, Sandbox]:
    key = Key.read(Path(job.keys))
    stubs = "".join(lab.stub for lab in key.labs.values())
    preload = re.findall(r"^(?:from|import) (rlcamp\.\w+)", stubs, re.MULTILINE)
    if engines.has_chainer() and any(x.interface.uses_engine for x in key.exercises.values()):
        preload.append("rlcamp.engines.on_chainer")  # JAX's threads would not survive a fork
    task = "rlcamp.grading.salvage:run_exercise"
    return key, Sandbox(job.protection, Limits(job.seconds, job.megabytes), task, preload)


class Marker:
    def __init__(self, folder: str, **job: Any) -> None:
        self._job = Job(**job)
        self._key, self._sandbox = _equipment(self._job)
        paths = Path(folder).rglob("*.py")
        self._own = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        stubs = {f"labs/{name}.py": lab.stub.encode() for name, lab in self._key.labs.items()}
        self._files = {"labs/__init__.py": LABS_INIT.encode()} | stubs | self._own
        self._fatal_lines: list[tuple[str, int]] = []
        self._fatal_functions: set[str] = set()
        self._unloadable: dict[str, dict[str, Any]] = {}
        self._skipped: dict[str, None] = {}
        self._first_tries: dict[str, tuple[Verdict, set[str]]] = {}

    def mark(self, name: str) -> None:
        """Publish the verdict as the cell's output, and fail the cell unless it passes."""
        from IPython.display import display

        verdict = self.verdict(self._key.exercises[name])
        display({MARK: {"verdict": asdict(verdict), "skipped": list(self._skipped)}}, raw=True)
        if verdict.status != "pass":
            raise RlcampError(verdict.status)

    def verdict(self, exercise: ExerciseKey) -> Verdict:
        verdict, called = self._first_try(exercise)
        references: set[str] = set()
        # With one prerequisite mended, the answer may get far enough to call another broken one.
        while verdict.status != "pass" and (more := self._owed(exercise, called) - references):
            references |= more
            attempt = self._attempt(exercise, references)
            called = set(attempt["called"])
            verdict = self._verdict_alone(exercise, _judged(exercise, attempt), references)
        return verdict

    def _first_try(self, exercise: ExerciseKey) -> tuple[Verdict, set[str]]:
        """The verdict on the student's own code throughout, and the exercises that it called."""
        if exercise.name not in self._first_tries:
            if f"labs/{exercise.lab}.py" in self._own:
                attempt = self._attempt(exercise, set())
                self._skipped |= dict.fromkeys(attempt.get("skipped", []))
                result = _judged(exercise, attempt), set(attempt["called"])
            else:
                text = f"labs/{exercise.lab}.py was not handed in."
                result = Verdict(exercise.name, "todo", text), set()
            self._first_tries[exercise.name] = result
        return self._first_tries[exercise.name]

    def _owed(self, exercise: ExerciseKey, called: set[str]) -> set[str]:
        """The exercises among `called` whose mistakes this one must not pay for again."""
        owed, earlier = set(), True
        for name, other in self._key.exercises.items():
            earlier &= other is not exercise
            if name in called and exercise.name not in self._with_needs({name}):
                verdict = self._first_try(other)[0]
                # A later exercise counts only after a real try, or leaving it blank would pay.
                if verdict.status != "pass" and (earlier or verdict.mistake in _known(other)):
                    owed.add(name)
        return owed

    def _with_needs(self, names: set[str]) -> set[str]:
        needs = {need for name in names for need in self._key.exercises[name].needs}
        return names | self._with_needs(needs) if needs else names

    def _reference_files(self, references: set[str]) -> dict[str, bytes]:
        """The labs with only these exercises, and those that they call, solved."""
        solved, files = self._with_needs(references), {}
        for name in self._key.labs_used_by({each.partition(".")[0] for each in solved}):
            exercises = self._key.labs[name].exercises
            source = Path(self._job.solutions, f"{name}.py").read_text("utf-8-sig")
            kept = [each.function for each in exercises if each.name in solved]
            text = make_stub(name, source, [each.function for each in exercises], kept)
            files[f"references/{name}.py"] = text.encode()
        return files

    def _attempt(self, exercise: ExerciseKey, references: set[str]) -> dict[str, Any]:
        if exercise.lab in self._unloadable:
            return self._unloadable[exercise.lab]
        request = {
            "name": exercise.name,
            "interface": asdict(exercise.interface),
            "cases": [case.inputs for case in exercise.cases],
            "exercises": list(self._key.exercises),
            "references": sorted(references),
            "fatal_lines": self._fatal_lines,
            "fatal_functions": sorted(self._fatal_functions),
        }
        files = self._files | self._reference_files(references)
        # Only code that has switched off the timer for each call ever meets this deadline.
        deadline = self._job.seconds * (PATIENCE + len(exercise.cases))
        remains = self._sandbox.run(request, files, deadline)
        if remains.stopped_for:
            return _failed(exercise, _STOPPED[remains.stopped_for])
        if remains.reply:
            try:
                return Reply.model_validate(json.loads(remains.reply)).model_dump()
            except ValueError, RecursionError:
                return _failed(exercise, "The code interfered with the grader's record of it.")

        frames = stack(remains.last_words, self._line)
        limit = f"A call may take {self._job.seconds:g} s."
        attempt = post_mortem(remains.last_words, frames, exercise.lab, limit)
        # The stack may show an earlier answer under another name.
        attempt["called"] += exercise.needs
        at_top = [
            x for x in frames if x.name == "<module>" and self._line(x.filename, x.lineno or 0)
        ]
        if at_top and not references:
            if len(self._fatal_lines) < _MOST_FATAL_LINES:
                self._fatal_lines.append((Path(at_top[-1].filename).name, at_top[-1].lineno or 0))
                self._fatal_functions |= {frame.name for frame in frames}
                return self._attempt(exercise, references)
            self._unloadable[exercise.lab] = attempt
        return attempt

    def _line(self, file: str, number: int) -> str:
        """Read from the submission only: a forged stack could name any file on this machine."""
        lines = self._own.get("/".join(Path(file).parts[-2:]), b"").splitlines()
        return lines[number - 1].decode("utf-8-sig", "replace") if 0 < number <= len(lines) else ""

    def _verdict_alone(self, exercise: ExerciseKey, verdict: Verdict, used: set[str]) -> Verdict:
        """Keep only the key's own words and inputs: code that saw a reference could repeat it."""
        why = _known(exercise).get(verdict.mistake or "")
        summary = why or {"pass": verdict.summary, "fail": "The result is wrong."}.get(
            verdict.status, "The code does not run to its end."
        )
        summary += (
            f" This was marked with a correct {', '.join(sorted(used))} in place of yours, so that "
            "no mistake costs points twice."
        )
        names = {name for case in exercise.cases for name in case.inputs["dict"]}
        rows = [row for row in verdict.evidence if row[0] in names or row[0].startswith("expected")]
        mistake = verdict.mistake if why else None
        return replace(verdict, summary=summary, mistake=mistake, place=None, evidence=rows)


def _known(exercise: ExerciseKey) -> dict[str, str]:
    return {variant.name: variant.why for variant in exercise.variants}


def _failed(exercise: ExerciseKey, text: str) -> dict[str, Any]:
    fault = {"status": "error", "mistake": None, "text": text, "place": f"labs/{exercise.lab}.py"}
    # There is no record of what ran, so an earlier answer may be to blame.
    return {"fault": fault, "called": list(exercise.needs)}


def _judged(exercise: ExerciseKey, attempt: dict[str, Any]) -> Verdict:
    try:
        return judge(exercise, attempt)
    except ArithmeticError, LookupError, RecursionError, TypeError, ValueError:
        # Outputs of a form that no honest call gives must cost this exercise, not stop the class.
        return judge(exercise, _failed(exercise, "The result has a form that cannot be compared."))
