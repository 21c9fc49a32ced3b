"""Lesson 13: finding silent bugs, and telling a real difference from luck. All plain NumPy."""

import numpy as np

from rlcamp.clinic.ward import confirmed
from rlcamp.shapes import Array


def patience_rule(
    room: int, action: int, rooms: int, snack: float, feast: float
) -> tuple[int, float, bool]:
    """Return (next room, reward, terminated) for one step in a corridor of `rooms` rooms.

    Rooms are counted from 0. In every room, action 0 takes the `snack` as its reward and ends the
    episode. Action 1 walks on to the next room, for no reward; but in the last room it takes the
    `feast` and ends the episode. A step that ends the episode leaves the agent where it was.
    """
    # Replace the next line with your code.
    raise NotImplementedError("clinic.patience_rule is not written yet.")


def patience_values(rooms: int, snack: float, feast: float, discount: float) -> Array:
    """Return the optimal value of each room of that corridor, [rooms].

    `snack` and `feast` are at least 0, and either may be the larger.
    """
    # Replace the next line with your code.
    raise NotImplementedError("clinic.patience_values is not written yet.")


@confirmed  # leave this here: it lets the check mark you without showing the answer
def which_bugs() -> dict[str, str]:
    """Return a dict that gives each patient, "A" to "H", the name of its bug.

    Each of these occurs once: "drawn-twice", "entropy-sign", "frozen-critic", "no-clip",
    "rate-runs-out", "reward-sign", "stale-old-policy", "stuck-observation".

    You may check a few patients at a time, and leave out the others.
    """
    # Replace the next line with your code.
    raise NotImplementedError("clinic.which_bugs is not written yet.")


def bootstrap_interval(scores: Array, picks: Array, confidence: float) -> tuple[float, float]:
    """Return (low, high), the percentile bootstrap interval for the mean of the scores.

    scores:     [N], one for each seed
    picks:      [M, N], integers. Each row is one resample: the seeds that were drawn for it.
    confidence: such as 0.95, the share of the resamples' means that the interval is to span

    Leave out equally much at either end. Interpolate between means as `np.quantile` does by
    default. Draw no random numbers of your own.
    """
    # Replace the next line with your code.
    raise NotImplementedError("clinic.bootstrap_interval is not written yet.")


def interquartile_mean(scores: Array) -> float:
    """Return the mean of the scores [N] without their lowest and their highest quarter.

    A quarter is N / 4 scores, rounded down. Leave `scores` in its order.
    """
    # Replace the next line with your code.
    raise NotImplementedError("clinic.interquartile_mean is not written yet.")


def probability_of_improvement(new: Array, old: Array) -> float:
    """Return the chance that a run picked from `new` beats one picked from `old`, from 0 to 1.

    new: [N], scores
    old: [M], scores

    Every pair of runs counts, and a tie is half a win.
    """
    # Replace the next line with your code.
    raise NotImplementedError("clinic.probability_of_improvement is not written yet.")
