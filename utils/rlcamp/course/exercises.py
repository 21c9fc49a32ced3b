"""Declare an exercise beside its solution: inputs, hints, wrong variants and other right answers.

docs/authors.md walks through one.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any

import numpy as np


class Case:
    """One call's arguments, by name. `edge` marks an unusual call, such as integer rewards.

    Edge cases count like any other, but are shown only if the ordinary ones pass, and a mistake
    that fits all the ordinary ones is named even if a second slip shows at an edge.
    """

    def __init__(self, note: str = "", /, *, edge: bool = False, **arguments: Any) -> None:
        self.note, self.edge, self.arguments = note, edge, arguments


class Arguments:
    """What a variant receives: each argument as an attribute, defaults filled in."""

    def __init__(self, solution: Callable[..., Any], values: dict[str, Any]) -> None:
        self._solution, self._values = solution, values

    def __getattr__(self, name: str) -> Any:
        if name not in self._values:
            raise AttributeError(f"{self._solution.__name__} has no argument {name!r}")
        return self._values[name]

    def solve(self, **changes: Any) -> Any:
        """Return the solution's answer, with some of the arguments changed."""
        return self._solution(**(self._values | changes))


Variant = Callable[[Arguments], Any]


@dataclass(frozen=True)
class Mistake:
    name: str
    why: str
    forms: list[Callable[..., Any]]


@dataclass
class Exercise:
    solution: Callable[..., Any]
    cases: Callable[[np.random.Generator], Iterable[Case]]
    hints: tuple[str, str, str]
    points: int = 1
    needs: Sequence[str] = ()  # earlier exercises that it builds on, as "lab.function"
    outputs: Sequence[str] = ()  # see `Interface` for these five
    named: bool = False
    differentiable: bool = False
    uses_engine: bool = False
    gradients: Sequence[str] | None = None
    mistakes: list[Mistake] = field(default_factory=list, init=False)
    other_answers: list[Callable[..., Any]] = field(default_factory=list, init=False)

    def mistake(self, name: str, why: str, *forms: Variant) -> None:
        """Add a named mistake, with one executable variant for each form that it takes."""
        self.mistakes.append(Mistake(name, why, [self._as_function(form) for form in forms]))

    def also_right(self, *forms: Variant) -> None:
        """Add answers written another way, which the tests require to pass."""
        self.other_answers += [self._as_function(form) for form in forms]

    def _as_function(self, variant: Variant) -> Callable[..., Any]:
        signature = inspect.signature(self.solution)

        @wraps(self.solution)
        def function(*args: Any, **kwargs: Any) -> Any:
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            return variant(Arguments(self.solution, dict(bound.arguments)))

        return function


@dataclass(frozen=True)
class Lab:
    """What each module in solutions/checks exports as `LAB`."""

    lesson: int
    exercises: Sequence[Exercise]  # in the order that the lesson sets them
    position: int = 0  # among the labs of its lesson
    algorithm: str | None = None  # the class that `rlcamp train` runs


def draw(rng: np.random.Generator, *shape: int, low: float = -2, high: float = 2) -> np.ndarray:
    """Return random numbers with two decimals, which read well when a case is shown."""
    return rng.uniform(low, high, shape).round(2)


def draw_discounts(rng: np.random.Generator, steps: int, envs: int) -> np.ndarray:
    """Return unequal discounts [T, B]. Episodes end inside the rollout and, in a second
    environment, at its last row; in the first, the final value always counts."""
    discounts = draw(rng, steps, envs, low=0.6, high=0.99)
    discounts[rng.random((steps, envs)) < 0.1] = 0
    discounts[-3:, 0] = draw(rng, len(discounts[-3:]), low=0.6, high=0.99)
    if steps > 3:
        discounts[rng.integers(steps - 3), 0] = 0
    discounts[-1, 1:2] = 0
    return discounts
