"""The signs of a sick run. Each function looks for one in a policy's columns.

No number is judged alone: a policy that has mastered its task may be certain, and a critic has
nothing to explain once all returns are alike. benchmarks/false_alarms.py measures the thresholds.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rlcamp.clinic.reading import Columns

LOW_ENTROPY = 0.1  # as a share of the highest; for a Gaussian, of its first deviation
HIGH_KL = 0.1
MASTERED = 0.8  # see `_progress`
CRITIC_ITERATIONS = 16  # a critic is given this long to start learning
LONG_RUN = 40  # and after this long, more is asked of it


@dataclass(frozen=True)
class Finding:
    kind: str
    iteration: int  # where it began, counting the log's rows from 1
    step: int | None
    seen: str
    advice: str
    policy: str | None = None


class Curve(NamedTuple):
    """The rows that have a value, and their values."""

    rows: np.ndarray
    values: np.ndarray


def curve(columns: Columns, *keys: str) -> Curve:
    """The first of `keys` that was logged."""
    values = next((columns[key] for key in keys if key in columns), np.zeros(0))
    rows = np.flatnonzero(~np.isnan(values))
    return Curve(rows, values[rows])


def _finding(columns: Columns, row: int, kind: str, seen: str, advice: str) -> Finding:
    step = columns["TotalNSamples"][row] if "TotalNSamples" in columns else math.nan
    return Finding(kind, int(row) + 1, int(step) if math.isfinite(step) else None, seen, advice)


def _smoothed(values: np.ndarray, width: int = 5) -> np.ndarray:
    return np.median(sliding_window_view(values, min(width, len(values))), axis=1)


def _late(values: np.ndarray) -> np.ndarray:
    return values[-max(1, len(values) // 3) :]


def _progress(columns: Columns) -> Curve:
    """The return, on a scale from 0 at its start to 1 at the best episode ever seen.

    Logs do not say what a task's best return is, so that episode stands for it. The start is the
    lowest early value: the very first averages only the episodes that ended soonest.
    """
    rows, returns = curve(columns, "AverageReturn")
    if not rows.size:
        return Curve(np.zeros(1, int), np.zeros(1))
    start, best = returns[: len(returns) // 5 + 1].min(), curve(columns, "MaxReturn").values
    room = best.max() - start if best.size else max(returns.max() - start, abs(start) / 2)
    return Curve(rows, (returns - start) / room if room > 0 else np.zeros(len(rows)))


def _mastered(columns: Columns) -> bool:
    return bool(_progress(columns).values[-1] >= MASTERED)


def entropy_collapse(columns: Columns) -> Finding | None:
    rows, entropies = curve(columns, "Entropy")
    if len(rows) < 2 or "Epsilon" in columns:  # Q-learning's entropy only follows its schedule
        return None
    if "AveragePolicyStd" in columns:
        name, (rows, values), floor = (
            "AveragePolicyStd",
            curve(columns, "AveragePolicyStd"),
            LOW_ENTROPY,
        )
    elif entropies.min() < -1e-6:
        name, values, floor = "Entropy", entropies, entropies[0] + math.log(LOW_ENTROPY)
    else:
        name, values, floor = "Entropy", entropies, LOW_ENTROPY * max(entropies.max(), math.log(2))
    if np.median(values[-5:]) >= floor and values[-2:].max() >= floor:
        return None
    # The start of the stretch that is mostly low and lasts to the end.
    first = np.cumsum(np.where(values < floor, 1, -1)[::-1])[::-1].argmax()
    progress = _progress(columns)
    then, now = np.interp(rows[first], *progress), progress.values[-1]
    if now >= (0.95 if then < 0.25 else MASTERED):
        return None
    fall = f"fell from {values[:first].max():.2g} to" if first else "was at once"
    seen = f"{name} {fall} {values[first]:z.2g}, and ends at {values[-1]:z.2f}. The policy has "
    seen += "stopped exploring" + ", with no sign that it has mastered the task" * (
        "AverageReturn" in columns
    )
    advice = (
        "Take smaller steps: lower `learning_rate`, or TRPO's `max_kl`. Then raise `entropy_coef`, "
        "if there is one. If the return fell too, check the signs of the advantages and the bonus."
    )
    return _finding(columns, rows[first], "entropy collapse", f"{seen}.", advice)


def kl_blow_up(columns: Columns) -> Finding | None:
    name = "KL" if "KL" in columns else "ApproxKL"
    rows, values = curve(columns, name)
    high = np.flatnonzero(values > HIGH_KL)
    if len(high) < max(2, len(rows) / 50) and not (values > 3 * HIGH_KL).any():
        return None
    seen = (
        f"{name} was above {HIGH_KL} in {len(high)} of {len(rows)} iterations, and reached "
        f"{values.max():.3g}. A sound update moves the policy by about 0.01."
    )
    advice = (
        "Lower `max_kl`. If it is far below this already, the line search lets bad steps through."
        if name == "KL"
        else "Lower `learning_rate`, `epochs` or `clip_range`. If that does not help, check the "
        "clip, and that the old log-probabilities are those of the policy that acted."
    )
    return _finding(columns, rows[high[0]], "KL blow-up", seen, advice)


def useless_critic(columns: Columns) -> Finding | None:
    rows, explained = curve(columns, "ExplainedVariance")
    if len(rows) < CRITIC_ITERATIONS:
        return None
    smooth, progress = _smoothed(np.maximum(explained, -1e9)), _progress(columns).values
    losses = curve(columns, "ValueLoss").values
    errs_little = losses.size and np.median(_late(losses)) < _smoothed(losses).max() / 20
    if smooth.max() < (0.1 if len(rows) < LONG_RUN else 0.3):
        # With little error left, or no episode better than another, there was nothing to explain.
        best, worst = (curve(columns, key).values for key in ("MaxReturn", "MinReturn"))
        alike = best.size and worst.size and best.max() == worst.min()
        if (errs_little and (alike or _mastered(columns))) or (alike and not losses.size):
            return None
        first, course = 0, f"never stayed above {max(smooth.max(), 0) + 0.005:.2f}"
    else:
        improving = progress[-1] > _late(progress)[0] + 0.05
        if (
            np.quantile(_late(explained), 0.75) > 0.05
            or errs_little
            or improving
            or _mastered(columns)
        ):
            return None
        first = min(np.flatnonzero(smooth >= 0.1)[-1] + 3, len(rows) - 1)
        course = f"reached {smooth.max():.2f}, and then lost it"
    seen = (
        f"ExplainedVariance {course}; of late it is about {np.median(_late(explained)):z.2f}. "
        "The critic's guesses are little or no better than a constant."
    )
    advice = (
        "Run `rlcamp.probe` on the algorithm. If it passes, check that the critic is trained "
        "(`value_coef`, `learning_rate`, `baseline`), that it can reach the returns' size "
        "(`value_scale`, `normalize_rewards`), and that the observations say enough."
    )
    if len(rows) < LONG_RUN:
        advice += " In a run this short, it may only need more time."
    return _finding(columns, rows[first], "critic explains nothing", seen, advice)


def useless_q_network(columns: Columns) -> Finding | None:
    """Q-learning logs no explained variance. Its critic is judged by the return that it earns."""
    rows, values = curve(columns, "AverageQ")
    returns = np.concatenate(
        [curve(columns, x + "Return").values for x in ("Min", "Average", "Max")]
    )
    if not (rows.size and returns.size) or _mastered(columns):
        return None
    advice = (
        "Run `rlcamp.probe` on the algorithm, for the discounts at episode ends and the target "
        "network. If it passes, change `learning_rate` by a factor of 10, and explore for longer."
    )
    largest = np.abs(returns).max()
    if abs(values[-1]) > (limit := max(5 * largest, 10)):
        seen = (
            f"AverageQ has run away to {values[-1]:.3g}, though no episode's return was larger "
            f"than {largest:.3g} in size. The network is chasing its own guesses."
        )
        return _finding(
            columns, rows[np.argmax(np.abs(values) > limit)], "values diverge", seen, advice
        )
    greedy, epsilons = curve(columns, "Epsilon")
    greedy = greedy[epsilons < 0.3]
    if len(greedy) < CRITIC_ITERATIONS / 2 or np.median(_late(_progress(columns).values)) > 0.05:
        return None
    average = curve(columns, "AverageReturn").values
    if not average.size:
        return None
    seen = (
        f"Acting on the Q network earns {np.median(_late(average)):.3g}, and acting at random "
        f"earned {average[0]:.3g}. Its values do not tell good actions from bad."
    )
    return _finding(columns, greedy[0], "critic explains nothing", seen, advice)


SIGNS = (kl_blow_up, entropy_collapse, useless_critic, useless_q_network)
