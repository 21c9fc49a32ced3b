"""The checks of the targets and the advantages. Their explanations also serve the whole."""

from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Exercise
from solutions import vtrace

from . import _shared as slips
from . import _vtrace_cases as cases
from ._shared import earlier, later, recursion, without_first


def errors(a: Arguments, following: Any = None) -> np.ndarray:
    """The TD errors, with `following` in place of the next states' values if it is given."""
    following = earlier(a.values, a.bootstrap_value) if following is None else following
    return a.rewards + a.discounts * following - a.values


def traced(a: Arguments, terms: Any = None, fading: Any = None, start: Any = 0) -> np.ndarray:
    """The targets, with other terms to add up, other factors between them, or another start."""
    terms = a.rhos * errors(a) if terms is None else terms
    return a.values + recursion(terms, a.discounts * a.cs if fading is None else fading, start)


def uncut(a: Arguments) -> np.ndarray:
    return np.where(a.discounts == 0, a.discounts.max(), a.discounts)


def one_discount(a: Arguments) -> np.ndarray:
    return np.full(a.discounts.shape, a.discounts.max())


NO_BOOTSTRAP = (
    "What follows the last row is treated as worth 0. The recording stops there, but the episode "
    "may not: `bootstrap_value` stands for the rest."
)
LAST_VALUE = (
    "The last row looks ahead to itself. What follows it is the state that `bootstrap_value` "
    "belongs to."
)
WRAPS_AROUND = (
    "The last row looks ahead to the first row, as `np.roll` would have it. What follows it is "
    "the state that `bootstrap_value` belongs to."
)
INTEGER_BUFFER = (
    "The rewards came as integers, and fractions were cut off on the way to your result. "
    "`np.zeros_like` and `.copy()` keep the dtype of what they are given. Ask for floats."
)

targets = Exercise(
    vtrace.vtrace_targets,
    cases.for_targets,
    points=3,
    needs=["gae.td_errors", "returns.discounted_returns"],
    hints=(
        "Not sure where to begin? Put your GAE beside the lesson's recursion. Two things change "
        "inside the loop, and one after it.",
        "Only the last row is right? Then the TD errors and ρ are fine, and the trace is not. "
        "What comes back from later steps passes through this step's own discount and its own "
        "c, and never through its ρ.",
        "Get the TD errors and weight each by its ρ. Treat these as the rewards of a discounted "
        "return, whose discounts are weakened by c and which has nothing after the last row. "
        "That return is a correction, so finish by applying it to the values.",
    ),
)
targets.mistake(
    "values-not-added-back",
    "The targets hold only the corrections. The recursion says how far each value should move; "
    "the target is where it ends up.",
    lambda a: a.solve() - a.values,
)
targets.mistake(
    "rho-missing-from-targets",
    "The TD errors in the targets count in full. Each should be weighted by its own step's ρ, or "
    "the critic learns the value of the behaviour policy.",
    lambda a: a.solve(rhos=1.0),
)
targets.mistake(
    "c-missing",
    "Later corrections flow back without the trace's weights. Each step's c says how much of "
    "them it lets through.",
    lambda a: a.solve(cs=1.0),
)
targets.mistake(
    "rho-and-c-swapped",
    "ρ and c have changed places. ρ weights a step's own TD error, and c what comes back from "
    "the steps after it.",
    lambda a: a.solve(rhos=a.cs, cs=a.rhos),
)
targets.mistake(
    "rewards-and-discounts-swapped",
    "Rewards and discounts have changed places in a call. `td_errors` takes the discounts before "
    "the rewards, and `discounted_returns` takes them after.",
    lambda a: traced(
        a, a.rhos * (a.discounts + a.rewards * earlier(a.values, a.bootstrap_value) - a.values)
    ),
    lambda a: traced(a, a.discounts * a.cs, a.rhos * errors(a)),
)
targets.mistake(
    "rewards-and-values-swapped",
    "`td_errors` was given the rewards in the place of the values, and the other way round. It "
    "takes the values first and the rewards last, which is not this function's order.",
    lambda a: traced(
        a, a.rhos * (a.values + a.discounts * earlier(a.rewards, a.bootstrap_value) - a.rewards)
    ),
)
targets.mistake(
    "rho-used-for-c",
    "The trace is weighted by ρ. It has weights of its own, c, with their own threshold.",
    lambda a: a.solve(cs=a.rhos),
)
targets.mistake(
    "c-used-for-rho",
    "A step's own TD error is weighted by c. That is ρ's job; c is for the trace only.",
    lambda a: a.solve(rhos=a.cs),
)
targets.mistake(
    "rho-weights-the-trace",
    "ρ multiplies the later corrections as well. It belongs to the step's own TD error only: "
    "look at your brackets.",
    lambda a: a.solve(cs=a.rhos * a.cs),
)
targets.mistake(
    "c-weights-own-error",
    "c multiplies the step's own TD error as well. It belongs only to what comes back from "
    "later steps.",
    lambda a: a.solve(rhos=a.rhos * a.cs),
)
targets.mistake(
    "c-off-by-one",
    "The trace takes its c from a neighbouring step. It is the action at step t that leads to "
    "step t + 1, so step t's own c decides how much comes back.",
    lambda a: a.solve(cs=earlier(a.cs)),
    lambda a: a.solve(cs=later(a.cs, 1)),
    lambda a: a.solve(cs=later(a.cs, a.cs[-1])),
)
targets.mistake(
    "trace-not-cut",
    "Corrections from the next episode flow back into this one. The trace has to pass through "
    "each step's own discount, which is 0 where an episode ends.",
    lambda a: traced(a, fading=a.cs),
    lambda a: traced(a, fading=a.cs * uncut(a)),
    lambda a: traced(a, fading=a.cs * one_discount(a)),
    lambda a: traced(a, fading=a.cs * a.discounts[0]),
    lambda a: traced(a, fading=a.cs * 0.99),
)
targets.mistake(
    "trace-not-discounted",
    "The trace stops at episode ends, but is not discounted elsewhere. `discounts` is more than a "
    "flag: multiply by its values.",
    lambda a: traced(a, fading=a.cs * (a.discounts > 0)),
)
targets.mistake(
    "done-off-by-one",
    slips.DONE_OFF_BY_ONE,
    lambda a: traced(a, fading=a.cs * earlier(a.discounts)),
    lambda a: traced(a, fading=a.cs * later(a.discounts, a.discounts[-1])),
    lambda a: traced(a, fading=earlier(a.cs * a.discounts)),
    lambda a: a.solve(discounts=earlier(a.discounts, a.discounts[-1])),
)
targets.mistake(
    "no-trace",
    "Each target uses its own TD error only. The corrections of the later steps should flow back "
    "into it: walk from the last step to the first, and carry them along.",
    lambda a: a.solve(cs=0.0),
)
targets.mistake(
    "trace-one-step-long",
    "Only the next step's TD error flows back. Carry the next step's whole correction, which "
    "holds those of all the steps after it.",
    lambda a: a.solve(cs=0.0) + a.discounts * a.cs * earlier(a.rhos * errors(a)),
)
targets.mistake(
    "sums-the-past",
    "Each target collects the TD errors before its step. A value looks ahead: walk through time "
    "from the last step to the first.",
    lambda a: a.values + recursion((a.rhos * errors(a))[::-1], (a.discounts * a.cs)[::-1], 0)[::-1],
)
targets.mistake(
    "reversed-result",
    "The recursion's results are stored last step first. You collected them while walking "
    "backward, so put them back in time order before you use them.",
    lambda a: a.solve()[::-1],
    lambda a: a.values + (a.solve() - a.values)[::-1],
)
targets.mistake(
    "trace-starts-from-bootstrap",
    "The recursion starts from `bootstrap_value`, which the last TD error has already counted. "
    "It carries corrections, and after the last row there are none.",
    lambda a: traced(a, start=a.bootstrap_value),
)
targets.mistake(
    "carries-the-target",
    "The next step's whole target flows back. Its value is already inside this step's TD error, "
    "so only its correction should: how far that target lies from that value.",
    lambda a: recursion(a.solve(cs=0.0), a.discounts * a.cs, a.bootstrap_value),
    lambda a: recursion(a.solve(cs=0.0), a.discounts * a.cs, 0),
)
targets.mistake(
    "rho-weights-part-of-error",
    "ρ weights only a part of the TD error. It applies to all three terms: look at your brackets.",
    lambda a: a.solve(rhos=1.0, rewards=a.rhos * a.rewards),
    lambda a: traced(a, a.rhos * (errors(a) + a.values) - a.values),
)
targets.mistake(
    "td-error-without-value",
    "The TD error leaves out the step's own value. It measures a surprise: what happened, against "
    "what the critic expected.",
    lambda a: a.solve(rewards=a.rewards + a.values),
)
targets.mistake(
    "next-value-not-shifted",
    "The TD error looks ahead to the step's own value. It needs the value of the next state.",
    lambda a: traced(a, a.rhos * errors(a, a.values)),
)
targets.mistake(
    "td-error-not-discounted",
    "The TD error counts the next state's value in full. It lies one step ahead, so it passes "
    "through this step's discount.",
    lambda a: traced(a, a.rhos * (a.rewards + earlier(a.values, a.bootstrap_value) - a.values)),
)
targets.mistake(
    "skips-last-step",
    "The last row's TD error is never used. The backward walk has to begin with that row.",
    lambda a: traced(a, np.vstack([(a.rhos * errors(a))[:-1], 0 * a.bootstrap_value])),
)
targets.mistake(
    "reward-one-step-late", slips.REWARD_LATE, lambda a: a.solve(rewards=later(a.rewards))
)
targets.mistake(
    "ignores-final-value", NO_BOOTSTRAP, lambda a: a.solve(bootstrap_value=0 * a.bootstrap_value)
)
targets.mistake(
    "bootstrap-from-last-value", LAST_VALUE, lambda a: a.solve(bootstrap_value=a.values[-1])
)
targets.mistake(
    "bootstrap-from-first-value", WRAPS_AROUND, lambda a: a.solve(bootstrap_value=a.values[0])
)
targets.mistake(
    "skips-first-step",
    slips.SKIPS_FIRST_STEP,
    lambda a: without_first(a.solve()),
    lambda a: a.values + without_first(a.solve() - a.values),
)
targets.mistake(
    "integer-buffer",
    INTEGER_BUFFER,
    lambda a: a.solve().astype(a.rewards.dtype),
    lambda a: a.values + (a.solve() - a.values).astype(a.rewards.dtype),
    lambda a: a.values + recursion(a.rhos * errors(a), a.discounts * a.cs, 0, a.rewards.dtype),
)


def by_double_loop(a: Arguments) -> list[np.ndarray]:
    terms, fading, steps = a.rhos * errors(a), a.discounts * a.cs, len(a.values)
    return [
        a.values[t] + sum(np.prod(fading[t:k], axis=0) * terms[k] for k in range(t, steps))
        for t in range(steps)
    ]


targets.also_right(
    lambda a: a.solve().tolist(), lambda a: a.solve().astype(np.float32), by_double_loop
)


def judged_by(a: Arguments, following: np.ndarray) -> np.ndarray:
    """The advantages, with `following` as the worth of what comes after each step."""
    return a.pg_rhos * errors(a, following)


advantages = Exercise(
    vtrace.vtrace_advantages,
    cases.for_advantages,
    points=2,
    hints=(
        "Reaching for a loop? None is needed: the targets have already done the looking ahead. "
        "This is very like `td_errors`.",
        "Only the last row is right? Check which array stands where. The future is judged by the "
        "next step's target, and the baseline is this step's plain value.",
        "Move the targets up by one row, and fill the gap at the end with the bootstrap value. "
        "Form a TD error that looks ahead to these, and weight the whole of it.",
    ),
)
advantages.mistake(
    "advantage-uses-next-value",
    "The advantage looks ahead to the critic's plain value of the next state. It should use the "
    "next step's target, which also knows the rewards that followed.",
    lambda a: a.solve(vs=a.values),
)
advantages.mistake(
    "advantage-uses-own-target",
    "The advantage looks ahead to its own step's target, which already holds this step's reward. "
    "What follows the action is judged by the next step's target.",
    lambda a: judged_by(a, a.vs),
    lambda a: judged_by(a, np.vstack([a.vs[:-1], a.bootstrap_value])),
)
advantages.mistake(
    "targets-shifted-backward",
    "The advantage looks at the target of the step before. It needs that of the step after, and "
    "`bootstrap_value` belongs at the end.",
    lambda a: judged_by(a, later(a.vs, a.bootstrap_value)),
)
advantages.mistake(
    "advantage-is-target-minus-value",
    "The advantage is built from the gap between a step's own target and its value. That gap has "
    "the critic's weights in it. Start afresh from the reward and the next step's target.",
    lambda a: a.vs - a.values,
    lambda a: a.pg_rhos * (a.vs - a.values),
)
advantages.mistake(
    "target-as-baseline",
    "The step's own target is subtracted. It depends on the action, so it cancels the very thing "
    "to be measured. The baseline is the plain value.",
    lambda a: a.solve(values=a.vs),
)
advantages.mistake(
    "no-baseline",
    "Nothing is subtracted, so these are action values. An advantage says how much better the "
    "action was than the critic expected of its state.",
    lambda a: a.solve(values=0 * a.values),
)
advantages.mistake(
    "rho-missing-from-advantages",
    "The advantages are not weighted. The behaviour policy chose these actions, so each needs its "
    "clipped importance weight.",
    lambda a: a.solve(pg_rhos=1.0),
)
advantages.mistake(
    "weight-on-part-of-advantage",
    "The weight multiplies only a part of the advantage. It applies to all three terms: look at "
    "your brackets.",
    lambda a: a.solve(values=0 * a.values) - a.values,
    lambda a: a.solve(pg_rhos=1.0, rewards=a.pg_rhos * a.rewards),
)
advantages.mistake(
    "vs-next-crosses-truncation",
    "At an episode's last step, the advantage looks ahead to a target of the next episode. Use "
    "each step's own discount: it is 0 there, whether the task ended or time ran out.",
    lambda a: a.solve(discounts=uncut(a)),
    lambda a: a.solve(discounts=one_discount(a)),
    lambda a: a.solve(discounts=a.discounts[0]),
    lambda a: a.solve(discounts=0.99),
)
advantages.mistake(
    "advantage-not-discounted",
    "The advantage counts the next step's target in full. It lies one step ahead, so it passes "
    "through this step's discount.",
    lambda a: a.solve(discounts=1.0),
    lambda a: a.solve(discounts=1.0 * (a.discounts > 0)),
)
advantages.mistake(
    "ignores-final-value", NO_BOOTSTRAP, lambda a: a.solve(bootstrap_value=0 * a.bootstrap_value)
)
advantages.mistake(
    "bootstrap-from-last-value",
    LAST_VALUE,
    lambda a: a.solve(bootstrap_value=a.values[-1]),
    lambda a: a.solve(bootstrap_value=a.vs[-1]),
)
advantages.mistake(
    "bootstrap-from-first-value", WRAPS_AROUND, lambda a: a.solve(bootstrap_value=a.vs[0])
)
advantages.mistake(
    "advantage-sign",
    "The advantages have the opposite sign. An action that did better than expected gets a "
    "positive one; the minus sign comes later, in the loss.",
    lambda a: -a.solve(),
)
advantages.mistake(
    "advantages-normalised",
    "The advantages are shifted and scaled to mean 0 and deviation 1. V-trace leaves them as "
    "they are.",
    lambda a: (a.solve() - a.solve().mean()) / (a.solve().std() + 1e-8),
)
advantages.mistake("integer-buffer", INTEGER_BUFFER, lambda a: a.solve().astype(a.rewards.dtype))
advantages.also_right(
    lambda a: a.solve().tolist(),
    lambda a: a.solve().astype(np.float32),
    lambda a: a.pg_rhos * (errors(a) + a.discounts * earlier(a.vs - a.values)),
)
