"""The checks of `q_targets` and `double_q_targets`, which share their cases and many slips."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, Variant, draw
from solutions import dqn
from solutions.checks._shared import DISCOUNTS_OWN_REWARD, INTEGER_BUFFER


def transitions(rng: np.random.Generator, size: int, actions: int) -> dict[str, Any]:
    """No ties within a row. The networks disagree about the best action, but in every fourth."""

    def table() -> np.ndarray:
        ranks = rng.permuted(np.tile(np.arange(actions), (size, 1)), axis=1)
        return (ranks + draw(rng, size, actions, low=-1.4, high=-0.6)).round(2)

    online, target = table(), table()
    for row in range(size):
        while actions > 1 and (online[row].argmax() == target[row].argmax()) != (row % 4 == 3):
            target[row] = rng.permutation(target[row])
    discounts = np.full(size, draw(rng, low=0.6, high=0.85))
    discounts[1:-1:3] = 0
    return {
        "rewards": rng.choice([-1, 1], size) * draw(rng, size, low=0.3, high=3),
        "discounts": discounts,
        "next_q_online": online,
        "next_q_target": target,
    }


def batches(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(
        rewards=np.array([1.0, 2.0, 4.0]),
        discounts=np.array([0.5, 0.0, 0.5]),
        next_q_online=np.array([[1.0, 6.0, 2.0], [3.0, 1.0, 5.0], [7.0, 2.0, 4.0]]),
        next_q_target=np.array([[8.0, 2.0, 4.0], [2.0, 7.0, 3.0], [6.0, 1.0, 3.0]]),
    )
    # With N = A, a wrong axis gives numbers that can be recognised; the other shapes forbid it.
    for size, actions in ((4, 4), (5, 5), (60, 5)):
        yield Case(**transitions(rng, size, actions))

    def edge(note: str, size: int, actions: int, **changes: Callable[[Any], Any]) -> Case:
        batch = transitions(rng, size, actions)
        return Case(note, edge=True, **batch | {k: f(batch[k]) for k, f in changes.items()})

    def below_zero(q_values: Any) -> Any:
        return (q_values - 6).round(2)

    def tied(q_values: Any) -> Any:
        return q_values[:, [0, 1, 0, 1]]

    yield edge("all values negative", 6, 3, next_q_online=below_zero, next_q_target=below_zero)
    yield edge("integer rewards", 5, 2, rewards=lambda x: np.ceil(x).astype(int))
    yield edge("unequal discounts", 5, 3, discounts=lambda _: np.array([0, 0.9, 1, 0.35, 0]))
    yield edge("every transition terminated", 2, 3, discounts=np.zeros_like)
    yield edge("equally good actions", 3, 4, next_q_online=tied, next_q_target=tied)
    yield edge("a single transition", 1, 3)
    yield edge("a single action", 3, 1)


def worth(a: Arguments, next_values: Any) -> Any:
    """The targets, if the next observations are worth `next_values`."""
    return a.rewards + a.discounts * next_values


def at(q_values: Any, actions: Any) -> Any:
    return q_values[np.arange(len(q_values)), actions]


def best(a: Arguments) -> Any:
    return a.next_q_target.max(axis=1)


def choice(a: Arguments) -> Any:
    return a.next_q_online.argmax(axis=1)


def judged(a: Arguments) -> Any:
    return at(a.next_q_target, choice(a))


def with_discounts(change: Callable[[Any], Any], ahead: Variant) -> Variant:
    return lambda a: a.rewards + change(a.discounts) * ahead(a)


def add_common_slips(
    exercise: Exercise, ahead: Variant, wrong_aheads: list[Variant], gammas: list[float]
) -> None:
    """`ahead` gives the right next values, and `gammas` are constants that an answer may hold.

    A missing mask is named even if the next values are one of `wrong_aheads` as well.
    """

    def forms(*changes: Callable[[Any], Any]) -> list[Variant]:
        return [with_discounts(change, ahead) for change in changes]

    def fixed(gamma: float) -> Callable[[Any], Any]:
        return lambda _: gamma

    def filled(gamma: float) -> Callable[[Any], Any]:
        return lambda d: np.where(d == 0, gamma, d)

    def masked(gamma: float) -> Callable[[Any], Any]:
        return lambda d: gamma * (d != 0)

    def scaled(gamma: float) -> Callable[[Any], Any]:
        return lambda d: gamma * d

    exercise.mistake(
        "no-terminal-mask",
        "A transition that terminated still gets a share of its next observation's value. Nothing "
        "follows it, so its target is its reward alone. `discounts` sees to that, if each "
        "transition uses its own entry as it is.",
        *forms(np.max, np.mean, *map(fixed, (1, *gammas)), *map(filled, (1, *gammas))),
        *(with_discounts(f, x) for x in wrong_aheads for f in (np.max, fixed(1), fixed(0.99))),
    )
    exercise.mistake(
        "mask-inverted",
        "The transitions that terminated get the most of the future, and should get none. "
        "`discounts` is not a done flag: it is the very factor that the next value needs.",
        *forms(lambda d: 1 - d, lambda d: 0.99 * (1 - d), lambda d: d == 0),
        *forms(lambda d: d.max() * (d == 0), lambda d: 0.99 * (d == 0)),
    )
    exercise.mistake(
        "discounted-twice",
        "The next value is multiplied by a second discount. `discounts` has gamma in it already.",
        *forms(np.square, *map(scaled, gammas)),
    )
    exercise.mistake(
        "discount-ignored",
        "`discounts` is used only to tell which transitions terminated. Its entries are also the "
        "factors for all the others.",
        *forms(*map(masked, (1, *gammas))),
    )
    exercise.mistake(
        "discount-compounded",
        "A transition's factor depends on its place in the batch. These are not consecutive "
        "steps: each one stands alone, and looks one step ahead.",
        *forms(np.cumprod, lambda d: d ** np.arange(len(d))),
    )
    exercise.mistake(
        "discounts-own-reward",
        DISCOUNTS_OWN_REWARD,
        lambda a: a.discounts * (a.rewards + ahead(a)),
        lambda a: a.discounts * a.rewards + ahead(a),
    )
    exercise.mistake(
        "terminal-reward-dropped",
        "A transition that terminated gets a target of 0. It loses its future, but it was still "
        "paid its reward.",
        lambda a: a.solve() * (a.discounts != 0),
    )
    exercise.mistake(
        "no-reward",
        "The reward is missing. A target is what the step paid, as well as what lies ahead.",
        lambda a: a.solve(rewards=0),
        ahead,
    )
    exercise.mistake(
        "no-bootstrap",
        "The targets are just the rewards, so the agent would never look beyond one step.",
        lambda a: a.rewards,
    )
    exercise.mistake(
        "future-subtracted",
        "The next value is taken off the reward. A good next state should raise the target.",
        *forms(np.negative),
    )
    exercise.mistake(
        "rewards-clipped",
        "The rewards are cut down to lie between -1 and 1. That was a choice made for Atari "
        "games, and it changes the task. Use them as they come.",
        lambda a: a.solve(rewards=np.clip(a.rewards, -1, 1)),
        lambda a: a.solve(rewards=np.sign(a.rewards)),
    )
    exercise.mistake(
        "td-error-not-target",
        "A value of the next observation is subtracted, as if to make an error. Return the target "
        "alone: the loss compares it with the prediction.",
        lambda a: a.solve() - a.next_q_online.max(axis=1),
    )
    exercise.mistake(
        "mean-over-actions",
        "The next actions' values are averaged or added up. Q-learning assumes that the agent "
        "goes on with one action, the one that looks best.",
        lambda a: worth(a, a.next_q_target.mean(axis=1)),
        lambda a: worth(a, a.next_q_target.sum(axis=1)),
    )
    exercise.mistake(
        "action-instead-of-value",
        "The number of an action is used as if it were its value. `argmax` says which action is "
        "best, and not what it is worth.",
        lambda a: worth(a, choice(a)),
        lambda a: worth(a, a.next_q_target.argmax(axis=1)),
    )
    exercise.mistake(
        "max-over-batch",
        "All transitions share one next value, from a search of the whole batch. Each has its own "
        "row: say which axis holds the actions.",
        lambda a: worth(a, a.next_q_target.max()),
        lambda a: worth(a, a.next_q_target.flat[a.next_q_online.argmax()]),
    )
    exercise.mistake(
        "outer-product-broadcast",
        "The result is [N, N]: a column [N, 1] has met a row [N], and every transition is paired "
        "with every other. Make all three parts [N] before you combine them.",
        lambda a: worth(a, ahead(a)[:, None]),
        lambda a: a.rewards[:, None] + a.discounts * ahead(a),
        lambda a: a.rewards + (a.discounts * ahead(a))[:, None],
    )
    exercise.mistake(
        "column-not-vector",
        "The numbers are right, but they come as a column [N, 1]. In the loss, that would "
        "broadcast against the predictions [N]. Drop the last axis.",
        lambda a: a.solve()[:, None],
    )
    exercise.mistake(
        "no-action-chosen",
        "There is a target for every next action, [N, A]. A transition has just one: choose an "
        "action in each row.",
        lambda a: a.rewards[:, None] + a.discounts[:, None] * a.next_q_target,
        lambda a: worth(a, a.next_q_target),
    )
    exercise.mistake(
        "batch-reduced",
        "The result is one number for the whole batch. Each transition needs its own target.",
        lambda a: a.solve().mean(),
        lambda a: a.solve().sum(),
    )
    exercise.mistake(
        "negative-values-lost",
        "A next value below 0 is replaced by 0. Values can be negative, so a 0 must not take part "
        "in the search for the best, as a starting value or as what a mask leaves behind.",
        lambda a: worth(a, np.maximum(ahead(a), 0)),
    )
    exercise.mistake("integer-buffer", INTEGER_BUFFER, lambda a: a.solve().astype(a.rewards.dtype))
    exercise.also_right(
        lambda a: a.solve().tolist(),
        lambda a: np.float32(a.rewards) + np.float32(a.discounts) * np.float32(ahead(a)),
        lambda a: np.where(a.discounts == 0, a.rewards, worth(a, ahead(a))),
        lambda a: np.diag(a.discounts) @ ahead(a) + a.rewards,
    )


def online_best(a: Arguments) -> Any:
    return a.next_q_online.max(axis=1)


WORST_ACTION = "The worst next action is chosen. Q-learning assumes the one that looks best."
WRONG_AXIS = (
    "The search for the best runs down the columns, and so compares different transitions. The "
    "values are [N, A]: the actions lie along the last axis."
)

plain = Exercise(
    dqn.q_targets,
    batches,
    points=2,
    hints=(
        "Not sure where to begin? This is the target inside your `q_learning_update`, for N "
        "transitions at once. One argument is not needed.",
        "Looking for gamma, or for `terminated`? Both are in `discounts`. A wrong shape? Each "
        "row of values has to shrink to one number.",
        "In each row of the target network's values, find the largest. Scale it by that "
        "transition's discount, and add its reward.",
    ),
)
plain.mistake(
    "target-network-unused",
    "The next values come from the network that learns, so the targets would move with every "
    "step towards them. They are the target network's job.",
    lambda a: worth(a, online_best(a)),
)
plain.mistake(
    "networks-mixed",
    "Both networks have a say in the next value. That idea comes later in the lesson. In the "
    "original DQN, the target network both chooses the action and values it.",
    lambda a: worth(a, judged(a)),
    lambda a: worth(a, at(a.next_q_online, a.next_q_target.argmax(axis=1))),
    lambda a: worth(a, np.maximum(best(a), online_best(a))),
    lambda a: worth(a, np.minimum(best(a), online_best(a))),
    lambda a: worth(a, (best(a) + online_best(a)) / 2),
)
plain.mistake("worst-action", WORST_ACTION, lambda a: worth(a, a.next_q_target.min(axis=1)))
plain.mistake("wrong-axis", WRONG_AXIS, lambda a: worth(a, a.next_q_target.max(axis=0)))
add_common_slips(plain, best, [], [0.99, 0.5])
plain.also_right(
    lambda a: [
        r + d * max(q) for r, d, q in zip(a.rewards, a.discounts, a.next_q_target, strict=True)
    ],
    lambda a: (a.rewards + a.discounts * a.next_q_target.T).max(axis=0),
)


def is_best(a: Arguments) -> Any:
    return a.next_q_online == a.next_q_online.max(axis=1, keepdims=True)


double = Exercise(
    dqn.double_q_targets,
    batches,
    points=3,
    hints=(
        "The same numbers as `q_targets`? If one network both chooses and values, its luckiest "
        "error wins. The choice belongs to the network that also acts.",
        "A result of shape [N, N]? A colon for the rows takes every chosen column from every row. "
        "To take one entry from each row, index with row numbers and column numbers together, or "
        "use F.select_item.",
        "For each transition, find which action the online network likes best. Look up that "
        "action in the same row of the target network's values. Go on as in `q_targets`.",
    ),
)
double.mistake(
    "double-dqn-is-dqn",
    "The target network both chooses the next action and values it, which is just its maximum: "
    "plain DQN. The online network has to make the choice.",
    lambda a: worth(a, best(a)),
)
double.mistake(
    "target-network-unused",
    "The online network both chooses the next action and values it, which is just its maximum. "
    "The value of its choice has to come from the target network.",
    lambda a: worth(a, online_best(a)),
)
double.mistake(
    "networks-swapped",
    "The target network chooses and the online network values. It is the other way round: the "
    "number that enters the target has to come from the network that holds still.",
    lambda a: a.solve(next_q_online=a.next_q_target, next_q_target=a.next_q_online),
)
double.mistake(
    "networks-blended",
    "The two networks are merged, by an average, a minimum or a maximum. Other algorithms do "
    "that. In double DQN each has one job: the online network chooses, and the target network "
    "values.",
    lambda a: worth(a, np.minimum(best(a), online_best(a))),
    lambda a: worth(a, np.maximum(best(a), online_best(a))),
    lambda a: worth(a, (best(a) + online_best(a)) / 2),
    lambda a: worth(a, np.minimum(judged(a), online_best(a))),
    lambda a: worth(a, (judged(a) + online_best(a)) / 2),
    lambda a: worth(a, np.minimum(a.next_q_online, a.next_q_target).max(axis=1)),
    lambda a: worth(a, (a.next_q_online + a.next_q_target).max(axis=1) / 2),
    lambda a: (
        (a.solve() + a.solve(next_q_online=a.next_q_target, next_q_target=a.next_q_online)) / 2
    ),
)
double.mistake("worst-action", WORST_ACTION, lambda a: a.solve(next_q_online=-a.next_q_online))
double.mistake(
    "wrong-axis",
    WRONG_AXIS,
    lambda a: worth(a, at(a.next_q_target, a.next_q_online.argmax(axis=0))),
    lambda a: worth(a, a.next_q_target.max(axis=0)),
)
double.mistake(
    "indices-swapped",
    "The chosen actions are used as row numbers. The values are [N, A]: the transition comes "
    "first, and the action second.",
    lambda a: worth(a, a.next_q_target[choice(a), np.arange(len(a.rewards))]),
    lambda a: worth(a, a.next_q_target[choice(a)]),
    lambda a: worth(a, a.next_q_target[choice(a)].max(axis=1)),
)
double.mistake(
    "rows-not-paired",
    "Every transition's action is looked up in every row, as a colon for the rows does. Each "
    "action belongs to one row: give the row numbers too, or use F.select_item.",
    lambda a: worth(a, a.next_q_target[:, choice(a)]),
    lambda a: worth(a, a.next_q_target[:, choice(a)].max(axis=1)),
    lambda a: worth(a, a.next_q_target[:, choice(a)].mean(axis=1)),
)
double.mistake(
    "first-row-for-all",
    "Every action is looked up in the first transition's row. Each has a row of its own. Mind "
    "that `np.take` without an axis flattens the array.",
    lambda a: worth(a, np.take(a.next_q_target, choice(a))),
)
double.mistake(
    "one-action-for-all",
    "The same action is chosen for the whole batch. Each next observation has its own best one.",
    lambda a: worth(a, a.next_q_target[:, choice(a)[0]]),
    lambda a: worth(a, a.next_q_target[:, a.next_q_online.max(axis=0).argmax()]),
    lambda a: worth(a, a.next_q_target[:, 0]),
)
double.mistake(
    "ties-counted-twice",
    "Where several actions are equally good, their values are added up. Only one is taken.",
    lambda a: worth(a, (is_best(a) * a.next_q_target).sum(axis=1)),
)
add_common_slips(double, judged, [best, online_best], [0.99, 0.95, 0.9, 0.5])
double.also_right(
    lambda a: worth(a, np.take_along_axis(a.next_q_target, choice(a)[:, None], 1)[:, 0]),
    lambda a: worth(a, np.diag(a.next_q_target[:, choice(a)])),
    lambda a: worth(a, (np.eye(a.next_q_online.shape[1])[choice(a)] * a.next_q_target).sum(1)),
    lambda a: worth(a, at(a.next_q_target, np.argsort(a.next_q_online)[:, -1])),
    lambda a: worth(a, np.where(is_best(a), a.next_q_target, -np.inf).max(axis=1)),
)
