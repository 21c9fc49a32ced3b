"""Lesson 08: problems small enough for the Fisher matrix to be written down."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product as combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.demos.live import panels
from rlcamp.demos.policy_gradient import CORRIDOR, exact_return
from rlcamp.logs import Metrics
from rlcamp.plots import COLORS
from rlcamp.plots.bands import column
from rlcamp.plots.curves import label_axes
from rlcamp.policies import Categorical, Distribution, Policy
from rlcamp.policies.networks import init_mlp
from rlcamp.shapes import Array, Variable
from rlcamp.trees import flatten, unflatten

Answer = Callable[..., Any]

# The game of three levers. Its two parameters are the first two logits; the third is 0.
PAYOUTS = np.array([2.0, 1.0, 0.0])
PLACES = np.array([[0.0, 0.0], [2.5, 2.5], [2.5, -1.0], [-2.0, 0.5], [-2.5, -2.5]])

_CORNERS = np.array([[0.5, np.sqrt(0.75)], [1.0, 0.0], [0.0, 0.0]])
_ANGLES = np.linspace(0, 2 * np.pi, 121)
CIRCLE = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def logits(params: Variable) -> Variable:
    """Map the game's parameters, [2] or [N, 2], to logits [N, 3]."""
    return F.reshape(params, (-1, 2)) @ np.eye(2, 3, dtype=np.float32)


def chances(params: Array) -> Array:
    return F.softmax(logits(np.asarray(params, float)))


def expected_payout(params: Array) -> Array:
    return chances(params) @ PAYOUTS


def payout_gradient(params: Array) -> Array:
    return (chances(params)[0] * (PAYOUTS - expected_payout(params)))[:2]


def kls_from(categorical_kl: Answer, old: Array, new: Array) -> Array:
    """The game's KL from the parameters `old` [2] to each of `new` [N, 2]."""
    return np.asarray(categorical_kl(logits(old + 0 * new), logits(new)))


def game_kl(categorical_kl: Answer, old: Variable, scales: Any = 1.0) -> Answer:
    """The KL from `old` as a function of new parameters. Logits are `scales` times those."""
    frozen = logits(F.stop_gradient(old) * scales)
    return lambda new: F.mean(categorical_kl(frozen, logits(new * scales)))


def draw_triangle(axes: Axes) -> None:
    """Each point is a policy, and each corner one that always pulls the same lever."""
    axes.fill(*_CORNERS.T, facecolor="#F4F4F4", edgecolor=COLORS["grey"], linewidth=1)
    for (x, y), payout, shift in zip(_CORNERS, PAYOUTS, (0.03, -0.09, -0.09), strict=True):
        axes.text(x, y + shift, f"pays {payout:g}", ha="center")
    axes.set(xlim=(-0.12, 1.12), ylim=(-0.11, 0.97), aspect="equal")
    axes.set_axis_off()


def on_triangle(params: Array) -> Array:
    """The coordinates [2, N] of the policies with these parameters."""
    return (chances(params) @ _CORNERS).T


def _plot_rings(categorical_kl: Answer, rings: Sequence[Array]) -> Figure:
    figure, (plane, triangle, sizes) = panels(1, 1.15, 1)
    draw_triangle(triangle)
    for name, place, ring, color in zip("ABCDE", PLACES, rings, COLORS.values(), strict=False):
        plane.fill(*ring.T, color=color, alpha=0.55, linewidth=0)
        plane.text(*place, name, ha="center", va="center")
        triangle.fill(*on_triangle(ring), color=color, alpha=0.75, linewidth=0)
        kls = kls_from(categorical_kl, place, ring)
        sizes.vlines(name, kls.min(), kls.max(), color=color, linewidth=9)
    plane.set(xlabel="$θ_0$", ylabel="$θ_1$", xlim=(-4, 4), ylim=(-4, 4), aspect="equal")
    plane.set_title("The parameters")
    triangle.set_title("The policies")
    sizes.set(yscale="log", xlim=(-0.6, 4.6), ylim=(5e-4, 0.1), ylabel="KL (nats)")
    sizes.set(xlabel="starting point", title="From centre to rim")
    return figure


def plot_equal_steps(categorical_kl: Answer, length: float) -> Figure:
    """Steps of one length in every direction, from five places."""
    return _plot_rings(categorical_kl, [place + length * CIRCLE for place in PLACES])


def model_rim(fisher_vector_product: Answer, mean_kl: Answer, place: Array, kl: float) -> Array:
    """The parameters [N, 2] around `place` at which the quadratic model equals `kl`."""
    matrix = np.array([fisher_vector_product(mean_kl, place, unit, 0.0) for unit in np.eye(2)])
    curvatures, directions = np.linalg.eigh(matrix / 2)
    return place + (CIRCLE * np.sqrt(kl / curvatures)) @ directions.T


def plot_trust_regions(fisher_vector_product: Answer, categorical_kl: Answer, kl: float) -> Figure:
    """The steps that the quadratic model gives one KL, from the same five places."""
    rims = [model_rim(fisher_vector_product, game_kl(categorical_kl, x), x, kl) for x in PLACES]
    return _plot_rings(categorical_kl, rims)


def promised_gains(surrogate_objective: Answer, old: float, new: Array, seed: int = 0) -> Array:
    """In the short corridor, what the surrogate expects an episode to gain as the chance of going
    right changes from `old` to each of `new`. The steps are sampled, and the advantages exact."""
    policy = np.tile([1 - old, old], (3, 1))
    walks = CORRIDOR.sample(policy, 1000, 50, np.random.default_rng(seed))
    actions = walks.actions.ravel()
    advantages = CORRIDOR.advantages(policy)[walks.states[:-1].ravel(), actions]
    before, *after = (np.log([1 - p, p])[actions] for p in (old, old, *new))
    start, *scores = (float(surrogate_objective(x, before, advantages)) for x in after)
    episode_length = -exact_return(old)
    return episode_length * (np.array(scores) - start)


def plot_promise(surrogate_objective: Answer, old: float) -> Figure:
    new, start = np.linspace(0.15, 0.92, 40), exact_return(old)
    figure = Figure(figsize=(7, 3.1))
    axes = figure.subplots()
    promised = start + promised_gains(surrogate_objective, old, new)
    axes.plot(new, promised, color=COLORS["orange"], label="promised by your surrogate")
    axes.plot(new, [exact_return(p) for p in new], "--", color="black", label="exact")
    axes.plot(old, start, "o", color=COLORS["blue"], label="the policy that played")
    axes.set(xlabel="the new policy's chance of pressing right", ylabel="expected return")
    axes.legend()
    return figure


def _weighted_actions(distribution: Distribution) -> Iterator[tuple[Any, float]]:
    """Actions of one state, with weights that give a product of two scores its exact mean."""
    if isinstance(distribution, Categorical):
        yield from enumerate(F.softmax(distribution.logits))
        return
    nodes, weights = np.polynomial.hermite_e.hermegauss(3)  # exact up to the fifth power
    for picks in map(list, combinations(range(3), repeat=len(distribution.mean))):
        action = distribution.mean + np.exp(distribution.log_std) * nodes[picks]
        yield action, np.prod(weights[picks] / weights.sum())


class SmallNetwork:
    """A policy and some states [N, D], with a Fisher matrix that is made from the scores alone."""

    def __init__(self, policy: Policy, states: Array, log_prob: Answer) -> None:
        self.policy, self.states, self.params = policy, states, flatten(policy.params)
        engine, rows = engines.get("jax"), []

        def score(params: Variable, state: Variable, action: Variable) -> Variable:
            return F.grad(lambda x: F.sum(log_prob(self._at(x, state[None]), action[None])), params)

        for state in states:
            for action, weight in _weighted_actions(policy.distribution(state)):
                gradient = engine.run("score", score, self.params, state, action)
                rows.append(np.sqrt(weight / len(states)) * gradient)
        self._scores = np.array(rows, float)
        self.fisher = self._scores.T @ self._scores

    @classmethod
    def create(cls, log_prob: Answer, gaussian: bool = False, seed: int = 0) -> SmallNetwork:
        """A random network with three actions, or two action dimensions, on 50 random states."""
        rng = np.random.default_rng(seed)
        params = init_mlp([4, 8, 8, 2 if gaussian else 3], 1.0, rng)
        if gaussian:
            params["log_std"] = np.array([-0.5, 0.3], np.float32)
        return cls(Policy(params), rng.standard_normal((50, 4), np.float32), log_prob)

    def _at(self, params: Variable, states: Variable) -> Distribution:
        return self.policy.distribution(states, unflatten(self.policy.params, params))

    def mean_kl(self, kl: Answer) -> Answer:
        """The mean KL from this policy, as a function of new parameters."""
        old = self.policy.distribution(self.states)
        return lambda new: F.mean(kl(old, self._at(new, self.states)))

    def random_gradient(self, seed: int = 0) -> Array:
        """A policy gradient of length 1, for advantages that are drawn at random."""
        gradient = np.random.default_rng(seed).standard_normal(len(self._scores)) @ self._scores
        return gradient / np.linalg.norm(gradient)


def plot_product(matrix: Array, vector: Array, product: Array) -> Figure:
    figure, (entries, pairs) = panels(1, 1)
    limit, exact = np.quantile(np.abs(matrix), 0.99), matrix @ vector
    image = entries.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit)
    figure.colorbar(image, ax=entries, extend="both", label="entry")
    entries.set(xlabel="parameter", ylabel="parameter", title="The Fisher matrix, from scores")
    pairs.axline((0, 0), slope=1, color="black", linewidth=1, linestyle="--", label="equal")
    pairs.plot(exact, product, "o", markersize=4, alpha=0.7, label="one parameter")
    pairs.set(xlabel="that matrix times the vector", ylabel="your product, from the KL")
    pairs.set_title(f"Largest difference: {np.abs(exact - product).max():.0e}")
    pairs.legend()
    return figure


def iterates(conjugate_gradient: Answer, matrix: Array, target: Array, most: int) -> Array:
    """Where conjugate gradient is after 0, 1, ... `most` iterations."""
    return np.array([conjugate_gradient(matrix.dot, target.copy(), n) for n in range(most + 1)])


def plot_zigzag(conjugate_gradient: Answer, matrix: Array, target: Array) -> Figure:
    """Two paths down a bowl. Restarted after each move, conjugate gradient is steepest descent."""
    exact, zigzag = np.linalg.solve(matrix, target), [np.zeros(2)]
    for _ in range(8):
        left = target - matrix @ zigzag[-1]
        zigzag.append(zigzag[-1] + conjugate_gradient(matrix.dot, left, 1))
    figure = Figure(figsize=(8, 3.3))
    axes = figure.subplots()
    grid = np.stack(np.meshgrid(np.linspace(-0.5, 3.5, 90), np.linspace(-2.6, 0.4, 90)), -1)
    height = np.einsum("...i,ij,...j", grid - exact, matrix, grid - exact)
    levels = 2.0 ** np.arange(-3, 5)
    axes.contour(grid[..., 0], grid[..., 1], height, levels, colors="#CCCCCC", linewidths=1)
    axes.plot(
        *np.transpose(zigzag), ".-", color=COLORS["orange"], label="steepest descent, 8 moves"
    )
    path = iterates(conjugate_gradient, matrix, target, 2)
    axes.plot(*path.T, "o-", color=COLORS["blue"], label="your conjugate gradient, 2 moves")
    axes.plot(*exact, "x", color="black", markersize=12, label="exact solution")
    axes.set(xlabel="$x_0$", ylabel="$x_1$", aspect="equal")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure


def convergence(
    conjugate_gradient: Answer, fisher: Array, gradient: Array, damping: float, most: int = 40
) -> tuple[Array, Array]:
    """After 1 to `most` iterations: the relative error against an exact solve, and the share of
    the exact direction's gain that a step of the same modelled KL would get."""
    matrix = fisher + damping * np.eye(len(fisher))
    exact = np.linalg.solve(matrix, gradient)
    found = iterates(conjugate_gradient, matrix, gradient, most)[1:]
    errors = np.linalg.norm(found - exact, axis=1) / np.linalg.norm(exact)
    lengths = np.sqrt(np.einsum("ni,ij,nj->n", found, matrix, found, optimize=True))
    return errors, found @ gradient / lengths / np.sqrt(gradient @ exact)


def plot_convergence(curves: Mapping[float, tuple[Array, Array]]) -> Figure:
    figure, (errors, gains) = panels(1, 1)
    for (damping, (error, gain)), style in zip(curves.items(), ["-", "--", ":"], strict=False):
        counts = np.arange(1, len(error) + 1)
        errors.semilogy(counts, error, style, label=f"damping {damping:g}")
        gains.plot(counts, gain, style)
    errors.set(xlabel="iterations", ylabel="relative error", title="Against np.linalg.solve")
    gains.set(xlabel="iterations", ylabel="share of the best gain", ylim=(0, 1.03))
    gains.set_title("What a step in that direction gains")
    gains.yaxis.set_major_formatter(PercentFormatter(1))
    errors.legend()
    return figure


def plot_updates(history: Sequence[Metrics]) -> Figure:
    """A TRPO run's measured KL under its bound, and what the line search left of each step."""
    figure, (kls, shares) = panels(1, 1)
    steps = column(history, "TotalNSamples")
    kls.plot(steps, column(history, "MaxKL"), "--", color="black", label="the bound, MaxKL")
    kls.plot(steps, column(history, "KL"), ".", label="measured, KL")
    shares.plot(steps, column(history, "StepFraction"), ".")
    label_axes(kls, "mean KL of an update (nats)")
    label_axes(shares, "StepFraction")
    kls.set_ylim(bottom=0)
    shares.set_ylim(-0.05, 1.05)
    kls.legend()
    return figure
