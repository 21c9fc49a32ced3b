"""Lesson 06: a critic's targets, a critic's loss and the entropy bonus, against exact answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.envs import gridworld, random_walk
from rlcamp.plots.style import COLORS, STYLE
from rlcamp.policies import MLPBaseline
from rlcamp.shapes import Variable

ARMS = (1.0, 0.8, 0.0)  # what each of the bandit's arms pays
WALK_STATES = 19


class TargetErrors(NamedTuple):
    """How far n-step targets lie from the true values, for each n in `ns`."""

    critic_error: float
    ns: np.ndarray
    bias: np.ndarray
    exact_bias: np.ndarray
    noise: np.ndarray

    @property
    def total(self) -> np.ndarray:
        """The root mean squared error."""
        return np.hypot(self.bias, self.noise)


def target_errors(
    n_step_targets: Callable[..., Any],
    critic_error: float,
    ns: Sequence[int] = (1, 2, 4, 8, 16, 32),
    walks: int = 5000,
    seed: int = 0,
) -> TargetErrors:
    """Measure targets on the gridworld, with a critic that is `critic_error` too high everywhere.

    Each rollout has n rows and only its first is measured, so every target has all n rewards.
    """
    mdp = gridworld()
    truth = mdp.values(mdp.uniform_policy())
    sample = mdp.sample(mdp.uniform_policy(), max(ns), walks, np.random.default_rng(seed))
    guesses = truth[sample.states] + critic_error
    discounts = np.full(sample.rewards.shape, mdp.discount)
    targets = [
        n_step_targets(guesses[:n], guesses[n], discounts[:n], sample.rewards[:n], n)[0] for n in ns
    ]
    errors = np.asarray(targets, float) - truth[sample.states[0]]
    exact_bias = critic_error * mdp.discount ** np.array(ns)
    return TargetErrors(
        critic_error, np.array(ns), errors.mean(axis=1), exact_bias, errors.std(axis=1)
    )


@mpl.rc_context(STYLE)
def plot_target_errors(results: Sequence[TargetErrors]) -> Figure:
    """Draw a panel for each critic: bias, noise and their total against n."""
    figure = Figure(figsize=(8.4, 3.5))
    panels = figure.subplots(1, len(results), sharey=True, squeeze=False)[0]
    for axes, result in zip(panels, results, strict=True):
        ns = result.ns
        axes.plot(ns, result.exact_bias, "--", color=COLORS["orange"], lw=1.2, label="bias, exact")
        axes.plot(ns, result.bias, "o", color=COLORS["orange"], label="bias, measured")
        axes.plot(ns, result.noise, "s-", color=COLORS["sky"], ms=5, lw=1.5, label="noise")
        axes.plot(ns, result.total, color="black", label="total (root mean square)")
        axes.set(xscale="log", xlabel="n (real rewards in a target)")
        axes.set_title(f"The critic is {result.critic_error:g} too high")
        axes.set_xticks(ns, [str(n) for n in ns])
        axes.xaxis.set_minor_locator(NullLocator())
    panels[0].set_ylabel("target's error (reward)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper left", ncols=4)
    return figure


class CriticFit(NamedTuple):
    """A critic on the random walk, after training."""

    values: np.ndarray  # its guess for each state
    errors: np.ndarray  # after each update, the root mean square distance from the true values
    final_loss: float  # the mean squared TD error over the last fifth of the updates


def true_walk_values() -> np.ndarray:
    mdp = random_walk(WALK_STATES)
    return mdp.values(mdp.uniform_policy())


def fit_critic(
    n_step_targets: Callable[..., Any],
    value_loss: Callable[[Variable, Variable], Variable],
    cut: bool = True,
    updates: int = 1000,
    seed: int = 0,
) -> CriticFit:
    """Train a small network on one-step targets. Without `cut`, gradient flows into them too."""
    rng, mdp, truth = np.random.default_rng(seed), random_walk(WALK_STATES), true_walk_values()
    positions = np.linspace(-1, 1, WALK_STATES, dtype=np.float32)[:, None]
    critic = MLPBaseline.create(1, rng, hidden_sizes=(32,), scale=2.0)

    def loss(params: Any, batch: dict[str, Variable]) -> tuple[Variable, dict[str, Variable]]:
        table = critic.predict(positions, params)
        values, ahead = table[batch["states"]], batch["discounts"] * table[batch["reached"]]
        # The targets come from NumPy. Adding a zero made of `ahead` puts them back in the graph.
        targets = batch["targets"] + (ahead - F.stop_gradient(ahead))
        error = value_loss(values, targets)
        # With the roles exchanged, the same loss yields the gradient that the cut leaves out.
        return error if cut else error + value_loss(targets, values), {"ValueLoss": error}

    optimizer = engines.get("jax").optimizer(loss, critic.params)
    walks = mdp.sample(mdp.uniform_policy(), updates, 512, rng)
    errors, losses = [], []
    for t in range(updates):
        states, reached = walks.states[t : t + 2]
        table, discounts = critic.predict(positions), mdp.discount * ~walks.terminated[t]
        targets = n_step_targets(
            table[states][None], table[reached], discounts[None], walks.rewards[t][None], 1
        )
        batch = {"states": states, "reached": reached, "discounts": discounts}
        metrics = optimizer.step(batch | {"targets": np.ravel(targets)}, 0.01 * (1 - t / updates))
        losses.append(metrics["ValueLoss"])
        errors.append(np.sqrt(np.square(critic.predict(positions) - truth).mean()))
    final_loss = float(np.mean(losses[-max(updates // 5, 1) :]))
    return CriticFit(critic.predict(positions), np.array(errors), final_loss)


@mpl.rc_context(STYLE)
def plot_critics(fits: Mapping[str, CriticFit]) -> Figure:
    """Draw each critic's values beside the true ones, and its error during training."""
    figure = Figure(figsize=(8.4, 3.5))
    left, right = figure.subplots(1, 2)
    states = np.arange(WALK_STATES)
    left.plot(states, true_walk_values(), "o", color="black", ms=4, label="true values", zorder=3)
    for label, fit in fits.items():
        left.plot(states, fit.values, label=label)
        right.plot(fit.errors, linewidth=1.5)
    left.set(xlabel="state", ylabel="value (reward)", xticks=states[::3], title="After training")
    right.set(xlabel="updates", ylabel="distance from the truth (RMS)", title="During training")
    right.set_ylim(bottom=0)
    figure.legend(loc="outside upper left", ncols=len(fits) + 1)
    return figure


def best_bandit_policy(entropy_coef: float, arms: Sequence[float] = ARMS) -> np.ndarray:
    """The probabilities that maximise the expected reward plus the entropy bonus."""
    return F.softmax(np.divide(arms, entropy_coef))


def fit_bandit(
    entropy: Callable[[Variable], Variable],
    add_entropy_bonus: Callable[[Variable, Variable, float], Variable],
    entropy_coef: float,
    updates: int = 500,
) -> np.ndarray:
    """Return the arms' probabilities after descent on the exact loss, with no sampling."""

    def loss(params: Any, batch: dict[str, Variable]) -> tuple[Variable, dict[str, Variable]]:
        expected_reward = F.sum(F.softmax(params["logits"]) * batch["arms"])
        return add_entropy_bonus(-expected_reward, entropy(params["logits"]), entropy_coef), {}

    logits = np.zeros((1, len(ARMS)), np.float32)
    optimizer = engines.get("jax").optimizer(loss, {"logits": logits})
    for _ in range(updates):
        optimizer.step({"arms": np.array(ARMS)}, learning_rate=0.1)
    return F.softmax(logits[0])


@mpl.rc_context(STYLE)
def plot_bandit(policies: Mapping[float, np.ndarray]) -> Figure:
    """Draw the policy learned at each positive coefficient, over the exact optimum."""
    figure = Figure()
    axes = figure.subplots()
    grid = np.geomspace(min(policies) / 1.4, max(policies) * 1.4, 100)
    exact = np.array([best_bandit_policy(coef) for coef in grid])
    learned = np.array(list(policies.values()))
    for arm, (pay, marker) in enumerate(zip(ARMS, "os^", strict=True)):
        (line,) = axes.plot(grid, exact[:, arm], linewidth=1.2)
        label = f"the arm that pays {pay:g}"
        axes.plot(list(policies), learned[:, arm], marker, color=line.get_color(), label=label)
    axes.set(xscale="log", xlabel="entropy coefficient β (reward per nat)", ylabel="probability")
    axes.set_xticks(list(policies), [f"{coef:g}" for coef in policies])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title("Lines: the exact optimum. Markers: learned with your bonus")
    axes.legend()
    return figure
