"""Make answer keys by running the solutions and their wrong variants."""

import inspect
import io
import json
import zlib
from contextlib import redirect_stdout
from importlib import import_module
from typing import Any

import numpy as np

from rlcamp.course import plain
from rlcamp.course.compare import agrees
from rlcamp.course.exercises import Exercise, Lab
from rlcamp.course.folder import Course
from rlcamp.course.keys import CaseKey, ExerciseKey, LabKey, Parts, VariantKey
from rlcamp.course.observe import Interface, observe
from rlcamp.course.stubs import make_stub
from rlcamp.errors import InputError, unknown

PUBLIC_SEED = 0
SMALL_CASE = 400  # numbers in its inputs; the variants' outputs are kept for small cases only


def declared_labs(course: Course, only: list[str] | None = None) -> dict[str, Lab]:
    """Import the declarations in solutions/checks, as they are on disk now."""
    course.require_solutions("Recording an answer key")
    course.forget("solutions")
    names = sorted(path.stem for path in course.checks.glob("[a-z]*.py"))
    for name in only or []:
        if name not in names:
            raise unknown("lab", name, names)
    return {name: import_module(f"solutions.checks.{name}").LAB for name in only or names}


def record_lab(
    course: Course, name: str, lab: Lab, seed: int = PUBLIC_SEED, mistakes: bool = True
) -> LabKey:
    """Without `mistakes`, the key tells only right from wrong, and is far quicker to record."""
    exercises = [record_exercise(name, lab.lesson, x, seed, mistakes) for x in lab.exercises]
    source = (course.solutions / f"{name}.py").read_text(encoding="utf-8-sig")
    stub = make_stub(name, source, [exercise.function for exercise in exercises])
    return LabKey(name, lab.lesson, lab.position, lab.algorithm, stub, exercises)


def record_exercise(
    lab: str, lesson: int, exercise: Exercise, seed: int, mistakes: bool = True
) -> ExerciseKey:
    function = exercise.solution.__name__
    parameters = inspect.signature(exercise.solution).parameters.values()
    interface = Interface(
        tuple(each.name for each in parameters if each.default is inspect.Parameter.empty),
        tuple(exercise.outputs),
        exercise.named,
        exercise.differentiable,
        exercise.uses_engine or exercise.differentiable,
        exercise.gradients,
    )

    def outputs(answer: Any, inputs: Any) -> Parts:
        with np.errstate(all="ignore"), redirect_stdout(io.StringIO()):
            return plain.rounded(observe(answer, interface, inputs)["parts"])

    def variant_outputs(form: Any, case: CaseKey) -> Parts | None:
        try:
            return outputs(form, case.inputs) if plain.size(case.inputs) <= SMALL_CASE else None
        except ArithmeticError, IndexError, TypeError, ValueError:
            if case.edge:  # a wrong answer may well crash on an unusual call
                return None
            raise

    cases = []
    rng = np.random.default_rng([seed, zlib.crc32(f"{lab}.{function}".encode())])
    for case in exercise.cases(rng):
        inputs = plain.rounded(plain.encode(case.arguments))
        cases.append(CaseKey(case.note, case.edge, inputs, outputs(exercise.solution, inputs)))
    cases.sort(key=lambda case: (case.edge, plain.size(case.inputs)))
    variants = [
        VariantKey(mistake.name, mistake.why, [variant_outputs(form, case) for case in cases])
        for mistake in (exercise.mistakes if mistakes else [])
        for form in mistake.forms
    ]
    if len(exercise.hints) != 3 or len({mistake.name for mistake in exercise.mistakes}) < 2:
        raise InputError(f"{lab}.{function} needs three hints and at least two named mistakes.")
    needs, hints = list(exercise.needs), list(exercise.hints)
    return ExerciseKey(
        lab, function, lesson, exercise.points, needs, hints, interface, cases, variants
    )


def same_key(stored: LabKey, fresh: LabKey) -> bool:
    """Compare within the checks' tolerance: the last digits differ between machines."""

    def same(a: Any, b: Any) -> bool:
        if isinstance(b, dict) and "array" not in b:
            return isinstance(a, dict) and a.keys() == b.keys() and all(same(a[k], b[k]) for k in b)
        if isinstance(b, list):
            return isinstance(a, list) and len(a) == len(b) and all(map(same, a, b, strict=True))
        return agrees(plain.decode(a), plain.decode(b)) if isinstance(b, (dict, float)) else a == b

    return same(json.loads(stored.to_json()), json.loads(fresh.to_json()))
