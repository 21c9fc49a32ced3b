"""The checks of what goes into a replay buffer, and of what is drawn from it."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from solutions import dqn
from solutions.checks._shared import earlier, later


def endings(rng: np.random.Generator) -> Iterator[Case]:
    def case(kinds: Any, discount: float, note: str = "") -> Case:
        """Each kind is 0 (it goes on), 1 (terminated), 2 (truncated) or 3 (both)."""
        kinds = np.array(kinds)
        flags: dict[str, Any] = {"terminated": kinds % 2 == 1, "truncated": kinds >= 2}
        return Case(note, edge=bool(note), discount=discount, **flags)

    yield case([0, 1, 2], 0.5)
    for more in (2, 5, 90):
        kinds = rng.permutation([0, 1, 2, 3, *rng.integers(4, size=more)])
        yield case(kinds, float(draw(rng, low=0.6, high=0.97)))
    yield case([0, 0, 0, 0], 0.9, "no episode ends")
    yield case([1], 0.9, "a single transition")
    yield case([2, 3, 0, 1], 1.0, "no discounting")


discounts = Exercise(
    dqn.replay_discounts,
    endings,
    hints=(
        "Not sure where to begin? For each way in which a step can end, ask whether the "
        "observation that it led to still has a future.",
        "Wrong at a time limit? In a rollout, the next row belongs to a new episode, so the "
        "discount had to cut it off. A stored transition has no next row: it carries its own "
        "next observation.",
        "Give every transition the ordinary discount, except those after which the task itself "
        "was over. One of the three arguments is not needed.",
    ),
)
discounts.mistake(
    "truncation-as-termination",
    "A time limit gets a discount of 0, as if the task had ended there. That was right in a "
    "rollout, where the lost future went into the reward. Here the transition keeps the "
    "observation that it really led to, and that one still has a value.",
    lambda a: a.solve(terminated=a.terminated | a.truncated),
    lambda a: a.discount * (1.0 - a.terminated - a.truncated),
)
discounts.mistake(
    "flags-swapped",
    "The future is cut off at time limits, and kept after real endings. `terminated` says that "
    "the task is over; `truncated` only that we stopped watching.",
    lambda a: a.solve(terminated=a.truncated),
    lambda a: a.solve(terminated=a.truncated & ~a.terminated),
)
discounts.mistake(
    "time-limit-hides-termination",
    "A transition with both flags keeps its future. If the pole falls on the very last step "
    "allowed, it has still fallen: `terminated` wins.",
    lambda a: a.solve(terminated=a.terminated & ~a.truncated),
)
discounts.mistake(
    "no-terminal-mask",
    "A transition that terminated keeps the ordinary discount, so its target would count a "
    "future that does not exist.",
    lambda a: np.full(len(a.terminated), a.discount),
    lambda a: a.solve(terminated=a.terminated & a.truncated),
)
discounts.mistake(
    "mask-inverted",
    "The transitions that terminated keep their future, and ordinary ones lose it. It should be "
    "the other way round.",
    lambda a: a.discount * a.terminated,
    lambda a: a.discount * (a.terminated | a.truncated),
)
discounts.mistake(
    "discount-ignored",
    "The zeros are in the right places, but the other entries do not depend on `discount`. "
    "Nothing applies it later: these numbers are the whole factor. Mind too that an array of "
    "booleans turns any discount into True.",
    lambda a: a.solve(discount=1.0),
    lambda a: a.solve(discount=0.99),
)
discounts.mistake(
    "time-limit-undiscounted",
    "A time limit gets a discount of 1. Its next observation is one step away, like any other.",
    lambda a: np.where(a.truncated & ~a.terminated, 1.0, a.solve()),
    lambda a: np.where(a.truncated, 1.0, a.solve()),
)
discounts.mistake(
    "discount-compounded",
    "The discount shrinks along the array. Each transition is replayed alone and looks one step "
    "ahead, so its position means nothing.",
    lambda a: ~a.terminated * a.discount ** np.arange(len(a.terminated)),
    lambda a: ~a.terminated * a.discount ** np.arange(1, len(a.terminated) + 1),
)
discounts.mistake(
    "done-off-by-one",
    "Each transition uses a neighbour's flag. Its own flags describe the observation that it "
    "led to.",
    lambda a: a.solve(terminated=later(a.terminated, False)),
    lambda a: a.solve(terminated=earlier(a.terminated, False)),
)
discounts.mistake(
    "integer-buffer",
    "The result holds booleans or integers, so the discount was lost. `np.full_like` and "
    "`np.zeros_like` keep the dtype of what they are given. Ask for floats.",
    lambda a: a.solve().astype(int),
)
discounts.also_right(
    lambda a: a.discount * ~a.terminated,
    lambda a: (1 - a.terminated.astype(np.float32)) * a.discount,
    lambda a: [0 if over else a.discount for over in a.terminated],
)


def buffers(rng: np.random.Generator) -> Iterator[Case]:
    rows = {"actions": np.array([1, 0, 1, 0, 0]), "rewards": np.array([1.0, 2.0, 4.0, 0.0, 0.0])}
    yield Case(storage=rows, size=3, draws=np.array([0.9, 0.2, 0.7]))

    def storage(size: int, capacity: int) -> dict[str, Any]:
        filled = {
            "observations": draw(rng, size, 2),
            "actions": rng.integers(3, size=size),
            "rewards": rng.permutation(size) / 2 + 1,
        }
        return {
            name: np.concatenate([x, np.zeros((capacity - size, *x.shape[1:]), x.dtype)])
            for name, x in filled.items()
        }

    for size, capacity, count in ((5, 8, 6), (12, 20, 9), (150, 200, 64)):
        # Both end rows, a row drawn twice, and no draw close to a border between two parts.
        picked = np.array([size - 1, 0, 2, 2, *rng.integers(size, size=count - 4)])
        draws = ((picked + rng.uniform(0.1, 0.9, count)) / size).round(4)
        yield Case(storage=storage(size, capacity), size=size, draws=draws)
    for note, size, capacity, given in (
        ("a full buffer, and draws at both ends", 4, 4, [0.9999, 0.0, 0.6]),
        ("one row filled", 1, 3, [0.3, 0.8]),
        ("a single draw", 3, 4, [0.5]),
    ):
        yield Case(
            note, edge=True, storage=storage(size, capacity), size=size, draws=np.array(given)
        )


def capacity(a: Arguments) -> int:
    return len(a.storage["rewards"])


def rows_at(a: Arguments, rows: Any) -> dict[str, Any]:
    """The rows with these numbers, their fractions cut off."""
    return {name: array[np.asarray(rows).astype(int)] for name, array in a.storage.items()}


def picked(a: Arguments) -> np.ndarray:
    return np.floor(a.draws * a.size).astype(int)


sampling = Exercise(
    dqn.sample_replay,
    buffers,
    points=2,
    hints=(
        "A different result on every run? The randomness is all in `draws`. Make no random "
        "numbers of your own.",
        "An IndexError? An index has to be an integer, even if a float holds a whole number. An "
        "array of integers picks many rows at once, with repeats.",
        "Stretch the draws so that they cover the filled rows, and round down. Then pick those "
        "same rows from every array, whatever its key.",
    ),
)
sampling.mistake(
    "samples-unfilled-rows",
    "The draws are spread over the arrays' whole length, so some land on rows that hold no "
    "transition yet. Only the first `size` rows count.",
    lambda a: a.solve(size=capacity(a)),
    lambda a: rows_at(a, np.minimum(a.draws * capacity(a), a.size - 1)),
    lambda a: rows_at(a, a.draws * capacity(a) % a.size),
)
sampling.mistake(
    "last-row-never-drawn",
    "The last filled row can never be chosen. A draw is always below 1, so there is no need to "
    "take one off `size`.",
    lambda a: a.solve(size=a.size - 1),
)
sampling.mistake(
    "rounded-to-nearest",
    "The position is rounded to the nearest row, so the rows' chances are unequal: the first "
    "gets only half a share. A draw belongs to the part that it falls in, so round down.",
    lambda a: rows_at(a, np.round(a.draws * a.size)),
    lambda a: rows_at(a, np.round(a.draws * (a.size - 1))),
    lambda a: rows_at(a, np.minimum(np.round(a.draws * a.size), a.size - 1)),
)
sampling.mistake(
    "row-off-by-one",
    "Each draw picks a neighbour of its row. Rows count from 0, so the first part of the "
    "interval belongs to row 0.",
    lambda a: rows_at(a, np.ceil(a.draws * a.size)),
    lambda a: rows_at(a, picked(a) + 1),
    lambda a: rows_at(a, picked(a) - 1),
)
sampling.mistake(
    "always-first-row",
    "Every draw picks row 0. A draw is below 1, so it becomes 0 if it is divided by `size`, or "
    "made an integer before it is stretched.",
    lambda a: rows_at(a, a.draws),
)
sampling.mistake(
    "scaled-by-batch-size",
    "The draws are spread over as many rows as there are draws. `size` says how many rows there "
    "are to choose from.",
    lambda a: a.solve(size=len(a.draws)),
)
sampling.mistake(
    "samples-from-the-end",
    "The rows are counted within the last `size` of each array. The filled ones are the first.",
    lambda a: rows_at(a, picked(a) + capacity(a) - a.size),
)
sampling.mistake(
    "without-replacement",
    "A row that is drawn twice comes back only once, as happens with a set or a boolean mask. "
    "Each draw gets a row of its own in the result.",
    lambda a: rows_at(a, np.unique(picked(a))),
    lambda a: rows_at(a, list(dict.fromkeys(picked(a)))),
)
sampling.mistake(
    "rows-sorted",
    "These are the right rows, in the buffer's order. Keep the order of the draws: the result is "
    "cut into minibatches, and each should be a mixture.",
    lambda a: a.solve(draws=np.sort(a.draws)),
)
sampling.mistake(
    "draws-ignored",
    "The result is a block of consecutive rows, whatever the draws say. Replay is there to break "
    "up that order.",
    lambda a: rows_at(a, np.arange(a.size)),
    lambda a: {name: x[: len(a.draws)] for name, x in a.storage.items()},
    lambda a: {name: x[: a.size][: len(a.draws)] for name, x in a.storage.items()},
    lambda a: {name: x[: a.size][-len(a.draws) :] for name, x in a.storage.items()},
)
sampling.mistake(
    "rows-flattened",
    "An array with several numbers in a row gives up single numbers instead of whole rows. "
    "Without an axis, `np.take` flattens it first.",
    lambda a: {name: np.take(x, picked(a)) for name, x in a.storage.items()},
)
sampling.mistake(
    "not-a-dict-of-arrays",
    "The result should be one dict with the keys of `storage`, and under each key an array of "
    "the chosen rows.",
    picked,
    lambda a: list(a.solve().values()),
    lambda a: [rows_at(a, row) for row in picked(a)],
)
sampling.also_right(
    lambda a: {k: [x[int(u * a.size)].tolist() for u in a.draws] for k, x in a.storage.items()},
    lambda a: rows_at(a, np.digitize(a.draws, np.linspace(0, 1, a.size + 1)) - 1),
    lambda a: rows_at(a, a.draws.astype(np.float32) // (1 / a.size)),
    lambda a: {k: np.take(a.storage[k], picked(a), axis=0) for k in sorted(a.storage)},
)
