"""Lesson 07: importance weights and V-trace, measured against exact answers.

Throughout, there are two actions, left and right. The behaviour policy goes right with chance
`mu_right`, and the target policy with chance `pi_right`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter, StrMethodFormatter

from rlcamp.envs import random_walk
from rlcamp.plots.style import COLORS, STYLE

Answer = Callable[..., Any]  # a function from a lab, which may return lists

MU_RIGHT, PI_RIGHT = 0.25, 0.75
PAYOUTS = np.array([1.0, 5.0])  # of left and right, in the one-step game
_MARKERS = "os^D"


def _chances(right: float) -> np.ndarray:
    return np.array([1 - right, right])


class Choices(NamedTuple):
    """Plays of the one-step game by the behaviour policy. All are [T, B]."""

    rewards: np.ndarray
    log_mu: np.ndarray
    log_pi: np.ndarray


def choices(
    steps: int, runs: int, mu_right: float = MU_RIGHT, pi_right: float = PI_RIGHT, seed: int = 0
) -> Choices:
    """Let the behaviour policy choose `steps` times in each of `runs` runs."""
    actions = (np.random.default_rng(seed).random((steps, runs)) < mu_right).astype(int)
    log_mu, log_pi = np.log([_chances(mu_right), _chances(pi_right)])
    return Choices(PAYOUTS[actions], log_mu[actions], log_pi[actions])


def weight_shares(weights: Any, length: int) -> np.ndarray:
    """Return the share of all weight that the 1, 2, ... heaviest runs hold after `length` steps."""
    products = np.sort(np.prod(np.asarray(weights)[:length], axis=0))[::-1]
    return products.cumsum() / products.sum()


@mpl.rc_context(STYLE)
def plot_weight_shares(weights: Any, lengths: Sequence[int] = (1, 5, 20)) -> Figure:
    """Draw how few of the runs in `weights` [T, B] hold most of the weight."""
    figure = Figure()
    axes = figure.subplots()
    for length in lengths:
        shares = weight_shares(weights, length)
        label = f"{length} step{'s' * (length > 1)}"
        axes.semilogx(np.arange(1, len(shares) + 1), shares, label=label)
    axes.set(xlabel="number of runs, heaviest first", ylabel="their share of all the weight")
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper left", ncols=len(lengths))
    return figure


class Moments(NamedTuple):
    """Of a product of 1, 2, ... weights."""

    mean: np.ndarray
    deviation: np.ndarray


def product_moments(
    clip_weights: Answer,
    threshold: float | None,
    steps: int = 20,
    mu_right: float = MU_RIGHT,
    pi_right: float = PI_RIGHT,
) -> Moments:
    """Return the exact moments of products of independent clipped weights."""
    mu = _chances(mu_right)
    weights = np.ravel(clip_weights((_chances(pi_right) / mu)[None], threshold))
    lengths = np.arange(1, steps + 1)
    mean, square = (mu @ weights) ** lengths, (mu @ weights**2) ** lengths
    return Moments(mean, np.sqrt(np.maximum(square - mean**2, 0)))


@mpl.rc_context(STYLE)
def plot_product_moments(moments: Mapping[float | None, Moments]) -> Figure:
    """Draw the moments for each threshold."""
    figure = Figure(figsize=(8, 3.3))
    left, right = figure.subplots(1, 2)
    for threshold, (mean, deviation) in moments.items():
        lengths = np.arange(1, len(mean) + 1)
        left.semilogy(lengths, deviation, label=_clip_label(threshold))
        right.plot(lengths, mean)
    left.set(title="Noise", ylabel="standard deviation of the product")
    right.set(title="Reach", ylabel="mean of the product")
    for axes in (left, right):
        axes.set_xlabel("weights multiplied (steps)")
        axes.locator_params(axis="x", integer=True, steps=[1, 5, 10])
    figure.legend(loc="outside upper left", ncols=len(moments))
    return figure


def _clip_label(threshold: float | None) -> str:
    return "not clipped" if threshold is None else f"clipped at {threshold:g}"


def gradient_estimates(
    vtrace_advantages: Answer,
    score_function_gradient: Answer,
    weights: Sequence[float],
    baselines: Sequence[float],
    mu_right: float = MU_RIGHT,
    pi_right: float = PI_RIGHT,
) -> np.ndarray:
    """Return the one-step game's mean gradient estimate for the logit of right, per baseline.

    `weights` are those that left and right get. The mean is exact: both actions are counted,
    each as often as the behaviour policy takes it.
    """
    logits, ended, estimates = np.log(_chances(pi_right)), np.zeros((1, 2)), []
    for baseline in baselines:
        values = np.full((1, 2), float(baseline))
        advantages = vtrace_advantages(
            np.array([weights], float), values, ended, PAYOUTS[None], values, np.zeros(2)
        )
        counted = _chances(mu_right) * np.ravel(advantages)
        estimates.append(score_function_gradient(logits, np.arange(2), counted)[1])
    return np.array(estimates)


@mpl.rc_context(STYLE)
def plot_gradient_estimates(
    vtrace_advantages: Answer,
    score_function_gradient: Answer,
    weights: Mapping[str, Sequence[float]],
) -> Figure:
    """Draw `gradient_estimates` for each labelled pair of weights, and the true gradient."""
    figure = Figure()
    axes = figure.subplots()
    baselines = list(range(-2, 7))
    truth = PI_RIGHT * (1 - PI_RIGHT) * (PAYOUTS[1] - PAYOUTS[0])
    for (label, pair), marker in zip(weights.items(), _MARKERS, strict=False):
        estimates = gradient_estimates(vtrace_advantages, score_function_gradient, pair, baselines)
        axes.plot(baselines, estimates, marker=marker, label=label)
    axes.axhline(truth, color="black", linestyle="--", linewidth=1, label="true gradient")
    axes.axhspan(-1.5, 0, color=COLORS["grey"], alpha=0.15, linewidth=0)
    axes.text(6, -0.75, "pushes toward the worse action", ha="right", va="center")
    axes.set(xlabel="the critic's value, V", ylabel="mean gradient for the logit of right")
    axes.set_ylim(bottom=-1.5)
    figure.legend(loc="outside upper left", ncols=len(weights) + 1)
    return figure


@dataclass
class OffPolicyWalk:
    """A rollout of the behaviour policy on a row of five states, at discount 0.9."""

    mu_right: float = MU_RIGHT
    pi_right: float = PI_RIGHT
    steps: int = 20
    walks: int = 2000
    seed: int = 0

    def __post_init__(self) -> None:
        self.mdp = random_walk(5, discount=0.9)
        self.mu, self.pi = (np.tile(_chances(p), (5, 1)) for p in (self.mu_right, self.pi_right))
        rng = np.random.default_rng(self.seed)
        self.states, actions, self.rewards, ended = self.mdp.sample(
            self.mu, self.steps, self.walks, rng
        )
        self.discounts = np.where(ended, 0.0, self.mdp.discount)
        self.log_mu, self.log_pi = np.log([self.mu, self.pi])[:, self.states[:-1], actions]

    def exact_values(self, rho_bar: float) -> np.ndarray:
        """Return the values [S] of the policy that V-trace evaluates at this threshold."""
        mixed = np.minimum(rho_bar * self.mu, self.pi)
        return self.mdp.values(mixed / mixed.sum(axis=1, keepdims=True))

    def targets(
        self, from_importance_weights: Answer, table: np.ndarray, rho_bar: float, c_bar: float
    ) -> np.ndarray:
        """Return the rollout's targets [T, B], with the values [S] of `table` as the critic."""
        values = table[self.states]
        vs, _ = from_importance_weights(
            *(self.log_mu, self.log_pi, self.discounts, self.rewards, values[:-1], values[-1]),
            clip_rho_threshold=rho_bar,
            clip_c_threshold=c_bar,
        )
        return np.asarray(vs)

    def fit(
        self, from_importance_weights: Answer, rho_bar: float, c_bar: float, sweeps: int = 30
    ) -> np.ndarray:
        """Return a table's values [sweeps + 1, S], from zeros, as it follows its mean targets."""
        visited, tables = self.states[:-1].ravel(), [np.zeros(5)]
        visits = np.bincount(visited, minlength=5).clip(min=1)
        step_size = 1 / min(rho_bar, 1)  # a threshold below 1 shrinks every correction
        for _ in range(sweeps):
            vs = self.targets(from_importance_weights, tables[-1], rho_bar, c_bar)
            moves = np.bincount(visited, vs.ravel() - tables[-1][visited], 5) / visits
            tables.append(tables[-1] + step_size * moves)
        return np.array(tables)


@mpl.rc_context(STYLE)
def plot_fixed_points(
    walk: OffPolicyWalk, fits: Mapping[tuple[float, float], np.ndarray]
) -> Figure:
    """Draw where the middle state's value ended, for each (rho_bar, c_bar) in `fits`."""
    figure = Figure(figsize=(7, 3.8))
    axes = figure.subplots()
    rho_bars, c_bars = (sorted(set(each)) for each in zip(*fits, strict=True))
    grid = np.geomspace(rho_bars[0], rho_bars[-1], 200)
    axes.plot(grid, [walk.exact_values(x)[2] for x in grid], "k", linewidth=1, label="exact")
    for i, (c_bar, marker) in enumerate(zip(c_bars, _MARKERS, strict=False)):
        xs = [x for x in rho_bars if (x, c_bar) in fits]
        ends = [fits[x, c_bar][-1, 2] for x in xs]
        label = rf"$\bar c$ = {c_bar:g}"
        axes.plot(xs, ends, marker, fillstyle="none", markersize=13 - 3 * i, mew=1.5, label=label)
    for name, policy, x, side in (
        (r"$V^\mu$, the behaviour policy's value", walk.mu, 0.99, "right"),
        (r"$V^\pi$, the target policy's value", walk.pi, 0.01, "left"),
    ):
        value = walk.mdp.values(policy)[2]
        axes.axhline(value, color=COLORS["grey"], linestyle=":", linewidth=1)
        axes.text(x, value + 0.02, name, ha=side, va="bottom", transform=axes.get_yaxis_transform())
    axes.set(xscale="log", xlabel=r"threshold $\bar\rho$", ylabel="value of the middle state")
    axes.set_xticks(rho_bars, [f"{x:g}" for x in rho_bars])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.margins(y=0.12)
    figure.legend(loc="outside upper left", ncols=len(c_bars) + 1)
    return figure


@mpl.rc_context(STYLE)
def plot_approach(
    walk: OffPolicyWalk, fits: Mapping[tuple[float, float], np.ndarray], rho_bar: float
) -> Figure:
    """Draw the middle state's value sweep by sweep, for each c_bar fitted with this `rho_bar`."""
    figure = Figure()
    axes = figure.subplots()
    curves = {c_bar: tables[:13, 2] for (x, c_bar), tables in fits.items() if x == rho_bar}
    axes.axhline(walk.exact_values(rho_bar)[2], color="black", linewidth=1, label="exact")
    for (c_bar, curve), marker in zip(curves.items(), _MARKERS, strict=False):
        axes.plot(curve, marker=marker, markersize=5, label=rf"$\bar c$ = {c_bar:g}")
    axes.set(xlabel="sweeps", ylabel="value of the middle state")
    figure.legend(loc="outside upper left", ncols=len(curves) + 1)
    return figure
