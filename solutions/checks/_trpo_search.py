"""The checks of `line_search`."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from rlcamp.course.props_trpo import Hillside
from solutions import trpo
from solutions.checks._trpo_solving import signed


def searches(rng: np.random.Generator) -> Iterator[Case]:
    start = np.array([1.0, 2.0])
    yield Case(
        measure=Hillside(start, np.array([2.0, 0.0]), 7.5, 1.5),
        params=start,
        step=np.array([0.2, -0.2]),
        max_kl=0.02,
        tries=3,
        shrink=0.5,
    )

    def search(gains_from: int, fits_from: int, tries: int, size: int = 3) -> dict[str, Any]:
        """The gain is positive from one try on, and the KL small enough from another. Both
        change halfway between two tries, so that rounding decides nothing."""
        params, step = signed(rng, size), signed(rng, size)
        shrink = float(draw(rng, low=0.7, high=0.85))
        max_kl = float(draw(rng, low=0.02, high=0.09))
        bend = shrink ** (0.5 - gains_from)
        stiffness = max_kl * shrink ** (1 - 2 * fits_from) / (step @ step)
        measure = Hillside(params, step, float(f"{bend:.3g}"), float(f"{stiffness:.3g}"))
        return dict(
            measure=measure, params=params, step=step, max_kl=max_kl, tries=tries, shrink=shrink
        )

    yield Case("the whole step is fine", **search(0, 0, 4))
    yield Case("the longer steps gain, but break the bound", **search(0, 3, 6))
    yield Case("the longer steps keep to the bound, but lose", **search(2, 0, 6))
    yield Case("every candidate loses", **search(7, 0, 3))
    yield Case("every candidate breaks the bound", **search(0, 4, 4))
    yield Case("only the last candidate will do", **search(5, 11, 12, size=6))
    for part, name in (("gain", "gain"), ("kl", "KL")):
        arguments = search(0, 0, 4)
        limit = round(0.9 * float(np.linalg.norm(arguments["step"])), 2)
        setattr(arguments["measure"], f"{part}_nan_beyond", limit)
        yield Case(f"the whole step's {name} is NaN", edge=True, **arguments)
    exact = {"params": start, "step": np.array([1.0, 0.0]), "tries": 3, "shrink": 0.5}
    for note, bend, max_kl in (("gain is exactly 0", 1.0, 2.0), ("KL is exactly max_kl", 0.5, 1.0)):
        measure = Hillside(start, np.array([1.0, 0.0]), bend, 1.0)
        yield Case(f"the whole step's {note}", edge=True, measure=measure, max_kl=max_kl, **exact)


def fractions(a: Arguments) -> np.ndarray:
    return a.shrink ** np.arange(a.tries)


def points(a: Arguments, shares: Iterable[float] | None = None) -> list[np.ndarray]:
    return [a.params + share * a.step for share in (fractions(a) if shares is None else shares)]


def passing(a: Arguments, candidates: list[np.ndarray]) -> list[np.ndarray]:
    return [x for x in candidates if a.measure(x)[0] > 0 and a.measure(x)[1] <= a.max_kl]


def first(a: Arguments, candidates: list[np.ndarray], otherwise: Any = None) -> np.ndarray:
    return next(iter(passing(a, candidates)), a.params if otherwise is None else otherwise)


def accepting(a: Arguments, rule: Callable[[float, float], bool], otherwise: Any = None) -> Any:
    fallback = a.params if otherwise is None else otherwise
    return next((x for x in points(a) if rule(*a.measure(x))), fallback)


def stays_or(a: Arguments, change: Callable[[np.ndarray], Any]) -> Any:
    """The right answer where the search fails, and a changed one where it succeeds."""
    return change(a.solve()) if passing(a, points(a)) else a.params


search = Exercise(
    trpo.line_search,
    searches,
    points=2,
    hints=(
        "Not sure where to begin? `measure` takes a whole vector of parameters, not a step. Every "
        "candidate starts from `params`, never from the candidate before it.",
        "Only the unusual cases fail? Any comparison with NaN is false, so ask whether a candidate "
        "is good, not whether it is bad. And see what you return when the loop runs out.",
        "Loop over the tries, beginning with the whole step. Build the candidate, measure it, and "
        "return it at once if it meets both conditions. Otherwise shorten the step. After the "
        "loop, return the parameters that you were given.",
    ),
)
search.mistake(
    "line-search-ignores-kl",
    "A candidate is taken as soon as it gains, however far the policy moves. The step was sized "
    "by a model of the KL, which can be far out: hold the measured KL against `max_kl` too.",
    lambda a: a.solve(max_kl=np.inf),
    lambda a: accepting(a, lambda gain, _: gain > 0),
)
search.mistake(
    "line-search-no-rollback",
    "When every candidate is refused, the policy still moves. A step that failed the test is not "
    "to be taken, however short: return the parameters that you started from.",
    lambda a: first(a, points(a), points(a)[-1]),
    lambda a: first(a, points(a), a.params + a.shrink**a.tries * a.step),
    lambda a: first(a, points(a), a.params + a.step),
)
search.mistake(
    "line-search-ignores-kl",
    "There are two slips. A candidate is taken as soon as it gains, whatever its KL. And when none "
    "gains, the last is kept, although the policy should stay where it was.",
    lambda a: accepting(a, lambda gain, _: gain > 0, points(a)[-1]),
)
search.mistake(
    "line-search-ignores-gain",
    "A candidate is taken as soon as its KL is small enough, even if it makes the policy worse. "
    "It has to gain as well.",
    lambda a: accepting(a, lambda _, kl: kl <= a.max_kl),
)
search.mistake(
    "either-condition",
    "A candidate is taken if it meets one of the two conditions. It has to meet both.",
    lambda a: accepting(a, lambda gain, kl: gain > 0 or kl <= a.max_kl),
)
search.mistake(
    "no-search",
    "The whole step is always taken, whatever `measure` says of it.",
    lambda a: a.params + a.step,
)
search.mistake(
    "bound-loosened",
    "A KL somewhat over `max_kl` gets through. Some libraries allow such a margin, but here the "
    "bound is kept.",
    lambda a: a.solve(max_kl=1.5 * a.max_kl),
)
search.mistake(
    "comparison-reversed",
    "One of the two tests is the wrong way round. The gain should be above 0, and the KL no more "
    "than the bound.",
    lambda a: accepting(a, lambda gain, kl: gain < 0 and kl <= a.max_kl),
    lambda a: accepting(a, lambda gain, kl: gain > 0 and kl >= a.max_kl),
)
search.mistake(
    "gain-and-kl-swapped",
    "The gain and the KL have changed places. `measure` returns the gain first.",
    lambda a: accepting(a, lambda kl, gain: gain > 0 and kl <= a.max_kl),
)
search.mistake(
    "nan-accepted",
    "A candidate that measures NaN is taken. Any comparison with NaN is false, so it slips past a "
    "test for being bad. Test for being good.",
    lambda a: accepting(a, lambda gain, kl: not (gain <= 0 or kl > a.max_kl)),
    lambda a: accepting(a, lambda gain, kl: gain > 0 and not kl > a.max_kl),
    lambda a: accepting(a, lambda gain, kl: not gain <= 0 and kl <= a.max_kl),
)
search.mistake(
    "tie-misjudged",
    "A tie goes the wrong way. A gain of exactly 0 is no gain, while a KL of exactly `max_kl` is "
    "within the bound.",
    lambda a: accepting(a, lambda gain, kl: gain >= 0 and kl <= a.max_kl),
    lambda a: accepting(a, lambda gain, kl: gain > 0 and kl < a.max_kl),
    lambda a: accepting(a, lambda gain, kl: gain >= 0 and kl < a.max_kl),
)
search.mistake(
    "whole-step-skipped",
    "The first candidate is already shortened. Try the whole step first, and shrink afterwards.",
    lambda a: a.solve(step=a.shrink * a.step),
    lambda a: a.solve(step=a.shrink * a.step, tries=a.tries - 1),
)
search.mistake(
    "tries-off-by-one",
    "There is one candidate too few or too many. The whole step counts as the first of `tries`.",
    lambda a: a.solve(tries=a.tries - 1),
    lambda a: a.solve(tries=a.tries + 1),
)
search.mistake(
    "tries-ignored",
    "The number of candidates is not `tries`. Stop after that many, no sooner and no later.",
    lambda a: a.solve(tries=10),
    lambda a: a.solve(tries=100),
)
search.mistake(
    "only-the-whole-step",
    "If the whole step is refused, no shorter one gets its chance. Is the last `return` inside "
    "the loop, or does the step never get shorter?",
    lambda a: a.solve(tries=1),
)
search.mistake(
    "shrink-ignored",
    "The step is always halved. Shorten it by the factor `shrink`.",
    lambda a: a.solve(shrink=0.5),
)
search.mistake(
    "wrong-fractions",
    "The candidates lie at the wrong distances. The first is the whole step, and each after it "
    "goes `shrink` times as far as the one before.",
    lambda a: first(a, points(a, np.cumprod(fractions(a)))),
    lambda a: first(a, points(a, [1, *np.cumprod(fractions(a))[:-1]])),
    lambda a: first(a, points(a, a.shrink * np.arange(a.tries))),
    lambda a: first(a, points(a, [1, a.shrink])),
    lambda a: a.solve(shrink=1 - a.shrink),
)
search.mistake(
    "steps-pile-up",
    "Each candidate starts from the refused one before it, so the search walks further and "
    "further away. Start each from `params`, and leave that name alone.",
    lambda a: first(a, points(a, np.cumsum(fractions(a))), a.params + fractions(a).sum() * a.step),
)
search.mistake(
    "not-the-first",
    "The search goes on after a candidate has passed, and ends with a shorter one. Take the first "
    "that passes.",
    lambda a: first(a, points(a)[::-1]),
    lambda a: max(passing(a, points(a)), key=lambda x: a.measure(x)[0], default=a.params),
)
search.mistake(
    "shrunk-after-passing",
    "The step is shortened once more after it has passed. Return the very candidate that you "
    "measured.",
    lambda a: stays_or(a, lambda x: a.params + a.shrink * (x - a.params)),
)
search.mistake(
    "returns-the-step",
    "This is the accepted step. Return the parameters that it leads to.",
    lambda a: a.solve() - a.params,
    lambda a: stays_or(a, lambda x: x - a.params),
)
search.mistake(
    "failure-returns-zeros",
    "A failed search returns zeros, which would wipe the network. It is the step that should be "
    "zero: return the parameters that you started from.",
    lambda a: first(a, points(a), np.zeros(len(a.params))),
)
search.mistake(
    "good-candidate-missed",
    "A candidate that passes both tests is not taken. Do you add the step to `params` "
    "(TRPO climbs), hand `measure` the candidate and not the step, and return what passed?",
    lambda a: a.solve(step=-a.step),
    lambda a: a.solve(measure=lambda x: a.measure(x - a.params)),
)
search.also_right(
    lambda a: first(a, points(a)).tolist(),
    lambda a: first(a, [x.astype(np.float32) for x in points(a)]),
    lambda a: accepting(
        a, lambda gain, kl: not (np.isnan(gain + kl) or kl > a.max_kl or gain <= 0)
    ).copy(),
)
