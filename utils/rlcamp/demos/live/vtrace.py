"""Lesson 07: V-trace's two clips, as the actor falls behind."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.live import Draw, panels
from rlcamp.demos.vtrace import PI_RIGHT, Answer, OffPolicyWalk
from rlcamp.plots import COLORS

_GAIN = 0.05  # what each update has added to the learner's chance of going right
_MIDDLE = 2


def lagging_walk(lag: int) -> OffPolicyWalk:
    """A rollout by the policy that the learner had `lag` updates ago."""
    return OffPolicyWalk(mu_right=PI_RIGHT - _GAIN * lag)


def clips_and_lag(from_importance_weights: Answer) -> Draw:
    """Where the critic ends, how it gets there, and how noisy its targets then are."""
    walk_at = cache(lagging_walk)

    def draw(lag: int, rho_bar: float, c_bar: float) -> Figure:
        walk = walk_at(lag)
        tables = walk.fit(from_importance_weights, rho_bar, c_bar, sweeps=20)
        targets = walk.targets(from_importance_weights, tables[-1], rho_bar, c_bar)
        noise = targets[walk.states[:-1] == _MIDDLE].std()
        figure, (states, sweeps) = panels(1, 1)
        for label, values, color, style in (
            ("the learner's policy, π", walk.mdp.values(walk.pi), COLORS["green"], "--"),
            ("the actor's policy, μ", walk.mdp.values(walk.mu), COLORS["red"], "-."),
            ("exact fixed point", walk.exact_values(rho_bar), "black", ":"),
        ):
            states.plot(values, style, color=color, linewidth=1.5, label=label)
            sweeps.axhline(values[_MIDDLE], linestyle=style, color=color, linewidth=1.5)
        states.plot(tables[-1], "o", color=COLORS["blue"], markersize=7, label="your critic")
        states.set(xlabel="state", ylabel="value", xticks=range(5), title="Where it ends")
        sweeps.plot(tables[:, _MIDDLE], ".-", color=COLORS["blue"])
        sweeps.set(xlabel="sweeps", ylabel="value of the middle state", xticks=np.arange(0, 21, 5))
        sweeps.set_title(f"How it gets there (targets' deviation: {noise:.2f})")
        for axes in (states, sweeps):
            axes.set(ylim=(-1, 1), yticks=[-1, 0, 1])
        figure.legend(loc="outside lower center", ncols=4)
        return figure

    return draw
