"""Lesson 12, first half: who plays whom, a league of past selves, and ratings."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rlcamp.rollouts import Episode
from rlcamp.shapes import Array
from rlcamp.training import Callbacks, Trainer

ITSELF = -1  # in place of a member's index: the learner plays itself


def policy_for_agent(agent_id: str, policy_ids: list[str], team_size: int) -> str:
    """Return the id of the policy that plays this agent: one of the strings in `policy_ids`.

    agent_id:  ends in an underscore and the agent's number, from 0: "agent_3", "robot_arm_12"
    team_size: agents with consecutive numbers form teams of this size, starting with agent 0

    A team shares a policy. The first team gets the first in the list, the next team the next, and
    when the list runs out it starts again.
    """
    # Replace the next line with your code.
    raise NotImplementedError("league.policy_for_agent is not written yet.")


def opponent_chances(scores: Array, power: float) -> Array:
    """Return the chance of meeting each of a league's M members, [M], the hard ones most often.

    scores: [M], the learner's mean score against each, from 0 (always loses) to 1 (always wins)
    power:  above 0. The larger it is, the more the hardest members are favoured.

    If the learner always beats every member, they are all equally likely.
    """
    # Replace the next line with your code.
    raise NotImplementedError("league.opponent_chances is not written yet.")


def choose_opponent(chances: Array, self_play: float, coin: float, draw: float) -> int:
    """Return the index of the member to play, as an integer, or ITSELF (which is -1).

    chances:    [M], adding up to 1. Some may be 0.
    self_play:  the share of all games that the learner plays against itself
    coin, draw: two uniform random numbers from [0, 1). Draw none of your own.

    The learner plays itself if `coin` is below `self_play`. Otherwise, lay the chances end to end
    from 0, in order, and take the member whose stretch holds `draw`. A stretch includes its start,
    but not its end.
    """
    # Replace the next line with your code.
    raise NotImplementedError("league.choose_opponent is not written yet.")


def should_freeze(
    scores: Array, games: Array, threshold: float, min_games: int, waited: int, patience: int
) -> bool:
    """Return True if a copy of the learner should join the league now, and False if not.

    scores: [M], the learner's mean score against each member in the latest evaluation
    games:  [M], how many games each of those means rests on
    waited: how many evaluations there have been since the last copy was made

    It joins if it has beaten every member. To beat one takes a score of at least `threshold`, over
    at least `min_games` games. It also joins, whatever the results, once `waited` has reached
    `patience`.
    """
    # Replace the next line with your code.
    raise NotImplementedError("league.should_freeze is not written yet.")


def elo_ratings(ratings: Array, pairs: Array, scores: Array, k: float) -> Array:
    """Return the M players' Elo ratings after N games, as a new array of floats, [M].

    ratings: [M], before the first game
    pairs:   [N, 2], integers: the indices of each game's two players
    scores:  [N], what the first of the two scored: 1 for a win, 0.5 for a tie, 0 for a loss
    k:       the step size

    Take the games in order. Each one moves both of its players, starting from the ratings that
    the games before it have left. Use the usual scale, on which 400 points are odds of 10 to 1.
    """
    # Replace the next line with your code.
    raise NotImplementedError("league.elo_ratings is not written yet.")


@dataclass
class League(Callbacks):
    """Given: frozen copies of the policy "learner", who take the seat of its opponent.

    It is for games between `player_0` and `player_1` that pay 1, 0 or -1. Call `freeze` once
    before training, to give it a first member.
    """

    self_play: float = 0.5
    power: float = 2.0
    threshold: float = 0.55
    min_games: int = 20
    patience: int = 2
    rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def __post_init__(self) -> None:
        self.members: list[str] = []
        self.scores = np.zeros(0)
        self.waited = self.turn = 0

    def for_training(self, agent_id: str) -> str:
        """A policy mapping: the learner meets itself, or a member that it finds hard."""
        if agent_id == "player_0":
            return "learner"
        chances = np.asarray(opponent_chances(self.scores, self.power))
        index = choose_opponent(chances, self.self_play, self.rng.random(), self.rng.random())
        return "learner" if index == ITSELF else self.members[int(index)]

    def for_evaluation(self, agent_id: str) -> str:
        """Another mapping: the learner meets all members in turn."""
        if agent_id == "player_0":
            return "learner"
        self.turn += 1
        return self.members[self.turn % len(self.members)]

    def on_evaluate_end(
        self, trainer: Trainer, evaluation: dict[str, Any], episodes: list[Episode]
    ) -> None:
        met = [self.members.index(episode.policies["player_1"]) for episode in episodes]
        points = [(episode.agent_rewards["player_0"] + 1) / 2 for episode in episodes]
        games = np.bincount(met, minlength=len(self.members))
        totals = np.bincount(met, points, len(self.members))
        self.scores = np.where(games > 0, totals / np.maximum(games, 1), 0.5)
        self.waited += 1
        if should_freeze(
            self.scores, games, self.threshold, self.min_games, self.waited, self.patience
        ):
            self.freeze(trainer)
        evaluation["league_size"] = len(self.members)

    def freeze(self, trainer: Trainer) -> None:
        """Add a copy of the learner as it is now. The two are level, so its score starts at 0.5."""
        name = f"after_{trainer.steps}"
        if name in self.members:  # evaluated again, with no training in between
            return
        member = trainer.add_policy(name, policies_to_train=["learner"])
        member.set_weights(trainer.get_policy("learner").get_weights())
        self.members.append(name)
        self.scores, self.waited = np.append(self.scores, 0.5), 0
