"""From what an answer did on each case to a verdict."""

from dataclasses import dataclass
from typing import Any

from rlcamp.checking import evidence
from rlcamp.checking.symptoms import Miss, symptom
from rlcamp.checking.verdict import Verdict
from rlcamp.course import plain
from rlcamp.course.compare import agrees
from rlcamp.course.keys import CaseKey, ExerciseKey, Parts, VariantKey
from rlcamp.course.observe import GRADIENT, RESULT


def _decoded(parts: Parts) -> dict[str, Any]:
    return {name: plain.decode(data) for name, data in parts.items()}


def _differing(got: dict[str, Any], expected: dict[str, Any]) -> list[str]:
    return [name for name in expected if name not in got or not agrees(got[name], expected[name])]


@dataclass
class _Trial:
    """One case, with what the answer did on it."""

    case: CaseKey
    outcome: dict[str, Any]

    def __post_init__(self) -> None:
        self.fault = self.outcome.get("fault")
        self.changed = self.outcome.get("changed", [])
        self.inputs = plain.decode(self.case.inputs)
        self.expected = _decoded(self.case.expected)
        self.got = _decoded(self.outcome.get("parts", {}))
        self.wrong = _differing(self.got, self.expected)


def judge(exercise: ExerciseKey, attempt: dict[str, Any]) -> Verdict:
    if fault := attempt.get("fault"):
        facts = fault["status"], fault["text"], fault["mistake"], fault["place"]
        return Verdict(exercise.name, *facts, fatal=attempt.get("fatal", False))
    trials = [_Trial(*pair) for pair in zip(exercise.cases, attempt["outcomes"], strict=True)]
    failed = [trial for trial in trials if trial.wrong or trial.changed]
    if not failed:
        compared = any(name.startswith(GRADIENT) for name in exercise.cases[0].expected)
        gradients = ", values and gradients" if compared else ""
        cases = f" on all {len(trials)} cases" if len(trials) > 1 else ""
        return Verdict(exercise.name, "pass", f"Right{cases}{gradients}.")

    def report(trial: _Trial, summary: str, mistake: str | None, part: str | None) -> Verdict:
        rows = evidence.inputs(trial.inputs)
        if part:
            got = trial.got.get(part, trial.got.get(RESULT))
            rows += evidence.comparison(part, trial.expected[part], got)
        if printed := trial.outcome["printed"].rstrip():
            rows.append(("printed", printed))
        note = f" ({trial.case.note})" if trial.case.note else ""
        status, place = "fail", attempt["place"]
        if trial.fault:
            status, place = trial.fault["status"], trial.fault["place"]
        case = f"The smallest case that shows it{note}:"
        return Verdict(exercise.name, status, summary, mistake, place, case, rows)  # type: ignore[arg-type]

    first = failed[0]
    if first.fault:
        if first.fault["status"] == "todo" and not any(trial.got for trial in trials):
            where = first.fault["place"].partition(":\n")[0]
            return Verdict(exercise.name, "todo", first.fault["text"], place=where)
        if first.fault["status"] == "todo":  # written, but not for this case
            first.fault = first.fault | {"status": "error"}
        return report(first, first.fault["text"], first.fault["mistake"], None)
    altered = next((trial for trial in trials if trial.changed), None)
    if match := _known_mistake(exercise.variants, trials):
        variant, trial, part = match
        if not (altered and trial.case.edge and not altered.case.edge):
            return report(trial, variant.why, variant.name, part)
    if altered:
        summary = (
            f"The function changes its input `{altered.changed[0]}`, which whoever called it "
            "still needs. Work on a copy. Mind that `x += y` changes an array in place, and that "
            "a slice such as `x[:]` is not a copy."
        )
        return report(altered, summary, "input-changed", None)
    part = first.wrong[0]
    if part not in first.got:
        kind = "the named tuple" if exercise.interface.named else "a tuple"
        summary = f"The function must return {kind} ({', '.join(exercise.interface.outputs)})."
        return report(first, summary, None, None)
    misses = [
        Miss(trial.inputs, trial.expected[part], trial.got[part], part in trial.wrong)
        for trial in trials
        if part in trial.got and (first.case.edge or not trial.case.edge)
    ]
    return report(first, symptom(part, misses), None, part)


def _known_mistake(
    variants: list[VariantKey], trials: list[_Trial]
) -> tuple[VariantKey, _Trial, str] | None:
    """Find the variant that the answer behaves like, with the smallest case and part that show it.

    First on everything. Failing that, a second slip may be in the way: so on the ordinary cases
    alone, and last on one part of the output at a time.
    """
    recorded = [
        (
            variant,
            [(t, _decoded(out)) for t, out in zip(trials, variant.outputs, strict=True) if out],
        )
        for variant in variants
    ]
    single_parts = [(False, part) for part in trials[0].expected]
    for with_edges, only in [(True, None), (False, None), *single_parts]:
        found = []
        for variant, pairs in recorded:
            compared = [
                (trial, {name: x for name, x in outputs.items() if only in (None, name)})
                for trial, outputs in pairs
                if with_edges or not trial.case.edge
            ]
            if any(_differing(trial.got, outputs) for trial, outputs in compared):
                continue
            shown = [(t, part) for t, outputs in compared for part in t.wrong if part in outputs]
            found += [(variant, *shown[0])] if shown else []
        # One part can fit several mistakes that other parts tell apart: then name none.
        if found and (only is None or len({variant.name for variant, *_ in found}) == 1):
            return found[0]
    return None
