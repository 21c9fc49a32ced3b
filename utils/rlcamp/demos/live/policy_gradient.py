"""Lesson 05: what a baseline does to the gradient's mean and to its noise."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos import policy_gradient as corridor
from rlcamp.demos.live import Draw, panels
from rlcamp.plots import COLORS

BASELINES = ("J", "V(s)", "Q(s, a)")
SCALES = np.linspace(-1, 3, 17)


def baselines(
    score_function_gradient: Callable[..., Any],
    p: float,
    episodes: Sequence[corridor.Episode],
    to_go: Callable[[corridor.Episode], Any],
) -> Draw:
    """Episodes' estimates, when `scale` times one of `BASELINES` comes off the reward-to-go."""
    values, q_values = corridor.exact_values(p), corridor.exact_action_values(p)
    weights: list[Callable[[corridor.Episode], Any]] = [
        to_go,
        lambda episode: np.full(len(episode.states), values[0]),
        lambda episode: values[episode.states],
        lambda episode: q_values[episode.states, episode.actions],
    ]
    # An estimate is linear in its weights, so these four give it at every scale.
    plain, *parts = (corridor.estimates(score_function_gradient, p, episodes, w) for w in weights)
    exact = corridor.exact_gradient(p)

    def draw(baseline: str, scale: float) -> Figure:
        part = parts[BASELINES.index(baseline)]
        samples, family = plain - scale * part, plain - SCALES[:, None] * part
        figure, (spread, mean, noise) = panels(1.3, 1, 1)
        counts, edges = np.histogram(samples, np.linspace(-100, 100, 26))
        spread.stairs(100 * counts / len(samples), edges, fill=True, color=COLORS["blue"])
        spread.axvline(exact, color="black", linestyle="--", linewidth=1.2)
        spread.set(xlabel="one episode's estimate", ylabel="episodes (%)", ylim=(0, 50))
        spread.set_title(f"Weight: reward-to-go − k × {baseline}")
        mean.axhline(exact, color="black", linestyle="--", linewidth=1.2, label="exact gradient")
        mean.set(ylim=(-11, 11), ylabel="mean estimate")
        mean.set_title(f"Mean {samples.mean():.1f}, exact {exact:.1f}".replace("-", "−"))
        mean.legend(loc="upper left")
        noise.set(ylim=(0, 3000), ylabel="variance", title=f"Variance {samples.var():,.0f}")
        for axes, statistic in ((mean, np.mean), (noise, np.var)):
            axes.plot(SCALES, statistic(family, axis=1), color=COLORS["blue"])
            axes.plot(scale, statistic(samples), "o", color=COLORS["blue"], markersize=9)
            axes.set(xlabel="scale k", xticks=range(-1, 4))
        return figure

    return draw
