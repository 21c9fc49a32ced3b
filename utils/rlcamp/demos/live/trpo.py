"""Lesson 08: the two gradients and the line search, in the game of three levers."""

from collections.abc import Sequence
from functools import cache, partial

import numpy as np
from matplotlib.figure import Figure

from rlcamp import engines
from rlcamp.demos import trpo as game
from rlcamp.demos.live import EXACT_MARK, Draw, panels
from rlcamp.demos.trpo import Answer
from rlcamp.plots import COLORS
from rlcamp.shapes import Array, Variable

START = np.array([-4.0, -1.0])  # logits
UPDATES = 24
NATURAL_RATE = 0.25
DAMPINGS = (0.0, 0.001, 0.01, 0.1)
EXACT_DIRECTION = game.PAYOUTS[:2] - game.PAYOUTS[2]  # the natural gradient, everywhere

NEARLY_SURE = np.array([-6.0, -4.0])  # where the line search starts


def climb(direction: Answer, scale: float, rate: float) -> Array:
    """Return the logits [UPDATES + 1, 2] of an ascent in which the first is `scale` times its
    parameter. `direction(params, scales, gradient)` says which way each update goes."""
    scales = np.array([scale, 1.0])
    path = [START / scales]
    for _ in range(UPDATES):
        gradient = scales * game.payout_gradient(scales * path[-1])
        path.append(path[-1] + rate * np.asarray(direction(path[-1], scales, gradient)))
    return scales * np.array(path)


def plain_path(scale: float, rate: float) -> Array:
    return climb(lambda _params, _scales, gradient: gradient, scale, rate)


def natural_paths(
    fisher_vector_product: Answer,
    conjugate_gradient: Answer,
    categorical_kl: Answer,
    dampings: Sequence[float] = DAMPINGS,
) -> Answer:
    """Return `path(scale, damping)`, with the product compiled beforehand for each damping."""
    engine = engines.get("jax")

    def product(damping: float, params: Array, scales: Array, vector: Array) -> Array:
        def on_variables(params: Variable, scales: Variable, vector: Variable) -> Variable:
            mean_kl = game.game_kl(categorical_kl, params, scales)
            return fisher_vector_product(mean_kl, params, vector, damping)

        return engine.run(damping, on_variables, params, scales, np.asarray(vector))

    def path(scale: float, damping: float) -> Array:
        def direction(params: Array, scales: Array, gradient: Array) -> Array:
            return conjugate_gradient(partial(product, damping, params, scales), gradient, 4)

        return climb(direction, scale, NATURAL_RATE)

    for damping in dampings:
        product(damping, START, np.ones(2), np.ones(2))
    return cache(path)


def two_gradients(
    fisher_vector_product: Answer, conjugate_gradient: Answer, categorical_kl: Answer
) -> Draw:
    """Plain and natural gradient ascent from the same poor policy."""
    natural_path = natural_paths(fisher_vector_product, conjugate_gradient, categorical_kl)
    updates = np.arange(UPDATES + 1)
    exact = START + NATURAL_RATE * updates[:, None] * EXACT_DIRECTION

    def draw(scale: float, rate: float, damping: float) -> Figure:
        figure, (triangle, payouts) = panels(1, 1.5)
        game.draw_triangle(triangle)
        for label, path, color, style in (
            ("plain gradient", plain_path(scale, rate), COLORS["orange"], "s-"),
            ("your natural gradient", natural_path(scale, damping), COLORS["blue"], "o-"),
        ):
            triangle.plot(*game.on_triangle(path), style, color=color, markersize=4)
            payouts.plot(game.expected_payout(path), style, color=color, markersize=4, label=label)
        triangle.plot(*game.on_triangle(exact[::2]), **EXACT_MARK)
        marked = updates[::2], game.expected_payout(exact[::2])
        payouts.plot(*marked, label="exact, without damping", **EXACT_MARK)
        payouts.set(xlabel="updates", ylabel="expected payout", ylim=(0, 2.05), yticks=[0, 1, 2])
        payouts.legend(loc="lower right")
        return figure

    return draw


def search(
    trust_region_step: Answer,
    line_search: Answer,
    categorical_kl: Answer,
    max_kl: float,
    shrink: float,
) -> tuple[Array, Array, Array]:
    """Return the whole step [2], the candidates that were measured [K, 2], and the end [2]."""
    p = game.chances(NEARLY_SURE)[0, :2]
    fisher = np.diag(p) - np.outer(p, p)
    step = np.asarray(trust_region_step(EXACT_DIRECTION.copy(), fisher.dot, max_kl))
    tried = []

    def measure(candidate: Array) -> tuple[float, float]:
        tried.append(np.array(candidate))
        gains, kls = _gains_and_kls(categorical_kl, tried[-1][None])
        return gains[0], kls[0]

    end = line_search(measure, NEARLY_SURE.copy(), step.copy(), max_kl, 10, shrink)
    return step, np.array(tried), np.asarray(end)


def _gains_and_kls(categorical_kl: Answer, points: Array) -> tuple[Array, Array]:
    gains = game.expected_payout(points) - game.expected_payout(NEARLY_SURE)
    return gains, game.kls_from(categorical_kl, NEARLY_SURE, points)


def searching(trust_region_step: Answer, line_search: Answer, categorical_kl: Answer) -> Draw:
    """The candidates of one line search, on the true KL and gain along the step."""
    shares = np.linspace(0, 1, 50)

    def draw(max_kl: float, shrink: float) -> Figure:
        step, tried, end = search(trust_region_step, line_search, categorical_kl, max_kl, shrink)
        figure, (kls, gains) = panels(1, 1)
        kls.axhspan(0, 1, color=COLORS["green"], alpha=0.12, linewidth=0, label="within the bound")
        kls.plot(shares, shares**2, "--", color=COLORS["grey"], label="quadratic model")
        for label, points, style, color in (
            ("measured", NEARLY_SURE + shares[:, None] * step, "-", "black"),
            ("tried", tried, "X", COLORS["red"]),
            ("taken", end[None], "o", COLORS["blue"]),
        ):
            gain, kl = _gains_and_kls(categorical_kl, points)
            along = (points - NEARLY_SURE) @ step / (step @ step)
            kls.plot(along, kl / max_kl, style, color=color, markersize=9, label=label)
            gains.plot(along, gain, style, color=color, markersize=9)
        kls.set(ylabel="KL, in multiples of the bound", ylim=(0, 5.7), yticks=range(6))
        gains.set(ylabel="gain in expected payout", ylim=(0, 0.8), yticks=[0, 0.4, 0.8])
        for axes in (kls, gains):
            axes.set(xlabel="share of the whole step", xlim=(0, 1.04), xticks=[0, 0.5, 1])
        kls.legend(loc="upper left")
        return figure

    return draw
