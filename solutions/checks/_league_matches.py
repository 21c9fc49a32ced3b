"""Who plays whom: the mapping, and the league's choice of opponent."""

from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from solutions import league

NAMES = ["red", "blue", "green", "amber", "white", "black", "grey"]


def agents(rng: np.random.Generator) -> Iterator[Case]:
    for number in (0, 1, 2, 4):
        yield Case(agent_id=f"agent_{number}", policy_ids=["red", "blue"], team_size=2)
    for number in (3, 5, 7, 8, 10, 14, 23, 31):
        yield Case(agent_id=f"agent_{number}", policy_ids=NAMES[:3], team_size=2)
    for _ in range(12):
        yield Case(
            agent_id=f"{rng.choice(['agent', 'cart', 'player'])}_{rng.integers(10, 400)}",
            policy_ids=NAMES[: rng.integers(4, 8)],
            team_size=int(rng.integers(1, 5)),
        )
    for note, agent_id in (
        ("two underscores", "robot_arm_12"),
        ("a digit in the name", "team2_agent_7"),
        ("a second number", "floor_3_cart_1"),
    ):
        yield Case(note, edge=True, agent_id=agent_id, policy_ids=NAMES, team_size=1)
    yield Case("one policy", edge=True, agent_id="agent_5", policy_ids=["shared"], team_size=1)


def number(a: Arguments) -> int:
    return int(a.agent_id.split("_")[-1])


def team(a: Arguments) -> int:
    return number(a) // a.team_size


def nth(a: Arguments, index: int) -> str:
    return a.policy_ids[index % len(a.policy_ids)]


mapping = Exercise(
    league.policy_for_agent,
    agents,
    hints=(
        "Not sure where to begin? There are three steps: from the id to a number, from the number "
        "to a team, and from the team to a place in the list.",
        "Right for the first few agents only? A number can have several digits, a name can have "
        "underscores of its own, and there can be more teams than policies.",
        "Split the id at its underscores, and turn the last piece into an integer. Count how many "
        "whole teams come before that agent. Wrap that count round the list with a remainder.",
    ),
)
mapping.mistake(
    "last-digit-only",
    "Only the id's last character is read, so agent 14 is taken for agent 4. The number is all "
    "that follows the last underscore.",
    lambda a: a.solve(agent_id=f"agent_{a.agent_id[-1]}"),
)
mapping.mistake(
    "every-digit-read",
    "Digits in the name are taken for the agent's number, or for part of it. The number is what "
    "follows the last underscore.",
    lambda a: a.solve(agent_id="_" + "".join(filter(str.isdigit, a.agent_id))),
    lambda a: a.solve(
        agent_id="_" + "".join(x if x.isdigit() else " " for x in a.agent_id).split()[0]
    ),
)
mapping.mistake(
    "teams-ignored",
    "Each agent moves on to the next policy. The agents of a team share one: move on only after "
    "`team_size` of them.",
    lambda a: a.solve(team_size=1),
)
mapping.mistake(
    "place-within-team",
    "The policy depends on the agent's place within its team, which is what a remainder gives. It "
    "should depend on which team that is.",
    lambda a: nth(a, number(a) % a.team_size),
)
mapping.mistake(
    "counts-from-one",
    "The teams are shifted. Agents are numbered from 0, and agent 0 opens the first team, which "
    "gets the first policy.",
    lambda a: nth(a, (number(a) - 1) // a.team_size),
    lambda a: nth(a, (number(a) + 1) // a.team_size),
    lambda a: nth(a, team(a) - 1),
    lambda a: nth(a, team(a) + 1),
)
mapping.mistake(
    "team-rounded",
    "The team's number is rounded up for some agents. Count only the whole teams that come "
    "before the agent.",
    lambda a: nth(a, round(number(a) / a.team_size)),
    lambda a: nth(a, -(-number(a) // a.team_size)),
)
mapping.mistake(
    "no-wrap-round",
    "Once the list runs out, every team gets the last policy. The list should start again.",
    lambda a: a.policy_ids[min(team(a), len(a.policy_ids) - 1)],
)
mapping.mistake(
    "wrapped-too-soon",
    "The agent's number is wrapped round the list before its team is found. Find the team first: "
    "it is teams that take turns at the policies.",
    lambda a: nth(a, number(a) % len(a.policy_ids) // a.team_size),
)
mapping.mistake(
    "wrong-wrap",
    "The teams do not go round the whole list. They start again after as many teams as there are "
    "policies, and a team has `team_size` agents.",
    lambda a: nth(a, team(a) % 2),
    lambda a: nth(a, team(a) % a.team_size),
    lambda a: nth(a, number(a) // len(a.policy_ids) % a.team_size),
)
mapping.mistake(
    "index-instead-of-id",
    "This is the policy's place in the list. The trainer needs its id, the string at that place.",
    lambda a: a.policy_ids.index(a.solve()),
)
mapping.also_right(
    lambda a: nth(a, team(a)),
    lambda a: str(np.resize(np.repeat(a.policy_ids, a.team_size), number(a) + 1)[-1]),
)


def leagues(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(scores=np.array([0.8, 0.6, 0.4]), power=2.0)
    for members, power in ((4, 1.0), (5, 3.0), (6, 0.5), (50, 2.5)):
        yield Case(scores=draw(rng, members, low=0.05, high=0.9), power=power)
    yield Case("one member always beaten", edge=True, scores=np.array([1, 0.5, 0]), power=2.0)
    yield Case("every member always beaten", edge=True, scores=np.ones(4), power=2.0)
    yield Case("all usually beaten", edge=True, scores=np.array([0.9, 0.8]), power=2.0)
    yield Case("a single member", edge=True, scores=np.array([0.7]), power=2.0)


def shares(weights: Any) -> np.ndarray:
    """In proportion to the weights, or evenly if all are 0."""
    return weights / weights.sum() if weights.any() else np.full(len(weights), 1 / len(weights))


def hardness(a: Arguments) -> np.ndarray:
    return np.power(1 - a.scores, a.power)


chances = Exercise(
    league.opponent_chances,
    leagues,
    hints=(
        "Not sure where to begin? Follow the lesson's example with three members: first a weight "
        "for each, then the chances.",
        "Getting NaN? When the learner always wins, every weight is 0, and so is their total. "
        "That case needs a branch of its own.",
        "Find how far each score falls short of always winning, and raise that to the power. If "
        "nothing is left, give all members the same weight. Then scale the weights to add up to 1.",
    ),
)
chances.mistake(
    "favours-the-beaten",
    "The members that the learner already beats get the most games. `scores` are the learner's, "
    "so a hard member is one with a low score.",
    lambda a: shares(a.scores**a.power),
)
chances.mistake(
    "not-normalised",
    "The weights are not scaled to add up to 1. Divide them by their total, as the last step.",
    hardness,
    lambda a: hardness(a) / len(a.scores),
    lambda a: hardness(a) / hardness(a).max(),
    lambda a: shares(1 - a.scores) ** a.power,
    lambda a: hardness(a) / (1 - a.scores).sum(),
)
chances.mistake(
    "power-ignored",
    "The result does not depend on `power`. It is an exponent: as a factor, it would cancel.",
    lambda a: a.solve(power=1.0),
    lambda a: a.solve(power=2.0),
)
chances.mistake(
    "power-on-the-score",
    "The power is applied to the score. It belongs on the score's whole shortfall from 1: check "
    "your brackets.",
    lambda a: shares(1 - a.scores**a.power),
)
chances.mistake(
    "power-inverted",
    "A larger `power` evens out your chances. It should favour the hardest members more.",
    lambda a: a.solve(power=1 / a.power),
)
chances.mistake(
    "softmax-of-weights",
    "This is a softmax. The weights are not logits: they are never negative, and need only be "
    "scaled to add up to 1.",
    lambda a: shares(np.exp(hardness(a))),
    lambda a: shares(np.exp(-a.power * a.scores)),
)
chances.mistake(
    "all-beaten",
    "When the learner always beats every member, all weights are 0, and your chances do not add up "
    "to 1. They should then be equal shares.",
    lambda a: hardness(a) / hardness(a).sum(),
    lambda a: a.solve() if hardness(a).any() else hardness(a),
    lambda a: a.solve() if hardness(a).any() else hardness(a) + 1,
)
chances.mistake(
    "even-shares-too-soon",
    "A single member that is always beaten makes all chances equal. That member should get no "
    "games. Equal shares are for when every weight is 0.",
    lambda a: shares(hardness(a) * hardness(a).all()),
)
chances.mistake(
    "small-weights-swamped",
    "A constant is added to every weight, and it shifts the chances when the weights are "
    "small. Treat the case of all zeros separately.",
    *(lambda a, x=x: shares(hardness(a) + x) for x in (1e-4, 1e-3, 1e-2)),
)
chances.also_right(
    lambda a: shares(hardness(a)).tolist(),
    lambda a: shares(hardness(a).astype(np.float32)),
    lambda a: shares(hardness(a) + 1e-8),
)


def lotteries(rng: np.random.Generator) -> Iterator[Case]:
    example: Any = {"chances": np.array([1, 4, 9]) / 14, "self_play": 0.5}
    for coin, number in ((0.7, 0.3), (0.2, 0.3), (0.7, 0.05), (0.6, 0.9), (0.1, 0.8)):
        yield Case(**example, coin=coin, draw=number)
    for members in (4, 5, 6, 8, 12, 20) * 3:
        yield Case(
            chances=(1 + rng.multinomial(100 - members, rng.dirichlet(np.ones(members)))) / 100,
            self_play=float(draw(rng, low=0.1, high=0.45)),
            coin=round(float(draw(rng, low=0.2, high=0.99)) + 0.005, 3),
            draw=round(float(draw(rng, low=0, high=0.99)) + 0.005, 3),
        )
    exact: Any = {"chances": np.array([2, 1, 4, 1]) / 8, "self_play": 0.25, "coin": 0.75}
    yield Case(**exact | {"coin": 0.375}, draw=0.95)
    yield Case(**exact | {"self_play": 0.875}, draw=0.3)
    yield Case(**exact, draw=0.4)
    yield Case("a draw on a border", edge=True, **exact, draw=0.375)
    yield Case("the coin equals self_play", edge=True, **exact | {"coin": 0.25}, draw=0.5)
    yield Case("no self-play", edge=True, **exact | {"self_play": 0.0}, draw=0.1)
    gaps = exact | {"chances": np.array([0, 0.5, 0, 0.5])}
    yield Case("members with no chance", edge=True, **gaps, draw=0.0)
    yield Case("members with no chance", edge=True, **gaps, draw=0.7)
    yield Case("a single member", edge=True, **exact | {"chances": np.ones(1)}, draw=0.6)


def unless_itself(a: Arguments, index: Any) -> Any:
    return -1 if a.coin < a.self_play else index


def first_true(flags: Any, otherwise: int) -> int:
    return int(np.argmax(flags)) if flags.any() else otherwise


choice = Exercise(
    league.choose_opponent,
    lotteries,
    hints=(
        "Not sure where to begin? There are two decisions, each with a random number of its own. "
        "Settle the coin first.",
        "Picking the wrong member? A stretch does not end at the member's own chance, but at the "
        "total of all chances up to and including it.",
        "If the coin says so, return ITSELF. Otherwise go through the members with a running total "
        "of their chances, and stop at the first whose total is strictly above the draw.",
    ),
)
choice.mistake(
    "coin-reversed",
    "The learner plays itself on the wrong side of the coin. `self_play` is the share of such "
    "games, and they are those with a low coin.",
    lambda a: a.solve(coin=a.self_play, self_play=a.coin),
    lambda a: a.solve(coin=-1, self_play=0) if a.coin >= a.self_play else a.solve(self_play=0),
    lambda a: a.solve(coin=1 - a.coin),
)
choice.mistake(
    "coin-ignored",
    "The learner never plays itself. Look at `coin` before you pick a member.",
    lambda a: a.solve(self_play=0),
)
choice.mistake(
    "random-numbers-confused",
    "`coin` and `draw` do not keep to their own jobs. The coin decides on self-play, and the draw "
    "picks the member. One number for both would tie the two decisions together.",
    lambda a: a.solve(coin=a.draw),
    lambda a: a.solve(draw=a.coin),
    lambda a: a.solve(coin=a.draw, draw=a.coin),
)
choice.mistake(
    "chances-not-accumulated",
    "The draw is compared with each member's own chance. The stretches lie end to end, so compare "
    "it with the running total.",
    lambda a: unless_itself(a, first_true(a.draw < a.chances, 0)),
    lambda a: unless_itself(a, first_true(a.draw < a.chances, len(a.chances) - 1)),
    lambda a: unless_itself(a, first_true(a.draw < a.chances, -1)),
    # Not np.searchsorted, whose answer for an unsorted array depends on NumPy's version.
    lambda a: unless_itself(a, bisect_right(a.chances, a.draw)),
)
choice.mistake(
    "draw-ignored",
    "The likeliest member is chosen every time. The others have chances too: let `draw` decide.",
    lambda a: unless_itself(a, a.chances.argmax()),
)
choice.mistake(
    "chances-ignored",
    "Every member gets a stretch of the same length. Each stretch is as long as its chance.",
    lambda a: unless_itself(a, int(a.draw * len(a.chances))),
)
choice.mistake(
    "comparison-reversed",
    "The search stops at the first stretch that ends below the draw. You want the first that ends "
    "above it.",
    lambda a: unless_itself(a, np.argmax(a.chances.cumsum() <= a.draw)),
    lambda a: unless_itself(a, first_true(a.chances.cumsum() <= a.draw, len(a.chances) - 1)),
)
choice.mistake(
    "index-off-by-one",
    "The index is that of the right member's neighbour. Members are counted from 0, and the first "
    "one's stretch runs from 0 up to its chance.",
    lambda a: unless_itself(a, a.solve() + 1),
    lambda a: unless_itself(a, a.solve() - 1),
    lambda a: unless_itself(a, min(a.solve() + 1, len(a.chances) - 1)),
)
choice.mistake(
    "border-included",
    "A draw that falls exactly on a border goes to the stretch that ends there. It belongs to the "
    "one that starts there, or a member with no chance could be picked.",
    lambda a: unless_itself(a, np.searchsorted(a.chances.cumsum(), a.draw)),
)
choice.mistake(
    "coin-border-included",
    "A coin equal to `self_play` counts as below it. Then even a share of 0 could give self-play.",
    lambda a: -1 if a.coin <= a.self_play else a.solve(),
)
choice.also_right(
    lambda a: unless_itself(a, (a.chances.cumsum() <= a.draw).sum()),
    lambda a: unless_itself(a, np.digitize(a.draw, a.chances.astype(np.float32).cumsum())),
)
