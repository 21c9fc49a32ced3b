"""The checks of solutions/rnd.py."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, Lab, draw
from solutions import rnd

from ._rnd_errors import bonus, loss
from ._rnd_scaling import column, running, scaling
from ._shared import NO_BOOTSTRAP, earlier, later, recursion


def rollouts(rng: np.random.Generator) -> Iterator[Case]:
    def rollout(steps: int, envs: int) -> dict[str, Any]:
        ended = rng.random((steps, envs)) < 0.15
        ended[:, 0] = np.arange(steps) == steps // 2
        ended[-1, 1:2] = True
        return {
            "values": draw(rng, steps, envs, low=1, high=5),
            "final_value": draw(rng, envs, low=5.5, high=8),
            "bonuses": draw(rng, steps, envs, low=0.1, high=3),
            "ended": ended,
            "discount": float(draw(rng, low=0.8, high=0.95)),
            "td_lambda": float(draw(rng, low=0.55, high=0.75)),
        }

    yield Case(
        values=column(3, 5, 6),
        final_value=np.array([8.0]),
        bonuses=column(1, 2, 4),
        ended=column(0, 1, 0) > 0,
        discount=0.5,
        td_lambda=0.5,
    )
    for shape in ((4, 2), (3, 5), (9, 3), (100, 3)):
        yield Case(**rollout(*shape))
    yield Case("a single step", edge=True, **rollout(1, 3))
    yield Case("a lambda of 0", edge=True, **rollout(4, 2) | {"td_lambda": 0.0})
    yield Case("a lambda of 1", edge=True, **rollout(4, 2) | {"td_lambda": 1.0})


def with_discounts(a: Arguments, on_value: Any, on_trace: Any = None, ahead: Any = None) -> Any:
    """The TD(lambda) returns, with one discount in the TD errors and maybe another in the trace."""
    ahead = earlier(a.values, a.final_value) if ahead is None else ahead
    errors = a.bonuses + on_value * ahead - a.values
    fading = a.td_lambda * (on_value if on_trace is None else on_trace)
    return a.values + recursion(errors, fading, 0)


def directly(a: Arguments) -> np.ndarray:
    guesses = (1 - a.td_lambda) * earlier(a.values, a.final_value)
    return recursion(a.bonuses + a.discount * guesses, a.discount * a.td_lambda, a.final_value)


targets = Exercise(
    rnd.intrinsic_targets,
    rollouts,
    needs=["gae.td_lambda_returns"],
    hints=(
        "Not sure where to begin? Lesson 03's `td_lambda_returns` is imported for you, and does "
        "all the arithmetic. Of its arguments, only one is not at hand.",
        "Wrong at and before the ends of episodes? For curiosity, a reset is one more step in one "
        "long life. Not every argument has to be used.",
        "Make an array of floats, shaped like the bonuses, with the same discount at every step. "
        "Pass it on to lesson 03's function, with the bonuses as the rewards.",
    ),
)
targets.mistake(
    "intrinsic-return-cut-at-episode-end",
    "The return is cut where an episode ends, as the task's own is. Then an ending costs all "
    "future bonuses, and the agent shuns every risk. Curiosity goes on into the next episode: "
    "no step's discount is 0.",
    lambda a: with_discounts(a, a.discount * ~a.ended),
    lambda a: with_discounts(a, a.discount * ~a.ended, a.discount),
    lambda a: with_discounts(a, a.discount, a.discount * ~a.ended),
    lambda a: with_discounts(a, a.discount * ~later(a.ended, False)),
    lambda a: with_discounts(a, a.discount * ~earlier(a.ended, False)),
    lambda a: a.solve(final_value=a.final_value * ~a.ended[-1]),
)
targets.mistake(
    "discount-only-at-ends",
    "The discount is 0 at every step but an episode's last. It should not depend on `ended` at "
    "all.",
    lambda a: with_discounts(a, a.discount * a.ended),
)
targets.mistake(
    "last-bonus-dropped",
    "An episode's last step loses its bonus. The state that it reached may be the newest of all.",
    lambda a: a.solve(bonuses=a.bonuses * ~a.ended),
)
targets.mistake(
    "ignores-discount",
    "`discount` has no effect on your result. A stream that never ends needs it all the more, to "
    "keep its sum finite. Mind that `np.full_like(ended, ...)` holds only True or False.",
    lambda a: a.solve(discount=1.0),
    lambda a: a.solve(discount=0.99),
)
targets.mistake(
    "nothing-flows-back",
    "Each target is its own bonus alone, as if every discount were 0. Going on through the ends "
    "of episodes means that none is.",
    lambda a: a.bonuses,
)
targets.mistake(
    "advantages-not-returns",
    "These are the advantages. The critic learns from returns, which are larger by its values.",
    lambda a: a.solve() - a.values,
)
targets.mistake(
    "values-added-twice",
    "The values are added to what are returns already. It is advantages that lack them.",
    lambda a: a.solve() + a.values,
)
targets.mistake(
    "lambda-ignored",
    "`td_lambda` has no effect on your result. It sets how far real bonuses are trusted over the "
    "critic's guesses: pass it on.",
    *(lambda a, fixed=fixed: a.solve(td_lambda=fixed) for fixed in (0, 0.95, 1)),
)
targets.mistake(
    "discount-and-lambda-swapped",
    "The discount and lambda have changed places. Only the discount applies to the next value.",
    lambda a: a.solve(discount=a.td_lambda, td_lambda=a.discount),
)
targets.mistake(
    "discounts-and-bonuses-swapped",
    "The bonuses serve as discounts, and the discounts as rewards. Check the order of the "
    "arguments in your call.",
    lambda a: a.solve(bonuses=np.full(a.bonuses.shape, a.discount), discount=a.bonuses),
)
targets.mistake(
    "ignores-final-value", NO_BOOTSTRAP, lambda a: a.solve(final_value=0 * a.final_value)
)
targets.mistake(
    "bootstrap-from-last-value",
    "The last row bootstraps from its own value. The state after it is worth `final_value`.",
    lambda a: a.solve(final_value=a.values[-1]),
)
targets.mistake(
    "next-value-not-shifted",
    "A step's bonus is followed by the value of the state in which it began. What follows is "
    "judged by the value of the next state.",
    lambda a: with_discounts(a, a.discount, ahead=a.values),
)
targets.mistake(
    "discount-compounded",
    "The discounts are powers that grow with the row's number. Each entry is one step's own "
    "discount; the recursion multiplies them up.",
    lambda a: with_discounts(a, a.discount ** np.arange(len(a.values))[:, None]),
    lambda a: with_discounts(a, a.discount ** np.arange(1, len(a.values) + 1)[:, None]),
)
targets.also_right(
    directly,
    lambda a: with_discounts(a, a.discount).tolist(),
    lambda a: directly(a).astype(np.float32),
)

LAB = Lab(lesson=11, exercises=[bonus, loss, running, scaling, targets], algorithm="RND")
