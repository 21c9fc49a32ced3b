"""What can be seen from outside in a wrong answer that matches no known mistake."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from rlcamp.checking.evidence import kind_of
from rlcamp.course.compare import agrees, as_numbers, near
from rlcamp.course.observe import GRADIENT, RESULT
from rlcamp.course.plain import Record, VariableValues

_NO_PATTERN = "is wrong, in a way that matches no known mistake."


class Miss(NamedTuple):
    """One part of the output, on one case."""

    inputs: dict[str, Any]
    expected: Any
    got: Any
    wrong: bool


def symptom(part: str, misses: list[Miss]) -> str:
    """Describe how `part` is off. A pattern counts only if it holds in every case."""
    first = next(miss for miss in misses if miss.wrong)
    subject = "The result" if part == RESULT else f"`{part}`"
    if part.startswith(GRADIENT):
        subject = f"The value is right, but the gradient for `{part.removeprefix(GRADIENT)}`"
        if not np.isfinite(first.got).all():
            return f"{subject} is not finite. Look for log(0), 0 / 0 or an exp that overflows."
        if not np.any(first.expected):
            return f"{subject} should be 0. Cut that path with F.stop_gradient."
        if not np.any(first.got):
            return f"{subject} is 0, so nothing would learn through it. Is that path cut off?"
    return f"{subject} {_in_form(first) or _in_numbers(misses)}"


def _in_form(miss: Miss) -> str | None:
    expected, got = miss.expected, miss.got
    if isinstance(expected, list) and isinstance(got, list):
        if len(got) != len(expected):
            return f"has length {len(got)}, and should have length {len(expected)}."
        wrong = list(map(agrees, got, expected, strict=True)).index(False)
        return f"has the right length, but item {wrong} is the first that is wrong."
    if isinstance(expected, dict) and isinstance(got, dict):
        if got.keys() != expected.keys():
            return f"has the keys {list(got)}, and should have {list(expected)}."
        key = next(key for key in expected if not agrees(got[key], expected[key]))
        return f"has the right keys, but the entry for {key!r} is the first that is wrong."
    if isinstance(expected, str) and isinstance(got, str):
        return f"is {got!r}, and should be {expected!r}."
    if isinstance(expected, Record) and isinstance(got, Record) and got.kind == expected.kind:
        return f"is a {got.kind}, but with the wrong contents."
    wanted, numbers = as_numbers(expected), as_numbers(got)
    needs_variable = isinstance(expected, VariableValues)
    if wanted is None or numbers is None or (needs_variable and type(got) is not VariableValues):
        return f"should be {kind_of(expected)}, but is {kind_of(got)}."
    if numbers.shape != wanted.shape:
        swapped = " Are its axes swapped?" if numbers.shape == wanted.shape[::-1] else ""
        return f"has shape {numbers.shape}, and should have shape {wanted.shape}.{swapped}"
    if not np.isfinite(numbers).all():
        return "holds a NaN or an infinity. Look for 0 / 0, log(0) or an exp that overflows."
    dtype = np.asarray(got).dtype
    if needs_variable and near(numbers, wanted).all():
        return f"has the right numbers as {dtype}, and should be {expected.dtype}."
    if wanted.ndim and dtype.kind != "f" and not near(wanted.round(), wanted).all():
        return f"has the dtype {dtype}, which cannot hold the fractions that belong in it."
    return None


def _in_numbers(misses: list[Miss]) -> str:
    cases = [(m.inputs, as_numbers(m.expected), as_numbers(m.got)) for m in misses]
    alike = [
        (i, e, g) for i, e, g in cases if e is not None and g is not None and e.shape == g.shape
    ]
    expected = np.concatenate([e.ravel() for _, e, _ in alike])
    got = np.concatenate([g.ravel() for _, _, g in alike])

    def always(transform: Callable[[np.ndarray, np.ndarray], tuple[Any, Any]]) -> bool:
        return all(e.ndim > 0 and near(*transform(g, e)).all() for _, e, g in alike)

    if all(np.asarray(miss.expected).dtype.kind != "f" for miss in misses) and expected.size == len(
        misses
    ):
        return _NO_PATTERN  # a yes or no, or an index: arithmetic says nothing about it
    if near(got, -expected).all():
        return "has the opposite sign."
    if not got.any():
        return "is always 0."
    if always(lambda g, e: (g[::-1], e)):
        return "has the right numbers in reverse order."
    if max(len(e) if e.ndim else 0 for _, e, _ in alike) > 2:
        if always(lambda g, e: (g[1:], e[:-1])):
            return "is shifted by a step: each entry holds what belongs in the one before it."
        if always(lambda g, e: (g[:-1], e[1:])):
            return "is shifted by a step: each entry holds what belongs in the one after it."
    if expected.any() and np.isfinite(got).all():
        if factors := _constants(alike, lambda g, e: (g * e).sum() / (e * e).sum(), np.multiply):
            times = f"{factors[0]:.4g} times what it should be"
            return f"is off by a constant factor: it is {times}{_varies(factors)}."
        if offsets := _constants(alike, lambda g, e: (g - e).mean(), np.add):
            return f"is off by a constant, {offsets[0]:+.4g}{_varies(offsets)}."
    return _around_episode_ends(alike) or _NO_PATTERN


def _varies(constants: list[float]) -> str:
    alike = np.allclose(constants, constants[0], 1e-3)
    return "" if alike else " in this case, and by another in other cases"


def _constants(alike: list[Any], fit: Callable[..., float], apply: np.ufunc) -> list[float]:
    """Return, for each wrong case, the one number that turns expected into got, if there is one.

    It may differ between cases (a stray discount, say), unless a case is a single number, which
    any constant would fit.
    """
    wrong = [(e, g) for _, e, g in alike if e.any() and not near(g, e).all()]
    constants = [float(fit(g, e)) for e, g in wrong]
    if all(e.size == 1 for e, _ in wrong):
        constants = constants[:1] * len(wrong) if len(wrong) > 1 else []
    fits = all(near(g, apply(c, e)).all() for c, (e, g) in zip(constants, wrong, strict=False))
    return constants if fits else []


def _around_episode_ends(alike: list[Any]) -> str | None:
    at_ends = before_ends = True
    for inputs, expected, got in alike:
        if "truncated" in inputs:
            ends = inputs["terminated"] | inputs["truncated"]
        else:
            ends = np.asarray(inputs.get("discounts")) == 0
        if ends.shape != expected.shape or ends.ndim != 2:
            return None
        wrong = ~near(got, expected)
        time = int("value_preds" in inputs or inputs.get("time_major") is False)
        ends_later = np.flip(np.logical_or.accumulate(np.flip(ends, time), time), time)
        at_ends &= not (wrong & ~ends).any()
        before_ends &= not (wrong & ~ends_later).any()
    if at_ends:
        return "is wrong only at episode ends."
    if before_ends:
        return "is wrong only at and before episode ends. Does something flow across them?"
    return None
