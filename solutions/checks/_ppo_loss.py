"""The checks of `clipped_surrogate_loss` in solutions/ppo.py."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import rlcamp.functions as F
from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from rlcamp.shapes import Variable
from solutions import ppo

from ._a2c_parts import cut, normalised
from ._ppo_ratios import (
    DIFFERENCE_OF_PROBABILITIES,
    EXAMPLE,
    HALF_CLIP_RANGE,
    IGNORES_CLIP_RANGE,
    NO_EXP,
    RATIO_INVERTED,
    RATIO_OF_LOGS,
    WRONG_RATIOS,
    log_ratios,
    moved,
    ratios,
    swapped,
)


def batches(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(**EXAMPLE, advantages=np.array([1.0, 2.0, -1.0]), clip_range=0.2)

    def batch(clip_range: float, good: float, bad: float, *far: float) -> dict[str, Any]:
        """Ratios below, within and above the range, with each sign of advantage, and no kink."""
        bands = [(-0.9, -0.5), (-0.08, -0.02), (0.02, 0.08), (0.4, 0.8)]
        changes = [float(draw(rng, low=low, high=high)) for low, high in bands for _ in "+-"]
        changes += [change for change in far for _ in "+-"]
        sizes = np.resize([good, bad], len(changes))  # unequal, so that the signs cannot cancel
        advantages = (sizes * rng.uniform(0.8, 1.2, len(changes))).round(2)
        return {**moved(rng, changes), "advantages": advantages, "clip_range": clip_range}

    yield Case(**batch(0.3, 2.0, -0.8, 1.5))
    densities = batch(0.1, 0.4, -1.5, -2.5, 2.6)
    for name in EXAMPLE:
        densities[name] = densities[name] + 1.005  # the odd half keeps them from being 0
    yield Case("far-flung ratios, and densities above 1", **densities)
    yield Case(
        "the first minibatch, where the policy has not moved yet",
        edge=True,
        **moved(rng, np.zeros(4)),
        advantages=np.array([1.5, 0.0, -0.5, 2.0]),
        clip_range=0.25,
    )
    single = {"advantages": np.array([-1.5]), "clip_range": 0.15}
    yield Case("a single sample", edge=True, **moved(rng, [0.5]), **single)


def held(a: Arguments, x: Variable) -> Variable:
    return F.clip(x, 1 - a.clip_range, 1 + a.clip_range)


def plain(a: Arguments) -> Variable:
    return ratios(a) * a.advantages


def clipped(a: Arguments) -> Variable:
    return held(a, ratios(a)) * a.advantages


def terms(a: Arguments) -> Variable:
    return F.minimum(plain(a), clipped(a))


def lesser(first: Variable, second: Variable) -> Variable:
    return -F.mean(F.minimum(first, second))


def with_ratios(a: Arguments, wrong: Variable) -> Variable:
    return lesser(wrong * a.advantages, held(a, wrong) * a.advantages)


def with_clipped(a: Arguments, wrong: Variable) -> Variable:
    return lesser(plain(a), wrong * a.advantages)


def with_bounds(a: Arguments, low: float | None, high: float | None) -> Variable:
    return with_clipped(a, F.clip(ratios(a), low, high))


def by_sign(a: Arguments, positive: Variable, negative: Variable) -> Variable:
    return F.where(F.greater(a.advantages, 0), positive, negative)


def outside(a: Arguments) -> Variable:
    return F.greater(abs(ratios(a) - 1), a.clip_range)


def flat(a: Arguments) -> Variable:
    """The steps on which the right loss has no gradient."""
    return F.greater(plain(a), clipped(a))


def straight_through(a: Arguments) -> Variable:
    return ratios(a) + cut(held(a, ratios(a)) - ratios(a))


loss = Exercise(
    ppo.clipped_surrogate_loss,
    batches,
    points=3,
    differentiable=True,
    gradients=["log_probs"],
    hints=(
        "An error about NumPy, a method or an `if`? The arrays are variables. `F.exp`, `F.clip`, "
        "`F.minimum` and `F.mean` are all that you need, and nothing has to be cut from the graph.",
        "Right for good actions, and wrong for bad ones? Multiplying by a negative advantage "
        "turns the smaller of two numbers into the larger. So it matters whether you compare "
        "before or after you multiply. Try the lesson's third step by hand.",
        "Turn the two log-probabilities into a ratio of probabilities. Make a second copy that is "
        "held within the range. Weight each copy by the advantages, and for each step keep the "
        "lesser product. Average those, and turn that gain into a loss.",
    ),
)

# The minimum.
loss.mistake(
    "min-before-advantage",
    "The choice between the two ratios ignores the advantage's sign, so every ratio is capped "
    "from above. For a bad action that is the wrong side: a rise has to count in full, and it is "
    "the fall that is capped. Multiply by the advantage first, and compare afterwards.",
    lambda a: -F.mean(F.minimum(ratios(a), held(a, ratios(a))) * a.advantages),
    lambda a: F.mean(F.minimum(ratios(a), held(a, ratios(a))) * a.advantages),
)
loss.mistake(
    "max-before-advantage",
    "The choice between the two ratios ignores the advantage's sign, so every ratio is held from "
    "below, and a good action can rise without limit. Multiply by the advantage first, and then "
    "keep the more pessimistic product.",
    lambda a: -F.mean(F.maximum(ratios(a), held(a, ratios(a))) * a.advantages),
)
loss.mistake(
    "clip-without-min",
    "The clipped term is used for every step. Then a step that has left the range in the wrong "
    "direction has no gradient, and nothing pulls it back. Compare with the unclipped term, and "
    "keep the more pessimistic of the two.",
    lambda a: -F.mean(clipped(a)),
    lambda a: F.mean(clipped(a)),
)
loss.mistake(
    "no-clip",
    "The clip has no effect: this is the plain surrogate, which rewards moving without limit. "
    "Does the clipped ratio reach your result? `F.clip` returns a new variable.",
    lambda a: -F.mean(plain(a)),
    lambda a: F.mean(plain(a)),
)
loss.mistake(
    "optimistic-bound",
    "Each step keeps the more hopeful of its two terms, so gains are unlimited and harm is "
    "capped. PPO does the opposite. Of two gains keep the smaller; if you have already negated "
    "them into losses, keep the larger.",
    lambda a: -F.mean(F.maximum(plain(a), clipped(a))),
)
loss.mistake(
    "advantage-sign",
    "The result is what the right loss gives for the opposite advantages, so bad actions would "
    "become likelier. A maximum is right only between terms that have both been negated; a "
    "minimum with a minus in front, only between terms that have not.",
    lambda a: a.solve(advantages=-a.advantages),
)
loss.mistake(
    "min-of-means",
    "The two terms are averaged over the batch first, and compared afterwards. Then all steps are "
    "clipped or none is. Each step makes its own choice: compare first.",
    lambda a: -F.minimum(F.mean(plain(a)), F.mean(clipped(a))),
)
loss.mistake(
    "one-term-negated",
    "Only one of the two terms has a minus, so a gain is compared with a loss. Check your "
    "brackets: negate both, or negate the result.",
    lambda a: F.mean(F.maximum(-plain(a), clipped(a))),
    lambda a: F.mean(F.maximum(plain(a), -clipped(a))),
    lambda a: F.mean(F.minimum(-plain(a), clipped(a))),
)
loss.mistake(
    "loss-sign",
    "The sign is wrong: this is the objective, which is to be made large. The optimiser "
    "minimises, so it would make good actions rarer.",
    lambda a: -a.solve(),
)

# The ratio.
loss.mistake("ratio-inverted", RATIO_INVERTED, swapped, lambda a: -swapped(a))
loss.mistake(
    "old-policy-is-current",
    "The ratio compares the new policy with itself, so it is always 1 and the clip never acts. "
    "The old policy is the one that took the actions, and it comes in as `old_log_probs`.",
    lambda a: a.solve(old_log_probs=cut(a.log_probs)),
    lambda a: a.solve(old_log_probs=a.log_probs),
)
loss.mistake(
    "log-ratio-as-ratio",
    NO_EXP,
    lambda a: with_ratios(a, log_ratios(a)),
    lambda a: lesser(
        log_ratios(a) * a.advantages,
        F.clip(log_ratios(a), -a.clip_range, a.clip_range) * a.advantages,
    ),
)
loss.mistake(
    "ratio-of-logs",
    RATIO_OF_LOGS,
    lambda a: with_ratios(a, WRONG_RATIOS["of logs"](a)),
    lambda a: with_ratios(a, WRONG_RATIOS["exp of logs"](a)),
)
loss.mistake(
    "difference-of-probabilities",
    DIFFERENCE_OF_PROBABILITIES,
    lambda a: with_ratios(a, WRONG_RATIOS["difference"](a)),
)
loss.mistake(
    "exp-misplaced",
    "Only `log_probs` is turned into a probability, and it is then combined with a logarithm. "
    "Check your brackets: both policies have to be in the same form when they meet.",
    lambda a: with_ratios(a, F.exp(a.log_probs) - a.old_log_probs),
    lambda a: with_ratios(a, F.exp(a.log_probs) / a.old_log_probs),
)
loss.mistake(
    "product-of-probabilities",
    "The two probabilities are multiplied: adding logarithms does that. A ratio divides.",
    lambda a: a.solve(old_log_probs=-a.old_log_probs),
)
loss.mistake(
    "ignores-old-policy",
    "`old_log_probs` has no effect on your result. What PPO weights and clips is the new "
    "probability relative to the old one.",
    lambda a: with_ratios(a, F.exp(a.log_probs)),
    lambda a: with_ratios(a, a.log_probs),
    lambda a: -F.mean(a.log_probs * a.advantages),
)
loss.mistake(
    "extra-log-prob",
    "The log-probability is a factor in the loss, as it was in lesson 05. Here the ratio takes "
    "its place: differentiating the ratio already yields the log-probability's gradient.",
    lambda a: -F.mean(terms(a) * a.log_probs),
    lambda a: -F.mean(cut(terms(a)) * a.log_probs),
    lambda a: -F.mean(cut(clipped(a)) * a.log_probs),
    lambda a: lesser(a.log_probs * a.advantages, clipped(a)),
)

# The range.
loss.mistake(
    "no-lower-clip",
    "Nothing stops a ratio on its way down, so a bad action's probability can be driven to 0 on "
    "the word of one rollout. The range has a lower edge too.",
    lambda a: with_bounds(a, None, 1 + a.clip_range),
)
loss.mistake(
    "no-upper-clip",
    "Nothing stops a ratio on its way up, so a good action pays more the likelier it gets, "
    "without limit. The range has an upper edge too.",
    lambda a: with_bounds(a, 1 - a.clip_range, None),
)
loss.mistake(
    "clip-bounds-swapped",
    "The edges of the range have changed places. `F.clip` takes the low one first. It is the "
    "upper edge that stops a good action, and the lower one that stops a bad action.",
    lambda a: with_bounds(a, 1 + a.clip_range, 1 - a.clip_range),
    lambda a: with_clipped(a, by_sign(a, 1 - a.clip_range, 1 + a.clip_range)),
)
loss.mistake(
    "same-edge-for-both-signs",
    "Every step is compared with the upper edge, whatever its ratio and its advantage. A bad "
    "action's ratio is pushed down, so it is the lower edge that has to stop it.",
    lambda a: with_clipped(a, 1 + a.clip_range),
)
loss.mistake(
    "range-not-around-one",
    "At least one edge is not measured from 1. An unchanged policy has a ratio of 1, and "
    "`clip_range` is the room on each side of that.",
    lambda a: with_bounds(a, -a.clip_range, a.clip_range),
    lambda a: with_bounds(a, a.clip_range, 1 + a.clip_range),
    lambda a: with_bounds(a, a.clip_range, 1 - a.clip_range),
    lambda a: with_bounds(a, 1 - a.clip_range, 1),
)
loss.mistake(
    "clips-the-log-ratio",
    "The ratio's logarithm is clipped, with edges that do not match those of the ratio. Clip the "
    "ratio itself, or else use the logarithms of its two edges.",
    lambda a: with_clipped(a, F.exp(F.clip(log_ratios(a), -a.clip_range, a.clip_range))),
    lambda a: with_clipped(a, F.exp(held(a, log_ratios(a)))),
    lambda a: with_clipped(a, held(a, log_ratios(a))),
)
loss.mistake(
    "reciprocal-lower-edge",
    "The lower edge is the reciprocal of the upper one, which is symmetric for logarithms. PPO's "
    "range is symmetric for the ratio itself: both edges are equally far from 1.",
    lambda a: with_bounds(a, 1 / (1 + a.clip_range), 1 + a.clip_range),
)
loss.mistake("ignores-clip-range", IGNORES_CLIP_RANGE, lambda a: a.solve(clip_range=0.2))
loss.mistake("half-clip-range", HALF_CLIP_RANGE, lambda a: a.solve(clip_range=a.clip_range / 2))
loss.mistake(
    "clips-the-wrong-thing",
    "The clip is applied to something that holds the advantage. Only the ratio is clipped, and "
    "the advantage multiplies what comes out.",
    lambda a: lesser(plain(a), held(a, plain(a))),
    lambda a: lesser(plain(a), ratios(a) * held(a, a.advantages)),
    lambda a: lesser(plain(a), held(a, plain(a)) * a.advantages),
    lambda a: -F.mean(held(a, plain(a))),
)
loss.mistake(
    "clipped-steps-dropped",
    "Steps outside the range are counted as 0, or left out. Every step stays in the mean: one "
    "that is clipped keeps the gain that it had at the edge.",
    lambda a: -F.mean(F.where(outside(a), 0.0, plain(a))),
    lambda a: -F.mean(F.where(flat(a), 0.0, plain(a))),
)
loss.mistake(
    "extra-clip",
    "Very large ratios are capped for bad actions too. Some variants of PPO add such a cap, but "
    "in this loss a bad action that has become likelier counts in full.",
    lambda a: -F.mean(by_sign(a, terms(a), F.maximum(terms(a), 3 * a.advantages))),
    lambda a: with_ratios(a, F.minimum(ratios(a), 10.0)),
)

# The advantages, and the mean.
loss.mistake(
    "advantage-missing",
    "At least one of the two terms is a bare ratio. Both have to be weighted by the advantage "
    "before they are compared.",
    lambda a: lesser(plain(a), held(a, ratios(a))),
    lambda a: lesser(ratios(a), clipped(a)),
    lambda a: lesser(ratios(a), held(a, ratios(a))),
    lambda a: -F.mean(F.minimum(ratios(a), clipped(a)) * a.advantages),
)
loss.mistake(
    "advantage-loses-its-sign",
    "The advantage counts twice or by its size alone, so bad actions are encouraged like good "
    "ones. It weights each term once, with its sign.",
    lambda a: -F.mean(terms(a) * a.advantages),
    lambda a: a.solve(advantages=abs(a.advantages)),
)
loss.mistake(
    "advantages-normalised",
    "The advantages are shifted or scaled by the batch's statistics. The class `PPO` has done "
    "that already, over the whole rollout: use them as they come.",
    lambda a: a.solve(advantages=normalised(a.advantages)),
    lambda a: a.solve(advantages=normalised(a.advantages) * (1 - 1 / len(a.advantages)) ** 0.5),
    lambda a: a.solve(advantages=a.advantages - F.mean(a.advantages)),
)
loss.mistake(
    "outer-product-broadcast",
    "Each ratio meets the advantages of other steps, as when a column and a row broadcast to a "
    "square, or one of them is averaged too soon. Keep everything [N] until the final mean.",
    lambda a: a.solve(advantages=a.advantages.reshape(-1, 1)),
    lambda a: a.solve(advantages=F.mean(a.advantages)),
    lambda a: lesser(plain(a), held(a, ratios(a)) * a.advantages.reshape(-1, 1)),
    lambda a: with_ratios(a, F.mean(ratios(a))),
    lambda a: with_ratios(a, F.exp(F.mean(log_ratios(a)))),
    lambda a: a.solve(old_log_probs=a.old_log_probs.reshape(-1, 1)),
)
loss.mistake(
    "log-probs-summed",
    "The log-probabilities are added up over the batch, which makes one ratio for all the steps. "
    "Each entry is already a whole action's log-probability, and gets a ratio of its own.",
    lambda a: with_ratios(a, F.exp(F.sum(log_ratios(a)))),
)
loss.mistake(
    "sum-not-mean",
    "The terms are added up, so the loss grows with the size of the minibatch. Average them.",
    lambda a: -F.sum(terms(a)),
    lambda a: F.sum(terms(a)),
)
loss.mistake(
    "not-a-scalar",
    "There is one term for each step. An optimiser needs a single number: their mean.",
    lambda a: -terms(a),
    terms,
)

# The right value with a wrong gradient.
loss.mistake(
    "straight-through-clip",
    "The loss has the right value, but gradient passes through the clip as if it were not there. "
    "Stopping that gradient is the clip's whole purpose. Let `F.clip` have its own gradient, "
    "which is 0 outside the range.",
    lambda a: with_clipped(a, straight_through(a)),
)
loss.mistake(
    "clip-only-rescales",
    "The loss has the right value, but a clipped step still has a gradient: the clip has become a "
    "constant factor on the ratio. Past the edge the term has to be flat.",
    lambda a: with_clipped(a, ratios(a) * cut(held(a, ratios(a)) / ratios(a))),
)
loss.mistake(
    "ratio-detached",
    "No gradient reaches `log_probs`, so the policy would never learn. It has to flow through the "
    "ratio, in both terms. Only the old log-probabilities and the advantages may be cut from the "
    "graph.",
    lambda a: a.solve(log_probs=cut(a.log_probs)),
)
loss.mistake(
    "clipped-branch-detached",
    "Steps inside the range get no gradient, so learning could not even begin. The two terms are "
    "equal there, and the one that is chosen has been cut from the graph. Cut neither: `F.clip` "
    "already stops the gradient where it should.",
    lambda a: lesser(cut(clipped(a)), plain(a)),
)
loss.mistake(
    "unclipped-branch-detached",
    "The loss has the right value, but a step that has left the range in the wrong direction gets "
    "no gradient, so nothing pulls it back. The unclipped term has to stay in the graph.",
    lambda a: lesser(clipped(a), cut(plain(a))),
)
loss.mistake(
    "gradient-without-ratio",
    "The loss has the right value, but the gradient is that of the log-probability, without the "
    "ratio as a factor. Leave the ratio in the graph, and let the engine differentiate it.",
    lambda a: with_ratios(a, cut(ratios(a)) + (a.log_probs - cut(a.log_probs))),
)

loss.also_right(
    lambda a: F.mean(F.maximum(-a.advantages * ratios(a), -a.advantages * held(a, ratios(a)))),
    lambda a: with_ratios(a, F.exp((-a.old_log_probs) - (-a.log_probs))),
    lambda a: with_ratios(a, F.exp(a.log_probs) / F.exp(a.old_log_probs)),
    lambda a: with_ratios(a, F.exp(a.log_probs) / (F.exp(a.old_log_probs) + 1e-10)),
    lambda a: with_ratios(a, F.exp(F.clip(log_ratios(a), -20, 20))),
    lambda a: with_clipped(a, by_sign(a, 1 + a.clip_range, 1 - a.clip_range)),
    lambda a: (
        -F.mean(
            a.advantages
            * by_sign(
                a, F.minimum(ratios(a), 1 + a.clip_range), F.maximum(ratios(a), 1 - a.clip_range)
            )
        )
    ),
    lambda a: with_clipped(
        a, F.exp(F.clip(log_ratios(a), np.log(1 - a.clip_range), np.log1p(a.clip_range)))
    ),
    lambda a: a.solve(old_log_probs=cut(a.old_log_probs), advantages=cut(a.advantages)),
    lambda a: lesser(clipped(a), plain(a)),
    lambda a: lesser(plain(a), cut(clipped(a))),  # a tie's gradient goes to the first
    lambda a: lesser(plain(a), a.advantages + a.clip_range * abs(a.advantages)),
    lambda a: F.mean(F.relu(plain(a) - clipped(a)) - plain(a)),
    lambda a: -sum(term for term in terms(a)) / len(a.advantages),
)
