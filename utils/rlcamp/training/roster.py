"""A trainer's policies: which exist, which agent each one plays, and which of them learn."""

import copy
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rlcamp import engines
from rlcamp.envs import Spaces
from rlcamp.errors import InputError, unknown
from rlcamp.policies import Policy
from rlcamp.rollouts.sampling import Cast
from rlcamp.training.agent import Agent, Algorithm
from rlcamp.training.policy_map import PolicyMap
from rlcamp.training.settings import Settings
from rlcamp.training.signatures import require_call

PolicyMapping = Callable[[Any], str] | Mapping[Any, str]


@dataclass(frozen=True)
class Casting:
    """An agent's id -> a policy's id. With no `rule`: the agent's namesake, or the first policy."""

    rule: PolicyMapping | None
    ids: tuple[str, ...]

    def __call__(self, agent: Any) -> str:
        if self.rule is None:
            return agent if agent in self.ids else self.ids[0]
        if not callable(self.rule) and agent not in self.rule:
            raise InputError(f"policy_mapping_fn has no entry for the agent {agent!r}.")
        policy_id = self.rule(agent) if callable(self.rule) else self.rule[agent]
        if policy_id not in self.ids:
            raise InputError(
                f"policy_mapping_fn sends the agent {agent!r} to {policy_id!r}. "
                f"{unknown('policy', str(policy_id), self.ids)}"
            )
        return str(policy_id)


class Roster:
    def __init__(self, algorithm: Algorithm, settings: Settings) -> None:
        engine = engines.get(settings.engine)

        def new_agent(spaces: Spaces, policy: Policy | None = None, seed: Any = 0) -> Agent:
            return Agent(algorithm, spaces, settings, np.random.default_rng(seed), engine, policy)

        _checked(settings.policy_mapping_fn, None, [])
        self.new_agent = new_agent
        self.agents = PolicyMap(settings.policy_map_capacity, new_agent)
        self.rule: PolicyMapping | None = settings.policy_mapping_fn
        self.to_train: tuple[str, ...] | None = settings.policies_to_train
        self.edition = 0  # counts the changes to the mapping, and to the set of policies

    @property
    def casting(self) -> Casting:
        return Casting(self.rule, tuple(self.agents))

    def cast(self) -> Cast:
        return Cast(self.casting, lambda policy_id: self.agents[policy_id].policy, self.edition)

    def emptied(self) -> Roster:
        """A roster with this one's mapping and no policies."""
        roster = copy.copy(self)
        roster.agents = PolicyMap(self.agents.capacity, self.new_agent)
        roster.edition += 1
        return roster

    def trains(self, policy_id: str) -> bool:
        return policy_id in (self.agents if self.to_train is None else self.to_train)

    def add(
        self,
        policy_id: str,
        spaces: Spaces | Mapping[Any, Spaces],
        seed: Any,
        rule: PolicyMapping | None = None,
        to_train: Iterable[str] | None = None,
    ) -> None:
        """`spaces` are the policy's own, or those of each of the environment's agents."""
        if not isinstance(policy_id, str) or not policy_id:
            raise InputError(f"A policy's id is a name such as 'p1', not {policy_id!r}.")
        if policy_id in self.agents:
            raise InputError(f"There is a policy {policy_id!r} already. Remove it first.")
        ids = [*self.agents, policy_id]
        to_train = _checked(rule, to_train, ids)
        if not isinstance(spaces, Spaces):
            spaces = _spaces_played(policy_id, self.rule if rule is None else rule, spaces)
        self.agents.add(policy_id, self.new_agent(spaces, seed=seed))
        self._assign(rule, to_train)
        self.edition += 1

    def remove(
        self, policy_id: str, rule: PolicyMapping | None, to_train: Iterable[str] | None
    ) -> None:
        self.agents.require(policy_id)
        if len(self.agents) == 1:
            raise InputError(f"{policy_id!r} is the only policy, and a trainer needs one.")
        if to_train is None and self.to_train is not None:
            to_train = [each for each in self.to_train if each != policy_id]
        to_train = _checked(rule, to_train, [each for each in self.agents if each != policy_id])
        self.agents.remove(policy_id)
        self._assign(rule, to_train)
        self.edition += 1

    def reassign(self, rule: PolicyMapping | None, to_train: Iterable[str] | None) -> None:
        self._assign(rule, _checked(rule, to_train, list(self.agents)))
        self.edition += rule is not None

    def _assign(self, rule: PolicyMapping | None, to_train: tuple[str, ...] | None) -> None:
        if rule is not None:
            self.rule = rule if callable(rule) else dict(rule)
        if to_train is not None:
            self.to_train = to_train


def _checked(rule: Any, to_train: Any, ids: list[str]) -> tuple[str, ...] | None:
    if not (rule is None or callable(rule) or isinstance(rule, Mapping)):
        raise InputError(f"policy_mapping_fn is a function of an agent's id, not {rule!r}.")
    if callable(rule):
        require_call(rule, "policy_mapping_fn is called with an agent's id alone", "agent")
    if to_train is None:
        return None
    if isinstance(to_train, str) or not isinstance(to_train, Iterable):
        raise InputError(f"policies_to_train is a list of ids, not {to_train!r}.")
    to_train = tuple(to_train)
    for policy_id in set(to_train) - set(ids):
        raise InputError(f"policies_to_train: {unknown('policy', str(policy_id), ids)}")
    return to_train


def _spaces_played(policy_id: str, rule: Any, agents: Mapping[Any, Spaces]) -> Spaces:
    """The spaces of all agents if they are alike, or else of those that this policy plays."""
    everyone = list(agents.values())
    if all(spaces is everyone[0] for spaces in everyone):  # a sampler gives equal ones one object
        return everyone[0]
    choose = rule if callable(rule) else dict(rule or {policy_id: policy_id}).get
    played = [spaces for agent, spaces in agents.items() if choose(agent) == policy_id] or everyone
    if len({spaces.sizes for spaces in played}) == 1:
        return played[0]
    described = "; ".join(f"{agent!r} has {spaces}" for agent, spaces in list(agents.items())[:8])
    raise InputError(
        f"The agents differ ({described}), so it is not clear which the policy {policy_id!r} is "
        "for. Give each kind a policy, with `policies` and `policy_mapping_fn`; or give add_policy "
        "an observation_space and an action_space."
    )
