"""Lesson 09: one step's clipped objective and its slope, as the ratio moves."""

import numpy as np
from matplotlib.figure import Figure

from rlcamp import engines
from rlcamp.demos.live import Draw, panels
from rlcamp.demos.ppo import Answer
from rlcamp.plots import COLORS

_RATIOS = np.arange(0.205, 2, 0.01)  # which miss the edges of every round clip range


def objective_and_slope(
    clipped_surrogate_loss: Answer, ratios: np.ndarray, advantage: float, clip_range: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return minus the loss of a single step at each ratio, and its derivative by the ratio."""
    engine, count = engines.get(), len(ratios)
    log_probs, old, advantages = np.log(ratios), np.zeros(count), np.full(count, float(advantage))
    losses = [
        clipped_surrogate_loss(*(x[[i]] for x in (log_probs, old, advantages)), clip_range)
        for i in range(count)
    ]
    data = engine.variable(old), engine.variable(advantages)
    _, gradient = engine.value_and_grad(
        lambda x: clipped_surrogate_loss(x, *data, clip_range), log_probs
    )
    return -np.array(losses, float), -count * gradient / ratios


def clipped_objective(clipped_surrogate_loss: Answer) -> Draw:
    """A good action and a bad one, each with a marker at `ratio`."""

    def draw(clip_range: float, size: float, ratio: float) -> Figure:
        figure, (heights, slopes) = panels(1, 1)
        ratios = np.append(_RATIOS, ratio)
        for advantage, kind, color, marker in (
            (size, "good", COLORS["blue"], "^"),
            (-size, "bad", COLORS["red"], "v"),
        ):
            curves = objective_and_slope(clipped_surrogate_loss, ratios, advantage, clip_range)
            heights.axline((0, 0), slope=advantage, color="0.4", linestyle=":", linewidth=1)
            for axes, curve in zip((heights, slopes), curves, strict=True):
                axes.plot(_RATIOS, curve[:-1], color=color)
                (mark,) = axes.plot(ratio, curve[-1], marker, color=color, markersize=10)
            mark.set_label(f"a {kind} action: advantage {advantage:+g}, slope {curve[-1]:z.1f}")
        for axes in (heights, slopes):
            axes.axvspan(1 - clip_range, 1 + clip_range, color="0.9", zorder=0)
            axes.set(xlabel="ratio w (shaded: the clip range)", xlim=(0.2, 2))
            axes.set_xticks([0.5, 1, 1.5, 2])
        heights.set(title="Your objective (dotted: no clip)", ylabel="minus the loss")
        heights.set(ylim=(-3, 3), yticks=[-2, 0, 2])
        slopes.set(title="Its gradient", ylabel="slope in w", ylim=(-1.8, 1.8), yticks=[-1, 0, 1])
        figure.legend(loc="outside lower center", ncols=2)
        return figure

    return draw
