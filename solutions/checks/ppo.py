"""The checks of solutions/ppo.py."""

from collections.abc import Iterable, Iterator

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, Lab
from solutions import ppo

from ._ppo_gauges import fraction, kl
from ._ppo_loss import loss


def epochs(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(shuffles=np.array([[3, 0, 4, 1, 2], [2, 4, 1, 0, 3]]), minibatch_size=2)

    def case(count: int, samples: int, size: int, note: str = "") -> Case:
        shuffles = np.array([rng.permutation(samples) for _ in range(count)])
        return Case(note, edge=bool(note), shuffles=shuffles, minibatch_size=size)

    yield case(2, 12, 4)
    yield case(3, 14, 3)
    yield case(5, 23, 5)
    yield case(3, 6, 6, "one minibatch holds the whole rollout")
    yield case(1, 7, 3, "a single epoch")
    yield case(2, 4, 1, "minibatches of one sample")


def whole(a: Arguments) -> int:
    """How many whole minibatches an epoch has."""
    return a.shuffles.shape[1] // a.minibatch_size


def by_epoch(a: Arguments) -> np.ndarray:
    return a.solve().reshape(len(a.shuffles), -1, a.minibatch_size)


def cut_at(a: Arguments, starts: Iterable[int]) -> list[np.ndarray]:
    places = list(starts)
    return [row[start : start + a.minibatch_size] for row in a.shuffles for start in places]


def filled_up(a: Arguments) -> np.ndarray:
    short = -a.shuffles.shape[1] % a.minibatch_size
    return a.solve(shuffles=np.hstack([a.shuffles, a.shuffles[:, :short]]))


minibatches = Exercise(
    ppo.minibatch_indices,
    epochs,
    hints=(
        "Not sure where to begin? Do it for one row of `shuffles` first. How many whole "
        "minibatches fit into it, and how many of its numbers do they use?",
        "A reshape fails, or rows of unequal length? N need not be a multiple of the minibatch's "
        "size. Drop the leftovers from each epoch before you join the epochs. There may be none.",
        "Find the largest multiple of the size that fits into an epoch, and keep that many "
        "columns. Read row by row, what is left is already in the right order: give it rows of "
        "the minibatch's size.",
    ),
)
minibatches.mistake(
    "one-epoch-only",
    "Only one epoch's minibatches come back. Is the `return` inside your loop, or is the list "
    "started afresh for each epoch?",
    lambda a: by_epoch(a)[0],
    lambda a: by_epoch(a)[-1],
)
minibatches.mistake(
    "same-shuffle-every-epoch",
    "Every epoch uses the first row of `shuffles`, so the same samples always meet, and the same "
    "ones are always dropped. Each epoch has a row of its own.",
    lambda a: a.solve(shuffles=a.shuffles[[0] * len(a.shuffles)]),
)
minibatches.mistake(
    "not-shuffled",
    "The samples come in sorted order. Return the numbers that `shuffles` holds, in the order "
    "that it has them, and not their positions.",
    lambda a: a.solve(shuffles=np.sort(a.shuffles)),
    lambda a: np.sort(a.solve()),
)
minibatches.mistake(
    "minibatch-crosses-epochs",
    "The epochs are joined before they are cut, so one epoch's leftovers begin the next one's "
    "first minibatch, which may then hold a sample twice. Drop them from each epoch.",
    lambda a: a.solve(shuffles=a.shuffles.reshape(1, -1)),
    lambda a: a.solve(shuffles=a.shuffles.reshape(1, -1))[: len(a.solve())],
)
minibatches.mistake(
    "leftovers-kept",
    "An epoch's leftovers become a minibatch of their own. All minibatches need one size, so that "
    "JAX can compile one loop: drop what does not fill a whole one.",
    lambda a: cut_at(a, range(0, a.shuffles.shape[1], a.minibatch_size)),
    filled_up,
)
minibatches.mistake(
    "drops-from-the-start",
    "The leftovers are taken off the start of each epoch. Cut from the start, and drop the end.",
    lambda a: a.solve(shuffles=a.shuffles[:, -whole(a) * a.minibatch_size :]),
)
minibatches.mistake(
    "last-minibatch-lost",
    "An epoch's last minibatch is lost even when it is whole. A `range` stops before its second "
    "argument: is the last start still inside yours?",
    lambda a: cut_at(a, range(0, a.shuffles.shape[1] - a.minibatch_size, a.minibatch_size)),
    lambda a: cut_at(a, a.minibatch_size * np.arange(whole(a) - 1)),
)
minibatches.mistake(
    "empty-without-leftovers",
    "Nothing comes back when the size divides N. A slice that ends at minus zero ends at the "
    "start. Count the columns to keep, and not those to drop.",
    lambda a: a.solve() if a.shuffles.shape[1] % a.minibatch_size else a.solve()[:0],
)
minibatches.mistake(
    "minibatches-overlap",
    "Each minibatch starts one place after the one before, so most samples are used again and "
    "again. It should start where the last one ended.",
    lambda a: cut_at(a, range(whole(a))),
    lambda a: cut_at(a, range(a.shuffles.shape[1] - a.minibatch_size + 1)),
)
minibatches.mistake(
    "one-minibatch-per-epoch",
    "Each epoch yields only its first minibatch. An epoch goes through all the samples.",
    lambda a: by_epoch(a)[:, 0],
)
minibatches.mistake(
    "epochs-interleaved",
    "The minibatches are right, but the epochs take turns. Finish one epoch before the next "
    "begins: the loop over epochs is the outer one.",
    lambda a: np.concatenate(by_epoch(a).swapaxes(0, 1)),
)
minibatches.mistake(
    "size-as-count",
    "`minibatch_size` is used as a number of rows. It is the number of samples in each row.",
    lambda a: a.solve(minibatch_size=whole(a)),
    lambda a: a.solve().reshape(a.minibatch_size, -1),
    lambda a: a.solve().reshape(len(a.shuffles) * a.minibatch_size, -1),
)
minibatches.mistake(
    "strided-minibatches",
    "A minibatch takes samples that lie apart in the shuffle. Each should be a run of "
    "neighbours: the first few, then the next few.",
    lambda a: a.solve().reshape(a.minibatch_size, -1).T,
    lambda a: np.concatenate([x.reshape(a.minibatch_size, -1).T for x in by_epoch(a)]),
)
minibatches.mistake(
    "not-one-row-per-step",
    "The numbers and their order are right, but not the shape. The result has two axes: a row "
    "for each gradient step, whichever epoch it belongs to.",
    by_epoch,
    lambda a: a.solve().ravel(),
    lambda a: a.solve().reshape(len(a.shuffles), -1),
)
minibatches.also_right(
    lambda a: cut_at(a, a.minibatch_size * np.arange(whole(a))),
    lambda a: [
        [int(row[k * a.minibatch_size + i]) for i in range(a.minibatch_size)]
        for row in a.shuffles
        for k in range(whole(a))
    ],
    lambda a: np.vstack(
        [np.split(row[: whole(a) * a.minibatch_size], whole(a)) for row in a.shuffles]
    ).astype(np.int32),
)

LAB = Lab(lesson=9, exercises=[loss, kl, fraction, minibatches], algorithm="PPO")
