"""Lesson 10: what goes wrong when Q-learning meets a network, measured against exact answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

from rlcamp import engines
from rlcamp.demos.live import panels
from rlcamp.demos.returns import EXACT
from rlcamp.envs import MDP, random_mdp
from rlcamp.plots.style import COLORS, STYLE
from rlcamp.policies.networks import Params, init_mlp, mlp
from rlcamp.rollouts import ReplayBuffer
from rlcamp.shapes import Array, Variable

Answer = Callable[..., Any]  # a function from a lab, which may return lists

PLACES = np.linspace(-2, 2, 41)  # the states of a corridor
CORRIDOR_VALUES = np.sin(2 * PLACES)


def _corridor_network(rng: np.random.Generator) -> Params:
    params = init_mlp([1, 32, 32, 1], 0.0, rng)
    return params | {"b0": rng.normal(0, 0.5, 32).astype(np.float32)}


def _predict(params: Params, places: Variable) -> Variable:
    return mlp(params, places.reshape(-1, 1))[:, 0]


def one_update(
    q_learning_update: Answer, state: int = 28, step_size: float = 0.5
) -> dict[str, Array]:
    """The corridor's values, from 0, after one state is paid 1 and its episode ends.

    The network takes a gradient step of the length that moves that state as far as the table does.
    """
    table = q_learning_update(np.zeros((len(PLACES), 1)), state, 0, 1.0, 0, True, 0.9, step_size)
    params = _corridor_network(np.random.default_rng(0))
    place = PLACES[[state]].astype(np.float32)
    _, gradient = engines.get().value_and_grad(lambda p: _predict(p, place)[0], params)
    length = step_size / sum(np.sum(x**2) for x in gradient.values())
    moved = {name: x + length * gradient[name] for name, x in params.items()}
    return {"A table": np.ravel(table), "A network": _predict(moved, PLACES)}


@mpl.rc_context(STYLE)
def plot_one_update(values: Mapping[str, Array], state: int = 28) -> Figure:
    figure, both = panels(1, 1)
    for axes, (title, after) in zip(both, values.items(), strict=True):
        axes.bar(range(len(after)), after, color=COLORS["blue"], label="the other states")
        axes.bar(state, after[state], color=COLORS["orange"], label="the state that was paid")
        axes.set(title=title, xlabel="state", ylabel="change in value", ylim=(0, 0.7))
    both[0].legend(loc="upper left")
    return figure


def walk_the_corridor(
    sample_replay: Answer, value_loss: Answer, capacity: int, seed: int = 0
) -> Array:
    """A network's values after one slow walk from left to right, with exact values as targets.

    In each state it stores one row, and takes 30 gradient steps on minibatches from its buffer.
    """
    rng, buffer = np.random.default_rng(seed), ReplayBuffer(capacity)
    params = _corridor_network(rng)
    optimizer = engines.get().optimizer(
        lambda p, batch: (value_loss(_predict(p, batch["places"]), batch["targets"]), {}), params
    )
    minibatches = np.arange(30 * 16).reshape(30, 16)
    for place, value in zip(PLACES, CORRIDOR_VALUES, strict=True):
        buffer.add(places=[place], targets=[value])
        batch = sample_replay(buffer.storage, buffer.size, rng.random(minibatches.size))
        optimizer.step_each(minibatches, batch, 0.003)
    return _predict(params, PLACES)


@mpl.rc_context(STYLE)
def plot_corridor(fits: Mapping[int, Array]) -> Figure:
    """A panel for each capacity of the buffer."""
    figure, every = panels(*[1] * len(fits))
    last = len(PLACES) - 0.5
    for axes, (capacity, values) in zip(every, fits.items(), strict=True):
        held = max(last - capacity, -0.5), last
        axes.axvspan(*held, color=COLORS["orange"], alpha=0.15, lw=0, label="still in the buffer")
        axes.plot(CORRIDOR_VALUES, label="exact values", **EXACT)
        axes.plot(values, label="the network, after the walk")
        axes.set(title=f"A buffer of {capacity} rows", xlabel="state", ylabel="value")
        axes.sharey(every[0])
    figure.legend(*every[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


# Two states and one action. The first leads to the second, which pays 1 and leads to itself.
CHAIN = MDP(np.array([[[0.0, 1]], [[0, 1]]]), np.array([[0.0], [1]]), np.array([1.0, 0]), 0.9)
CHAIN_FEATURES = np.array([[1, 0.5], [2, 0]])


def chase(
    q_targets: Answer, update_target: Answer, interval: int, rate: float, steps: int = 2000
) -> Array:
    """The values [steps, 2] that a linear network gives `CHAIN`, over gradient steps on both of
    its transitions. The target network is updated after every `interval` steps."""
    rewards, discounts = CHAIN.rewards[:, 0], np.full(2, CHAIN.discount)
    reached = CHAIN.transitions @ CHAIN_FEATURES
    weights, target, values = np.zeros(2), {"w0": np.zeros(2)}, np.zeros((steps, 2))
    for step in range(steps):
        if step % interval == 0:
            target = update_target(target, {"w0": weights}, rate)
            target = {"w0": np.array(target["w0"])}
            targets = q_targets(rewards, discounts, reached @ weights, reached @ target["w0"])
        values[step] = CHAIN_FEATURES @ weights
        weights = weights + 0.1 * (targets - values[step]) @ CHAIN_FEATURES
    return values


@mpl.rc_context(STYLE)
def plot_huber(huber_loss: Answer, thresholds: Sequence[float]) -> Figure:
    """The cost of one error and its gradient, beside those of half the square."""
    errors, zeros = np.linspace(-5, 5, 101), np.zeros(101, np.float32)
    figure, (cost, slope) = panels(1, 1)
    cost.plot(errors, errors**2 / 2, label="half the square", **EXACT)
    slope.plot(errors, errors, **EXACT)
    for h in thresholds:
        costs = [float(huber_loss(error[None], zeros[:1], h)) for error in errors]
        _, gradient = engines.get().value_and_grad(
            lambda x, h=h: huber_loss(x, zeros, h) * len(errors),  # type: ignore[misc]
            errors,
        )
        cost.plot(errors, costs, label=f"Huber, h = {h:g}")
        slope.plot(errors, gradient)
    cost.set(xlabel="prediction minus target", ylabel="cost")
    slope.set(xlabel="prediction minus target", ylabel="gradient for the prediction")
    cost.legend(loc="upper center")
    return figure


# One state, which pays 1. One step in twenty terminates.
TIGHTROPE = MDP(np.full((1, 1, 1), 0.95), np.ones((1, 1)), np.ones(1), 0.99)


def learn_tightrope(
    q_targets: Answer, huber_loss: Answer, threshold: float, steps: int = 900
) -> Array:
    """`TIGHTROPE`'s value over gradient steps on twenty transitions, of which one terminated."""
    discounts = np.array([0, *[TIGHTROPE.discount] * 19])
    values, nudge = [0.0], 0.01
    for _ in range(steps):
        next_q = np.full((20, 1), values[-1])
        targets = np.asarray(q_targets(np.ones(20), discounts, next_q, next_q))
        below, above = (huber_loss(next_q[:, 0] + x, targets, threshold) for x in (-nudge, nudge))
        values.append(values[-1] - float(above - below) / (2 * nudge))
    return np.array(values)


@mpl.rc_context(STYLE)
def plot_tightrope(runs: Mapping[float, Array]) -> Figure:
    figure = Figure(figsize=(7.6, 3.2))
    axes = figure.subplots()
    for threshold, values in runs.items():
        axes.plot(values, label=f"h = {threshold:g}: ends at {values[-1]:.1f}")
    (exact,) = TIGHTROPE.values(np.ones((1, 1)))
    axes.axhline(exact, label=f"exact: {exact:.1f}", **EXACT)
    axes.set(xlabel="gradient steps", ylabel="learned value", ylim=(0, 100))
    figure.legend(loc="outside right upper")
    return figure


def close_calls() -> MDP:
    """A never-ending MDP of 50 states, each with 8 actions that pay much the same."""
    mdp = random_mdp(50, 8, 0.9, np.random.default_rng(0))
    return replace(mdp, rewards=1 + 0.1 * mdp.rewards)


class Fitted(NamedTuple):
    """Means over the states, after each copy to the target network."""

    believed: Array  # the table's entry for the action that is really best
    earned: Array  # the exact value of the table's greedy policy


def fit_with_errors(
    make_targets: Answer, fits_per_copy: int, noise: float = 0.5, seed: int = 0
) -> Fitted:
    """Learn `close_calls` with a table in the network's place. A fit sets each entry to its
    target plus a fresh normal error, and there are 60 copies to the target table."""
    mdp, rng = close_calls(), np.random.default_rng(seed)
    states, actions = np.indices(mdp.rewards.shape).reshape(2, -1)
    best = (mdp.rewards + mdp.discount * mdp.transitions @ mdp.optimal_values()).argmax(axis=1)
    discounts = np.full(len(states), mdp.discount)
    online = np.zeros(mdp.rewards.shape)
    rows = []
    for _ in range(60):
        target = online
        for _ in range(fits_per_copy):
            reached, rewards, _ = mdp.step(states, actions, rng)
            targets = make_targets(rewards, discounts, online[reached], target[reached])
            online = np.reshape(targets, online.shape) + rng.normal(0, noise, online.shape)
        greedy = online == online.max(axis=1, keepdims=True)
        rows.append((online[range(len(best)), best].mean(), mdp.values(greedy).mean()))
    return Fitted(*np.transpose(rows))


@mpl.rc_context(STYLE)
def plot_fitted(runs: Mapping[str, Fitted]) -> Figure:
    figure = Figure(figsize=(8.4, 3.2))
    axes = figure.subplots()
    for label, run in runs.items():
        axes.plot(np.arange(len(run.believed)) + 1, run.believed, label=label)
    axes.axhline(close_calls().optimal_values().mean(), label="exact", **EXACT)
    axes.set(xlabel="copies to the target network", ylabel="learned value of the best action")
    axes.set_ylim(bottom=0)
    figure.legend(loc="outside right upper")
    return figure
