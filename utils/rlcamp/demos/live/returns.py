"""Lesson 01: the horizon, and the time limit."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.live import EXACT_MARK, Draw, panels
from rlcamp.demos.returns import (
    EXACT,
    LabFunction,
    draw_values,
    estimate_values,
    orchard,
    walk,
)
from rlcamp.plots import COLORS

_STEPS, _PRIZE = 110, 10


def horizon(cumulative_returns: LabFunction) -> Draw:
    """What a prize of 10 is worth `wait` steps before it comes, against taking 1 now."""

    def draw(discount: float, wait: int) -> Figure:
        rewards = np.append(np.zeros(max(_STEPS, wait)), _PRIZE)
        worth = np.asarray(cumulative_returns(rewards, np.zeros(len(rewards) + 1), discount))[::-1]
        delays = np.arange(len(worth))
        figure, (curve, choice) = panels(3, 1)
        if discount < 1:
            steps = 1 / (1 - discount)
            curve.axvspan(0, steps, color=COLORS["sky"], alpha=0.2, lw=0, label="the horizon")
            curve.set_title(f"The horizon is {steps:.3g} steps")
        else:
            curve.set_title("There is no horizon")
        curve.plot(worth, color=COLORS["blue"], label="your return")
        curve.plot(_PRIZE * discount**delays, label="exact", **EXACT)
        curve.axhline(1, color=COLORS["orange"], linewidth=1.5, label="taking 1 now")
        curve.plot(wait, worth[wait], "o", color=COLORS["blue"], markersize=9)
        curve.set(xlabel="steps until the prize of 10", ylabel="return from step 0")
        curve.set(xlim=(0, delays[-1]), ylim=(-0.3, 12.5), yticks=[0, 5, 10])
        curve.legend(loc="upper right", ncols=4, borderaxespad=0, columnspacing=1)
        colors = [COLORS["orange"], COLORS["blue"]]
        bars = choice.bar(["take", "wait"], [1, worth[wait]], color=colors)
        choice.bar_label(bars, fmt="%.2f", padding=2)
        choice.set(ylim=curve.get_ylim(), yticks=[0, 5, 10], xlabel="option")
        choice.set_title("Better to wait" if worth[wait] > 1 else "Better to take")
        return figure

    return draw


def time_limit(discounted_returns: LabFunction, bootstrap_time_limits: LabFunction) -> Draw:
    """The orchard's values with and without the bug, and what each says to do at the gate."""
    walks_under = cache(lambda limit: walk(*orchard(), limit))  # the discount changes no walk

    def draw(limit: int, discount: float) -> Figure:
        mdp, policy = orchard(discount)
        exact, walks, prize = mdp.values(policy), walks_under(limit), mdp.rewards[0, 0]
        right, wrong = (
            estimate_values(discounted_returns, bootstrap_time_limits, mdp, seen)
            for seen in (walks, walks._replace(terminated=walks.ended))
        )
        figure, (values, choice) = panels(2, 1)
        draw_values(values, exact, right, wrong, prize)
        loss = 1 - (wrong / exact)[walks.states].mean()
        values.set(ylim=(0, 16.5), title=f"The bug loses {loss:.0%} of the value")
        values.legend(loc="upper left", ncols=2, borderaxespad=0.2, labelspacing=0.2)
        walking_on = discount * np.array([right[1], wrong[1]])
        names = [
            f"{name}:\n{'walk on' if worth > prize else 'leave'}"
            for name, worth in zip(("bootstrapped", "with the bug"), walking_on, strict=True)
        ]
        choice.bar(names, walking_on, 0.6, color=[COLORS["blue"], COLORS["red"]])
        choice.plot([0, 1], [discount * exact[1]] * 2, label="exact", **EXACT_MARK)
        choice.axhline(prize, color=COLORS["grey"], linewidth=1, label="the gate")
        choice.set(ylim=(0, 10), ylabel="worth of walking on", title="The choice in state 0")
        choice.legend(loc="upper center", ncols=2, borderaxespad=0)
        return figure

    return draw
