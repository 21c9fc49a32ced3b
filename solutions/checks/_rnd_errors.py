"""The checks of `novelty_bonus` and `predictor_loss` in solutions/rnd.py."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from rlcamp.shapes import Variable
from solutions import rnd

cut = F.stop_gradient

NOT_SQUARED = (
    "This uses the distance between the outputs, and the bonus is its square. Leave the square "
    "root out."
)
ABSOLUTE = "The differences count by their size, and not by their square. Square each one."
SIGNED = (
    "The differences keep their signs, so an output that is too high cancels one that is too low. "
    "Square each one first."
)
SQUARED_LATE = (
    "The differences are combined first and squared afterwards, so those of opposite sign cancel. "
    "Square each one, and then combine them."
)
BRACKETS = (
    "Something is squared before the subtraction. It is the whole difference that is squared: "
    "check your brackets."
)
HALF = "The result is half of what it should be. There is no factor of one half here."


def gaps(a: Arguments) -> Variable:
    return a.predictions - cut(a.targets)


def outputs(rng: np.random.Generator) -> Iterator[Case]:
    def pair(count: int, size: int) -> dict[str, Any]:
        targets, errors = draw(rng, count, size), draw(rng, count, size, low=1.2, high=2.5)
        errors[:, 1::3] = draw(rng, *errors[:, 1::3].shape, low=-0.8, high=-0.2)
        return {"predictions": (targets + errors).round(2), "targets": targets}

    yield Case(
        predictions=np.array([[1.0, 0.0], [2.0, 1.0], [0.0, 3.0]]),
        targets=np.array([[1.0, 1.0], [1.0, 0.0], [2.0, 3.0]]),
    )
    for shape in ((2, 5), (4, 4), (7, 3)):
        yield Case(**pair(*shape))
    yield Case("a single observation", edge=True, **pair(1, 3))
    yield Case("a single output", edge=True, **pair(4, 1))


bonus = Exercise(
    rnd.novelty_bonus,
    outputs,
    differentiable=True,
    gradients=["predictions"],
    hints=(
        "An error about NumPy or a method? The arguments are variables, so use the arithmetic "
        "operators and the functions of `F`, as in lesson 04.",
        "Wrong shape? A row is one observation, and a column is one output. Every row keeps a "
        "number of its own, so only one of the two axes goes.",
        "Take the difference between the two networks' outputs, square every entry, and add up "
        "each row.",
    ),
)
bonus.mistake(
    "bonus-not-squared",
    NOT_SQUARED,
    lambda a: F.sqrt(a.solve()),
    lambda a: F.sqrt(a.solve() + 1e-8),
    lambda a: F.sqrt(F.mean(gaps(a) ** 2, axis=1)),
)
bonus.mistake(
    "absolute-error",
    ABSOLUTE,
    lambda a: F.sum(F.abs(gaps(a)), axis=1),
    lambda a: F.mean(F.abs(gaps(a)), axis=1),
)
bonus.mistake(
    "signed-error", SIGNED, lambda a: F.sum(gaps(a), axis=1), lambda a: -F.sum(gaps(a), axis=1)
)
bonus.mistake("square-of-sum", SQUARED_LATE, lambda a: F.sum(gaps(a), axis=1) ** 2)
bonus.mistake(
    "difference-of-squares",
    BRACKETS,
    lambda a: F.sum(a.predictions**2 - a.targets**2, axis=1),
    lambda a: F.sum(a.predictions - a.targets**2, axis=1),
    lambda a: F.sum(a.targets - a.predictions**2, axis=1),
)
bonus.mistake(
    "mean-over-outputs",
    "The D squared differences are averaged. A squared distance adds them up.",
    lambda a: F.mean(gaps(a) ** 2, axis=1),
)
bonus.mistake(
    "wrong-axis",
    "The observations are combined, which leaves a number for each output. Each observation "
    "needs a bonus of its own: combine along the other axis.",
    lambda a: F.sum(gaps(a) ** 2, axis=0),
    lambda a: F.mean(gaps(a) ** 2, axis=0),
)
bonus.mistake(
    "one-bonus-for-all",
    "The result is one number for the whole batch, so it cannot say which observation was new. "
    "Name the axis to add along.",
    lambda a: F.sum(a.solve()),
    lambda a: F.mean(a.solve()),
    lambda a: F.mean(gaps(a) ** 2),
)
bonus.mistake(
    "outputs-not-combined",
    "There are still D numbers for each observation. A reward is one number: add them up.",
    lambda a: gaps(a) ** 2,
)
bonus.mistake(
    "keeps-the-axis",
    "The numbers are right, but they form a column [N, 1]. Added to rewards [N], it would "
    "broadcast to a square. Let the summed axis go.",
    lambda a: a.solve().reshape(-1, 1),
)
bonus.mistake("factor-of-one-half", HALF, lambda a: a.solve() / 2)
bonus.mistake(
    "bonus-sign",
    "The sign is wrong, so the agent would be fined for novelty and keep to what it knows.",
    lambda a: -a.solve(),
)
bonus.mistake(
    "predictor-detached",
    "The values are right, but no gradient reaches `predictions`. The predictor's loss will be "
    "built on this function, so leave them in the graph.",
    lambda a: cut(a.solve()),
)
bonus.also_right(
    lambda a: F.sum((a.targets - a.predictions) ** 2, axis=1),
    lambda a: F.mean(gaps(a) * gaps(a), axis=-1) * a.targets.shape[1],
    lambda a: F.sqrt(a.solve()) ** 2,
    lambda a: F.stack([row @ row for row in gaps(a)]),
    lambda a: F.sum(a.predictions**2 - 2 * a.predictions * a.targets + a.targets**2, axis=1),
)

loss = Exercise(
    rnd.predictor_loss,
    outputs,
    differentiable=True,
    needs=["rnd.novelty_bonus"],
    hints=(
        "Off by a factor? The D outputs are added up and the N observations are averaged. You "
        "have a function for the first half already.",
        "The value is right but a gradient is wrong? Only one of the two networks learns. "
        "`F.stop_gradient` keeps a variable's numbers and forgets where they came from.",
        "Cut the frozen network's outputs from the graph, get each observation's bonus, and "
        "average the bonuses.",
    ),
)
loss.mistake(
    "target-not-frozen",
    "The loss has the right value, but gradient flows into `targets`. If both networks learned, "
    "they could agree on one answer for every state, and nothing would be new. Cut the targets "
    "from the graph.",
    lambda a: F.mean(F.sum((a.predictions - a.targets) ** 2, axis=1)),
)
loss.mistake(
    "predictor-detached",
    "The loss has the right value, but no gradient reaches `predictions`, so no state would ever "
    "grow familiar. Cut the targets from the graph, and only them.",
    lambda a: a.solve(predictions=a.targets, targets=a.predictions),
    lambda a: cut(a.solve()),
)
loss.mistake(
    "mean-over-outputs",
    "The squared differences are averaged over the D outputs too, so the loss is D times too "
    "small. It is the mean of the bonuses, and a bonus is a sum.",
    lambda a: F.mean(gaps(a) ** 2),
    lambda a: F.mean((a.predictions - a.targets) ** 2),
)
loss.mistake(
    "sum-not-mean",
    "The observations are added up, so the loss grows with the size of the batch. Average over "
    "them, and add over the outputs.",
    lambda a: F.sum(gaps(a) ** 2),
    lambda a: F.sum((a.predictions - a.targets) ** 2),
    lambda a: F.mean(F.sum(gaps(a) ** 2, axis=0)),
)
loss.mistake(
    "not-a-scalar",
    "There is one number for each observation. An optimiser needs a single one: their mean.",
    lambda a: F.sum(gaps(a) ** 2, axis=1),
    lambda a: F.sum((a.predictions - a.targets) ** 2, axis=1),
)
loss.mistake(
    "loss-sign",
    "The sign is wrong, so the predictor would run away from its targets. The agent wants a large "
    "bonus, but the predictor's job is to make it small.",
    lambda a: -a.solve(),
    lambda a: -F.mean(F.sum((a.predictions - a.targets) ** 2, axis=1)),
)
loss.mistake(
    "squared-twice",
    "The bonus is squared again. It is a squared error already.",
    lambda a: F.mean(F.sum(gaps(a) ** 2, axis=1) ** 2),
    lambda a: a.solve() ** 2,
)
loss.mistake(
    "bonus-not-squared",
    NOT_SQUARED,
    lambda a: F.mean(F.sqrt(F.sum(gaps(a) ** 2, axis=1))),
    lambda a: F.sqrt(a.solve()),
)
loss.mistake("absolute-error", ABSOLUTE, lambda a: F.mean(F.sum(F.abs(gaps(a)), axis=1)))
loss.mistake("square-of-sum", SQUARED_LATE, lambda a: F.mean(F.sum(gaps(a), axis=1) ** 2))
loss.mistake("factor-of-one-half", HALF, lambda a: a.solve() / 2)
loss.also_right(
    lambda a: F.sum(gaps(a) ** 2) / len(a.targets),
    lambda a: F.sum(F.mean(F.square(gaps(a)), axis=0)),
    lambda a: sum(row @ row for row in gaps(a)) / a.targets.shape[0],
)
