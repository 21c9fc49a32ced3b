"""The acting loop for PettingZoo's parallel API, where agents come and go."""

from collections import defaultdict
from functools import cache
from typing import Any

import numpy as np

from rlcamp.envs import Spaces
from rlcamp.errors import InputError, NotFiniteError
from rlcamp.rollouts.collector import require_fit, require_sound
from rlcamp.rollouts.episodes import Episode
from rlcamp.rollouts.experience import Experience
from rlcamp.rollouts.sampling import Cast, Sample


class _Game:
    """One copy of the environment, and its episode so far."""

    def __init__(self, env: Any, seed: int) -> None:
        self.env, self._spaces = env, dict[Any, Spaces]()
        self.reset(seed)

    def spaces(self, agent: Any) -> Spaces:
        if agent not in self._spaces:
            self._spaces[agent] = Spaces(
                self.env.observation_space(agent), self.env.action_space(agent)
            )
        return self._spaces[agent]

    def reset(self, seed: int | None = None) -> None:
        observations, _ = self.env.reset(seed=seed)
        # Of the agents that act next.
        self.observations = {a: self.spaces(a).flatten(observations[a]) for a in self.env.agents}
        if not self.observations:
            raise InputError("The environment has no agents after its reset.")
        self.policies: dict[Any, str] = {}
        self.rewards: dict[Any, float] = defaultdict(float)
        self.length = 0

    def step(self, actions: dict[Any, Any]) -> dict[Any, tuple[float, bool, bool, np.ndarray]]:
        """Return each acting agent's reward, terminated, truncated and next observation."""
        observations, rewards, terminated, truncated, _ = self.env.step(actions)
        # An agent that is shown nothing as it leaves keeps what it last saw.
        shown = (agent for agent in {*actions, *self.env.agents} if agent in observations)
        seen = self.observations | {a: self.spaces(a).flatten(observations[a]) for a in shown}
        present = (agent for agent in self.env.agents if agent in seen)
        staying = [a for a in present if not (terminated.get(a) or truncated.get(a))]
        self.observations, self.length = {agent: seen[agent] for agent in staying}, self.length + 1
        for agent, reward in rewards.items():
            self.rewards[agent] += float(reward)
        outcomes = {}
        for agent in actions:
            over, left = bool(terminated.get(agent)), agent not in self.observations
            outcomes[agent] = float(rewards.get(agent, 0)), over, left and not over, seen[agent]
        return outcomes

    def finish(self) -> Episode:
        episode = Episode(sum(self.rewards.values()), self.length, {**self.rewards}, self.policies)
        self.reset()
        return episode


class MultiAgentSampler:
    """The mapping is asked once for each agent in each episode.

    A policy's experience is one column, `[N, 1]`: its agents' stretches laid end to end, with the
    last step of each marked as a time limit unless it terminated.
    """

    def __init__(self, envs: list[Any], rng: np.random.Generator) -> None:
        seeds = rng.integers(2**31, size=len(envs)).tolist()
        self._games = [_Game(env, seed) for env, seed in zip(envs, seeds, strict=True)]
        self._rng, self._edition = rng, 0
        first = self._games[0]
        agents = getattr(first.env, "possible_agents", first.observations)
        kinds: list[Spaces] = []  # agents with equal spaces get one object
        for agent in agents:
            if first.spaces(agent) not in kinds:
                kinds.append(first.spaces(agent))
        self.agent_spaces = {agent: kinds[kinds.index(first.spaces(agent))] for agent in agents}

    def sample(self, cast: Cast, steps: int, greedy: bool = False) -> Sample:
        cast = cast._replace(policy=cache(cast.policy))
        if cast.edition != self._edition:
            self._edition = cast.edition
            for game in self._games:
                game.policies = {
                    a: p for a, p in game.policies.items() if a not in game.observations
                }
        # policy -> (game, agent) -> rows in the order of Experience's fields
        stretches: dict[str, dict[Any, list[tuple]]] = defaultdict(lambda: defaultdict(list))
        episodes = []
        for _ in range(steps):
            for game, choices in self._choose(cast, greedy).items():
                outcomes = game.step({agent: choice[0] for agent, choice in choices.items()})
                for agent, (_, observation, action, outputs) in choices.items():
                    row = observation, action, *outcomes[agent], *outputs
                    stretches[game.policies[agent]][game, agent].append(row)
                if not game.observations:
                    episodes.append(game.finish())
        experiences = {
            policy_id: _end_to_end(list(own.values()), cast.policy(policy_id).family)
            for policy_id, own in stretches.items()
        }
        return Sample(steps * len(self._games), experiences, episodes, end_to_end=True)

    def play_episode(self, cast: Cast, max_steps: int, greedy: bool) -> Episode:
        """Play the only copy to its episode's end, or for `max_steps`, and record no steps."""
        (game,) = self._games
        while game.observations and game.length < max_steps:
            choices = self._choose(cast, greedy)[game]
            game.step({agent: choice[0] for agent, choice in choices.items()})
            outputs = [choice[3][0].sum() for choice in choices.values()]
            if not np.isfinite(sum(outputs) + sum(game.rewards.values())):
                raise NotFiniteError("a reward or a policy's output is a NaN or an infinity")
        return game.finish()

    def close(self) -> None:
        for game in self._games:
            game.env.close()

    def _choose(self, cast: Cast, greedy: bool) -> dict[_Game, dict[Any, tuple]]:
        """Run each policy once, on all of its agents together."""
        seats = defaultdict(list)
        for game in self._games:
            for agent in game.observations:
                if agent not in game.policies:
                    policy_id = cast.policy_for(agent)
                    require_fit(cast.policy(policy_id), game.spaces(agent), f"The agent {agent!r}")
                    game.policies[agent] = policy_id
                seats[game.policies[agent]].append((game, agent))
        choices: dict[_Game, dict[Any, tuple]] = {game: {} for game in self._games}
        for policy_id, players in seats.items():
            observations = np.array([game.observations[agent] for game, agent in players])
            distribution = cast.policy(policy_id).distribution(observations)
            actions = distribution.mode() if greedy else distribution.sample(self._rng)
            for i, (game, agent) in enumerate(players):
                sent = game.spaces(agent).to_env(actions[i : i + 1])[0]
                choices[game][agent] = (
                    sent,
                    observations[i],
                    actions[i],
                    [x[i] for x in distribution],
                )
        return choices


def _end_to_end(stretches: list[list[tuple]], family: Any) -> Experience:
    rows = [row for stretch in stretches for row in stretch]
    columns: list[Any] = [np.array(column)[:, None] for column in zip(*rows, strict=True)]
    experience = Experience._make([*columns[:6], family(*columns[6:])])
    lasts = np.cumsum([len(stretch) for stretch in stretches]) - 1
    experience.truncated[lasts] = ~experience.terminated[lasts]
    require_sound(experience)
    return experience
