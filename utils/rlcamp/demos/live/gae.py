"""Lesson 03: the bias and the variance of single advantages."""

from collections.abc import Iterable

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.gae import EXACT, LAMBDAS, LabFunction, draw_tradeoff, tradeoff
from rlcamp.demos.live import Draw, panels
from rlcamp.plots import COLORS


def bias_and_variance(estimator: LabFunction, critic_errors: Iterable[float]) -> Draw:
    """Estimates against exact advantages, at any of `LAMBDAS` and of `critic_errors`."""
    results = {error: tradeoff(estimator, error) for error in critic_errors}

    def draw(td_lambda: float, critic_error: float) -> Figure:
        result, index = results[critic_error], np.abs(LAMBDAS - td_lambda).argmin()
        estimates = result.advantages + result.misses[index]
        exact, means = (
            np.bincount(result.pairs, each) / np.bincount(result.pairs)
            for each in (result.advantages, estimates)
        )
        figure, (cloud, curves) = panels(1, 1)
        cloud.plot(result.advantages, estimates, ".", color=COLORS["sky"], ms=3, label="one walk")
        cloud.plot(exact, means, "D", color=COLORS["red"], ms=3, label="an action's mean")
        cloud.axline((0, 0), slope=1, label="exact", **EXACT)
        cloud.set(xlabel="exact advantage", ylabel="your estimate", ylim=(-12, 16))
        cloud.legend(loc="upper left", ncols=3, borderaxespad=0, columnspacing=1, handlelength=1)
        cloud.set_title(
            f"bias² {result.squared_bias[index]:.1f} + variance {result.variance[index]:.1f}"
        )
        draw_tradeoff(curves, result)
        curves.axvline(LAMBDAS[index], 0, 0.85, color=COLORS["grey"], linewidth=5, alpha=0.35)
        curves.set_ylim(-0.5, 1.25 * max(each.total.max() for each in results.values()))
        curves.set_title(f"Mean squared error {result.total[index]:.1f}")
        return figure

    return draw
