"""The logging helpers. Each returns a dict; docs/training.md explains every key."""

import math
from typing import TYPE_CHECKING

import numpy as np

import rlcamp.functions as F
from rlcamp.engines import to_numpy
from rlcamp.errors import InputError
from rlcamp.policies import Categorical, Distribution
from rlcamp.shapes import Variable

if TYPE_CHECKING:
    from rlcamp.rollouts import EpisodeStatistics

Metrics = dict[str, float]

_STANDARD_NORMAL_ENTROPY = 1.4189385332046727
_SUMMARIES = {"Average": "mean", "Min": "min", "Max": "max", "Std": "std"}


def rounded_return(value: float) -> str:
    """A return for people to read: 487.3, but 0.99."""
    return f"{value:.1f}" if abs(value) >= 10 else f"{value:.3g}"


def log_reward_statistics(episodes: "EpisodeStatistics") -> Metrics:
    """Summarise the last 100 episodes. Until one has ended, their summaries are NaN."""
    metrics: Metrics = {}
    for name, recent in (("Return", episodes.returns), ("EpisodeLength", episodes.lengths)):
        values = np.array(recent or [math.nan], float)
        metrics |= {key + name: float(getattr(values, how)()) for key, how in _SUMMARIES.items()}
    metrics["TotalNEpisodes"] = episodes.total_episodes
    metrics["TotalNSamples"] = episodes.total_steps
    return metrics


def log_baseline_statistics(baselines: Variable, returns: Variable) -> Metrics:
    """Say what share of the returns' variance the baseline's guesses explain: 1 is all of it.

    Constant returns leave nothing to explain: then constant guesses score 1, and others 0.
    """
    guesses, targets = to_numpy(baselines).astype(float), to_numpy(returns).astype(float)
    if guesses.squeeze().shape != targets.squeeze().shape:
        raise InputError(f"baselines has shape {guesses.shape}, but returns has {targets.shape}.")
    if not targets.size:
        return {"ExplainedVariance": math.nan}
    unexplained, total = np.var(targets.ravel() - guesses.ravel()), np.var(targets)
    rounding = (1e-7 * np.abs(targets).max()) ** 2
    if total <= rounding:
        return {"ExplainedVariance": float(unexplained <= rounding)}
    return {"ExplainedVariance": float(1 - unexplained / total)}


def log_action_distribution_statistics(distribution: Distribution) -> Metrics:
    """Say how undecided the policy is, on average over a batch of its outputs."""
    last = to_numpy(distribution[-1]).astype(float)  # the logits, or the log of each deviation
    rows = last.reshape(-1, last.shape[-1])
    if isinstance(distribution, Categorical):
        probabilities = F.softmax(rows)
        entropies = -np.log(probabilities**probabilities)  # finite where a probability is 0
        details = _each("AveragePolicyProb", probabilities)
    else:
        deviations = np.exp(rows)
        entropies = rows + _STANDARD_NORMAL_ENTROPY
        details = {"AveragePolicyStd": float(deviations.mean())}
        details |= _each("AveragePolicyStd", deviations)
    entropy = float(entropies.sum(axis=1).mean())
    return {"Entropy": entropy, "Perplexity": float(np.exp(entropy)), **details}


def _each(name: str, rows: np.ndarray) -> Metrics:
    return {f"{name}[{i}]": mean for i, mean in enumerate(rows.mean(axis=0).tolist())}
