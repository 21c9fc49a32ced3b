"""Lesson 06: the hill that the entropy bonus makes, on a bandit with two arms."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.actor_critic import best_bandit_policy
from rlcamp.demos.live import EXACT_MARK, Draw, panels
from rlcamp.plots import COLORS

_CHANCES = np.linspace(0, 1, 401).clip(1e-6, 1 - 1e-6)  # of the better arm


def entropy_bonus(entropy: Callable[..., Any], add_entropy_bonus: Callable[..., Any]) -> Draw:
    """Minus the loss of every policy, when one arm pays `lead` and the other nothing."""
    entropies = np.asarray(entropy(np.log(np.stack([_CHANCES, 1 - _CHANCES], axis=1))))

    def draw(entropy_coef: float, lead: float) -> Figure:
        rewards = lead * _CHANCES
        pairs = zip(rewards, entropies[:, None], strict=True)
        hill = -np.array([add_entropy_bonus(-r, h, entropy_coef) for r, h in pairs], float)
        top, best = _CHANCES[hill.argmax()], hill.max()
        exact = best_bandit_policy(entropy_coef, (lead, 0)) if entropy_coef else np.array([1, 0])
        figure, (curve, policy) = panels(2.2, 1)
        curve.plot(_CHANCES, rewards, "--", color=COLORS["grey"], label="expected reward")
        curve.plot(_CHANCES, hill, color=COLORS["blue"], label="with your bonus")
        curve.fill_between(_CHANCES, rewards, hill, color=COLORS["sky"], alpha=0.25, linewidth=0)
        curve.plot(top, best, "o", color=COLORS["blue"], markersize=9, label="its top")
        curve.set(xlabel="probability of the better arm", ylabel="reward", ylim=(0, 0.66))
        curve.set_title("What the actor climbs")
        curve.legend(loc="upper left", ncols=3, borderaxespad=0.2)
        shares = [top, 1 - top]
        bars = policy.bar([f"pays {lead:g}", "pays 0"], shares, 0.6, color=COLORS["sky"])
        policy.bar_label(bars, fmt="{:.0%}", padding=5)
        policy.plot(exact, label="exact", **EXACT_MARK)
        policy.set(xlabel="arm", ylabel="probability", ylim=(0, 1.15), yticks=[0, 0.5, 1])
        policy.set_title("The policy at the top")
        policy.legend(loc="upper right")
        return figure

    return draw
