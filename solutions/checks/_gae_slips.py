"""Slips in TD errors and in their trace, written once for all the exercises of the gae lab."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Exercise

from . import _shared as slips
from ._shared import earlier, later, recursion, without_first


@dataclass(frozen=True)
class Steps:
    """An exercise's inputs with time first: [T] or [T, B]."""

    values: np.ndarray
    final: Any
    discounts: np.ndarray
    rewards: np.ndarray
    lam: float = 0.0

    def but(self, **changes: Any) -> Steps:
        return replace(self, **changes)

    def backwards(self) -> Steps:
        return Steps(
            self.values[::-1], self.final, self.discounts[::-1], self.rewards[::-1], self.lam
        )

    @property
    def ahead(self) -> np.ndarray:
        return earlier(self.values, self.final)

    @property
    def errors(self) -> np.ndarray:
        return self.rewards + self.discounts * self.ahead - self.values

    @property
    def fading(self) -> np.ndarray:
        return self.lam * self.discounts

    @property
    def alive(self) -> np.ndarray:
        return 1.0 * (self.discounts > 0)

    def trace(self, errors: Any = None, fading: Any = None, start: Any = 0) -> np.ndarray:
        """The right advantages, unless one of the ingredients is replaced."""
        errors = self.errors if errors is None else errors
        return recursion(errors, self.fading if fading is None else fading, start)

    def returns(self) -> np.ndarray:
        return self.trace() + self.values


Form = Callable[[Steps], Any]
Catalogue = dict[str, tuple[str, list[Form]]]
Adapter = Callable[[Form], Callable[[Arguments], Any]]


def declare(exercise: Exercise, adapt: Adapter, catalogue: Catalogue, *names: str) -> None:
    """Give the exercise the named mistakes of a catalogue, or all of them."""
    for name in names or catalogue:
        why, forms = catalogue[name]
        exercise.mistake(name, why, *map(adapt, forms))


def traced(catalogue: Catalogue) -> Catalogue:
    """Wrong TD errors, summed in the right way."""

    def summed(form: Form) -> Form:
        return lambda s: s.trace(form(s))

    return {name: (why, list(map(summed, forms))) for name, (why, forms) in catalogue.items()}


def with_last(array: np.ndarray, row: Any) -> np.ndarray:
    result = np.array(array, float)
    result[-1] = row
    return result


def standardised(x: np.ndarray, axis: Any = None, ddof: int = 0) -> np.ndarray:
    centred = x - x.mean(axis, keepdims=True)
    variance = np.square(centred).sum(axis, keepdims=True) / np.float64(
        (x.size if axis is None else x.shape[axis]) - ddof
    )
    return centred / (np.sqrt(variance) + 1e-8)


def from_step_zero(fading: np.ndarray) -> np.ndarray:
    """The product of the factors before each step."""
    return later(np.cumprod(fading, axis=0), 1)


def by_double_loop(s: Steps) -> np.ndarray:
    errors, result = s.errors, np.zeros(s.values.shape)
    for t in range(len(errors)):
        result[t] = np.sum(from_step_zero(s.fading[t:]) * errors[t:], axis=0)
    return result


def by_weighted_mean(s: Steps) -> np.ndarray:
    """The definition: n-step estimates, the longest of which takes the weight that is left."""
    targets, result = s.ahead, np.zeros(s.values.shape)
    for n in range(len(s.values)):
        targets = s.rewards + s.discounts * (earlier(targets, s.final) if n else targets)
        result += (1 - s.lam) * s.lam**n * targets
    return result + s.lam ** len(s.values) * targets - s.values


def mixing(s: Steps, value: Any, on_value: Any, on_return: Any, start: Any) -> np.ndarray:
    """Returns built directly: the reward, a share of a value and a share of the next return."""
    return recursion(s.rewards + on_value * value, on_return, start)


def cut_to_integers(dtype_of: Callable[[Steps], np.ndarray]) -> Iterable[Form]:
    yield lambda s: s.trace().astype(dtype_of(s).dtype)
    yield lambda s: recursion(s.errors, s.fading, 0, dtype_of(s).dtype)
    yield lambda s: s.trace(s.errors.astype(dtype_of(s).dtype))
    yield lambda s: recursion(s.errors.astype(dtype_of(s).dtype), s.fading, 0, dtype_of(s).dtype)


INTEGER_BUFFER = (
    "An input came as integers, and fractions were cut off on the way to your result. "
    "`np.zeros_like` and `.copy()` keep the dtype of what they are given. Ask for floats."
)
SKIPS_LAST_STEP = (
    "The last step's TD error is left out. That step has a next state like any other, and its "
    "value is given, so there are as many TD errors as rewards."
)
NORMALISED_TARGETS = (
    "The returns are normalised. A critic must predict real amounts of reward, since its values "
    "are added to rewards. Only the advantages that weigh actions are ever normalised."
)
NOT_RETURNS = (
    "Advantages stand where the returns belong. An advantage says how much better things went "
    "than the value predicted; the critic's target is the whole amount, prediction included."
)

# Each form gives TD errors.
IN_ERRORS: Catalogue = {
    "bootstrap-from-last-value": (
        "The last step looks ahead to the value of its own state. It needs the value of the "
        "state that it led to, the one after the final step.",
        [lambda s: s.but(final=s.values[-1]).errors],
    ),
    "ignores-final-value": (
        "Everything after the last step is treated as worth 0. The recording stops there, but "
        "the episode may not: the last TD error looks ahead to the value after the final step.",
        [lambda s: s.but(final=0).errors],
    ),
    "bootstrap-from-first-value": (
        "The last step looks ahead to the value of the very first state, as happens when "
        "`np.roll` wraps around. It needs the value after the final step.",
        [lambda s: s.but(final=s.values[0]).errors],
    ),
    "final-value-not-discounted": (
        "The value after the final step counts in full. It lies one step ahead, like every "
        "other next value, and the last step's discount applies to it.",
        [lambda s: s.but(discounts=with_last(s.discounts, 1)).errors],
    ),
    "next-value-not-discounted": (
        "In the TD error, the next state's value counts in full. It lies one step ahead, so it "
        "is multiplied by the step's discount.",
        [lambda s: s.but(discounts=1).errors],
    ),
    "value-not-subtracted": (
        "The TD error lacks its last part. A reward and the discounted next value make a target; "
        "the error is how far that target lies above the value of the step's own state.",
        [lambda s: s.errors + s.values],
    ),
    "value-added": (
        "The value of the step's own state is added to the target. It is the prediction that the "
        "target is compared with, so it is taken away.",
        [lambda s: s.errors + 2 * s.values],
    ),
    "sign-flipped": (
        "Every sign is the wrong way round. A TD error is positive when the step went better "
        "than predicted: the prediction is taken from the target.",
        [lambda s: -s.errors],
    ),
    "values-swapped": (
        "The two values in the TD error have changed places. The next state's value is "
        "discounted and added; the value of the step's own state is taken away in full.",
        [
            lambda s: s.rewards + s.discounts * s.values - s.ahead,
            lambda s: s.rewards + s.values - s.discounts * s.ahead,
        ],
    ),
    "discounts-both-values": (
        "The value of the step's own state is discounted too. Only the next state's value lies "
        "in the future. Check your brackets.",
        [
            lambda s: s.rewards + s.discounts * (s.ahead - s.values),
            lambda s: s.discounts * (s.rewards + s.ahead - s.values),
        ],
    ),
    "discounts-own-reward": (
        slips.DISCOUNTS_OWN_REWARD,
        [lambda s: s.but(rewards=s.discounts * s.rewards).errors],
    ),
    "next-value-not-shifted": (
        "The TD error uses the value of the step's own state twice. The discounted one is the "
        "value of the next state, one place further on.",
        [
            lambda s: s.rewards + (s.discounts - 1) * s.values,
            lambda s: s.rewards + s.discounts * with_last(s.values, s.final) - s.values,
        ],
    ),
    "always-final-value": (
        "Every step looks ahead to the value after the final step. Only the last one does; each "
        "of the others looks at the state right after it. In a loop, move the next value along.",
        [lambda s: s.rewards + s.discounts * s.final - s.values],
    ),
    "reward-left-out": (
        "The rewards have no effect on your result. A TD error counts what the step really paid "
        "as well as the change in value.",
        [lambda s: s.errors - s.rewards],
    ),
    "reward-one-step-late": (
        slips.REWARD_LATE,
        [
            lambda s: s.but(rewards=later(s.rewards)).errors,
            lambda s: s.but(rewards=later(s.rewards, s.rewards[-1])).errors,
        ],
    ),
    "skips-last-step": (SKIPS_LAST_STEP, [lambda s: with_last(s.errors, 0)]),
}


def past_sums(s: Steps, fading: np.ndarray) -> np.ndarray:
    return recursion(s.errors[::-1], fading[::-1], 0)[::-1]


# Each form gives advantages.
IN_TRACE: Catalogue = {
    "lambda-ignored": (
        "Lambda has no effect: the result is what a lambda of 1 gives, built on the plain "
        "discounted return. Later TD errors should fade by lambda as well as by the discount.",
        [lambda s: s.trace(fading=s.discounts)],
    ),
    "td-errors-only": (
        "Each entry is the step's own TD error and no more, which is right only for a lambda of "
        "0. Nothing arrives from later steps. Does the loop run backward, and keep its sum?",
        [lambda s: s.errors],
    ),
    "lambda-inverted": (
        "Lambda works the wrong way round. At 0 only the next value should count, and at 1 all "
        "the real rewards that follow.",
        [lambda s: s.but(lam=1 - s.lam).trace()],
    ),
    "lambda-as-discount": (
        "Lambda shrinks the next state's value, as if it were a second discount. It should only "
        "decide how far to trust later steps: the one-step target itself has no lambda in it.",
        [
            lambda s: s.trace(s.but(discounts=s.fading).errors),
            lambda s: s.trace(s.but(discounts=s.fading).errors, s.discounts),
            lambda s: s.but(discounts=s.fading, final=0).trace(fading=s.fading),
        ],
    ),
    "trace-does-not-fade": (
        "Later TD errors are added at full weight. With each step of distance they should fade, "
        "by both the discount and lambda.",
        [lambda s: s.trace(fading=1)],
    ),
    "fades-own-error": (
        "The step's own TD error is scaled down too. It counts in full; only what is carried "
        "back from the next step fades. Check your brackets, or where your powers start.",
        [
            lambda s: s.trace(s.fading * s.errors),
            lambda s: s.trace(s.lam * s.errors),
            lambda s: s.trace(s.fading * s.errors, 1),
        ],
    ),
    "extra-weight-factor": (
        "The result is scaled by one minus lambda. That factor belongs to the weights of the "
        "n-step estimates, and cancels when they are rewritten as TD errors.",
        [lambda s: (1 - s.lam) * s.trace()],
    ),
    "weights-do-not-sum-to-one": (
        "The weights of the n-step estimates sum to less than 1. The longest estimate takes all "
        "the weight that is left. The backward recursion sees to that by itself.",
        [
            lambda s: (
                s.trace()
                - from_step_zero(s.lam + 0 * s.values)[::-1] * s.lam * s.but(lam=1).trace()
            )
        ],
    ),
    "looks-one-error-ahead": (
        "Each step adds the next step's TD error and stops there. Carry back the next step's "
        "whole advantage, which holds all the later errors.",
        [lambda s: s.errors + s.fading * earlier(s.errors)],
    ),
    "carry-counted-twice": (
        "The running sum grows where it should fade: the old sum is kept, and a faded copy is "
        "added on top. Did you write `+=` for `=`?",
        [lambda s: s.trace(fading=1 + s.fading)],
    ),
    "sums-the-past": (
        "Each step collects the TD errors before it. An action can only be credited with what "
        "came after it: walk through time from the last step to the first.",
        [
            lambda s: past_sums(s, s.fading),
            lambda s: past_sums(s, s.fading)[::-1],
            lambda s: np.cumsum(from_step_zero(s.fading) * s.errors, axis=0),
        ],
    ),
    "discounts-from-time-zero": (
        "TD errors fade with their distance from step 0. For the advantage of step t, the "
        "distance is counted from t: its own TD error always counts in full.",
        [lambda s: from_step_zero(s.fading) * s.trace()],
    ),
    "discount-without-sum": (
        "Each entry is a single faded TD error. An advantage adds up all of them from its step on.",
        [lambda s: from_step_zero(s.fading) * s.errors, lambda s: s.fading * s.errors],
    ),
    "trace-starts-from-final-value": (
        "The running sum starts from the value after the final step. That value is already "
        "inside the last TD error. Beyond the recording there are no errors, so start from 0.",
        [lambda s: s.trace(start=s.final)],
    ),
    "last-error-counted-twice": (
        "The last TD error is counted twice. If the running sum starts from it, the loop must "
        "not visit that step again. It is simpler to start from 0.",
        [lambda s: s.trace(start=s.errors[-1])],
    ),
    "returns-not-advantages": (
        "The values have been added back, which makes these TD(lambda) returns. The faded sum of "
        "TD errors is the advantage as it stands.",
        [Steps.returns],
    ),
    "value-subtracted-twice": (
        "The values are taken away once more at the end. Every TD error already has its "
        "prediction taken away, so their faded sum is the advantage as it stands.",
        [lambda s: s.trace() - s.values],
    ),
    "normalised-too-early": (
        "The advantages are normalised. Return them as they are: normalising is a later step, "
        "done once for a whole batch.",
        [lambda s: standardised(s.trace())],
    ),
    "whole-episode-advantage": (
        "Only the advantage of step 0 is left in the result. Each step needs its own: store the "
        "running sum at every step, as a copy if you go on to change it in place.",
        [lambda s: np.broadcast_to(s.trace()[0], s.values.shape), lambda s: s.trace()[0]],
    ),
    "only-one-step-stored": (
        "Only one step is filled in, and the others are still 0. Check your indentation: each "
        "step is stored inside the loop, and `return` comes after it.",
        [
            lambda s: s.trace() - without_first(s.trace()),
            lambda s: with_last(0 * s.values, s.errors[-1]),
        ],
    ),
    "reversed-result": (slips.REVERSED, [lambda s: s.trace()[::-1]]),
    "skips-first-step": (
        slips.SKIPS_FIRST_STEP,
        [
            lambda s: without_first(s.trace()),
            lambda s: s.trace()[1:],
            lambda s: np.concatenate([s.errors[:1], s.trace()[1:]]),
        ],
    ),
    "skips-last-step": (SKIPS_LAST_STEP, [lambda s: s.trace(with_last(s.errors, 0))[:-1]]),
    "spare-slot-left-in": (
        "The result is one step too long: the 0 that the recursion started from is still at its "
        "end.",
        [lambda s: np.concatenate([s.trace(), 0 * s.values[:1]])],
    ),
    "integer-buffer": (
        INTEGER_BUFFER,
        [*cut_to_integers(lambda s: s.rewards), *list(cut_to_integers(lambda s: s.values))[:2]],
    ),
}
