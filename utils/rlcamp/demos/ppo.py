"""Lesson 09: estimates of the KL, many epochs on one rollout, units, and a rate that decays."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import gymnasium as gym
import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.plots.style import COLORS, STYLE
from rlcamp.policies import Policy
from rlcamp.rollouts import Collector
from rlcamp.shapes import Variable
from rlcamp.training import Algorithm, Trainer

Answer = Callable[..., Any]
PolicyLoss = Callable[[Variable, Variable, Variable], Variable]  # of (new, old, advantages)

ARMS = np.array([1.0, 0.75, 0.5, 0.25, 0.0])  # what each of the bandit's arms pays on average
RUNS = 200  # independent learners, trained side by side
PULLS = 16  # in each learner's rollout
_PLAIN, _YOURS = "plain estimator", "your estimator"


class KLEstimates(NamedTuple):
    """Estimates from many batches, of the KL between two unit Gaussians."""

    exact: float
    by_name: dict[str, np.ndarray]


def kl_estimates(
    approximate_kl: Answer,
    gaussian_log_prob: Answer,
    shift: float,
    samples: int = 64,
    batches: int = 1000,
    seed: int = 0,
) -> KLEstimates:
    """The new policy's mean lies `shift` standard deviations from the old one's."""
    actions = np.random.default_rng(seed).normal(size=(batches * samples, 1))
    zeros = np.zeros_like(actions)
    old, new = (
        np.reshape(gaussian_log_prob(zeros + mean, zeros, actions), (batches, samples))
        for mean in (0, shift)
    )
    yours = np.array([approximate_kl(*pair) for pair in zip(new, old, strict=True)], float)
    return KLEstimates(shift**2 / 2, {_PLAIN: (old - new).mean(axis=1), _YOURS: yours})


@mpl.rc_context(STYLE)
def plot_kl_estimates(results: Sequence[KLEstimates]) -> Figure:
    """Draw a panel for each KL, with a histogram for each estimator."""
    figure = Figure(figsize=(9.4, 3.2))
    panels = figure.subplots(1, len(results), squeeze=False)[0]
    for axes, result in zip(panels, results, strict=True):
        plain = result.by_name[_PLAIN]
        bins = result.exact + plain.std() * np.linspace(-5, 5, 66)
        for (label, estimates), color in zip(
            result.by_name.items(), ("orange", "blue"), strict=True
        ):
            axes.hist(estimates, bins, color=COLORS[color], alpha=0.7, label=label)
        axes.axvline(result.exact, color="black", linestyle="--", linewidth=1, label="exact KL")
        noise = f"noise: plain {plain.std():.2g}, yours {result.by_name[_YOURS].std():.2g}"
        axes.set(xlabel="estimate (nats)", title=f"The KL is {result.exact:.3g}\n{noise}")
        axes.locator_params(nbins=4)
    panels[0].set_ylabel("batches")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper left", ncols=3)
    return figure


class Learners:
    """`RUNS` policies without observations, each a row of `table`, that learn by one loss.

    `log_prob(rows, actions)` takes a row of the table for each action.
    """

    def __init__(self, loss: PolicyLoss, log_prob: Answer, start: Sequence[float]) -> None:
        self.table = np.tile(np.array(start, np.float32), (RUNS, 1))
        owners = np.arange(RUNS).repeat(PULLS)
        self._log_probs = lambda table, actions: log_prob(table[owners], actions)

        def of_table(params: Any, batch: dict[str, Variable]) -> tuple[Variable, dict[str, Any]]:
            log_probs = self._log_probs(params["table"], batch["actions"])
            return loss(log_probs, batch["old"], batch["advantages"]), {}

        self._optimizer = engines.get("jax").optimizer(of_table, {"table": self.table})

    def log_probs(self, actions: np.ndarray) -> np.ndarray:
        return np.asarray(self._log_probs(self.table, actions))

    def batch(self, actions: np.ndarray, rewards: np.ndarray) -> dict[str, np.ndarray]:
        """A rollout, in which each learner's mean reward is its baseline."""
        rewards = rewards.reshape(RUNS, PULLS)
        advantages = np.ravel(rewards - rewards.mean(axis=1, keepdims=True))
        return {"actions": actions, "old": self.log_probs(actions), "advantages": advantages}

    def learn(self, batch: dict[str, np.ndarray], epochs: int, learning_rate: float) -> None:
        """Take one step of Adam on the whole rollout in each epoch."""
        everything = np.tile(np.arange(RUNS * PULLS), (epochs, 1))
        self._optimizer.step_each(everything, batch, learning_rate)


def _pull(learners: Learners, rng: np.random.Generator) -> dict[str, np.ndarray]:
    logits = learners.table.repeat(PULLS, axis=0)
    actions = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    return learners.batch(actions, rng.normal(ARMS[actions], 1.0))


def one_rollout(
    loss: PolicyLoss, categorical_log_prob: Answer, epochs: int = 60, seed: int = 0
) -> np.ndarray:
    """Return the log-probabilities of a first rollout's pulls, before and after each epoch."""
    learners = Learners(loss, categorical_log_prob, [0.0] * len(ARMS))
    batch = _pull(learners, np.random.default_rng(seed))
    path = [batch["old"]]
    for _ in range(epochs):
        learners.learn(batch, 1, learning_rate=0.02)
        path.append(learners.log_probs(batch["actions"]))
    return np.array(path)


@mpl.rc_context(STYLE)
def plot_drift(
    paths: Mapping[str, np.ndarray],
    approximate_kl: Answer,
    clip_fraction: Answer,
    clip_range: float,
) -> Figure:
    """Draw both gauges against the epochs, and where the ratios end."""
    figure = Figure(figsize=(9.4, 3.2))
    kl, outside, ends = figure.subplots(1, 3)
    ends.axvspan(1 - clip_range, 1 + clip_range, color="0.88", label="clip range")
    for (label, path), color in zip(paths.items(), COLORS.values(), strict=False):
        kl.plot([float(approximate_kl(row, path[0])) for row in path], label=label)
        outside.plot([float(clip_fraction(row, path[0], clip_range)) for row in path])
        ends.hist(np.exp(path[-1] - path[0]), np.linspace(0, 4, 61), color=color, alpha=0.7)
    kl.set(xlabel="epochs", ylabel="approximate KL (nats)")
    outside.set(xlabel="epochs", ylabel="clip fraction", ylim=(-0.03, 1.03))
    ends.set(xlabel="ratio after the last epoch", ylabel="pulls")
    figure.legend(loc="outside upper left", ncols=len(paths) + 1)
    return figure


def many_rollouts(
    loss: PolicyLoss, categorical_log_prob: Answer, epochs: int, rollouts: int = 30, seed: int = 0
) -> np.ndarray:
    """Return each learner's exact expected reward, [rollouts + 1, RUNS]."""
    learners = Learners(loss, categorical_log_prob, [0.0] * len(ARMS))
    rng, rewards = np.random.default_rng(seed), [F.softmax(learners.table) @ ARMS]
    for _ in range(rollouts):
        learners.learn(_pull(learners, rng), epochs, learning_rate=0.02)
        rewards.append(F.softmax(learners.table) @ ARMS)
    return np.array(rewards)


def stuck(rewards: np.ndarray) -> float:
    """The share of learners that end nearer a worse arm's pay than the best one's."""
    return float(np.mean(rewards[-1] < ARMS[:2].mean()))


@mpl.rc_context(STYLE)
def plot_bandits(results: Mapping[str, np.ndarray]) -> Figure:
    """Draw a panel for each way of learning: some single learners, and the mean of all."""
    figure = Figure(figsize=(9.4, 3.2))
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, (title, rewards) in zip(panels, results.items(), strict=True):
        singles = axes.plot(rewards[:, :40], color=COLORS["sky"], linewidth=0.7, alpha=0.6)
        (mean,) = axes.plot(rewards.mean(axis=1), color="black")
        axes.set(xlabel="rollouts", title=title, ylim=(-0.03, 1.03), yticks=ARMS)
    panels[0].set_ylabel("exact expected reward")
    labels = [f"{len(singles)} single learners", f"mean of all {RUNS}"]
    figure.legend([singles[0], mean], labels, loc="outside upper left", ncols=2)
    return figure


def pendulum_observations(seed: int = 0) -> np.ndarray:
    """What an untrained policy sees in 16 episodes, [3200, 3]."""
    with closing(Collector("Pendulum-v1", 16, seed)) as collector:
        policy = Policy.create(collector.spaces, np.random.default_rng(seed))
        return collector.collect(policy, 200).flat().observations


def saturated(inputs: np.ndarray, units: int = 64, seed: int = 0) -> float:
    """The share of a random tanh layer's outputs that lie beyond 0.99 on either side."""
    size = inputs.shape[1]
    weights = np.random.default_rng(seed).normal(0, size**-0.5, (size, units))
    return float(np.mean(np.abs(np.tanh(inputs @ weights)) > 0.99))


def pendulum_in_pence(algorithm: Algorithm, **changes: Any) -> Trainer:
    """A short run with Pendulum's tuned settings, on a Pendulum whose rewards are times 100."""

    def make() -> gym.Env:
        return gym.wrappers.TransformReward(gym.make("Pendulum-v1"), lambda x: 100 * float(x))

    with Trainer(algorithm, "Pendulum-v1", total_steps=61_440) as usual:
        return Trainer(algorithm, make, usual.settings.model_dump(), **changes)


def aim(
    loss: PolicyLoss,
    gaussian_log_prob: Answer,
    learning_rate: float,
    decay: float = 0.0,
    rollouts: int = 80,
    seed: int = 0,
) -> np.ndarray:
    """Return the root mean square distance of Gaussian policies' means from the best action, 0.

    They start at 3, keep a standard deviation of 1, and are paid minus their miss.
    """
    learners = Learners(loss, lambda mean, x: gaussian_log_prob(mean, 0 * mean, x), [3.0])
    rng, means = np.random.default_rng(seed), [learners.table.copy()]
    for rollout in range(rollouts):
        actions = rng.normal(learners.table.repeat(PULLS, axis=0))
        batch = learners.batch(actions, rng.normal(-np.abs(actions), 1.0))
        learners.learn(batch, 4, learning_rate * (1 - decay * rollout / rollouts))
        means.append(learners.table.copy())
    return np.sqrt(np.square(means).mean(axis=(1, 2)))


@mpl.rc_context(STYLE)
def plot_aims(distances: Mapping[str, np.ndarray]) -> Figure:
    """Draw each labelled result of `aim`."""
    figure = Figure(figsize=(7.4, 3.2))
    axes = figure.subplots()
    for (label, each), style in zip(distances.items(), ("--", ":", "-", "-."), strict=False):
        axes.plot(each, style, label=label)
    axes.set(xlabel="rollouts", ylabel="distance from the best action (RMS)", yscale="log")
    axes.set_yticks([0.1, 0.2, 0.5, 1, 2, 3], ["0.1", "0.2", "0.5", "1", "2", "3"])
    axes.minorticks_off()
    axes.legend()
    return figure
