"""The checks of the statistics over seeds."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, Variant
from solutions import clinic


def skewed(rng: np.random.Generator, seeds: int) -> np.ndarray:
    """Scores that are all different, in no order, and further apart toward the top."""
    gaps = rng.uniform(1, 2, seeds) * np.geomspace(1, 8, seeds)
    return rng.permutation(np.cumsum(gaps).round(1) - 5)


def resamples(rng: np.random.Generator) -> Iterator[Case]:
    picks = np.array([[0, 1, 2], [0, 0, 1], [2, 2, 1], [1, 1, 0], [2, 0, 2]])
    yield Case(scores=np.array([10.0, 40.0, 100.0]), picks=picks, confidence=0.5)
    for seeds, count, confidence in ((5, 12, 0.8), (7, 40, 0.9), (10, 300, 0.95)):
        picks = rng.integers(seeds, size=(count, seeds))
        yield Case(scores=skewed(rng, seeds), picks=picks, confidence=confidence)
    picks = rng.integers(4, size=(10, 4))
    yield Case(
        "integer scores", edge=True, scores=np.array([9, 500, 31, 142]), picks=picks, confidence=0.7
    )
    picks = np.zeros((4, 1), int)
    yield Case("one seed", edge=True, scores=np.array([7.5]), picks=picks, confidence=0.95)


def means(a: Arguments) -> np.ndarray:
    return np.take(a.scores, a.picks).mean(axis=1)


def middle_of(numbers: Callable[[Arguments], Any], method: Any = "linear") -> Variant:
    """The right quantiles, of these numbers."""
    return lambda a: tuple(
        np.quantile(numbers(a), [0.5 - a.confidence / 2, 0.5 + a.confidence / 2], method=method)
    )


def by_index(upper: Callable[[float, int], int]) -> Variant:
    def variant(a: Arguments) -> tuple[float, float]:
        ordered, tail = np.sort(means(a)), 0.5 - a.confidence / 2
        return ordered[int(tail * len(ordered))], ordered[upper(tail, len(ordered))]

    return variant


interval = Exercise(
    clinic.bootstrap_interval,
    resamples,
    points=2,
    hints=(
        "Not sure what `picks` is for? Its entries are positions in `scores`. Indexing an array "
        "with an array of integers gives a result in the shape of the integers.",
        "The interval is too wide or too narrow? There should be one mean for each row of "
        "`picks`. And what the interval leaves out is shared between its two ends.",
        "Look up the scores of each resample, and average each resample. Work out the share to "
        "leave out at one end. Return the quantiles of the means that lie that far from 0 and 1.",
    ),
)
interval.mistake(
    "spread-of-scores",
    "These are quantiles of single scores: they say where the next run may land, and do not "
    "shrink as seeds are added. The interval is for the mean, so average each resample first.",
    middle_of(lambda a: a.scores),
    middle_of(lambda a: a.scores[a.picks]),
)
interval.mistake(
    "wrong-axis",
    "The means are taken down the columns, across the resamples. A resample is a row.",
    middle_of(lambda a: a.scores[a.picks].mean(axis=0)),
)
interval.mistake(
    "tail-not-halved",
    "All that the interval may leave out is left out at each end, so it is too narrow. A 90% "
    "interval leaves out 5% below and 5% above.",
    lambda a: a.solve(confidence=2 * a.confidence - 1),
)
interval.mistake(
    "percent-for-share",
    "Both ends are at the very bottom of the means. `np.percentile` counts from 0 to 100, and "
    "`np.quantile` from 0 to 1.",
    lambda a: tuple(np.percentile(means(a), [0.5 - a.confidence / 2, 0.5 + a.confidence / 2])),
)
interval.mistake(
    "fixed-confidence",
    "This is always the 95% interval. Use `confidence`.",
    lambda a: a.solve(confidence=0.95),
)
interval.mistake(
    "confidence-inverted",
    "The interval spans the share that it should leave out. More confidence needs a wider one.",
    lambda a: a.solve(confidence=1 - a.confidence),
)
interval.mistake(
    "ends-swapped", "The higher end comes first. Return (low, high).", lambda a: a.solve()[::-1]
)
interval.mistake(
    "sum-not-mean",
    "Each resample is added up, and not averaged.",
    middle_of(lambda a: a.scores[a.picks].sum(axis=1)),
)
interval.mistake(
    "median-not-mean",
    "Each resample is summarised by its median. That is a bootstrap too, but of another number.",
    middle_of(lambda a: np.median(a.scores[a.picks], axis=1)),
)
interval.mistake(
    "averages-the-picks",
    "The seeds' numbers are averaged, in place of their scores. `picks` holds positions.",
    middle_of(lambda a: a.picks.mean(axis=1)),
)
interval.mistake(
    "repeats-dropped",
    "A seed that was drawn twice counts once. The repeats are what makes resamples differ.",
    middle_of(lambda a: [a.scores[np.unique(row)].mean() for row in a.picks]),
)
interval.mistake(
    "not-interpolated",
    "The ends are picked from among the sorted means. The idea is right, but where a quantile "
    "falls between two of them, go that far between them, as `np.quantile` does.",
    by_index(lambda tail, count: int((1 - tail) * count)),
    by_index(lambda tail, count: int((1 - tail) * count) - 1),
    by_index(lambda tail, count: -1 - int(tail * count)),
    middle_of(means, "nearest"),
    middle_of(means, "lower"),
)
interval.mistake(
    "extremes",
    "These are the lowest and the highest mean, which move apart for ever as resamples are "
    "added. Leave out the two tails.",
    lambda a: a.solve(confidence=1.0),
)
interval.also_right(
    lambda a: np.array(a.solve()),  # what `np.quantile` itself returns
    lambda a: np.percentile(means(a), [50 - 50 * a.confidence, 50 + 50 * a.confidence]).tolist(),
    middle_of(lambda a: [sum(a.scores[i] for i in row) / len(row) for row in a.picks]),
    middle_of(lambda a: means(a).astype(np.float32)),
)


def samples(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(scores=np.array([100.0, 10.0, 500.0, 40.0]))
    for seeds in (6, 7, 8, 13, 50):
        yield Case(scores=skewed(rng, seeds))
    yield Case(
        "equal scores", scores=np.array([500.0, 20.0, 500.0, 90.0, 500.0, 310.0, 500.0, 45.0])
    )
    yield Case("integer scores", edge=True, scores=np.array([9, 500, 32, 141, 12]))
    yield Case("too few to leave any out", edge=True, scores=np.array([40.0, 10.0, 100.0]))


def trimmed(low: Callable[[int], int], high: Callable[[int], int | None]) -> Variant:
    def variant(a: Arguments) -> float:
        kept = np.sort(a.scores)[low(len(a.scores)) : high(len(a.scores))]
        return kept.sum() / np.float64(len(kept))

    return variant


def between_quartiles(inside: Any) -> Variant:
    def variant(a: Arguments) -> float:
        low, high = np.percentile(a.scores, [25, 75])
        return a.scores[inside(low, a.scores) & inside(a.scores, high)].mean()

    return variant


interquartile = Exercise(
    clinic.interquartile_mean,
    samples,
    hints=(
        "Not sure what to leave out? Of 8 scores, the 2 lowest and the 2 highest. Of 7, one at "
        "each end. Of 3, none.",
        "A NaN for very few scores? A slice that stops at minus zero stops at zero, and is empty.",
        "Make a sorted copy. Count how many make a quarter, rounding down. Slice off that many at "
        "each end, and average the rest.",
    ),
)
interquartile.mistake(
    "plain-mean", "Nothing is left out: this is the mean of all.", lambda a: a.scores.mean()
)
interquartile.mistake(
    "median",
    "This is the median, which listens to one or two runs. Average the whole middle half.",
    lambda a: np.median(a.scores),
)
interquartile.mistake(
    "not-sorted",
    "The first and the last seeds are left out, whatever they scored. Sort first, and mind that "
    "`np.sort` returns its result.",
    lambda a: a.scores[len(a.scores) // 4 : len(a.scores) - len(a.scores) // 4].mean(),
)
interquartile.mistake(
    "minus-zero",
    "With fewer than four scores a quarter is 0, and a slice that stops at minus 0 is empty. "
    "Count its end from the front.",
    trimmed(lambda n: n // 4, lambda n: -(n // 4)),
)
interquartile.mistake(
    "uneven-ends",
    "When N is not a multiple of 4, more is left out at the top than at the bottom. Work out one "
    "count, and use it for both ends. Mind that `-n // 4` rounds away from 0.",
    trimmed(lambda n: n // 4, lambda n: 3 * n // 4),
    trimmed(lambda n: n // 4, lambda n: 3 * (n // 4)),
)
interquartile.mistake(
    "one-end-only",
    "Scores are left out at one end only, which biases the result. Trim both.",
    trimmed(lambda n: n // 4, lambda n: None),
    trimmed(lambda n: 0, lambda n: n - n // 4),
)
interquartile.mistake(
    "quarter-rounded-up",
    "Too much is left out when N is not a multiple of 4. Round the quarter down.",
    trimmed(lambda n: round(n / 4), lambda n: n - round(n / 4)),
    trimmed(lambda n: (n + 3) // 4, lambda n: n - (n + 3) // 4),
)
interquartile.mistake(
    "cuts-by-value",
    "Scores are kept if they lie between the two quartiles. Equal scores then stay or go "
    "together, and on CartPole many runs score exactly 500. Leave out a number of scores.",
    between_quartiles(np.less_equal),
    lambda a: between_quartiles(np.less)(a) if len(a.scores) > 2 else np.nan,
)
interquartile.mistake(
    "mean-of-quartiles",
    "This is the point halfway between the two quartiles. Average the scores in the middle half.",
    lambda a: np.percentile(a.scores, [25, 75]).mean(),
)
interquartile.also_right(
    lambda a: np.mean(sorted(a.scores)[len(a.scores) // 4 : -(len(a.scores) // 4) or None]),
    lambda a: -a.solve(scores=-a.scores.astype(np.float32)),
)


def rivals(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(new=np.array([40.0, 100.0, 70.0]), old=np.array([10.0, 40.0, 90.0]))
    yield Case(new=np.array([500.0, 80.0, 500.0, 310.0]), old=np.array([120.0, 500.0, 60.0]))
    for ours, theirs in ((5, 8), (12, 12), (40, 25)):
        yield Case(new=10.0 * rng.integers(-2, 9, ours), old=10.0 * rng.integers(-4, 7, theirs))
    yield Case("every run solved the task", edge=True, new=np.full(3, 500), old=np.full(2, 500))
    yield Case("one run each", edge=True, new=np.array([-90.5]), old=np.array([-90.25]))


def table(a: Arguments, ties: float = 0.5) -> np.ndarray:
    return np.greater.outer(a.new, a.old) + ties * np.equal.outer(a.new, a.old)


def by_seed(ties: float) -> Variant:
    return lambda a: np.diagonal(table(a, ties)).mean()


improvement = Exercise(
    clinic.probability_of_improvement,
    rivals,
    hints=(
        "Not sure what is compared? Draw a table with a row for each new run and a column for "
        "each old one. Each cell is one contest.",
        "An error about shapes? The two groups may differ in size, and their runs do not come in "
        "pairs. Use two loops, or turn one array into a column.",
        "For every pair of a new and an old run, score one for a win and a half for a tie. "
        "Divide the total by the number of pairs.",
    ),
)
improvement.mistake(
    "ties-lose",
    "A tie counts for nothing. Then code that always scores 500 would lose to itself every time.",
    lambda a: table(a, 0).mean(),
)
improvement.mistake(
    "ties-win",
    "A tie counts as a whole win. Then code that always scores 500 would beat itself every time.",
    lambda a: table(a, 1).mean(),
)
improvement.mistake(
    "ties-dropped",
    "Ties are left out of the count. They are pairs too, and each is half a win.",
    lambda a: table(a, 0).sum() / np.sum(table(a) != 0.5),
)
improvement.mistake(
    "old-beats-new",
    "This is the chance that the old run wins.",
    lambda a: 1 - a.solve(),
)
improvement.mistake(
    "paired-by-seed",
    "Each new run meets only the old run at the same position. It has to meet them all.",
    by_seed(0.5),
    by_seed(0),
)
improvement.mistake(
    "wrong-count",
    "The wins are not divided by the number of pairs, which is the product of the two sizes.",
    lambda a: table(a).sum(),
    lambda a: table(a).sum() / len(a.new),
    lambda a: table(a).sum() / len(a.old),
    lambda a: table(a).sum() / len(a.new) ** 2,
    lambda a: table(a).sum() / (len(a.new) + len(a.old)),
    lambda a: table(a).sum() / len(a.new) * len(a.old),
)
improvement.mistake(
    "against-the-mean",
    "The old runs are replaced by their mean, which hides how much they vary. Compare single "
    "runs with single runs.",
    lambda a: a.solve(old=a.old.mean(keepdims=True)),
    lambda a: np.mean(a.new > a.old.mean()),
)
improvement.mistake(
    "percent", "This is a percentage. Return a share, from 0 to 1.", lambda a: 100 * a.solve()
)
improvement.also_right(
    lambda a: table(a).mean(),
    lambda a: (table(a, 0).mean() + table(a, 1).mean()) / 2,
    lambda a: 1 - a.solve(new=a.old, old=a.new),
)
