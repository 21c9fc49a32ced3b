"""Where a trainer's rollouts come from. In this process; `rlcamp.training.workers` has the rest."""

from contextlib import closing
from typing import Any, NamedTuple, Protocol

import numpy as np

from rlcamp.envs import EnvSpec, Spaces
from rlcamp.logs import Metrics
from rlcamp.policies import Policy
from rlcamp.rollouts import Experience
from rlcamp.rollouts.sampling import ONLY_AGENT, Sample, make_sampler
from rlcamp.training.agent import Agent
from rlcamp.training.roster import Roster
from rlcamp.training.settings import Settings


class Delivery(NamedTuple):
    sample: Sample
    versions: dict[str, int]  # how many updates each acting policy had had, where that is known
    gradients: dict[str, tuple[list[np.ndarray], Metrics]]  # from workers that send those


class Actors(Protocol):
    def agent_spaces(self) -> dict[Any, Spaces]: ...

    def act(self, roster: Roster, steps_left: int) -> Delivery:
        """Return one rollout."""

    def restart(self, rng: np.random.Generator) -> None:
        """Take the next rollout in new environments. Until then, nothing is drawn from `rng`."""

    def statistics(self) -> Metrics: ...

    def close(self) -> None: ...


def rollout_length(settings: Settings, steps_left: int) -> int:
    """The budget's last rollout may be short. Past the budget, they are whole again."""
    fit = steps_left // settings.num_envs
    return fit if 0 < fit < settings.rollout_steps else settings.rollout_steps


def padded_rows(sample: Sample, experience: Experience, agent: Agent) -> int:
    """The length to bring a rollout up to, since JAX compiles anew for each that it meets."""
    rows = len(experience.rewards)
    if not sample.end_to_end:
        return agent.settings.rollout_steps if agent.updates else rows
    unit = 2 ** max(rows.bit_length() - 2, 3)  # ... 32, 48, 64, 96, 128 ...
    return -(-rows // unit) * unit


def agent_spaces(env: EnvSpec, settings: Settings, actors: Actors) -> dict[Any, Spaces]:
    """From the settings, or else from the driver's environment, or else from a worker's."""
    if settings.observation_space is not None and settings.action_space is not None:
        return {ONLY_AGENT: Spaces(settings.observation_space, settings.action_space)}
    if settings.num_workers and settings.create_env_on_driver:
        with closing(make_sampler(env, settings.env_config, 1, np.random.default_rng(0))) as own:
            return own.agent_spaces
    return actors.agent_spaces()


class LocalActors:
    def __init__(self, env: EnvSpec, settings: Settings, rng: np.random.Generator) -> None:
        self._env, self._settings = env, settings
        self._sampler = make_sampler(env, settings.env_config, settings.num_envs, rng)
        self._restart_with: np.random.Generator | None = None
        self._rollouts = self._edition = 0
        self._stale: dict[str, tuple[Policy, int]] = {}

    def agent_spaces(self) -> dict[Any, Spaces]:
        return self._sampler.agent_spaces

    def act(self, roster: Roster, steps_left: int) -> Delivery:
        if self._restart_with:
            old = self._sampler
            LocalActors.__init__(self, self._env, self._settings, self._restart_with)
            old.close()
        cast, lag = roster.cast(), self._settings.policy_lag
        if self._rollouts % (lag + 1) == 0 or self._edition != roster.edition:
            self._stale, self._edition = {}, roster.edition
        self._rollouts += 1

        def stale(policy_id: str) -> Policy:
            if policy_id not in self._stale:
                agent = roster.agents[policy_id]
                self._stale[policy_id] = agent.policy.copy(), agent.updates
            return self._stale[policy_id][0]

        steps = rollout_length(self._settings, steps_left)
        sample = self._sampler.sample(cast._replace(policy=stale) if lag else cast, steps)
        return Delivery(sample, {name: each[1] for name, each in self._stale.items()}, {})

    def restart(self, rng: np.random.Generator) -> None:
        self._restart_with = rng

    def statistics(self) -> Metrics:
        return {}

    def close(self) -> None:
        self._sampler.close()
