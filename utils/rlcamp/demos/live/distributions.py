"""Lesson 04: the KL divergence between two Gaussians, in both directions."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.live import EXACT_MARK, Draw, panels
from rlcamp.plots import COLORS

_ACTIONS = np.linspace(-20, 20, 2001)  # six of the widest bell's deviations, on either side


def two_bells(log_prob: Callable[..., Any], kl: Callable[..., Any]) -> Draw:
    """A standard bell p beside a bell q of any `mean` and `std`, and the KL each way."""
    column = np.ones((len(_ACTIONS), 1))

    def draw(mean: float, std: float) -> Figure:
        p, q = (0 * column, 0 * column), (mean * column, np.log(std) * column)
        log_p, log_q = (np.asarray(log_prob(*bell, _ACTIONS[:, None])) for bell in (p, q))
        formulas = [float(kl(*p, *q)[0]), float(kl(*q, *p)[0])]
        sums = [
            np.sum(np.exp(first) * (first - second)) * (_ACTIONS[1] - _ACTIONS[0])
            for first, second in ((log_p, log_q), (log_q, log_p))
        ]
        colors = [COLORS["blue"], COLORS["orange"]]
        figure, (bells, divergences) = panels(2, 1)
        for logs, label, color in zip((log_p, log_q), ("old, p", "new, q"), colors, strict=True):
            bells.plot(_ACTIONS, np.exp(logs), color=color, label=label)
            bells.fill_between(_ACTIONS, np.exp(logs), color=color, alpha=0.15, linewidth=0)
        bells.set(xlabel="action", ylabel="density", xlim=(-5, 7), ylim=(0, 0.85))
        bells.set_title("Your densities")
        bells.legend(loc="upper right")
        bars = divergences.bar(["KL(p ‖ q)", "KL(q ‖ p)"], formulas, 0.6, color=colors)
        divergences.bar_label(bars, fmt="{:.2f}", padding=5)
        divergences.plot(sums, label="summed on a grid", **EXACT_MARK)
        divergences.set_yscale("function", functions=(_root, np.square))
        divergences.set(ylabel="nats (square-root scale)", ylim=(0, 16), yticks=[0, 1, 4, 9, 16])
        divergences.set_title("Your formula")
        divergences.legend(loc="upper right", borderaxespad=0)
        return figure

    return draw


def _root(heights: Any) -> Any:
    return np.sqrt(np.maximum(heights, 0))
