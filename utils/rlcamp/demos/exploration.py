"""Lesson 11: where divers go in DeepSea, and how a predictor's error stands in for a count."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

import gymnasium as gym
import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.image import AxesImage

from rlcamp import Trainer, engines
from rlcamp.envs import DeepSea
from rlcamp.plots.style import COLORS, STYLE
from rlcamp.policies import Policy, init_mlp, mlp
from rlcamp.rollouts import Collector
from rlcamp.training.config import tuned_defaults

Function = Callable[..., Any]


class Dives(NamedTuple):
    """Episodes in DeepSea, in the order in which they ended."""

    columns: np.ndarray  # [episodes, size]: where the diver was in each row
    returns: np.ndarray  # [episodes]

    @property
    def first_find(self) -> int | None:
        """The number of the first episode that found the treasure."""
        found = self.returns > 0.5
        return int(found.argmax()) + 1 if found.any() else None

    def visits(self, start: int = 0, stop: int | None = None) -> np.ndarray:
        """How many of these episodes passed through each cell, [size, size]."""
        size = self.columns.shape[1]
        return np.array([np.bincount(row, minlength=size) for row in self.columns[start:stop].T])


class _LoggedSea(DeepSea):
    """Adds each finished episode's columns and return to `log`, which its copies share."""

    def __init__(self, size: int, log: list[tuple[list[int], float]]) -> None:
        super().__init__(size)
        self._log, self._columns, self._return = log, [0] * size, 0.0

    def step(self, action: Any) -> Any:
        self._columns[self.row] = self.column
        _, reward, over, _, _ = result = super().step(action)
        self._return += reward
        if over:
            self._log.append((self._columns.copy(), self._return))
            self._return = 0.0
        return result


def random_dives(episodes: int = 10_000, size: int = 20, seed: int = 0) -> Dives:
    """Toss a fair coin for every action."""
    log: list[Any] = []
    sea = _LoggedSea(size, log)
    for actions in np.random.default_rng(seed).integers(2, size=(episodes, size)).tolist():
        sea.reset()
        for action in actions:
            sea.step(action)
    return Dives(*map(np.array, zip(*log, strict=True)))


def trained_dives(algorithm: Any, episodes: int = 4000, size: int = 20, **settings: Any) -> Dives:
    """The first episodes of a training run, with the settings that are tuned for DeepSea-v0."""
    log: list[Any] = []
    tuned = tuned_defaults(algorithm.settings_type, "DeepSea-v0")
    with Trainer(algorithm, lambda: _LoggedSea(size, log), tuned, **settings) as trainer:
        while len(log) < episodes:
            trainer.train()
    return Dives(*map(np.array, zip(*log[:episodes], strict=True)))


def _draw_sea(axes: Axes, visits: np.ndarray) -> AxesImage:
    """Cells that no diver entered are pale; those that none can reach are left out."""
    size, episodes = len(visits), visits[0, 0]
    axes.imshow(np.where(np.tri(size), 0.12, np.nan), cmap="Greys", vmin=0, vmax=1)
    image = axes.imshow(np.ma.masked_equal(visits, 0), norm=LogNorm(1, episodes))
    axes.plot(size + 0.4, size - 1, "*", color=COLORS["red"], markersize=11, clip_on=False)
    axes.set(xticks=[0, size - 1], yticks=[0, size - 1], xlim=(-0.5, size + 1.5))
    axes.spines[:].set_visible(False)
    return image


@mpl.rc_context(STYLE)
def plot_dithering(dives: Dives) -> Figure:
    visits = dives.visits()
    rows = np.arange(len(visits))
    figure = Figure(figsize=(8.8, 3.5))
    sea, curve = figure.subplots(1, 2)
    figure.colorbar(_draw_sea(sea, visits), label="visits (pale: none)")
    sea.set(xlabel="column", ylabel="row", title="Where the divers went")
    still_on = np.ma.masked_equal(np.diag(visits), 0)
    curve.semilogy(rows, visits[0, 0] / 2.0**rows, "--", color=COLORS["grey"], label="expected")
    curve.semilogy(rows, still_on, "o", color=COLORS["blue"], label="counted")
    curve.set(xlabel="row", ylabel="episodes", xticks=rows[::5], title="Still on the diagonal")
    curve.legend()
    return figure


@mpl.rc_context(STYLE)
def plot_visits(runs: Mapping[str, Dives], spells: int = 4) -> Figure:
    """A row of heat maps for each run, over equal spells of its episodes."""
    figure = Figure(figsize=(9.4, 0.6 + 1.85 * len(runs)))
    grid = figure.subplots(len(runs), spells, sharex=True, sharey=True, squeeze=False)
    for row, (label, dives) in zip(grid, runs.items(), strict=True):
        edges = np.linspace(0, len(dives.returns), spells + 1).astype(int)
        for axes, (start, stop) in zip(row, pairwise(edges), strict=True):
            image = _draw_sea(axes, dives.visits(start, stop))
            if axes in grid[0]:
                axes.set_title(f"episodes {start + 1:,} to {stop:,}", fontsize=10)
            if finds := (dives.returns[start:stop] > 0.5).sum():
                axes.text(1, 0.9, f"found: {finds:,}", ha="right", transform=axes.transAxes)
        row[0].set_ylabel(f"{label}\nrow")
    for axes in grid[-1]:
        axes.set_xlabel("column", labelpad=-8)
    figure.colorbar(image, ax=grid, label="visits (pale: none)", shrink=0.8)
    return figure


class Pair:
    """A frozen random network and its predictor, which take their inputs as they come."""

    def __init__(
        self, novelty_bonus: Function, predictor_loss: Function, sizes: Sequence[int], seed: int
    ) -> None:
        rng = np.random.default_rng(seed)
        self._target, self._predictor = init_mlp(sizes, 1, rng), init_mlp(sizes, 1, rng)
        self._target["b0"] += rng.normal(0, 0.5, sizes[1])
        self._bonus = novelty_bonus

        def loss(params: Any, batch: dict[str, Any]) -> Any:
            return predictor_loss(mlp(params, batch["inputs"], "relu"), batch["targets"]), {}

        self._optimizer = engines.get("jax").optimizer(loss, self._predictor)

    def learn(self, inputs: np.ndarray, learning_rate: float) -> None:
        targets = mlp(self._target, inputs, "relu")
        self._optimizer.step({"inputs": inputs, "targets": targets}, learning_rate)

    def bonuses(self, inputs: np.ndarray) -> np.ndarray:
        outputs = (mlp(params, inputs, "relu") for params in (self._predictor, self._target))
        return np.asarray(self._bonus(*outputs), float)


def bonus_by_visits(
    novelty_bonus: Function, predictor_loss: Function, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Show the predictor 70 states, each its own number of times, in a random order.

    Returns those numbers, and each state's bonus at the end.
    """
    visits = np.repeat([0, 1, 3, 10, 30, 100, 300], 10)
    states = 5 * np.eye(len(visits), dtype=np.float32)
    pair = Pair(novelty_bonus, predictor_loss, (len(visits), 64, 32), seed)
    order = np.random.default_rng(seed).permutation(np.repeat(np.arange(len(visits)), visits))
    for batch in order.reshape(-1, 10):
        pair.learn(states[batch], 2e-3)
    return visits, pair.bonuses(states)


@mpl.rc_context(STYLE)
def plot_bonus_by_visits(visits: np.ndarray, bonuses: np.ndarray) -> Figure:
    counts, places = np.unique(visits, return_inverse=True)
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    axes.semilogy(places, bonuses, "o", color=COLORS["sky"], alpha=0.7, label="a state")
    medians = [np.median(bonuses[visits == count]) for count in counts]
    axes.semilogy(medians, color=COLORS["blue"], label="median")
    axes.set_xticks(range(len(counts)), map(str, counts))
    axes.set(xlabel="visits to the state", ylabel="your bonus")
    axes.legend()
    return figure


def bonus_scales(
    distillation: Function, output_sizes: Sequence[int] = (4, 32, 256), seed: int = 0
) -> dict[int, np.ndarray]:
    """For each size, the mean raw and scaled bonus of the same 40 CartPole rollouts, [2, 40]."""
    with closing(Collector("CartPole-v1", 16, seed)) as collector:
        policy = Policy.create(collector.spaces, np.random.default_rng(seed))
        rollouts = [collector.collect(policy, 16) for _ in range(40)]
    space: gym.Space = collector.spaces.observation_space
    curves = {}
    for size in output_sizes:
        curiosity, means = distillation(space, output_size=size, seed=seed), []
        for rollout in rollouts:
            scaled = curiosity.bonuses(rollout).mean()
            means.append((scaled * curiosity.returns.std, scaled))
        curves[size] = np.transpose(means)
    return curves


@mpl.rc_context(STYLE)
def plot_bonus_scales(curves: Mapping[int, np.ndarray]) -> Figure:
    figure = Figure(figsize=(8.4, 3.2))
    for i, axes in enumerate(figure.subplots(1, 2, sharey=True)):
        for size, means in curves.items():
            axes.semilogy(np.arange(means.shape[1]) + 1, means[i], label=f"{size} outputs")
        axes.set(xlabel="rollout", title=("Raw", "Scaled")[i])
    figure.axes[0].set_ylabel("mean bonus")
    figure.axes[1].legend()
    return figure
