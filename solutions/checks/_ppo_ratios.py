"""What the checks of solutions/ppo.py share: steps with chosen ratios, and wrong ratios."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.course.exercises import Arguments, draw
from rlcamp.shapes import Variable

EXAMPLE: dict[str, Any] = {
    "log_probs": np.log([0.55, 0.6, 0.4]),
    "old_log_probs": np.log([0.5, 0.4, 0.2]),
}

RATIO_INVERTED = (
    "The ratio is upside down. It says how many times likelier the action has become, so the new "
    "policy goes on top, and the one that took the action below."
)
NO_EXP = (
    "The difference of the log-probabilities is used as the ratio. That is the ratio's logarithm: "
    "it is 0 for an unchanged policy, where the ratio is 1."
)
RATIO_OF_LOGS = (
    "One log-probability is divided by the other. The ratio is one of probabilities, and between "
    "logarithms a division turns into a subtraction."
)
DIFFERENCE_OF_PROBABILITIES = (
    "One probability is subtracted from the other. PPO measures a change as a ratio: going from "
    "0.01 to 0.02 is as large a move as going from 0.3 to 0.6."
)
IGNORES_CLIP_RANGE = (
    "`clip_range` has no effect on your result. 0.2 is only its usual value: use the argument."
)
HALF_CLIP_RANGE = (
    "The range is half as wide as it should be. `clip_range` is the room on each side of 1, and "
    "not the whole width."
)

WRONG_RATIOS: dict[str, Callable[[Arguments], Variable]] = {
    "log": lambda a: a.log_probs - a.old_log_probs,
    "of logs": lambda a: a.log_probs / a.old_log_probs,
    "exp of logs": lambda a: F.exp(a.log_probs / a.old_log_probs),
    "difference": lambda a: F.exp(a.log_probs) - F.exp(a.old_log_probs),
}


def log_ratios(a: Arguments) -> Variable:
    return a.log_probs - a.old_log_probs


def ratios(a: Arguments) -> Variable:
    return F.exp(log_ratios(a))


def swapped(a: Arguments) -> Variable:
    """The solution's answer with the two policies exchanged."""
    return a.solve(log_probs=a.old_log_probs, old_log_probs=a.log_probs)


def moved(rng: np.random.Generator, changes: Sequence[float] | np.ndarray) -> dict[str, Any]:
    """Log-probabilities, all below 0, of which the new exceed the old by `changes`."""
    old = (draw(rng, len(changes), low=-2, high=-0.3) - np.maximum(changes, 0)).round(2)
    return {"log_probs": (old + changes).round(3), "old_log_probs": old}
