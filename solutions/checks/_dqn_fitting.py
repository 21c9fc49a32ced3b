"""The checks of how DQN's two networks move: `update_target` and `huber_loss`."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.course.exercises import Arguments, Case, Exercise, Variant, draw
from solutions import dqn


def networks(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(
        target={"w0": np.array([0.0, 4.0, 8.0])},
        online={"w0": np.array([4.0, 4.0, 0.0])},
        rate=0.25,
    )

    def pair(**shapes: tuple[int, ...]) -> dict[str, Any]:
        return {
            network: {name: draw(rng, *shape) for name, shape in shapes.items()}
            for network in ("target", "online")
        }

    yield Case(**pair(w0=(2, 3), b0=(3,)), rate=float(draw(rng, low=0.1, high=0.4)))
    yield Case(**pair(w0=(3, 2), b0=(2,), w1=(2, 1), b1=(1,)), rate=0.8)
    yield Case(**pair(w0=(4, 16), b0=(16,), w1=(16, 8), b1=(8,)), rate=0.005)
    yield Case("a full copy", edge=True, **pair(w0=(2, 2), b0=(2,)), rate=1.0)
    yield Case("a rate of 0", edge=True, **pair(w0=(2, 2), b0=(2,)), rate=0.0)
    shuffled = pair(b0=(2,), b1=(2,))
    shuffled["online"] = dict(reversed(shuffled["online"].items()))
    yield Case("the keys come in another order", edge=True, **shuffled, rate=0.3)


def each(rule: Callable[[Any, Any, float], Any]) -> Variant:
    """A variant that applies `rule(old, new, rate)` under every key."""
    return lambda a: {name: rule(x, a.online[name], a.rate) for name, x in a.target.items()}


moving = Exercise(
    dqn.update_target,
    networks,
    hints=(
        "Not sure which way round? Try the ends. A rate of 0 leaves the target network as it "
        "was, and a rate of 1 makes it a copy.",
        "Told that an input has changed? A copy of a dict still holds the same arrays, and `+=` "
        "writes into them. Build a new dict of new arrays.",
        "For each key, take the gap from the target's array to the online one, and add the given "
        "share of that gap to the target's. It is the move of your `td_update`.",
    ),
)
moving.mistake(
    "rate-reversed",
    "`rate` is used as the share that stays. It is the share of the way that the target network "
    "moves, so a small rate should change it only a little.",
    lambda a: a.solve(rate=1 - a.rate),
)
moving.mistake(
    "always-copies",
    "The result is the online network, whatever the rate. That is right only for a rate of 1.",
    lambda a: a.online,
)
moving.mistake(
    "target-never-moves",
    "The result is the old target network. Assigning to a loop's variable does not change the "
    "dict that it came from: are the new arrays the ones that you return?",
    lambda a: a.target,
)
moving.mistake(
    "rate-ignored",
    "The target network always moves by the same share, whatever `rate` says.",
    lambda a: a.solve(rate=0.5),
    lambda a: a.solve(rate=0.005),
)
moving.mistake(
    "shares-do-not-sum-to-one",
    "The two networks' shares do not add up to 1, so even equal networks would not stay as they "
    "are. What the online network gains, the old target has to give up.",
    each(lambda old, new, rate: old + rate * new),
    each(lambda old, new, rate: (1 - rate) * old + new),
    each(lambda old, new, rate: rate * (old + new)),
    each(lambda old, new, rate: rate * new),
    each(lambda old, new, rate: (1 - rate) * old - rate * new),
)
moving.mistake(
    "moves-away",
    "The target network moves away from the online one. The gap has the wrong sign.",
    lambda a: a.solve(rate=-a.rate),
)
moving.mistake(
    "starts-from-online",
    "The move is added to the online parameters. It starts from the target network's.",
    each(lambda old, new, rate: new + rate * (new - old)),
)
moving.mistake(
    "change-only",
    "This is how far each parameter should move. Return where it ends up.",
    each(lambda old, new, rate: rate * (new - old)),
)
moving.mistake(
    "parameters-left-out",
    "Only some of the arrays are moved. Every key counts, biases too. Is a `return` inside your "
    "loop, or an assignment outside it?",
    lambda a: dict(list(a.solve().items())[:1]),
    lambda a: dict(list(a.solve().items())[-1:]),
    lambda a: a.target | dict(list(a.solve().items())[:1]),
    lambda a: a.target | {name: x for name, x in a.solve().items() if name.startswith("w")},
)
moving.mistake(
    "paired-by-position",
    "The arrays are paired by their order in the two dicts. Pair them by key.",
    lambda a: a.solve(online=dict(zip(a.target, a.online.values(), strict=True))),
)
moving.also_right(
    each(lambda old, new, rate: old + rate * (new - old)),
    each(lambda old, new, rate: np.average([old, new], 0, [1 - rate, rate]).tolist()),
    each(lambda old, new, rate: np.float32(new - (1 - rate) * (new - old))),
    lambda a: a.online if a.rate == 1 else a.solve(),
)


def predictions(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(
        predictions=np.array([4.0, 8.0, 3.0]), targets=np.array([5.0, 2.0, 7.0]), threshold=2.0
    )

    def batch(threshold: float, multiples: Any) -> dict[str, Any]:
        """Errors of about these multiples of the threshold, and so never at the threshold."""
        targets = draw(rng, len(multiples))
        errors = threshold * rng.permutation(multiples) * rng.uniform(0.9, 1.1, len(multiples))
        guesses = (targets + errors).round(2)
        return {"predictions": guesses, "targets": targets, "threshold": threshold}

    mixed = [0.3, -0.8, 0.85, 1.2, -1.6, 4.0]
    for threshold, multiples in ((0.5, mixed), (3.0, mixed), (1.5, 8 * mixed)):
        yield Case(**batch(threshold, multiples))
    yield Case("a single transition", edge=True, **batch(1.0, [-300.0]))
    exact = {"predictions": np.array([1.0, 0.5]), "targets": np.array([1.0, 3.0])}
    yield Case("an error of exactly 0", edge=True, **exact, threshold=2.0)


def errors(a: Arguments) -> Any:
    return a.predictions - F.stop_gradient(a.targets)


Piece = Callable[[Any, float], Any]


def bowl(e: Any, h: float) -> Any:
    return 0.5 * e * e


def line(e: Any, h: float) -> Any:
    return h * (F.abs(e) - 0.5 * h)


def is_large(e: Any, h: float) -> Any:
    return F.greater(F.abs(e), h)


def costs(e: Any, h: float, near: Piece = bowl, far: Piece = line, test: Piece = is_large) -> Any:
    return F.where(test(e, h), far(e, h), near(e, h))


def pieces(**changes: Piece) -> Variant:
    """The loss, with any of the three parts of `costs` replaced."""
    return lambda a: F.mean(costs(errors(a), a.threshold, **changes))


huber = Exercise(
    dqn.huber_loss,
    predictions,
    points=2,
    differentiable=True,
    hints=(
        "Told that Python cannot choose? Work out both pieces for every error, and let F.where "
        "and F.greater pick one for each.",
        "Right for small errors only? Try an error equal to the threshold in both pieces: they "
        "must cost the same there, and rise equally fast. Then try a large negative error.",
        "Cut the targets' gradient, and take the size of each error. Give those beyond the "
        "threshold the straight line, and the rest half their square. Average last.",
    ),
)
huber.mistake(
    "target-not-detached",
    "A gradient flows into `targets`. The predictions move towards the targets, never the "
    "reverse: cut that path with F.stop_gradient.",
    lambda a: F.mean(costs(a.predictions - a.targets, a.threshold)),
)
huber.mistake(
    "predictions-detached",
    "No gradient reaches `predictions`, so the network would never learn. Only the targets are "
    "held fixed.",
    lambda a: a.solve(predictions=a.targets, targets=a.predictions),
    lambda a: F.stop_gradient(a.solve()),
)
huber.mistake(
    "error-clipped",
    "Beyond the threshold the cost is flat, so the worst predictions get no gradient at all. It "
    "is the slope that should stop growing there, and not the cost.",
    pieces(far=lambda e, h: 0 * e + 0.5 * h * h),
    lambda a: F.mean(F.square(F.clip(errors(a), -a.threshold, a.threshold))),
    lambda a: F.mean(F.minimum(bowl(errors(a), 0), a.threshold)),
)
huber.mistake(
    "always-squared",
    "Large errors are squared too. Beyond the threshold, the straight line takes over. It lies "
    "below the parabola, so the larger of the two is always the parabola.",
    pieces(far=bowl),
    lambda a: F.mean(F.square(errors(a))),
)
huber.mistake(
    "always-linear",
    "Small errors are on a straight line too. The line never rises above the parabola, so a "
    "minimum cannot choose between them: compare the error's size with the threshold.",
    pieces(near=line),
    lambda a: F.mean(F.abs(errors(a))),
)
huber.mistake(
    "pieces-swapped",
    "Large errors are squared, and small ones are on the line. F.where takes its second argument "
    "where the condition holds.",
    pieces(near=line, far=bowl),
)
huber.mistake(
    "jump-at-threshold",
    "The line has the right slope, but does not meet the parabola: the cost jumps at the "
    "threshold. Shift the line until both pieces agree there.",
    pieces(far=lambda e, h: h * F.abs(e)),
    pieces(far=lambda e, h: h * (F.abs(e) - 0.5)),
    pieces(far=lambda e, h: h * F.abs(e) - 0.5),
    pieces(far=lambda e, h: h * (F.abs(e) - h)),
    pieces(far=lambda e, h: h * (F.abs(e) + 0.5 * h)),
    pieces(far=lambda e, h: h * (F.abs(e) - 0.5 * h * h)),
)
huber.mistake(
    "slope-of-one",
    "The line has a slope of 1, which fits only a threshold of 1. It has to go on at the slope "
    "that the parabola has reached at the threshold.",
    pieces(far=lambda e, h: F.abs(e)),
    pieces(far=lambda e, h: F.abs(e) - 0.5),
    pieces(far=lambda e, h: F.abs(e) - 0.5 * h),
    pieces(far=lambda e, h: F.abs(e) - 0.5 * h * h),
    pieces(far=lambda e, h: F.abs(e) - h + 0.5 * h * h),
)
huber.mistake(
    "smooth-l1",
    "The loss is divided by the threshold, which makes it the smooth L1 loss of some libraries. "
    "Here a small error costs half its square, whatever the threshold.",
    lambda a: a.solve() / a.threshold,
)
huber.mistake(
    "threshold-ignored",
    "The pieces change over at an error of 1, whatever `threshold` says.",
    lambda a: a.solve(threshold=1.0),
    pieces(test=lambda e, h: is_large(e, 1.0)),
)
huber.mistake(
    "half-missing",
    "A small error costs its whole square. It should cost half of that.",
    pieces(near=lambda e, h: e * e),
    lambda a: 2 * a.solve(),
)
huber.mistake(
    "sign-of-error-matters",
    "Errors that are too high and too low are treated differently. Both the comparison with the "
    "threshold and the straight line need the error's size, without its sign.",
    pieces(test=lambda e, h: F.greater(e, h)),
    pieces(test=lambda e, h: F.greater(-e, h)),
    pieces(far=lambda e, h: h * (e - 0.5 * h)),
    pieces(far=lambda e, h: h * (-e - 0.5 * h)),
    pieces(test=lambda e, h: F.greater(e, h), far=lambda e, h: h * (e - 0.5 * h)),
    pieces(test=lambda e, h: F.greater(-e, h), far=lambda e, h: h * (-e - 0.5 * h)),
)
huber.mistake(
    "threshold-on-the-square",
    "The threshold is compared with the squared error, or half of it. It is a limit on the size "
    "of the error itself.",
    pieces(test=lambda e, h: F.greater(e * e, h)),
    pieces(test=lambda e, h: F.greater(bowl(e, h), h)),
)
huber.mistake(
    "averaged-too-early",
    "The errors are averaged before a piece is chosen. Each error gets its own cost, and the "
    "mean comes last.",
    lambda a: costs(F.mean(errors(a)), a.threshold),
    lambda a: costs(F.mean(F.abs(errors(a))), a.threshold),
)
huber.mistake(
    "sum-instead-of-mean",
    "The costs are added up, so the loss grows with the batch. Take their mean.",
    lambda a: len(a.targets) * a.solve(),
)
huber.mistake(
    "not-a-scalar",
    "This is the cost of each transition. The optimiser needs one number: their mean.",
    lambda a: costs(errors(a), a.threshold),
)
huber.mistake(
    "root-of-square",
    "The gradient is not a number when an error is exactly 0, as happens with the root of a "
    "square. Take the error's size with F.abs.",
    pieces(far=lambda e, h: h * (F.sqrt(e * e) - 0.5 * h)),
)
huber.also_right(
    pieces(),
    lambda a: F.mean(errors(a) ** 2 - F.relu(abs(errors(a)) - a.threshold) ** 2) / 2,
    lambda a: F.mean(
        bowl(F.minimum(abs(errors(a)), a.threshold), 0)
        + a.threshold * F.maximum(abs(errors(a)) - a.threshold, 0)
    ),
)
