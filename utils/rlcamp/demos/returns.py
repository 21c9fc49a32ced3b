"""Lesson 01: what the discount does, and what a time limit must not do."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rlcamp.envs import MDP
from rlcamp.plots import COLORS
from rlcamp.policies import Policy
from rlcamp.rollouts import Collector, Experience
from rlcamp.shapes import Array, PerState, PerStateAction, Rollout, RolloutFlags, Steps

LabFunction = Callable[..., Any]

RIGHT, WRONG = "time limit bootstrapped", "time limit taken as the end"
EXACT: dict[str, Any] = {"color": "black", "linestyle": ":", "linewidth": 1.5, "zorder": 3}


def plot_weights(discounts: Sequence[float], steps: int = 150) -> Figure:
    """Draw how much a reward counts against how far away it is, with a dot at each horizon."""
    figure = Figure(figsize=(7, 3))
    axes, delays = figure.subplots(), np.arange(steps + 1)
    for discount in discounts:
        (line,) = axes.plot(delays, discount**delays, label=f"γ = {discount:g}")
        if discount < 1 and (horizon := 1 / (1 - discount)) <= steps:
            axes.plot(horizon, discount**horizon, "o", color=line.get_color())
            point = horizon, discount**horizon
            axes.annotate(f"{horizon:.0f} steps", point, (3, 8), textcoords="offset points")
    axes.set(xlabel="steps until the reward arrives, k", ylabel="weight of that reward")
    axes.legend()
    return figure


def first_returns(cumulative_returns: LabFunction, rewards: Any, discounts: Array) -> Array:
    """Return the return from step 0 of a complete episode, under each of the discounts."""
    rewards, nothing = np.asarray(rewards, float), np.zeros(len(rewards) + 1)
    return np.array([cumulative_returns(rewards, nothing, float(each))[0] for each in discounts])


def plot_choice(cumulative_returns: LabFunction, **options: Sequence[float]) -> Figure:
    """Draw each option's return against the discount, and mark where the best one changes."""
    discounts = np.linspace(0, 1, 501)
    worth = np.array([first_returns(cumulative_returns, x, discounts) for x in options.values()])
    figure = Figure(figsize=(7, 3))
    axes = figure.subplots()
    for name, curve in zip(options, worth, strict=True):
        axes.plot(discounts, curve, label=name)
    best = worth.argmax(axis=0)
    for index in np.flatnonzero(np.diff(best)):
        around = slice(index, index + 2)
        old, new = worth[best[around], around]
        point = np.interp(0, new - old, discounts[around]), np.interp(0, new - old, old)
        axes.plot(*point, "o", color="black")
        text = f"the choice flips at γ = {point[0]:.2f}"
        axes.annotate(text, point, (-4, 9), textcoords="offset points", ha="right")
    axes.set(xlabel="discount, γ", ylabel="return from step 0")
    axes.legend()
    return figure


def endless_returns(
    cumulative_returns: LabFunction, guess: float, discount: float, steps: int
) -> Steps:
    """Return the returns of `steps` rewards of 1, with `guess` standing for the rest."""
    return np.asarray(
        cumulative_returns(np.ones(steps), np.full(steps + 1, guess, float), discount)
    )


def plot_guesses(
    cumulative_returns: LabFunction, guesses: Sequence[float], discount: float, steps: int = 40
) -> Figure:
    """Draw `endless_returns` for each guess, against the truth. The discount must be below 1."""
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    for guess in guesses:
        returns = endless_returns(cumulative_returns, guess, discount, steps)
        (line,) = axes.plot(returns, ".-", label=f"guess {guess:g}")
        axes.plot(steps, guess, "o", color=line.get_color(), markerfacecolor="white")
    axes.axhline(1 / (1 - discount), label="exact", **EXACT)
    axes.set(xlabel="step, t (the open circles are the guesses)", ylabel="return")
    axes.legend(loc="lower left", ncols=2)
    return figure


def cartpole_rollout(steps: int, envs: int, seed: int = 0, skilled: bool = False) -> Experience:
    """Play CartPole at random or, if `skilled`, by a fixed rule that keeps the pole up."""
    weights = np.zeros((4, 2), np.float32)
    if skilled:
        weights[:, 1] = 0.3, 1, 10, 2  # push toward the side to which the pole is falling
    policy = Policy({"w0": weights, "b0": np.zeros(2, np.float32)})
    with closing(Collector("CartPole-v1", envs, seed)) as collector:
        return collector.collect(policy, steps, greedy=skilled)


def plot_blocks(ended: RolloutFlags, blocks: Mapping[str, Any]) -> Figure:
    """Draw arrays [T, B] as they are printed, time running down, and mark each episode's end."""
    figure = Figure(figsize=(7, 4.6))
    panels = figure.subplots(1, len(blocks), sharey=True, squeeze=False)[0]
    top = max(np.max(block) for block in blocks.values())
    steps, envs = np.nonzero(ended)
    for axes, (title, block) in zip(panels, blocks.items(), strict=True):
        image = axes.imshow(np.asarray(block), vmin=0, vmax=top, aspect="auto")
        label = "an episode ends"
        ends = axes.hlines(steps + 0.5, envs - 0.5, envs + 0.5, COLORS["red"], label=label, lw=2.5)
        axes.vlines(np.arange(1, ended.shape[1]) - 0.5, -0.5, len(ended) - 0.5, "white", lw=3)
        axes.set(title=title, xlabel="environment, b", xticks=range(ended.shape[1]))
    panels[0].set(ylabel="step, t")
    figure.colorbar(image, ax=panels, label="return")
    figure.legend(handles=[ends], loc="outside lower center")
    return figure


def rollout_returns(
    discounted_returns: LabFunction,
    bootstrap_time_limits: LabFunction,
    rollout: Experience | TimedWalks,
    next_values: Rollout,
    discount: float,
) -> Rollout:
    """Run the two lab functions, one after the other."""
    rewards, discounts = bootstrap_time_limits(
        rollout.rewards, rollout.terminated, rollout.truncated, next_values, discount
    )
    return np.asarray(
        discounted_returns(np.asarray(rewards), np.asarray(discounts), next_values[-1])
    )


def plot_balancing(rollout: Experience, right: Rollout, wrong: Rollout) -> Figure:
    """Draw the first environment's pole angle over its returns, worked out in both ways."""
    figure = Figure(figsize=(7, 4))
    above, below = figure.subplots(2, sharex=True, height_ratios=[1, 2])
    above.plot(np.degrees(rollout.observations[:, 0, 2]), color=COLORS["grey"], linewidth=1)
    above.set(ylabel="pole angle\n(degrees)", ylim=(-12, 12), yticks=[-12, 0, 12])
    below.plot(right[:, 0], color=COLORS["blue"], label=RIGHT)
    below.plot(wrong[:, 0], "--", color=COLORS["red"], label=WRONG)
    below.set(xlabel="step, t", ylabel="return", ylim=(0, None))
    for step in np.flatnonzero(rollout.truncated[:, 0]):
        above.axvline(step, color="black", linewidth=0.8)
        above.annotate("time limit", (step, 7), (4, 0), textcoords="offset points")
    figure.legend(loc="outside lower center", ncols=2)
    return figure


def orchard(discount: float = 0.95, prize: float = 6.0) -> tuple[MDP, PerStateAction]:
    """Return a path of 8 states, and a policy that goes right 4 times in 5. Actions: left, right.

    Left from the first state pays `prize` and terminates. Right from the last pays 1 and stays.
    """
    transitions = np.stack([np.eye(8, k=-1), np.eye(8, k=1)], axis=1)
    transitions[-1, 1, -1] = 1
    rewards = np.zeros((8, 2))
    rewards[0, 0], rewards[-1, 1] = prize, 1
    return MDP(transitions, rewards, np.full(8, 1 / 8), discount), np.tile([0.2, 0.8], (8, 1))


class TimedWalks(NamedTuple):
    """Walks through an MDP under a time limit. Every array is [T, B]."""

    states: Array
    rewards: Rollout
    terminated: RolloutFlags
    truncated: RolloutFlags
    next_states: Array  # where each step led; meaningless if it terminated

    @property
    def ended(self) -> RolloutFlags:
        return self.terminated | self.truncated


def walk(
    mdp: MDP,
    policy: PerStateAction,
    time_limit: int,
    steps: int = 400,
    envs: int = 50,
    seed: int = 0,
) -> TimedWalks:
    """Follow a policy with two actions, and start afresh after `time_limit` steps at most."""
    rng = np.random.default_rng(seed)
    states, ages, rows = mdp.starts((envs,), rng), np.zeros(envs, int), []
    for _ in range(steps):
        actions = (rng.random(envs) < policy[states, 1]).astype(int)
        reached, rewards, terminated = mdp.step(states, actions, rng)
        truncated = ages + 1 == time_limit
        rows.append((states, rewards, terminated, truncated, reached))
        states = np.where(truncated, mdp.starts((envs,), rng), reached)
        ages = np.where(terminated | truncated, 0, ages + 1)
    return TimedWalks(*map(np.array, zip(*rows, strict=True)))


def estimate_values(
    discounted_returns: LabFunction,
    bootstrap_time_limits: LabFunction,
    mdp: MDP,
    walks: TimedWalks,
    rounds: int = 50,
) -> PerState:
    """Guess 0 for every state. Then replace each guess by the mean return from that state, again
    and again, until the guesses settle. Of `mdp`, only the size and the discount are used."""
    states, guesses = walks.states.ravel(), np.zeros(len(mdp.start))
    visits = np.maximum(np.bincount(states, minlength=len(guesses)), 1)
    for _ in range(rounds):
        next_values = guesses[walks.next_states]
        returns = rollout_returns(
            discounted_returns, bootstrap_time_limits, walks, next_values, mdp.discount
        )
        before, guesses = guesses, np.bincount(states, returns.ravel(), len(guesses)) / visits
        if np.allclose(before, guesses, atol=0.005):
            break
    return guesses


def draw_values(
    axes: Axes, exact: PerState, right: PerState, wrong: PerState, prize: float
) -> None:
    """Draw both estimates of the orchard's values against the exact ones."""
    axes.plot(exact, label="exact", **EXACT)
    axes.plot(right, "o", color=COLORS["blue"], markersize=8, label=RIGHT)
    axes.plot(wrong, "s--", color=COLORS["red"], label=WRONG)
    axes.axhline(prize, color=COLORS["grey"], linewidth=1)
    axes.annotate("what the gate pays", (7, prize), (0, 4), textcoords="offset points", ha="right")
    axes.set(xlabel="state (the gate is left of 0, the orchard is at 7)", ylabel="value")


def errors_by_limit(
    discounted_returns: LabFunction,
    bootstrap_time_limits: LabFunction,
    time_limits: Sequence[int],
    discount: float = 0.95,
    seed: int = 0,
) -> dict[str, Array]:
    """Return the error of both estimates of the orchard's values under each time limit: in per
    cent of the exact value, and averaged over the steps walked."""
    mdp, policy = orchard(discount)
    exact = mdp.values(policy)
    errors: dict[str, list[float]] = {RIGHT: [], WRONG: []}
    for time_limit in time_limits:
        walks = walk(mdp, policy, time_limit, seed=seed)
        for name, seen in (RIGHT, walks), (WRONG, walks._replace(terminated=walks.ended)):
            values = estimate_values(discounted_returns, bootstrap_time_limits, mdp, seen)
            errors[name].append(100 * (values / exact - 1)[walks.states].mean())
    return {name: np.array(each) for name, each in errors.items()}


def plot_errors(time_limits: Sequence[int], errors: Mapping[str, Array]) -> Figure:
    """Draw what `errors_by_limit` returns."""
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    axes.axhline(0, label="exact", **EXACT)
    axes.plot(time_limits, errors[RIGHT], "o-", color=COLORS["blue"], label=RIGHT)
    axes.plot(time_limits, errors[WRONG], "s--", color=COLORS["red"], label=WRONG)
    axes.set(xscale="log", xlabel="time limit (steps)", ylabel="mean error in the values (%)")
    axes.set_xticks(time_limits, map(str, time_limits))
    axes.minorticks_off()
    axes.legend(loc="lower right")
    return figure
