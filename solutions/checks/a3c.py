"""The checks of solutions/a3c.py."""

from collections.abc import Iterator

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, Lab
from solutions import a3c


def orders(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(senders=[0, 0, 1, 0, 1])
    yield Case(senders=[1, 0, 0, 0, 2, 1, 2, 0])
    for workers, count in ((3, 12), (6, 40), (8, 200)):
        yield Case(senders=rng.integers(workers, size=count).tolist())
    yield Case("a single gradient", edge=True, senders=[0])
    yield Case("a single worker", edge=True, senders=[0, 0, 0, 0])
    yield Case("some workers have sent nothing yet", edge=True, senders=[7, 2, 2, 7])


def turns(a: Arguments) -> list[tuple[int, list[int]]]:
    """Each gradient's position, with those of the same worker's earlier ones."""
    return [(i, [j for j in range(i) if a.senders[j] == x]) for i, x in enumerate(a.senders)]


def since_own(a: Arguments) -> list[list[int]]:
    """For each gradient, who has sent one since that worker's last."""
    return [a.senders[max(own, default=-1) + 1 : i] for i, own in turns(a)]


lags = Exercise(
    a3c.gradient_lags,
    orders,
    hints=(
        "Not sure where to begin? Number the weights: version 0 at the start, and one more after "
        "each update. Which version does each worker hold?",
        "Off by one? A worker on its own always has a lag of 0, since what it fetches already "
        "includes its own update. A worker's first gradient can be stale too.",
        "Keep, for each worker, the version that it last fetched, which is 0 until it has sent "
        "something. At each gradient, note how far the current version is ahead of the sender's. "
        "Then count the update, and hand the sender the new version.",
    ),
)
lags.mistake(
    "own-update-counted",
    "A worker's own last update counts toward its next lag. It fetches the weights after that "
    "update, so a worker on its own never lags.",
    lambda a: [i - max(own, default=0) for i, own in turns(a)],
    lambda a: [i - own[-1] if own else 0 for i, own in turns(a)],
)
lags.mistake(
    "lag-one-too-large",
    "Every lag is one too large. Count only the updates strictly between the fetch and the "
    "gradient's own turn: the very first has a lag of 0.",
    lambda a: [lag + 1 for lag in a.solve()],
)
lags.mistake(
    "first-gradient-fresh",
    "Each worker's first gradient gets a lag of 0. But it was computed from the first weights, and "
    "other workers may have made updates since.",
    lambda a: [i - own[-1] - 1 if own else 0 for i, own in turns(a)],
)
lags.mistake(
    "first-gradient-off-by-one",
    "Each worker's first gradient is off by one. Its lag is simply the number of updates before "
    "it, since every worker starts from the first weights.",
    lambda a: [i - max(own, default=0) - 1 for i, own in turns(a)],
    lambda a: [i - own[-1] - 1 if own else i + 1 for i, own in turns(a)],
)
lags.mistake(
    "never-fetches",
    "Each lag counts from the start of training. A worker fetches new weights after each of its "
    "gradients, so its count starts again there.",
    lambda a: list(range(len(a.senders))),
    lambda a: [i - len(own) for i, own in turns(a)],
)
lags.mistake(
    "fetches-only-once",
    "Lags are counted from a worker's first gradient, not from its latest. `list.index` finds the "
    "first, and `dict.setdefault` keeps it.",
    lambda a: [i - min(own, default=-1) - 1 for i, own in turns(a)],
)
lags.mistake(
    "counts-workers",
    "The result counts other workers, not their updates. A quick worker can make several updates "
    "while a slow one computes a single gradient.",
    lambda a: [len(set(others)) for others in since_own(a)],
    lambda a: [len(set(a.senders)) - 1] * len(a.senders),
    lambda a: [min(i, len(set(a.senders)) - 1) for i in range(len(a.senders))],
)
lags.mistake(
    "fetches-too-soon",
    "The lag is the same for every gradient. Note it before the sender fetches the new weights, "
    "and let only the sender fetch them.",
    lambda a: [0] * len(a.senders),
    lambda a: [-1] * len(a.senders),
)
lags.mistake(
    "lag-sign",
    "The lags are negative. The weights that are updated are newer than the worker's, never older.",
    lambda a: [-lag for lag in a.solve()],
)
lags.also_right(
    lambda a: [len(others) for others in since_own(a)],
    lambda a: np.array(a.solve()),
    lambda a: tuple(np.array(a.solve(), float)),
)

LAB = Lab(lesson=12, position=1, algorithm="A3C", exercises=[lags])
