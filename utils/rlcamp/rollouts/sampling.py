"""Acting for policies that are known by id: what a trainer and its workers call."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from rlcamp.envs import EnvSpec, Spaces, is_multi_agent, make
from rlcamp.policies import Policy
from rlcamp.rollouts.collector import Collector
from rlcamp.rollouts.episodes import Episode
from rlcamp.rollouts.experience import Experience
from rlcamp.trees import thawed

ONLY_AGENT = "agent_0"  # what a Gymnasium environment's agent is called


class Cast(NamedTuple):
    """Who plays what."""

    policy_for: Callable[[Any], str]  # an agent's id -> a policy's id
    policy: Callable[[str], Policy]
    edition: int = 0  # changes with the mapping, so that agents in mid-episode are asked again


class Sample(NamedTuple):
    steps: int  # of the environments, however many agents acted in each
    experiences: dict[str, Experience]  # for each policy that acted
    episodes: list[Episode]
    end_to_end: bool = False  # each experience is one column, as long as its agents' lives made it


class Sampler(Protocol):
    agent_spaces: dict[Any, Spaces]

    def sample(self, cast: Cast, steps: int, greedy: bool = False) -> Sample:
        """Take `steps` steps in every copy of the environment."""

    def close(self) -> None: ...


class SingleAgentSampler:
    """All copies follow one policy, which the mapping chooses anew for each rollout."""

    def __init__(self, collector: Collector) -> None:
        self._collector, self.close = collector, collector.close
        self.agent_spaces = {ONLY_AGENT: collector.spaces}

    def sample(self, cast: Cast, steps: int, greedy: bool = False) -> Sample:
        policy_id = cast.policy_for(ONLY_AGENT)
        experience = self._collector.collect(cast.policy(policy_id), steps, greedy)
        episodes = [lone_episode(*each, policy_id) for each in self._collector.finished]
        return Sample(experience.rewards.size, {policy_id: experience}, episodes)


def lone_episode(reward: float, length: int, policy_id: str) -> Episode:
    return Episode(reward, length, {ONLY_AGENT: reward}, {ONLY_AGENT: policy_id})


def make_sampler(
    env: EnvSpec, config: Mapping[str, Any], num_envs: int, rng: np.random.Generator
) -> Sampler:
    first = make(env, **thawed(config))
    if not is_multi_agent(first):
        return SingleAgentSampler(Collector(env, num_envs, rng, config, first))
    from rlcamp.envs.batch import make_copies
    from rlcamp.rollouts.multi_agent import MultiAgentSampler

    return MultiAgentSampler(make_copies(env, num_envs, config, first), rng)
