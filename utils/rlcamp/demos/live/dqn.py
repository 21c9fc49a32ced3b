"""Lesson 10: a target network that calms learning, and the bias of a maximum."""

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.dqn import CHAIN, Answer, chase
from rlcamp.demos.live import Draw, panels
from rlcamp.demos.returns import EXACT
from rlcamp.plots import COLORS
from rlcamp.shapes import Array


def chasing(q_targets: Answer, update_target: Answer) -> Draw:
    """The second value of `CHAIN` over the gradient steps, beside the error."""
    exact = CHAIN.values(np.ones((2, 1)))

    def draw(interval: int, rate: float) -> Figure:
        values = chase(q_targets, update_target, interval, rate)
        errors = np.abs(values - exact).max(axis=1)
        # Swings far beyond the frame would fill it with upright lines.
        shown = np.maximum.accumulate(errors) < 200
        figure, (value, error) = panels(1.5, 1)
        value.plot(values[shown, 1], color=COLORS["blue"], label="learned")
        value.axhline(exact[1], label="exact", **EXACT)
        value.set(xlabel="gradient steps", ylabel="value of B", xlim=(0, len(values)))
        value.set_ylim(-60, 80)
        value.legend(loc="upper right")
        error.plot(np.log10(errors.clip(1e-4)), color=COLORS["blue"])
        error.set_yticks([-3, 0, 3, 6], ["0.001", "1", "1,000", "1,000,000"])
        error.set(xlabel="gradient steps", ylabel="larger of the two errors", ylim=(-4.2, 8.5))
        return figure

    return draw


def noisy_targets(make_targets: Answer, actions: int, lead: float, shared: float) -> Array:
    """Targets for 10,000 next states, with no reward and no discount, whose true value is 0.

    The best action is `lead` ahead of the rest. Each network's errors are standard normal, and
    `shared` is the correlation between the two networks' errors.
    """
    first, second = np.random.default_rng(0).standard_normal((2, 10_000, actions))
    true = np.array([0, *[-lead] * (actions - 1)])
    online, target = true + first, true + shared * first + np.sqrt(1 - shared**2) * second
    return np.asarray(make_targets(np.zeros(len(first)), np.ones(len(first)), online, target))


def overestimating(q_targets: Answer, double_q_targets: Answer) -> Draw:
    """How the errors of both kinds of target are distributed."""
    kinds = (("Plain", q_targets, "blue"), ("Double", double_q_targets, "orange"))
    edges = np.linspace(-5, 5, 41)

    def draw(actions: int, lead: float, shared: float) -> Figure:
        figure, both = panels(1, 1)
        for axes, (name, make_targets, color) in zip(both, kinds, strict=True):
            errors = noisy_targets(make_targets, actions, lead, shared)
            shares = 100 * np.histogram(errors, edges)[0] / len(errors)
            axes.stairs(shares, edges, fill=True, color=COLORS[color], alpha=0.5)
            axes.axvline(errors.mean(), color=COLORS[color], label="mean")
            axes.axvline(0, label="no error", **EXACT)
            axes.set(xlabel="target minus true value", ylabel="share of targets (%)", ylim=(0, 22))
            axes.set_title(f"{name} Q: off by {errors.mean():+z.2f} on average")
            axes.legend(loc="upper left")
        return figure

    return draw
