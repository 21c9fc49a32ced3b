"""The checks of `conjugate_gradient` and `trust_region_step`."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from rlcamp.course.props_trpo import MatrixProduct
from solutions import trpo

BY_HAND = np.array([[2.0, 1.0], [1.0, 1.0]])


def positive_definite(rng: np.random.Generator, size: int) -> np.ndarray:
    """A full matrix whose eigenvalues run from about 0.4 to 6, so that float32 is enough."""
    axes, _ = np.linalg.qr(rng.standard_normal((size, size)))
    upper = np.triu((axes * np.geomspace(0.4, 6, size)) @ axes.T).round(2)
    return upper + np.triu(upper, 1).T


def signed(rng: np.random.Generator, size: int) -> np.ndarray:
    """Numbers of both signs, none of them near 0."""
    return draw(rng, size, low=0.3, high=2) * rng.permutation(np.resize([1, -1], size))


def systems(rng: np.random.Generator) -> Iterator[Case]:
    by_hand = MatrixProduct(BY_HAND)
    yield Case(product=by_hand, target=np.array([2.0, 0.0]), iterations=2)
    for size, iterations in ((4, 2), (5, 3), (8, 4), (30, 6)):
        product = MatrixProduct(positive_definite(rng, size))
        yield Case(product=product, target=signed(rng, size), iterations=iterations)
    yield Case(
        "solved before the iterations are used up",
        edge=True,
        product=by_hand,
        target=np.array([2.0, 0.0]),
        iterations=5,
    )
    small = np.array([0.0005, 0.0])
    yield Case("a small target", edge=True, product=by_hand, target=small, iterations=1)
    yield Case("a target of zeros", edge=True, product=by_hand, target=np.zeros(2), iterations=3)


def descend(a: Arguments, slip: str = "", dtype: Any = float) -> np.ndarray:
    """Conjugate gradient with one `slip`, or with none."""
    x = np.zeros(len(a.target), dtype)
    e = d = a.target.astype(dtype)
    first = old = e @ e
    for count in range(a.iterations):
        if e @ e < 1e-10 and slip != "never stops" and (count or slip != "stops late"):
            break
        bent = a.product(e if slip == "bends residual" else d).astype(dtype)
        length = {
            "length inverted": (d @ bent) / old,
            "root in length": np.sqrt(old) / (d @ bent),
            "both roots": np.sqrt(old) / (d @ bent),
            "length of direction": (d @ d) / (d @ bent),
            "no matrix in length": old / (d @ d),
            "residual in length": old / (e @ a.product(e)),
            "stale": first / (d @ bent),
            "no dot": old / (d * bent),
        }.get(slip, old / (d @ bent))
        x = (0 if slip == "forgets x" else x) + length * (e if slip == "along residual" else d)
        effect = {"residual sign": -bent, "residual unbent": d, "whole effect": bent / length}
        e = (a.target if slip == "last effect" else e) - length * effect.get(slip, bent)
        new = e @ e
        share = {
            "steepest": 0,
            "share inverted": old / new,
            "share 1": 1,
            "share is length": length,
            "share sign": -new / old,
            "root in share": np.sqrt(new / old),
            "both roots": np.sqrt(new / old),
            "stale": new / first,
            "stale share": new / first,
        }.get(slip, new / old)
        if slip == "aliased at first" and not count:
            d = e
        d = {"same direction": d, "aliased": e + share * e, "share misplaced": d + share * e}.get(
            slip, e + share * d
        )
        old = new
    return {"returns residual": e, "returns direction": d}.get(slip, x)


def slips(*names: str) -> list[Any]:
    return [lambda a, name=name: descend(a, name) for name in names]


def from_start(a: Arguments, start: np.ndarray) -> np.ndarray:
    return start + a.solve(target=a.target - a.product(start))


def best_in_span(a: Arguments) -> np.ndarray:
    """The same point by another road: the best one among the first few powers of the matrix."""
    if not a.target.any():
        return a.target.copy()
    basis = a.target[:, None] / np.linalg.norm(a.target)
    for _ in range(min(a.iterations, len(a.target)) - 1):
        basis, _ = np.linalg.qr(np.column_stack([basis, a.product(basis[:, -1])]))
    return basis @ np.linalg.solve(basis.T @ a.product(basis), basis.T @ a.target)


def with_epsilons(a: Arguments) -> list[float]:
    x = np.zeros_like(a.target)
    d = e = a.target
    for _ in range(a.iterations):
        x = x + (d @ e) / (d @ a.product(d) + 1e-8) * d
        before, e = e, a.target - a.product(x)
        d = e + e @ (e - before) / (before @ before + 1e-8) * d
    return x.tolist()


solve = Exercise(
    trpo.conjugate_gradient,
    systems,
    points=3,
    hints=(
        "Not sure where to begin? You carry three vectors from one iteration to the next: the "
        "answer so far, the residual and the direction. The lesson says how each of them starts.",
        "Right after one iteration, but not after two? Print your numbers beside the lesson's "
        "table. The new direction needs the residual's squared length from both before and after "
        "the move. And an update in place changes every name that shares the array.",
        "In each iteration, first stop if the residual is tiny. Put the direction through "
        "`product`, once. Work out how far to go, move the answer along the direction, and take "
        "what that move explains off the residual. Then make the next direction from the new "
        "residual and a share of the old direction.",
    ),
)
solve.mistake(
    "steepest-descent",
    "Each direction is just the residual. That is steepest descent, which zigzags. The next "
    "direction has to keep a share of the one before.",
    *slips("steepest"),
)
solve.mistake(
    "direction-shares-residual",
    "The old direction is lost: what gets mixed into the new one is the residual again. Are they "
    "two names for one array, which `-=` then changes? Give each its own copy.",
    *slips("aliased", "aliased at first"),
)
solve.mistake(
    "direction-never-changes",
    "Every move is along the first direction. Make a new one at the end of each iteration.",
    *slips("same direction"),
)
solve.mistake(
    "share-inverted",
    "The old direction's share is upside down. It should be small when the residual has shrunk a "
    "lot.",
    *slips("share inverted"),
)
solve.mistake(
    "share-always-one",
    "The old direction is always kept in full. Is the residual's old squared length overwritten "
    "before you compare the new one with it?",
    *slips("share 1"),
)
solve.mistake(
    "share-is-the-distance",
    "The distance of the move also serves as the old direction's share. The share is another "
    "number, which compares the residual after the move with the one before.",
    *slips("share is length"),
)
solve.mistake(
    "share-sign",
    "The old direction's share is subtracted from the residual. It is added.",
    *slips("share sign"),
)
solve.mistake(
    "share-on-residual",
    "The share multiplies the residual. The residual counts in full, and the share belongs to the "
    "old direction.",
    *slips("share misplaced"),
)
solve.mistake(
    "stale-squared-length",
    "The first residual's squared length is still in use in later iterations. Renew it each time.",
    *slips("stale", "stale share"),
)
solve.mistake(
    "length-not-squared",
    "The residual's length is used where its squared length belongs. `np.linalg.norm` takes a "
    "square root, and a vector's dot product with itself does not.",
    *slips("root in length", "root in share", "both roots"),
)
solve.mistake(
    "distance-inverted",
    "The distance is upside down. The more sharply the bowl curves along the direction, the "
    "shorter the move should be.",
    *slips("length inverted"),
)
solve.mistake(
    "distance-ignores-matrix",
    "The distance is divided by the direction's plain squared length. It needs the curvature "
    "along the direction, and so `product`.",
    *slips("no matrix in length"),
)
solve.mistake(
    "curvature-not-summed",
    "Each entry gets a distance of its own. The curvature is one number, a dot product; `*` "
    "multiplies entry by entry.",
    *slips("no dot"),
)
solve.mistake(
    "residual-and-direction-confused",
    "The residual does one of the direction's jobs, or the reverse. They are equal in the first "
    "iteration only. The direction is what you move along, put through `product` and measure the "
    "curvature of; the residual's squared length says how much is left to solve.",
    *slips("bends residual", "along residual", "length of direction", "residual in length"),
)
solve.mistake(
    "residual-sign",
    "The move's effect is added to the residual. The residual is what is still missing from the "
    "target, so the effect comes off it.",
    *slips("residual sign"),
)
solve.mistake(
    "residual-ignores-matrix",
    "The move itself is taken off the residual. What comes off is the move's effect: the move "
    "after it has been through `product`.",
    *slips("residual unbent"),
)
solve.mistake(
    "residual-out-of-step",
    "The residual is no longer what is missing from the target. Take off the effect of just the "
    "move that was made, distance included, and take it off the residual as it stood.",
    *slips("whole effect", "last effect"),
)
solve.mistake(
    "moves-not-added-up",
    "The result is the last move alone. Each move starts from where the one before ended.",
    *slips("forgets x"),
)
solve.mistake(
    "wrong-vector-returned",
    "This is the last residual or direction. Return the point that the moves have reached.",
    *slips("returns residual", "returns direction"),
)
solve.mistake(
    "solution-sign",
    "The result solves for minus the target. From zeros, the first residual is the target itself, "
    "and each move is added.",
    lambda a: -a.solve(),
)
solve.mistake(
    "starts-elsewhere",
    "The search does not start from zeros. With few iterations, the start changes the result.",
    lambda a: from_start(a, a.target),
    lambda a: from_start(a, np.ones(len(a.target))),
    lambda a: a.target + a.solve(),
)
solve.mistake(
    "iterations-off-by-one",
    "There is one move too few or too many. Unless it stops early, it makes exactly `iterations`.",
    lambda a: a.solve(iterations=a.iterations - 1),
    lambda a: a.solve(iterations=a.iterations + 1),
)
solve.mistake(
    "stops-after-one-move",
    "Only the first move is made. Is the `return` inside the loop, or a test for stopping after "
    "it the wrong way round?",
    lambda a: a.solve(iterations=1),
)
solve.mistake(
    "stops-too-soon",
    "It stops while there is still something to solve. Stop only when the residual's squared "
    "length is below 1e-10.",
    lambda a: np.zeros(len(a.target)),
    lambda a: a.solve() * (a.target @ a.target > 1e-6),
)
solve.mistake(
    "iterations-ignored",
    "This is the exact solution, which a network cannot afford. Stop after `iterations` moves, "
    "wherever they have led.",
    lambda a: np.linalg.solve(a.product.matrix, a.target),
)
solve.mistake(
    "no-early-stop",
    "Once the residual is 0, another iteration divides 0 by 0. Test for that before each one, as "
    "the docstring says.",
    *slips("never stops"),
)
solve.mistake(
    "stop-tested-too-late",
    "A target of zeros is solved from the start, and the first iteration divides 0 by 0. Test the "
    "residual before each iteration, the first included.",
    *slips("stops late"),
)
solve.also_right(descend, lambda a: descend(a, dtype=np.float32), best_in_span, with_epsilons)


def directions(rng: np.random.Generator) -> Iterator[Case]:
    by_hand = MatrixProduct(BY_HAND)
    yield Case(direction=np.array([2.0, -2.0]), product=by_hand, max_kl=0.02)
    for size, scale, max_kl in ((3, 1, 0.05), (5, 0.1, 0.4), (30, 1, 0.01)):
        product = MatrixProduct(positive_definite(rng, size))
        yield Case(direction=scale * signed(rng, size), product=product, max_kl=max_kl)
    yield Case(
        "a direction of zeros", edge=True, direction=np.zeros(2), product=by_hand, max_kl=0.1
    )


def curvature(a: Arguments) -> Any:
    return a.direction @ a.product(a.direction)


def scale(a: Arguments, bend: Any = None) -> Any:
    """The right factor, or the one for another measure of curvature. 0 / 0 is not guarded."""
    return np.sqrt(2 * a.max_kl / (curvature(a) if bend is None else bend))


def scaled(a: Arguments, factor: Any) -> np.ndarray:
    return a.direction * (factor if a.direction.any() else 0)


step = Exercise(
    trpo.trust_region_step,
    directions,
    hints=(
        "Not sure where to begin? The step is the direction times one positive number. Write "
        "down the quadratic model's KL for such a step, and solve for the number.",
        "Off by a constant factor? Put your step back into the quadratic model, with its half, "
        "and see whether `max_kl` comes out. Twice the step has four times the KL.",
        "Find the curvature along the direction, with one call of `product` and one dot product. "
        "If it is 0, return zeros. Otherwise scale the direction by the lesson's factor.",
    ),
)
step.mistake(
    "step-size-without-factor-2",
    "This step's KL is only half of `max_kl`. The quadratic model has a half in front, and undoing "
    "that half leaves a factor 2 under the root.",
    lambda a: a.solve(max_kl=a.max_kl / 2),
)
step.mistake(
    "factor-2-misplaced",
    "This step's KL is a quarter of `max_kl`, or twice it. The model's half is undone by a single "
    "factor 2, above the line and under the root.",
    lambda a: a.solve(max_kl=a.max_kl / 4),
    lambda a: 2 * a.solve(max_kl=a.max_kl / 2),
)
step.mistake(
    "no-square-root",
    "The square root is missing. The KL grows with the square of the step's length.",
    lambda a: scaled(a, scale(a) ** 2),
    lambda a: scaled(a, scale(a) ** 2 / 2),
)
step.mistake(
    "root-covers-too-little",
    "The square root covers only part of the fraction. Both the bound and the curvature go under "
    "it: look at your brackets.",
    lambda a: scaled(a, np.sqrt(2 * a.max_kl) / curvature(a)),
    lambda a: scaled(a, 2 * a.max_kl / np.sqrt(curvature(a))),
    lambda a: scaled(a, a.max_kl * np.sqrt(2 / curvature(a))),
)
step.mistake(
    "scale-inverted",
    "The step grows with the curvature. The more the policy changes along a direction, the less "
    "far you may go.",
    lambda a: scaled(a, 1 / scale(a)),
    lambda a: scaled(a, scale(a, 1 / curvature(a))),
    lambda a: scaled(a, scale(a, 4 / curvature(a))),
)
step.mistake(
    "length-in-parameter-space",
    "The direction is measured by its plain length, which says nothing of how far the policy "
    "moves. Measure it with the Fisher matrix, through `product`.",
    lambda a: scaled(a, scale(a, a.direction @ a.direction)),
    lambda a: scaled(a, a.max_kl / np.linalg.norm(a.direction)),
)
step.mistake(
    "product-measured-alone",
    "You measure the length of what `product` returns. The curvature is its dot product with the "
    "direction.",
    lambda a: scaled(a, scale(a, np.sum(a.product(a.direction) ** 2))),
    lambda a: scaled(a, scale(a, np.linalg.norm(a.product(a.direction)))),
)
step.mistake(
    "curvature-not-summed",
    "Each entry gets a factor of its own, which turns the step. The curvature is one number, a "
    "dot product; `*` multiplies entry by entry.",
    lambda a: scaled(a, scale(a, a.direction * a.product(a.direction))),
    lambda a: scaled(a, scale(a, a.direction * a.product(a.direction) + 1e-8)),
)
step.mistake(
    "curvature-averaged",
    "The curvature is a mean over the parameters. A dot product is a sum.",
    lambda a: a.solve(max_kl=a.max_kl * len(a.direction)),
)
step.mistake(
    "returns-the-factor",
    "This is the right factor, but the task is the step: the direction, scaled by it.",
    lambda a: scale(a) if a.direction.any() else 0.0,
)
step.mistake(
    "scales-the-product",
    "You scale what `product` returns, which points another way. It serves only to measure the "
    "direction.",
    lambda a: a.product(a.solve()),
)
step.mistake(
    "max-kl-ignored",
    "The step's length does not depend on `max_kl`. Scale the direction to that bound.",
    lambda a: a.solve(max_kl=0.01),
    lambda a: a.direction,
)
step.mistake(
    "step-sign",
    "The step points against the direction. TRPO climbs its objective, so there is no minus sign.",
    lambda a: -a.solve(),
)
step.mistake(
    "only-shrinks",
    "A short direction is left as it is. This is not clipping: the step always goes to the edge "
    "of the trust region.",
    lambda a: scaled(a, min(1, scale(a))),
)
step.mistake(
    "zero-direction",
    "A direction of zeros has no curvature, and dividing by that gives NaN, which would spread to "
    "every weight. Return zeros for it.",
    lambda a: a.direction * scale(a),
)
step.also_right(
    lambda a: (a.direction * scale(a, curvature(a) + 1e-8)).tolist(),
    lambda a: scaled(a, 1 / np.sqrt(0.5 * curvature(a) / a.max_kl)).astype(np.float32),
)
