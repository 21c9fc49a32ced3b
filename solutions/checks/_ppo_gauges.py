"""The checks of `approximate_kl` and `clip_fraction` in solutions/ppo.py."""

from collections.abc import Iterator

import numpy as np

import rlcamp.functions as F
from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from rlcamp.shapes import Variable
from solutions import ppo

from ._ppo_ratios import (
    DIFFERENCE_OF_PROBABILITIES,
    EXAMPLE,
    HALF_CLIP_RANGE,
    IGNORES_CLIP_RANGE,
    NO_EXP,
    RATIO_INVERTED,
    RATIO_OF_LOGS,
    WRONG_RATIOS,
    log_ratios,
    moved,
    ratios,
    swapped,
)


def samples(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(**EXAMPLE)
    for size, sign in ((5, -1), (9, 1)):
        changes = sign * draw(rng, size, low=0.5, high=1.4)
        changes[1::3] *= -0.5
        yield Case(**moved(rng, changes))
    yield Case("the policy has not moved", edge=True, **moved(rng, np.zeros(4)))
    yield Case("a single sample", edge=True, **moved(rng, [-0.7]))


def kl_terms(a: Arguments) -> Variable:
    return ratios(a) - 1 - log_ratios(a)


def kl_of(wrong: Variable) -> Variable:
    return F.mean(wrong - 1 - F.log(wrong))


kl = Exercise(
    ppo.approximate_kl,
    samples,
    differentiable=True,
    gradients=[],
    hints=(
        "Is your result ever negative? Then it is the lesson's first estimator, or a sign is off. "
        "Each term has to be 0 for a ratio of 1, and positive for any other.",
        "Close, but not equal? The ratio is the one in your loss, new over old. The old policy "
        "drew the actions, so a plain mean already weights them by its probabilities.",
        "Work out the ratio's logarithm, and from it the ratio. For each step take the ratio's "
        "excess over one, and see by how much that exceeds the logarithm. Average over the steps.",
    ),
)
kl.mistake(
    "kl-direction",
    "The two policies have changed places. The estimate is of KL(old || new), from the old "
    "policy's actions, and its ratio is the one in the loss: new over old.",
    swapped,
    lambda a: F.mean(ratios(a) * log_ratios(a) - (ratios(a) - 1)),
    lambda a: F.mean(ratios(a) * log_ratios(a)),
)
kl.mistake(
    "plain-estimator",
    "This is the lesson's first estimator. It is unbiased, but noisy, and often negative. Add the "
    "term whose expectation is 0.",
    lambda a: -F.mean(log_ratios(a)),
)
kl.mistake(
    "mean-log-ratio",
    "This is the mean of the ratio's logarithm, which estimates minus the KL. Turn its sign, and "
    "add the term whose expectation is 0.",
    lambda a: F.mean(log_ratios(a)),
)
kl.mistake(
    "squared-estimator",
    "This is built on a square. Half the squared log-ratio is close to the KL for small moves, "
    "but it is biased. The lesson's estimator is unbiased for moves of any size.",
    lambda a: F.mean(log_ratios(a) ** 2) / 2,
    lambda a: F.mean(log_ratios(a) ** 2),
    lambda a: F.mean((ratios(a) - 1) ** 2) / 2,
)
kl.mistake(
    "forced-positive",
    "The plain estimator is made positive by force, and that biases it: its negative terms were "
    "there to cancel others. Add a term whose expectation is 0 instead.",
    lambda a: F.mean(abs(log_ratios(a))),
    lambda a: abs(F.mean(log_ratios(a))),
    lambda a: F.mean(F.relu(-log_ratios(a))),
    lambda a: F.relu(-F.mean(log_ratios(a))),
)
kl.mistake(
    "not-zero-when-unchanged",
    "An unchanged policy gets a KL other than 0. The ratio's expectation is 1, so it is the "
    "ratio's excess over 1 that may be added for free. Check that 1, its sign and your brackets.",
    lambda a: a.solve() + 1,
    lambda a: a.solve() + 2,
    lambda a: F.mean(F.exp(log_ratios(a) - 1) - log_ratios(a)),
)
kl.mistake(
    "log-ratio-sign",
    "The ratio's logarithm enters with the wrong sign, so the two parts add up where they should "
    "nearly cancel. If you wrote it as a difference, does it have its brackets?",
    lambda a: F.mean(ratios(a) - 1 + log_ratios(a)),
)
kl.mistake(
    "missing-brackets",
    "Both log-probabilities are subtracted. It is their difference that is taken away, so it "
    "needs brackets.",
    lambda a: F.mean(ratios(a) - 1 - a.log_probs - a.old_log_probs),
)
kl.mistake(
    "correction-sign",
    "The added term has the wrong sign, or its ratio is upside down. It then doubles the noise "
    "that it was meant to cancel, and terms can be negative.",
    lambda a: F.mean(1 - ratios(a) - log_ratios(a)),
    lambda a: F.mean(1 / ratios(a) - 1 - log_ratios(a)),
)
kl.mistake(
    "kl-sign",
    "The sign is wrong: every one of your terms is at most 0, and a KL is never negative.",
    lambda a: -a.solve(),
)
kl.mistake(
    "correction-alone",
    "This is only the added term, whose expectation is 0 however far the policy has moved. The "
    "part with the logarithm is missing.",
    lambda a: F.mean(ratios(a) - 1),
)
kl.mistake(
    "ratio-or-its-logarithm",
    "The same quantity stands in both places, so they cancel. The estimator needs the ratio once "
    "and its logarithm once.",
    lambda a: F.mean(0 * ratios(a) - 1),
)
kl.mistake(
    "ratio-of-logs",
    RATIO_OF_LOGS,
    lambda a: kl_of(WRONG_RATIOS["of logs"](a)),
    lambda a: kl_of(WRONG_RATIOS["exp of logs"](a)),
)
kl.mistake(
    "weighted-by-probability",
    "The terms are weighted by the old probabilities, as in the exact sum over all actions. These "
    "are samples: likely actions already turn up more often, so take a plain mean.",
    lambda a: -F.sum(F.exp(a.old_log_probs) * log_ratios(a)),
    lambda a: -F.mean(F.exp(a.old_log_probs) * log_ratios(a)),
    lambda a: F.sum(F.exp(a.old_log_probs) * kl_terms(a)),
    lambda a: F.mean(F.exp(a.old_log_probs) * kl_terms(a)),
)
kl.mistake(
    "mean-too-soon",
    "The steps are averaged before the ratio or its logarithm is taken, so rises and falls cancel "
    "each other. Finish each step's term, and average last.",
    lambda a: kl_of(F.exp(F.mean(log_ratios(a)))),
    lambda a: kl_of(F.mean(ratios(a))),
)
kl.mistake(
    "sum-not-mean",
    "The terms are added up, so the estimate grows with the number of samples. Average them.",
    lambda a: F.sum(kl_terms(a)),
)
kl.mistake("not-a-scalar", "There is one term for each step. The estimate is their mean.", kl_terms)
kl.also_right(
    lambda a: kl_of(F.exp(a.log_probs) / F.exp(a.old_log_probs)),
    lambda a: F.mean(a.old_log_probs - a.log_probs) + F.mean(ratios(a)) - 1,
    lambda a: F.stop_gradient(F.sum(F.relu(kl_terms(a))) / len(a.log_probs)),
)


def spreads(rng: np.random.Generator) -> Iterator[Case]:
    """A share is a coarse number, so each stretch of ratios gets a set count of steps.

    The stretches lie between the true edges and those of the mistakes, which keeps these apart.
    """
    yield Case(**EXAMPLE, clip_range=0.2)
    for size, counts in (
        (0.4, (1, 1, 0, 1, 1, 0, 1, 0, 1, 2)),
        (0.3, (5, 1, 2, 2, 1, 3, 1, 4, 2, 2)),
        (0.1, (4, 0, 0, 3, 5, 2, 1, 0, 0, 14)),
        *((size, tuple(rng.integers(1, 30, 10))) for size in (0.15, 0.2, 0.35)),
    ):
        near = np.array([0.6 * size, np.log1p(size), size, -np.log1p(-size)])
        edges = np.concatenate([[-0.9], -near[::-1], [0], near, [1.8]])
        places = np.repeat(np.arange(10), counts)
        changes = edges[places] + np.diff(edges)[places] * rng.uniform(0.3, 0.7, len(places))
        yield Case(**moved(rng, rng.permutation(changes)), clip_range=size)
    yield Case("the policy has not moved", edge=True, **moved(rng, np.zeros(4)), clip_range=0.2)
    yield Case("a single sample", edge=True, **moved(rng, [-0.7]), clip_range=0.25)


def share(flags: Variable) -> Variable:
    return F.mean(F.where(flags, 1.0, 0.0))


def above(a: Arguments) -> Variable:
    return F.greater(ratios(a), 1 + a.clip_range)


def below(a: Arguments) -> Variable:
    return F.greater(1 - a.clip_range, ratios(a))


def share_beyond(a: Arguments, distances: Variable) -> Variable:
    return share(F.greater(abs(distances), a.clip_range))


def overshoots(a: Arguments) -> Variable:
    return abs(ratios(a) - F.clip(ratios(a), 1 - a.clip_range, 1 + a.clip_range))


fraction = Exercise(
    ppo.clip_fraction,
    spreads,
    differentiable=True,
    gradients=[],
    hints=(
        "An error about a comparison? A variable has no `>`. `F.greater` compares each element, "
        "and its results combine with `|` and `&`.",
        "An error about `.astype` or `float`? `F.where` can turn true and false into two numbers "
        "of your choice. Too small a share? Ratios leave the range on both sides.",
        "Work out each ratio's distance from one, and flag those that exceed the clip range. Turn "
        "the flags into ones and zeros, and average them.",
    ),
)
fraction.mistake(
    "upper-side-only",
    "Only the ratios above the range are counted. Those below it are outside too.",
    lambda a: share(above(a)),
)
fraction.mistake(
    "lower-side-only",
    "Only the ratios below the range are counted. Those above it are outside too.",
    lambda a: share(below(a)),
)
fraction.mistake(
    "counts-the-inside",
    "This is the share of the ratios that are inside the range. `F.greater` asks whether its "
    "first argument exceeds its second, and `F.where` takes the value for true first.",
    lambda a: 1 - a.solve(),
)
fraction.mistake(
    "never-outside",
    "No step is ever counted. A ratio cannot be above the range and below it at once: either is "
    "enough. And one that has been clipped already is always inside.",
    lambda a: share(above(a) & below(a)),
)
fraction.mistake(
    "comparison-reversed",
    "One comparison points the wrong way, so ratios inside the range are counted. `F.greater` "
    "asks whether its first argument exceeds its second.",
    lambda a: share(~below(a)),
    lambda a: share(~above(a)),
)
fraction.mistake(
    "range-not-around-one",
    "The distance is not measured from 1, or the 1 is counted twice. An unchanged policy has a "
    "ratio of 1, and `clip_range` is the room on each side of that.",
    lambda a: share_beyond(a, ratios(a)),
    lambda a: share(F.greater(abs(ratios(a) - 1), 1 + a.clip_range)),
)
fraction.mistake(
    "log-ratio-as-ratio",
    NO_EXP,
    lambda a: share_beyond(a, log_ratios(a) - 1),
)
fraction.mistake(
    "clips-the-log-ratio",
    "The ratio's logarithm is compared with `clip_range`. That is close, but its edges are not "
    "those of the loss. Measure the ratio's own distance from 1.",
    lambda a: share_beyond(a, log_ratios(a)),
)
fraction.mistake("ratio-inverted", RATIO_INVERTED, swapped)
fraction.mistake(
    "ratio-of-logs", RATIO_OF_LOGS, lambda a: share_beyond(a, WRONG_RATIOS["of logs"](a) - 1)
)
fraction.mistake(
    "difference-of-probabilities",
    DIFFERENCE_OF_PROBABILITIES,
    lambda a: share_beyond(a, WRONG_RATIOS["difference"](a)),
)
fraction.mistake("ignores-clip-range", IGNORES_CLIP_RANGE, lambda a: a.solve(clip_range=0.2))
fraction.mistake("half-clip-range", HALF_CLIP_RANGE, lambda a: a.solve(clip_range=a.clip_range / 2))
fraction.mistake(
    "count-not-share",
    "This is the number of steps outside the range. The share is that number over all N steps.",
    lambda a: a.solve() * len(a.log_probs),
)
fraction.mistake(
    "percentage", "This is a percentage. The share runs from 0 to 1.", lambda a: 100 * a.solve()
)
fraction.mistake(
    "distance-not-count",
    "This measures how far the ratios have gone. Each step outside the range counts as one, "
    "however far out it is.",
    lambda a: F.mean(overshoots(a)),
    lambda a: F.mean(abs(ratios(a) - 1)),
    lambda a: F.mean(F.where(above(a) | below(a), ratios(a), 0.0)),
)
fraction.mistake(
    "not-a-scalar",
    "There is one flag for each step. The share is their mean.",
    lambda a: above(a) | below(a),
)
fraction.also_right(
    lambda a: F.mean(above(a) | below(a)),
    lambda a: share(above(a)) + share(below(a)),
    lambda a: share(F.greater(overshoots(a), 0)),
    lambda a: 1 - F.sum(~above(a) & ~below(a)) / len(a.log_probs),
    lambda a: share(
        F.greater(log_ratios(a), np.log1p(a.clip_range))
        | F.greater(np.log1p(-a.clip_range), log_ratios(a))
    ),
)
