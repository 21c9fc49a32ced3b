"""Lesson 11: a map of the novelty bonus, as the predictor learns."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.exploration import Function, Pair
from rlcamp.demos.live import Draw, panels
from rlcamp.plots import COLORS

MOVE = 500  # the agent spends this many gradient steps in the first camp, and as many in the second
STEPS = (0, 10, 30, 100, 250, 500, 510, 530, 600, 750, 1000)
_CAMPS = {"A": (-1.5, -1.0), "B": (1.5, 1.0)}
_EDGE, _RADIUS, _CELLS = 3, 0.7, 40


class Snapshots(NamedTuple):
    """The bonus after each of `STEPS`."""

    maps: np.ndarray  # [steps, y, x]
    camps: np.ndarray  # [steps, 2]: the mean in each camp


def snapshots(novelty_bonus: Function, predictor_loss: Function, seed: int = 0) -> Snapshots:
    rng, side = np.random.default_rng(seed), np.linspace(-_EDGE, _EDGE, _CELLS)
    field = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2).astype(np.float32)
    camps = [np.linalg.norm(field - centre, axis=1) < _RADIUS for centre in _CAMPS.values()]
    pair, maps = Pair(novelty_bonus, predictor_loss, (2, 64, 64, 16), seed), []
    for step in range(STEPS[-1] + 1):
        if step in STEPS:
            maps.append(pair.bonuses(field))
        pair.learn(rng.choice(field[camps[step >= MOVE]], 32), 1e-3)
    means = [[bonuses[camp].mean() for camp in camps] for bonuses in maps]
    return Snapshots(np.reshape(maps, (-1, _CELLS, _CELLS)), np.array(means))


def novelty_map(novelty_bonus: Function, predictor_loss: Function) -> Draw:
    """The bonus all over a field, in which the agent visits one camp and then another."""
    taken = snapshots(novelty_bonus, predictor_loss)
    powers = np.log10(np.maximum(taken.maps, 1e-9))  # logarithmic axes are slow to draw
    camp_powers = np.log10(np.maximum(taken.camps, 1e-9))
    ticks, labels = [-4, -2, 0], ["0.0001", "0.01", "1"]
    red = COLORS["red"]  # shows on both ends of the colour scale
    around = _RADIUS * np.exp(1j * np.linspace(0, 2 * np.pi, 40))

    def draw(steps: int) -> Figure:
        now = STEPS.index(steps)
        figure, (field, curve) = panels(1, 1.3)
        extent = (-_EDGE, _EDGE, -_EDGE, _EDGE)
        image = field.imshow(powers[now], origin="lower", extent=extent, vmin=-4, vmax=1)
        figure.colorbar(image).set_ticks(ticks, labels=labels)
        for i, (name, (x, y)) in enumerate(_CAMPS.items()):
            here = i == (steps > MOVE)
            field.plot(x + around.real, y + around.imag, "-" if here else ":", color=red)
            field.text(x, y + 0.9, name, color=red, ha="center", weight="bold")
            color, seen = COLORS[("blue", "orange")[i]], slice(now + 1)
            curve.plot(STEPS[seen], camp_powers[seen, i], "o-", color=color, label=f"camp {name}")
        field.set(xlabel="x", ylabel="y", xticks=[-3, 0, 3], yticks=[-3, 0, 3])
        field.set_title(f"Your bonus, with the agent in {'AB'[steps > MOVE]}")
        curve.axvline(MOVE, color=COLORS["grey"], linestyle="--", linewidth=1)
        curve.set(xlabel="gradient steps", ylabel="mean bonus", xlim=(-20, 1020), ylim=(-4.5, 1.8))
        curve.set_yticks(ticks, labels)
        curve.legend(loc="upper right", ncols=2, borderaxespad=0, columnspacing=0.8)
        return figure

    return draw
