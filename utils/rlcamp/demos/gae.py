"""Lesson 03: advantages, and what lambda trades, measured against exact values."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlcamp.envs import gridworld, random_walk
from rlcamp.plots import COLORS
from rlcamp.shapes import Array, PerEnv, PerState, Rollout

LabFunction = Callable[..., Any]

MOVES = ("up", "down", "left", "right")
LAMBDAS = np.linspace(0, 1, 21)
STEP_SIZES = np.linspace(0.1, 1, 10)
EXACT: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.5, "zorder": 3}


def plot_action_values(**states: int) -> Figure:
    """Draw the exact action values and advantages of some gridworld states, by name."""
    world = gridworld()
    values = world.values(world.uniform_policy())
    advantages = world.advantages(world.uniform_policy())
    figure = Figure(figsize=(7.5, 3))
    left, right = figure.subplots(1, 2, sharey=True)
    width = 0.8 / len(states)
    for index, (name, state) in enumerate(states.items()):
        places = np.arange(4) - 0.4 + width * (index + 0.5)
        left.bar(places, values[state] + advantages[state], width)
        right.bar(places, advantages[state], width, label=name.replace("_", " "))
    for axes, title in ((left, "action values, Q"), (right, "advantages, A")):
        axes.axhline(0, color="black", linewidth=0.8)
        axes.set_xticks(range(4), MOVES)
        axes.set(title=title, xlabel="action")
    left.set(ylabel="discounted reward")
    right.legend(loc="upper left")
    return figure


class Stroll(NamedTuple):
    moves: Sequence[str]
    rewards: Array
    errors: Array
    exact: Array  # the advantages of the moves


def stroll(td_errors: LabFunction, moves: Sequence[str], start: int = 12) -> Stroll:
    """Make these moves in the gridworld, and judge them with the random policy's true values."""
    world, actions, states = gridworld(), [MOVES.index(move) for move in moves], [start]
    for action in actions:
        states.append(int(world.transitions[states[-1], action].argmax()))
    values = world.values(world.uniform_policy())[states, None]
    rewards = world.rewards[states[:-1], actions]
    discounts = np.full((len(moves), 1), world.discount)
    errors = td_errors(values[:-1], values[-1], discounts, rewards[:, None])
    exact = world.advantages(world.uniform_policy())[states[:-1], actions]
    return Stroll(moves, rewards, np.ravel(errors), exact)


def plot_stroll(walk: Stroll) -> Figure:
    figure = Figure(figsize=(7, 3))
    axes, steps = figure.subplots(), np.arange(len(walk.moves))
    axes.bar(steps - 0.2, walk.rewards, 0.4, color=COLORS["orange"], label="reward")
    axes.bar(steps + 0.2, walk.errors, 0.4, color=COLORS["blue"], label="your TD error")
    axes.plot(steps + 0.2, walk.exact, "o", color="black", markersize=5, label="exact advantage")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set_xticks(steps, [f"{step}\n{move}" for step, move in enumerate(walk.moves)])
    axes.set(xlabel="step and action", ylabel="reward")
    axes.legend(loc="upper left")
    return figure


def estimate_weights(td_lambda: float, steps_left: int) -> Array:
    """Return the weights of the 1-step, 2-step ... estimates. The longest takes what is left."""
    return -np.diff(td_lambda ** np.arange(steps_left), append=0)


def plot_weights(lambdas: Sequence[float], steps_left: int = 12) -> Figure:
    figure = Figure(figsize=(8, 2.6))
    panels = figure.subplots(1, len(lambdas), sharey=True, squeeze=False)[0]
    lengths = np.arange(1, steps_left + 1)
    for axes, td_lambda in zip(panels, lambdas, strict=True):
        colors = [COLORS["blue"]] * (steps_left - 1) + [COLORS["orange"]]
        axes.bar(lengths, estimate_weights(td_lambda, steps_left), color=colors)
        axes.set(title=f"λ = {td_lambda:g}", xticks=[1, steps_left // 2, steps_left])
    panels[0].set(ylabel="weight")
    figure.supxlabel("real rewards in the estimate, n", fontsize="medium")
    return figure


def plot_credit(advantages: Mapping[float, Any]) -> Figure:
    """Draw one trajectory's advantages under each lambda."""
    figure = Figure(figsize=(7, 3))
    axes = figure.subplots()
    for td_lambda, curve in advantages.items():
        axes.plot(curve, "o-", markersize=3, linewidth=1.5, label=f"λ = {td_lambda:g}")
    axes.set(xlabel="step, t", ylabel="estimated advantage")
    axes.legend(loc="upper right")
    return figure


class Tradeoff(NamedTuple):
    """How far the estimates lie from the exact advantages, at each of `LAMBDAS`."""

    critic_error: float
    squared_bias: Array
    variance: Array
    total: Array  # the mean squared error
    advantages: Array  # [walk]: the exact one of its first action
    misses: Array  # [lambda, walk]
    pairs: Array  # [walk]: a number for its first state and action

    @property
    def best_lambda(self) -> float:
        return float(LAMBDAS[self.total.argmin()])


def tradeoff(
    estimator: LabFunction, critic_error: float, seed: int = 0, walks: int = 3000, steps: int = 40
) -> Tradeoff:
    """Estimate the advantage of each random gridworld walk's first action, with every lambda.

    The critic is the true values plus fixed random errors of root mean square `critic_error`.
    Its error at a walk's first state moves all actions there alike, and is not counted.
    """
    world, rng = gridworld(), np.random.default_rng(seed)
    policy = world.uniform_policy()
    states, actions, rewards, _ = world.sample(policy, steps, walks, rng)
    flaws = rng.normal(size=len(policy))
    flaws = critic_error * (flaws - flaws.mean()) / flaws.std()
    values = (world.values(policy) + flaws)[states]
    discounts = np.full(rewards.shape, world.discount)
    exact = world.advantages(policy)[states[0], actions[0]]
    _, pairs, counts = np.unique(
        states[0] * len(MOVES) + actions[0], return_inverse=True, return_counts=True
    )
    rollout = values[:-1], values[-1], discounts, rewards
    estimates = np.array([np.array(estimator(*rollout, x)[0]) for x in LAMBDAS.tolist()])
    misses = estimates + flaws[states[0]] - exact
    scatter = misses - np.array([np.bincount(pairs, row) / counts for row in misses])[:, pairs]
    total = np.mean(misses**2, axis=1)
    # Each pair's own mean has used up one of its samples.
    variance = np.sum(scatter**2, axis=1) / (walks - len(counts))
    squared_bias = np.maximum(total - variance, 0)
    return Tradeoff(critic_error, squared_bias, variance, total, exact, misses, pairs)


def plot_tradeoff(result: Tradeoff) -> Figure:
    figure = Figure(figsize=(7, 3.2))
    draw_tradeoff(figure.subplots(), result)
    return figure


def draw_tradeoff(axes: Axes, result: Tradeoff) -> None:
    axes.plot(LAMBDAS, result.total, color="black", label="mean squared error")
    axes.plot(LAMBDAS, result.squared_bias, "--", color=COLORS["red"], label="bias²")
    axes.plot(LAMBDAS, result.variance, "-.", color=COLORS["blue"], label="variance")
    best = result.best_lambda, result.total.min()
    axes.plot(*best, "o", color="black")
    side = "left" if best[0] < 0.15 else "right" if best[0] > 0.75 else "center"
    axes.annotate(f"best: λ = {best[0]:.2f}", best, (0, 14), textcoords="offset points", ha=side)
    axes.set(xlabel="λ", ylabel="squared error of the advantage")
    axes.legend(loc="upper center", ncols=3, columnspacing=1)


def plot_critics(results: Sequence[Tradeoff]) -> Figure:
    """Draw the typical error against lambda for each critic, with a dot at its best lambda."""
    figure = Figure(figsize=(7, 3.4))
    axes = figure.subplots()
    for result in results:
        label = f"critic off by {result.critic_error:g}: best λ = {result.best_lambda:.2f}"
        (line,) = axes.plot(LAMBDAS, np.sqrt(result.total), label=label)
        axes.plot(result.best_lambda, np.sqrt(result.total.min()), "o", color=line.get_color())
    axes.set(xlabel="λ", ylabel="root mean squared error")
    axes.legend(loc="upper right", reverse=True)
    return figure


class Learned(NamedTuple):
    """Value tables of the random walk, learned with one lambda."""

    td_lambda: float
    tables: Array  # [step size, run, state]
    errors: Array  # [step size]: the root mean squared error of a table, averaged over the runs

    @property
    def best(self) -> int:
        """The index of the best of `STEP_SIZES`."""
        return int(self.errors.argmin())


def walk_values() -> PerState:
    walk = random_walk()
    return walk.values(walk.uniform_policy())


def learn_walk(
    td_lambda_returns: LabFunction,
    td_lambda: float,
    rollouts: int = 10,
    steps: int = 100,
    runs: int = 50,
    seed: int = 0,
) -> Learned:
    """Learn the 19-state walk's values from zero, in each run with each of `STEP_SIZES`.

    After a rollout, each state in it moves a step size of the way to the mean of its returns.
    """
    walk = random_walk()
    record = walk.sample(walk.uniform_policy(), rollouts * steps, runs, np.random.default_rng(seed))
    states, _, rewards, ended = (np.tile(array, len(STEP_SIZES)) for array in record)
    discounts = np.where(ended, 0.0, walk.discount)
    shape = len(STEP_SIZES), runs, len(walk.start)
    cells = states + shape[2] * np.arange(states.shape[1])  # each column has a table of its own
    tables, rates = np.zeros(np.prod(shape)), np.repeat(STEP_SIZES, runs * shape[2])
    for start in range(0, rollouts * steps, steps):
        rows = slice(start, start + steps)
        values, final_value = tables[cells[rows]], tables[cells[rows.stop]]
        returns = td_lambda_returns(values, final_value, discounts[rows], rewards[rows], td_lambda)
        gaps = np.bincount(cells[rows].ravel(), np.ravel(returns - values), len(tables))
        visits = np.bincount(cells[rows].ravel(), minlength=len(tables))
        tables += rates * gaps / np.maximum(visits, 1)
    squares = (tables.reshape(shape) - walk_values()) ** 2
    return Learned(td_lambda, tables.reshape(shape), np.sqrt(squares.mean(axis=2)).mean(axis=1))


def plot_walk(results: Sequence[Learned]) -> Figure:
    """Draw the tables of a few runs for each lambda, at that lambda's best step size."""
    figure = Figure(figsize=(8, 3))
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    states = np.arange(len(walk_values()))
    for axes, result in zip(panels, results, strict=True):
        tables = result.tables[result.best, :12]
        lines = axes.plot(states, tables.T, color=COLORS["blue"], alpha=0.45, linewidth=1)
        lines[0].set_label("one run")
        axes.plot(states, walk_values(), **EXACT, label="exact")
        title = f"λ = {result.td_lambda:g}: error {result.errors.min():.2f}"
        axes.set(title=title, xlabel="state", xticks=[0, 9, 18])
    panels[0].set(ylabel="value")
    panels[0].legend(loc="upper left")
    return figure


def plot_step_sizes(results: Sequence[Learned]) -> Figure:
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    for result in results:
        (line,) = axes.plot(STEP_SIZES, result.errors, label=f"λ = {result.td_lambda:g}")
        axes.plot(STEP_SIZES[result.best], result.errors.min(), "o", color=line.get_color())
    axes.set(xlabel="step size, α", ylabel="root mean squared error", ylim=(0, None))
    figure.legend(loc="outside right center")
    return figure


def grid_rollout(
    reward_scale: float = 1.0, steps: int = 40, envs: int = 50, seed: int = 0
) -> tuple[Rollout, PerEnv, Rollout, Rollout]:
    """Return (values, final_value, discounts, rewards) of random gridworld walks.

    The critic is untrained: it says 0 everywhere.
    """
    world = gridworld()
    rewards = world.sample(world.uniform_policy(), steps, envs, np.random.default_rng(seed)).rewards
    discounts = np.full(rewards.shape, world.discount)
    return np.zeros(rewards.shape), np.zeros(envs), discounts, reward_scale * rewards


def plot_scales(normalize: LabFunction, advantages: Mapping[str, Any]) -> Figure:
    """Draw histograms of each batch of advantages, before and after normalising."""
    figure = Figure(figsize=(7.5, 2.9))
    before, after = figure.subplots(1, 2)
    for index, (name, batch) in enumerate(advantages.items()):
        style: dict[str, Any] = {"bins": 30, "histtype": "step" if index else "stepfilled"}
        before.hist(np.ravel(batch), linewidth=2, label=name, **style)
        after.hist(np.ravel(normalize(np.asarray(batch))), linewidth=2, **style)
    before.set(title="raw", xlabel="advantage, in units of reward", ylabel="number of steps")
    after.set(title="normalised", xlabel="advantage, in standard deviations")
    before.legend()
    return figure


def short_walks(envs: int = 5, steps: int = 40, seed: int = 0) -> tuple[Array, Array]:
    """Return batch-major (rewards, discounts of 0 or 1) from a random walk of seven states."""
    walk = random_walk(states=7)
    record = walk.sample(walk.uniform_policy(), steps, envs, np.random.default_rng(seed))
    return record.rewards.T, np.where(record.terminated.T, 0.0, 1.0)


def plot_batches(discounts: Array, returns: Mapping[str, Any]) -> Figure:
    """Draw batch-major returns as pictures, with a bar after each episode's last step."""
    figure = Figure(figsize=(7.5, 0.5 + 1.5 * len(returns)))
    panels = figure.subplots(len(returns), sharex=True, squeeze=False)[:, 0]
    envs, steps = np.nonzero(discounts == 0)
    for axes, (title, block) in zip(panels, returns.items(), strict=True):
        image = axes.imshow(block, cmap="PuOr_r", vmin=-1.3, vmax=1.3, aspect="auto")
        axes.vlines(steps + 0.5, envs - 0.5, envs + 0.5, color="black", linewidth=2.5)
        axes.set(title=title, ylabel="environment", yticks=range(len(discounts)))
    panels[-1].set(xlabel="step, t")
    figure.colorbar(image, ax=panels, label="return", ticks=[-1, 0, 1])
    return figure
