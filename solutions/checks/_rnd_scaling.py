"""The checks of `running_returns` and `scale_bonuses` in solutions/rnd.py."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from rlcamp.course.props_rnd import Moments
from solutions import rnd

from ._shared import later, recursion


def column(*numbers: float) -> np.ndarray:
    return np.array(numbers, float)[:, None]


def streams(rng: np.random.Generator) -> Iterator[Case]:
    def rollout(steps: int, envs: int) -> dict[str, Any]:
        return {
            "bonuses": draw(rng, steps, envs, low=0.1, high=3),
            "carried": draw(rng, envs, low=3.5, high=6),
            "discount": float(draw(rng, low=0.6, high=0.95)),
        }

    yield Case(bonuses=column(1, 2, 4), carried=np.array([2.0]), discount=0.5)
    # The small cases are square, so that a loop over the wrong axis runs, and can be named.
    for shape in ((3, 3), (4, 4), (7, 7), (120, 4)):
        yield Case(**rollout(*shape))
    yield Case("a single step", edge=True, **rollout(1, 3))
    yield Case("more steps than environments", edge=True, **rollout(5, 2))
    yield Case("more environments than steps", edge=True, **rollout(2, 4))
    yield Case("a discount of 0", edge=True, **rollout(4, 2) | {"discount": 0.0})
    whole = {"bonuses": rng.integers(1, 5, (5, 2))}
    yield Case("integer bonuses", edge=True, **rollout(5, 2) | whole)


def forward(bonuses: Any, start: Any, discount: float, dtype: Any = float) -> np.ndarray:
    """The running sum along the first axis, whatever that axis means."""
    return recursion(bonuses[::-1], discount, start, dtype)[::-1]


def one_stream(a: Arguments, start: float, order: Any) -> np.ndarray:
    sums = forward(a.bonuses.ravel(order), start, a.discount)
    return sums.reshape(a.bonuses.shape, order=order)


def ages(a: Arguments) -> np.ndarray:
    return np.arange(len(a.bonuses))[:, None]


def by_matrix(a: Arguments) -> np.ndarray:
    weights = np.tril(a.discount ** np.abs(ages(a) - ages(a).T))
    return weights @ a.bonuses + a.discount ** (ages(a) + 1) * a.carried


running = Exercise(
    rnd.running_returns,
    streams,
    hints=(
        "Unsure which way to loop? Unlike every return so far, this one sums the past. Row t is "
        "built from the row before it, and `carried` stands before row 0.",
        "Right for one environment only? Each column has a sum of its own. A step of the loop is "
        "a step in time, and handles a whole row at once.",
        "Make an array of floats for the result. Go through the rows from the first: let the sums "
        "so far fade by the discount, add the row's bonuses, and store that, without changing "
        "`carried` in place.",
    ),
)
running.mistake(
    "filter-runs-over-envs",
    "The sum runs from one environment to the next, so one's bonus leaks into another's return. "
    "Time is the first axis, and each column has a sum of its own.",
    lambda a: forward(a.bonuses.T, 0, a.discount).T,
    lambda a: forward(a.bonuses.T, a.carried, a.discount).T,
    lambda a: forward(a.bonuses.T, a.carried[0], a.discount).T,
    lambda a: forward(a.bonuses.T, a.carried[-1], a.discount).T,
    lambda a: one_stream(a, 0, "C"),
    lambda a: one_stream(a, a.carried[0], "C"),
    lambda a: one_stream(a, a.carried[0], "F"),
)
running.mistake(
    "environments-merged",
    "The environments are merged into one sum. Each has its own: work on whole rows, and do not "
    "add or average along them.",
    lambda a: forward(a.bonuses * 0 + a.bonuses.sum(1, keepdims=True), a.carried, a.discount),
    lambda a: forward(a.bonuses * 0 + a.bonuses.mean(1, keepdims=True), a.carried, a.discount),
)
running.mistake(
    "ignores-carried",
    "The sums start from 0, so each rollout forgets the one before it, and their spread would "
    "depend on the rollout's length. Go on from `carried`.",
    lambda a: a.solve(carried=0 * a.carried),
)
running.mistake(
    "carried-not-discounted",
    "`carried` fades once too seldom. It is the sum one step before row 0, so it is discounted on "
    "the way into that row too.",
    lambda a: a.solve(carried=a.carried / a.discount),
    lambda a: a.solve(carried=0 * a.carried) + a.carried,
)
running.mistake(
    "sums-the-future",
    "Each sum holds the bonuses after its step, as an ordinary return does. This one looks back: "
    "walk from the first row to the last.",
    lambda a: recursion(a.bonuses, a.discount, a.carried),
    lambda a: recursion(a.bonuses, a.discount, 0),
    lambda a: recursion(a.bonuses, a.discount, a.carried)[::-1],
)
running.mistake(
    "sum-not-passed-on",
    "Each row gets only one earlier term. It has to build on the whole sum of the row before it: "
    "update what you carry as you go.",
    lambda a: a.bonuses + a.discount * a.carried,
    lambda a: a.bonuses + a.discount * later(a.bonuses * 1.0, a.carried),
)
running.mistake(
    "discounts-own-bonus",
    "The step's own bonus is discounted too. It counts in full; only the sum before it fades.",
    lambda a: a.solve(bonuses=a.discount * a.bonuses),
    lambda a: forward(a.discount * a.bonuses, a.carried, 1),
)
running.mistake(
    "moving-average",
    "This is a moving average: the new bonus is weighted by what the discount leaves over. A "
    "return is a sum, in which it counts in full.",
    lambda a: a.solve(bonuses=(1 - a.discount) * a.bonuses),
)
running.mistake(
    "ignores-discount",
    "`discount` has no effect on your result. The sum so far fades by that factor at every step.",
    lambda a: a.solve(discount=1),
    lambda a: a.solve(discount=0.99),
)
running.mistake(
    "newest-fades-most",
    "The discount's power grows with the row's number, so the newest bonus counts least. It is "
    "the older ones that fade.",
    lambda a: a.carried + np.cumsum(a.discount ** ages(a) * a.bonuses, axis=0),
    lambda a: a.discount * a.carried + np.cumsum(a.discount ** ages(a) * a.bonuses, axis=0),
)
running.mistake(
    "stored-before-update",
    "Each row holds the sum of the step before it. Take the step's own bonus in first, and store "
    "the sum afterwards.",
    lambda a: later(a.solve(), a.carried),
)
running.mistake(
    "first-bonus-skipped",
    "Row 0 is just `carried`, and its own bonus is lost. `carried` belongs to the step before "
    "row 0, so that row is worked out like any other.",
    lambda a: np.vstack([a.carried, forward(a.bonuses[1:], a.carried, a.discount)]),
)
running.mistake(
    "includes-carried-row",
    "The result has one row too many: it begins with `carried`, which belongs to the previous "
    "rollout.",
    lambda a: np.vstack([a.carried, a.solve()]),
)
running.mistake(
    "only-the-last-row",
    "Only the sums after the last step come back. Their spread is measured over every step, so "
    "keep each row.",
    lambda a: a.solve()[-1],
)
running.mistake(
    "rows-are-one-array",
    "Every row equals the last. `+=` and `*=` change one array in place, and your list holds that "
    "same array T times. Make a new one at each step.",
    lambda a: np.broadcast_to(a.solve()[-1], a.bonuses.shape),
)
running.mistake(
    "integer-buffer",
    "The bonuses came as integers, and so did your result: every fraction was cut off. "
    "`np.zeros_like` and `.copy()` keep the dtype of what they are given. Ask for floats.",
    lambda a: a.solve().astype(a.bonuses.dtype),
    lambda a: forward(a.bonuses, a.carried, a.discount, a.bonuses.dtype),
)
running.also_right(
    by_matrix,
    lambda a: a.solve().tolist(),
    lambda a: forward(a.bonuses, a.carried, a.discount, np.float32),
    lambda a: list(accumulate(a.bonuses, lambda x, b: b + a.discount * x, initial=a.carried))[1:],
)


def spreads(rng: np.random.Generator) -> Iterator[Case]:
    def rollout(steps: int, envs: int, earlier: int = 6) -> dict[str, Any]:
        bonuses = draw(rng, steps, envs, low=0.1, high=3)
        returns = forward(bonuses, draw(rng, envs, low=1, high=3) + 3 * np.arange(envs), 0.9)
        moments = Moments(draw(rng, earlier, low=20, high=40))
        return {"bonuses": bonuses, "returns": returns.round(2), "moments": moments}

    yield Case(bonuses=column(1, 2, 4), returns=column(2, 3, 5.5), moments=Moments(np.zeros(0)))
    for shape in ((3, 2), (4, 5), (9, 3)):
        yield Case(**rollout(*shape))
    yield Case("the first rollout", **rollout(5, 2, earlier=0))
    yield Case("a single step", edge=True, **rollout(1, 1))
    spike = rollout(4, 2)
    spike["bonuses"][0], spike["bonuses"][-1, 0] = 0, 400
    yield Case("bonuses of 0, and a huge one", edge=True, **spike)
    whole = {"bonuses": rng.integers(1, 5, (4, 2))}
    yield Case("integer bonuses", edge=True, **rollout(4, 2) | whole)


def after(a: Arguments, *arrays: Any) -> Moments:
    """The moments, once they have taken in these arrays."""
    for array in arrays:
        a.moments.add(array)
    return a.moments


def spread(a: Arguments) -> Any:
    return after(a, a.returns).std


scaling = Exercise(
    rnd.scale_bonuses,
    spreads,
    hints=(
        "Right on the first rollout only? The spread is that of all rollouts so far. `moments` "
        "remembers the earlier ones, and `np.std` does not.",
        "Unsure which array goes where? One is only measured, and the other is only scaled. The "
        "lesson says whose spread is to become 1.",
        "Let the moments take in the running returns. Then divide the bonuses by the moments' "
        "deviation. Nothing is subtracted, and nothing is clipped.",
    ),
)
scaling.mistake(
    "scale-by-reward-std",
    "The unit is the spread of the bonuses themselves. The critic has to predict their discounted "
    "sums, so it is the spread of `returns` that has to become 1.",
    lambda a: a.solve(returns=a.bonuses),
    lambda a: a.bonuses / a.bonuses.std(),
    lambda a: a.bonuses / (a.bonuses.std() + 1e-8),
    lambda a: a.bonuses / after(a, a.bonuses, a.returns).std,
)
scaling.mistake(
    "mean-subtracted",
    "A mean is taken off, so a bonus of 0 does not stay 0, and familiar states are fined. Only "
    "change the unit.",
    lambda a: (a.bonuses - after(a, a.returns).mean) / a.moments.std,
    lambda a: (a.bonuses - a.bonuses.mean()) / spread(a),
    lambda a: (a.bonuses - a.returns.mean()) / spread(a),
)
scaling.mistake(
    "forgets-earlier-rollouts",
    "The spread is this rollout's alone, so a dull rollout would be blown up to look as exciting "
    "as any other. `moments` remembers the earlier ones: use its deviation.",
    lambda a: a.bonuses / a.returns.std(),
    lambda a: a.bonuses / (a.returns.std() + 1e-8),
    lambda a: a.bonuses / a.returns.std(axis=0),
    lambda a: a.solve(moments=Moments(np.zeros(0))),
)
scaling.mistake(
    "stale-spread",
    "The deviation is read before this rollout has been taken in, or it is never taken in. On the "
    "first rollout nothing would be scaled at all. Add first, and read afterwards.",
    lambda a: a.bonuses / a.moments.std,
)
scaling.mistake(
    "counted-twice",
    "This rollout goes into the moments twice, and so outweighs the earlier ones. Add it once.",
    lambda a: a.bonuses / after(a, a.returns, a.returns).std,
)
scaling.mistake(
    "part-of-the-returns",
    "The moments get only a summary of the returns, such as one row or a mean. Give them every "
    "entry.",
    lambda a: a.solve(returns=a.returns[-1]),
    lambda a: a.solve(returns=a.returns[0]),
    lambda a: a.solve(returns=a.returns.mean(axis=0)),
    lambda a: a.solve(returns=a.returns.mean(axis=1)),
    lambda a: a.solve(returns=a.returns.mean()),
    lambda a: a.solve(returns=a.returns.std()),
)
scaling.mistake(
    "spread-changes-within-rollout",
    "Each row is divided by a different deviation. Take in the whole rollout first, so that all "
    "its steps share one unit.",
    lambda a: [b / after(a, r).std for b, r in zip(a.bonuses, a.returns, strict=True)],
)
scaling.mistake(
    "scales-the-returns",
    "The running returns come back, scaled. They only serve to measure the spread: the agent is "
    "paid the bonuses.",
    lambda a: a.solve(bonuses=a.returns),
    lambda a: (a.returns - after(a, a.returns).mean) / a.moments.std,
)
scaling.mistake(
    "wrong-power-of-spread",
    "The divisor is the deviation's square, or its root. `moments.std` is the deviation itself, "
    "in the bonuses' own units.",
    lambda a: a.bonuses / spread(a) ** 2,
    lambda a: a.bonuses / np.sqrt(spread(a)),
)
scaling.mistake(
    "multiplied-by-spread",
    "The bonuses are multiplied by the spread, so large ones grow larger still. Divide.",
    lambda a: a.bonuses * spread(a),
)
scaling.mistake(
    "bonus-clipped",
    "Large bonuses are cut off. This function only changes their unit; the given class sets a "
    "limit afterwards.",
    *(lambda a, limit=limit: np.minimum(a.solve(), limit) for limit in (1, 5, 10)),
)
scaling.mistake("not-scaled", "The bonuses come back as they went in.", lambda a: a.bonuses)
scaling.also_right(
    lambda a: (a.bonuses / (spread(a) + 1e-8)).tolist(),
    lambda a: a.bonuses.astype(np.float32) * np.float32(1 / after(a, *a.returns).std),
    lambda a: a.bonuses / np.sqrt(after(a, a.returns.T.ravel()).variance),
)
