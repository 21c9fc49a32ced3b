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
    # BEGIN SOLUTION
    if action == 0:
        return room, snack, True
    if room == rooms - 1:
        return room, feast, True
    return room + 1, 0.0, False
    # END SOLUTION


def patience_values(rooms: int, snack: float, feast: float, discount: float) -> Array:
    """Return the optimal value of each room of that corridor, [rooms].

    `snack` and `feast` are at least 0, and either may be the larger.
    """
    # BEGIN SOLUTION
    return np.maximum(snack, feast * discount ** np.arange(rooms)[::-1])
    # END SOLUTION


@confirmed  # leave this here: it lets the check mark you without showing the answer
def which_bugs() -> dict[str, str]:
    """Return a dict that gives each patient, "A" to "H", the name of its bug.

    Each of these occurs once: "drawn-twice", "entropy-sign", "frozen-critic", "no-clip",
    "rate-runs-out", "reward-sign", "stale-old-policy", "stuck-observation".

    You may check a few patients at a time, and leave out the others.
    """
    # BEGIN SOLUTION
    return {
        "A": "no-clip",
        "B": "reward-sign",
        "C": "drawn-twice",
        "D": "frozen-critic",
        "E": "rate-runs-out",
        "F": "entropy-sign",
        "G": "stale-old-policy",
        "H": "stuck-observation",
    }
    # END SOLUTION


def bootstrap_interval(scores: Array, picks: Array, confidence: float) -> tuple[float, float]:
    """Return (low, high), the percentile bootstrap interval for the mean of the scores.

    scores:     [N], one for each seed
    picks:      [M, N], integers. Each row is one resample: the seeds that were drawn for it.
    confidence: such as 0.95, the share of the resamples' means that the interval is to span

    Leave out equally much at either end. Interpolate between means as `np.quantile` does by
    default. Draw no random numbers of your own.
    """
    # BEGIN SOLUTION
    tail = (1 - confidence) / 2
    low, high = np.quantile(scores[picks].mean(axis=1), [tail, 1 - tail])
    return low, high
    # END SOLUTION


def interquartile_mean(scores: Array) -> float:
    """Return the mean of the scores [N] without their lowest and their highest quarter.

    A quarter is N / 4 scores, rounded down. Leave `scores` in its order.
    """
    # BEGIN SOLUTION
    quarter = len(scores) // 4
    return float(np.sort(scores)[quarter : len(scores) - quarter].mean())
    # END SOLUTION


def probability_of_improvement(new: Array, old: Array) -> float:
    """Return the chance that a run picked from `new` beats one picked from `old`, from 0 to 1.

    new: [N], scores
    old: [M], scores

    Every pair of runs counts, and a tie is half a win.
    """
    # BEGIN SOLUTION
    return float(np.mean(np.sign(new[:, None] - old)) + 1) / 2
    # END SOLUTION
