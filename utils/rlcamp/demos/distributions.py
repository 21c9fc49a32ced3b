"""Lesson 04: the learner's formulas for distributions, set against samples."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure

from rlcamp.plots import COLORS
from rlcamp.policies import Distribution
from rlcamp.shapes import Array, Variable

GaussianLogProb = Callable[[Variable, Variable, Variable], Variable]


def copies(row: Any, count: int = 10_000) -> Array:
    """Return [count, len(row)]: one distribution's parameters, repeated for many draws."""
    return np.tile(np.asarray(row, float), (count, 1))


def plot_frequencies(actions: Array, log_probs: Array) -> Figure:
    """Draw how often each action came up, beside the probabilities [A] claimed for them."""
    choices = np.arange(len(log_probs))
    shares = np.bincount(actions, minlength=len(choices)) / len(actions)
    figure = Figure(figsize=(6, 2.8))
    axes = figure.subplots()
    for offset, heights, color, label in (
        (-0.2, shares, "sky", f"share of {len(actions):,} draws"),
        (0.2, np.exp(log_probs), "red", "exp of your log-probability"),
    ):
        bars = axes.bar(choices + offset, heights, 0.38, color=COLORS[color], label=label)
        axes.bar_label(bars, fmt="%.3f")
    axes.set(xticks=choices, xlabel="action", ylabel="probability", ymargin=0.12)
    axes.legend()
    return figure


def plot_sharpening(
    log_prob: Callable[[Variable, Variable], Variable],
    entropy: Callable[[Variable], Variable],
    logits: Sequence[float],
    scales: Sequence[float],
) -> Figure:
    """Draw the distribution of `logits` times each scale, with its entropy as the title."""
    choices = np.arange(len(logits))
    figure = Figure(figsize=(2.1 * len(scales), 2.5))
    panels = figure.subplots(1, len(scales), sharey=True, squeeze=False)[0]
    for axes, scale in zip(panels, scales, strict=True):
        table = scale * copies(logits, len(choices))
        axes.bar(choices, np.exp(log_prob(table, choices)), color=COLORS["blue"])
        title = f"logits × {scale:g}\nH = {entropy(table)[0]:.3f} nats"
        axes.set(xticks=choices, xlabel="action", title=title)
    panels[0].set(ylabel="probability", ylim=(0, 1))
    return figure


class Estimate(NamedTuple):
    """Samples [N], and what a formula says that their expectation is."""

    samples: Array
    formula: float

    @property
    def standard_errors(self) -> Array:
        """The standard error of the mean of the first 1, 2, ..., N samples."""
        return np.std(self.samples) / np.sqrt(np.arange(1, len(self.samples) + 1))

    @property
    def running_means(self) -> Array:
        return np.cumsum(self.samples) / np.arange(1, len(self.samples) + 1)


def kl_both_ways(
    log_prob: Callable[[Distribution, Variable], Variable],
    kl: Callable[[Distribution, Distribution], Variable],
    p: Distribution,
    q: Distribution,
) -> dict[str, Estimate]:
    """Set the KL in each direction against the excess surprise of the first policy's draws."""

    def estimate(old: Distribution, new: Distribution) -> Estimate:
        drawn = old.sample(np.random.default_rng(1))
        return Estimate(log_prob(old, drawn) - log_prob(new, drawn), kl(old, new)[0])

    return {"KL(p ‖ q)": estimate(p, q), "KL(q ‖ p)": estimate(q, p)}


def plot_estimates(estimates: Mapping[str, Estimate]) -> Figure:
    """Draw each running mean, with a funnel of two standard errors around its formula's value."""
    figure = Figure(figsize=(2.5 + 3.3 * len(estimates), 3.2))
    panels = figure.subplots(1, len(estimates), sharey=True, squeeze=False)[0]
    for axes, (name, estimate) in zip(panels, estimates.items(), strict=True):
        counts = np.arange(1, len(estimate.samples) + 1)
        shown = counts >= min(30, counts[-1] // 2)  # the first few means would dwarf the rest
        means, margins = estimate.running_means[shown], 2 * estimate.standard_errors[shown]
        low, high = estimate.formula - margins, estimate.formula + margins
        axes.semilogx(counts[shown], means, color=COLORS["blue"], lw=1.3, label="mean of the draws")
        axes.axhline(estimate.formula, color=COLORS["red"], ls="--", lw=1.5, label="your formula")
        axes.fill_between(counts[shown], low, high, color="#E6E6E6", label="± 2 standard errors")
        title = f"{name}: formula {estimate.formula:.3f}, draws {means[-1]:.3f}"
        axes.set(xlabel="number of draws", title=title)
    panels[0].set(ylabel="nats")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    return figure


def density(log_prob: GaussianLogProb, mean: float, log_std: float, actions: Array) -> Array:
    """Return the density that `log_prob` gives to each of `actions` [N], in one dimension."""
    count = len(actions)
    return np.exp(log_prob(copies([mean], count), copies([log_std], count), actions[:, None]))


def plot_densities(
    log_prob: GaussianLogProb, actions: Array, bells: Mapping[str, Sequence[float]]
) -> Figure:
    """Draw a histogram of `actions` [N, 1] under the density of each named (mean, log_std)."""
    figure = Figure(figsize=(7, 3))
    axes = figure.subplots()
    label = f"{len(actions):,} draws"
    axes.hist(np.ravel(actions), "auto", density=True, color=COLORS["sky"], alpha=0.6, label=label)
    reach = np.array([(mean, 3.5 * np.exp(log_std)) for mean, log_std in bells.values()])
    grid = np.linspace((reach[:, 0] - reach[:, 1]).min(), reach.sum(axis=1).max(), 400)
    for age, (name, (mean, log_std)) in zip(range(len(bells))[::-1], bells.items(), strict=True):
        color = COLORS["grey" if age else "red"]
        style = ("-", "--", "-.", ":")[age % 4]
        axes.plot(grid, density(log_prob, mean, log_std, grid), style, color=color, label=name)
    axes.set(xlabel="action", ylabel="density")
    axes.legend()
    return figure
