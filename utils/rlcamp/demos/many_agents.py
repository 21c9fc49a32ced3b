"""Lesson 12: racing episodes, a league's progress in the duel, and the lag of gradients."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcamp.demos.live import EXACT_MARK, panels
from rlcamp.envs import SnowballDuel
from rlcamp.plots import COLORS
from rlcamp.policies import Params
from rlcamp.training import Trainer

Answer = Callable[..., Any]

# For A2C. With no hidden layer, both networks are tables, and take large steps well.
DUEL_SETTINGS: dict[str, Any] = {
    "hidden_sizes": [],
    "discount": 1.0,
    "value_scale": 1.0,
    "learning_rate": 0.05,
    "entropy_coef": 0.03,
    "rollout_steps": 16,
    "total_steps": 40_960,
    "steps_per_iteration": 2048,
}


class Race(NamedTuple):
    """Copies of an environment, each playing one episode after another: `[trials, copies, n]`."""

    lengths: np.ndarray
    ends: np.ndarray
    counted: np.ndarray  # whether the episode is among its trial's first n to finish

    def first_to_finish(self) -> np.ndarray:
        """Each trial's estimate of the mean length."""
        return self.lengths.mean(axis=(1, 2), where=self.counted)


def race(lengths: Any, copies: int, episodes: int = 20, trials: int = 400, seed: int = 0) -> Race:
    """Draw every episode from `lengths`, so that their mean is the exact answer."""
    drawn = np.random.default_rng(seed).choice(lengths, (trials, copies, episodes))
    ends = drawn.cumsum(axis=2)
    winners = np.argsort(ends.reshape(trials, -1), kind="stable")[:, :episodes]
    counted = np.zeros((trials, copies * episodes), bool)
    np.put_along_axis(counted, winners, True, axis=1)
    return Race(drawn, ends, counted.reshape(drawn.shape))


def weights_of(trainer: Trainer) -> dict[str, Params]:
    return {each: trainer.get_policy(each).get_weights() for each in trainer.policy_ids}


def changed(before: Mapping[str, Params], after: Mapping[str, Params]) -> list[str]:
    """The policies whose weights differ in any number."""
    return [
        policy_id
        for policy_id, weights in before.items()
        if not all(np.array_equal(x, after[policy_id][name]) for name, x in weights.items())
    ]


def plot_duel(duel: SnowballDuel) -> Figure:
    figure, (table, best) = panels(1, 1)
    steps, edges = np.arange(1, duel.steps + 1), np.arange(duel.steps + 1) + 0.5
    mesh = table.pcolormesh(edges, edges, duel.payoffs(), cmap="RdBu", vmin=-1, vmax=1)
    figure.colorbar(mesh, label="your mean reward")
    table.plot(steps, steps[duel.payoffs().argmax(axis=0)], **EXACT_MARK)
    table.set(xlabel="their throw (step)", ylabel="your throw (step)", xticks=steps, yticks=steps)
    table.set_title("Payoffs, and the best reply (×)")
    best.bar(steps, duel.equilibrium(), color=COLORS["blue"])
    best.set(xlabel="step", ylabel="chance of throwing then", xticks=steps)
    best.set_title("The strategy that nothing beats")
    return figure


def strategies_of(trainer: Trainer, policy_ids: Sequence[str]) -> np.ndarray:
    """`[policies, steps]`: the exact strategy of each in the duel."""
    duel = SnowballDuel(**trainer.settings.env_config)
    return np.array([duel.strategy(trainer.get_policy(each)) for each in policy_ids])


def exploitabilities(strategies: np.ndarray) -> np.ndarray:
    duel = SnowballDuel(strategies.shape[1])
    return np.array([duel.exploitability(strategy) for strategy in strategies])


def mean_scores(strategies: np.ndarray) -> np.ndarray:
    """`[M, M]`: the exact mean score of the row's strategy against the column's."""
    return 0.5 + 0.5 * strategies @ SnowballDuel(strategies.shape[1]).payoffs() @ strategies.T


def tournament(strategies: np.ndarray, rounds: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Every pair meets `rounds` times, in random order. Return the pairs and the scores.

    Each result is drawn from the exact chances, which is far quicker than playing it out.
    """
    rng = np.random.default_rng(seed)
    wins = strategies @ SnowballDuel(strategies.shape[1]).win_chances() @ strategies.T
    pairs = rng.permutation(list(combinations(range(len(strategies)), 2)) * rounds)
    (first, second), luck = pairs.T, rng.random(len(pairs))
    won, lost = luck < wins[first, second], luck >= 1 - wins[second, first]
    return pairs, np.select([won, lost], [1.0, 0.0], 0.5)


def _ages(members: Sequence[str]) -> list[int]:
    return [int(name.removeprefix("after_")) for name in members]


def plot_strategies(members: Sequence[str], strategies: np.ndarray) -> Figure:
    figure, (league, best) = panels(len(members), 1.2)
    duel = SnowballDuel(strategies.shape[1])
    for axes, columns, labels in (
        (league, strategies, [f"{age / 1000:.0f}" for age in _ages(members)]),
        (best, duel.equilibrium()[None], ["equilibrium"]),
    ):
        extent = -0.5, len(columns) - 0.5, 0.5, duel.steps + 0.5
        image = axes.imshow(columns.T, "Blues", aspect="auto", origin="lower", extent=extent)
        image.set_clim(0, 0.6)
        axes.set_xticks(range(len(columns)), labels)
        axes.set_yticks(range(1, duel.steps + 1))
    league.set(xlabel="member, by thousands of training steps", ylabel="step of the duel")
    figure.colorbar(image, label="chance of throwing then", extend="max")
    return figure


def plot_progress(members: Sequence[str], ratings: Any, strategies: np.ndarray) -> Figure:
    figure, (elo, exact) = panels(1, 1)
    elo.plot(_ages(members), np.subtract(ratings, ratings[0]), "o-", color=COLORS["blue"])
    elo.set(ylabel="points above the first member", title="Elo rating: higher is better")
    exact.plot(_ages(members), exploitabilities(strategies), "o-", color=COLORS["red"])
    exact.set(ylabel="best reply's mean reward", ylim=(0, 0.65))
    exact.set_title("Exact exploitability: lower is better")
    for axes in (elo, exact):
        axes.set_xlabel("environment steps when the member was frozen")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    return figure


def arrivals(seconds: Sequence[float], count: int = 2000, seed: int = 0) -> list[int]:
    """The order in which gradients arrive, if each worker takes about so many seconds for one."""
    noise = np.random.default_rng(seed).lognormal(0, 0.2, (len(seconds), count))
    times = (np.array(seconds)[:, None] * noise).cumsum(axis=1)
    return (np.argsort(times, axis=None)[:count] // count).tolist()


def plot_lags(lags: Mapping[str, Any]) -> Figure:
    """A histogram for each labelled list of lags."""
    figure, row = panels(*[1] * len(lags))
    rows = {label: np.asarray(each).astype(int) for label, each in lags.items()}
    shares = {label: np.bincount(each, minlength=4) / len(each) for label, each in rows.items()}
    for axes, (label, share) in zip(np.ravel(row), shares.items(), strict=True):
        axes.bar(range(len(share)), share, color=COLORS["blue"])
        axes.set(xlabel="lag (updates)", ylabel="share of gradients")
        axes.set(yscale="log", ylim=(0.5 / len(rows[label]), 1))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.set_title(f"{label}\nmean {rows[label].mean():.2f}, largest {rows[label].max()}")
        axes.locator_params("x", integer=True)
    return figure
