"""The checks of solutions/trpo.py."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.course.exercises import Arguments, Case, Exercise, Lab, draw
from rlcamp.course.props_trpo import MOST_CALLS, Bowl
from solutions import trpo
from solutions.checks._trpo_search import search
from solutions.checks._trpo_solving import BY_HAND, positive_definite, signed, solve, step


def batches(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(
        log_probs=np.log([0.25, 0.75, 0.25]),
        old_log_probs=np.log([0.5, 0.25, 0.5]),
        advantages=np.array([4.0, 1.0, -1.0]),
    )
    for size in (5, 8, 100):
        new, old = draw(rng, 2, size, low=-2.5, high=-0.1)
        yield Case(log_probs=new, old_log_probs=old, advantages=signed(rng, size))
    same = draw(rng, 4, low=-2.5, high=-0.1)
    yield Case(
        "the policy has not moved yet",
        edge=True,
        log_probs=same,
        old_log_probs=same,
        advantages=signed(rng, 4),
    )
    yield Case(
        "very improbable actions",
        edge=True,
        log_probs=np.array([-200.5, -299.0, -250.25]),
        old_log_probs=np.array([-200.0, -300.0, -250.5]),
        advantages=signed(rng, 3),
    )


def log_ratios(a: Arguments) -> Any:
    return a.log_probs - a.old_log_probs


def ratios(a: Arguments) -> Any:
    return F.exp(log_ratios(a))


def weighted(a: Arguments, weights: Any) -> Any:
    return F.mean(weights * a.advantages)


def normalised(x: Any) -> Any:
    centred = x - F.mean(x)
    return centred / (F.sqrt(F.mean(F.square(centred))) + 1e-8)


surrogate = Exercise(
    trpo.surrogate_objective,
    batches,
    differentiable=True,
    gradients=["log_probs"],
    hints=(
        "Not sure where to begin? Each step's weight is the importance weight of lesson 07. Write "
        "it afresh with `F`, since a gradient has to flow through it.",
        "Wrong sign, or NaN? This is an objective to climb, not a loss. And leave the logarithms "
        "only after you have combined them.",
        "Turn the two log-probabilities of each step into the ratio of new to old. Weight that "
        "step's advantage with it, and average over the steps.",
    ),
)
surrogate.mistake(
    "objective-sign",
    "The sign is that of a loss. TRPO maximises this number, so making good actions likelier has "
    "to raise it.",
    lambda a: -a.solve(),
    lambda a: -len(a.advantages) * a.solve(),
)
surrogate.mistake(
    "ratio-inverted",
    "The ratio is the old probability over the new. An action should count for more when the new "
    "policy takes it more often.",
    lambda a: a.solve(log_probs=a.old_log_probs, old_log_probs=a.log_probs),
)
surrogate.mistake(
    "ratio-left-as-logarithm",
    "The advantages are weighted by the logarithm of the ratio. Turn it back into the ratio.",
    lambda a: weighted(a, log_ratios(a)),
)
surrogate.mistake(
    "ratio-of-logarithms",
    "One log-probability is divided by the other. Dividing probabilities means subtracting their "
    "logarithms.",
    lambda a: weighted(a, a.log_probs / a.old_log_probs),
    lambda a: weighted(a, F.exp(a.log_probs / a.old_log_probs)),
)
surrogate.mistake(
    "difference-of-probabilities",
    "The old probability is subtracted from the new. The weight is their ratio.",
    lambda a: weighted(a, F.exp(a.log_probs) - F.exp(a.old_log_probs)),
)
surrogate.mistake(
    "probabilities-multiplied",
    "The two probabilities are multiplied. The new one is divided by the old.",
    lambda a: a.solve(old_log_probs=-a.old_log_probs),
)
surrogate.mistake(
    "old-policy-ignored",
    "`old_log_probs` plays no part. The line search needs this number to be right after the "
    "policy has moved, and for that each step needs its ratio of new to old probability.",
    lambda a: weighted(a, a.log_probs),
    lambda a: -weighted(a, a.log_probs),
    lambda a: weighted(a, F.exp(a.log_probs)),
)
surrogate.mistake(
    "old-policy-is-current",
    "The new policy is compared with a frozen copy of itself, so every ratio is 1 and no candidate "
    "would ever gain. Compare it with `old_log_probs`.",
    lambda a: a.solve(old_log_probs=F.stop_gradient(a.log_probs)),
)
surrogate.mistake(
    "ratio-times-log-prob",
    "The log-probability is still a factor, as in lesson 05. The ratio takes its place: "
    "differentiating the ratio brings the score in.",
    lambda a: weighted(a, ratios(a) * a.log_probs),
    lambda a: weighted(a, F.stop_gradient(ratios(a)) * a.log_probs),
)
surrogate.mistake(
    "policy-detached",
    "The value is right, but no gradient reaches `log_probs`. The ratio is the only way from the "
    "policy to this objective, so it must not be held fixed.",
    lambda a: a.solve(log_probs=F.stop_gradient(a.log_probs)),
)
surrogate.mistake(
    "sum-instead-of-mean",
    "The steps are added up, so the objective grows with the batch. Take their mean.",
    lambda a: len(a.advantages) * a.solve(),
)
surrogate.mistake(
    "outer-product-broadcast",
    "Every ratio is paired with every advantage, or with their mean. Each step's ratio has to "
    "meet its own advantage before anything is averaged.",
    lambda a: F.mean(ratios(a)) * F.mean(a.advantages),
)
surrogate.mistake(
    "advantage-in-exponent",
    "The advantage is inside the exponential. Close the bracket first: it multiplies the ratio.",
    lambda a: F.mean(F.exp(log_ratios(a) * a.advantages)),
)
surrogate.mistake(
    "advantages-normalised",
    "The advantages are normalised. The class has done that already: use them as they come.",
    lambda a: a.solve(advantages=normalised(a.advantages)),
)
surrogate.mistake(
    "ratio-clipped",
    "The ratios are clipped. TRPO uses them whole, and keeps them near 1 by its bound on the KL.",
    lambda a: weighted(a, F.minimum(ratios(a), 1.0)),
    lambda a: weighted(a, F.clip(ratios(a), 0.8, 1.2)),
)
surrogate.mistake(
    "baseline-of-old-policy",
    "The old policy's own score is subtracted. Return the objective itself: the class compares it "
    "before and after a step.",
    lambda a: weighted(a, ratios(a) - 1),
)
surrogate.mistake(
    "probabilities-underflow",
    "Each probability is computed by itself, and both round to 0 for a very improbable action. "
    "Combine the logarithms first.",
    lambda a: weighted(a, F.exp(a.log_probs) / F.exp(a.old_log_probs)),
)
surrogate.also_right(
    lambda a: a.solve(
        old_log_probs=F.stop_gradient(a.old_log_probs), advantages=F.stop_gradient(a.advantages)
    ),
    lambda a: (ratios(a) @ a.advantages) / len(a.advantages),
    lambda a: F.mean(a.advantages / F.exp(a.old_log_probs - a.log_probs)),
)


def products(rng: np.random.Generator) -> Iterator[Case]:
    origin = np.zeros(2)
    yield Case(
        mean_kl=Bowl(origin, BY_HAND), params=origin, vector=np.array([1.0, 2.0]), damping=0.1
    )

    def product(size: int, damping: float) -> dict[str, Any]:
        params = signed(rng, size)
        bowl = Bowl(params, positive_definite(rng, size))
        return {"mean_kl": bowl, "params": params, "vector": signed(rng, size), "damping": damping}

    for size in (3, 5, MOST_CALLS + 4):
        yield Case(**product(size, float(draw(rng, low=0.2, high=0.7))))
    yield Case("no damping", edge=True, **product(3, 0.0))


def bent(a: Arguments, vector: Any = None, at: Any = None) -> Any:
    """The undamped product, with another vector or at another point."""
    vector, at = a.vector if vector is None else vector, a.params if at is None else at
    return a.solve(vector=vector, params=at, damping=0.0)


def damped(a: Arguments, curvature: Any) -> Any:
    return curvature + a.damping * a.vector


def ones(a: Arguments) -> Any:
    return np.ones(len(a.vector), np.float32)


def along_a_line(a: Arguments) -> Any:
    """The two derivatives in the other order: first along the vector, then for the parameters."""

    def slope(point: Any) -> Any:
        zero = F.stop_gradient(0 * a.vector[:1])
        return F.sum(F.grad(lambda t: a.mean_kl(point + F.sum(t) * a.vector), zero))

    return damped(a, F.grad(slope, a.params))


fisher = Exercise(
    trpo.fisher_vector_product,
    products,
    points=2,
    differentiable=True,
    gradients=[],
    hints=(
        "Not sure where to begin? You need `F.grad` twice, one inside the other. Each takes a "
        "function and a point, and the function has to return a scalar.",
        "Nothing but the damping comes out? The inner gradient has to be taken inside the "
        "function that you differentiate, at that function's own argument. Taken at `params`, it "
        "is a constant.",
        "Define a small function of a point: take the KL's gradient at that point, and return its "
        "dot product with the vector. Take the gradient of this function at `params`. Last, add "
        "the damping's share of the vector.",
    ),
)
fisher.mistake(
    "no-damping",
    "The damping is missing. Without it the matrix can be singular, and conjugate gradient can "
    "run off along a direction that seems to cost nothing.",
    bent,
)
fisher.mistake(
    "damping-not-times-vector",
    "The damping is added to the result as it is, or scaled by something other than `vector`. It "
    "sits on the matrix's diagonal, so it too multiplies the vector.",
    lambda a: bent(a) + a.damping,
    lambda a: bent(a) + a.damping * a.params,
    lambda a: bent(a) * (1 + a.damping),
)
fisher.mistake(
    "damping-on-every-entry",
    "The damping is added to every entry of the matrix. It belongs on the diagonal only.",
    lambda a: bent(a) + a.damping * F.sum(a.vector),
)
fisher.mistake(
    "damping-sign",
    "The damping is subtracted, which makes flat directions look cheaper still. Add it.",
    lambda a: a.solve(damping=-a.damping),
)
fisher.mistake(
    "damping-ignored",
    "The damping is always the same number. Use the argument `damping`.",
    lambda a: a.solve(damping=0.1),
    lambda a: a.solve(damping=0.01),
    lambda a: a.solve(damping=1.0),
)
fisher.mistake(
    "damping-multiplies",
    "The whole product is scaled by the damping. The matrix counts in full, and the damping adds "
    "a term of its own.",
    lambda a: a.damping * bent(a),
    lambda a: a.damping * (bent(a) + a.vector),
)
fisher.mistake(
    "curvature-lost",
    "The Fisher matrix contributes nothing. The KL's gradient at `params` is 0, and only how it "
    "changes matters. So take it inside the function that you differentiate, at that function's "
    "own argument, and do not stop its gradient.",
    lambda a: damped(a, F.grad(lambda _: F.sum(F.grad(a.mean_kl, a.params) * a.vector), a.params)),
    lambda a: F.grad(a.mean_kl, a.params) * a.vector,
)
fisher.mistake(
    "mean-instead-of-dot",
    "The Fisher matrix's part is too small by a factor of P. A dot product is a sum over the "
    "parameters; the mean over the states is already inside `mean_kl`.",
    lambda a: damped(a, bent(a) / len(a.vector)),
)
fisher.mistake(
    "vector-comes-too-late",
    "The gradient is summed and differentiated without the vector, which gives the sums of the "
    "matrix's rows. The vector has to weight the gradient's entries before they are summed.",
    lambda a: damped(a, bent(a, ones(a)) * a.vector),
    lambda a: damped(a, bent(a, ones(a))),
)
fisher.mistake(
    "curvature-at-wrong-point",
    "The second derivative is taken at the wrong point. The Hessian is the Fisher matrix only at "
    "`params`. `vector` is just something to multiply.",
    lambda a: damped(a, bent(a, at=a.vector)),
    lambda a: damped(a, bent(a, at=a.params + a.vector)),
    lambda a: damped(a, bent(a, a.params, a.vector)),
)
fisher.mistake(
    "multiplies-the-parameters",
    "The matrix multiplies the parameters. They only say where it is measured: multiply `vector`.",
    lambda a: damped(a, bent(a, a.params)),
)
fisher.mistake(
    "gradient-at-shifted-point",
    "This is the KL's gradient one whole `vector` away. That would equal the product only if the "
    "KL were exactly quadratic. Differentiate twice, at `params`.",
    lambda a: damped(a, F.grad(a.mean_kl, a.params + a.vector)),
)
fisher.mistake(
    "curvature-sign",
    "The Fisher matrix has the wrong sign. It is minus the mean Hessian of the log-probability, "
    "but plus the Hessian of the KL.",
    lambda a: damped(a, -bent(a)),
)
fisher.mistake(
    "stray-factor-2",
    "The Fisher matrix's part is halved or doubled. The half belongs to the quadratic model; the "
    "matrix is the Hessian as it stands.",
    lambda a: damped(a, bent(a) / 2),
    lambda a: damped(a, 2 * bent(a)),
)
fisher.mistake(
    "returns-a-scalar",
    "The result is one number, the curvature along the vector. Conjugate gradient needs the whole "
    "product, with an entry for each parameter.",
    lambda a: F.sum(a.solve() * a.vector),
)
fisher.also_right(
    lambda a: damped(a, F.grad(lambda x: F.grad(a.mean_kl, x) @ a.vector, a.params)),
    lambda a: F.grad(
        lambda x: F.sum((F.grad(a.mean_kl, x) + a.damping * x) * F.stop_gradient(a.vector)),
        a.params,
    ),
    along_a_line,
)

LAB = Lab(lesson=8, algorithm="TRPO", exercises=[surrogate, fisher, solve, step, search])
