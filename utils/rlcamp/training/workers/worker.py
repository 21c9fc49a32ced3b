"""What runs in a worker's process."""

import os
import pickle
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from rlcamp.envs import EnvSpec, Spaces
from rlcamp.errors import InputError
from rlcamp.logs import Metrics, log_action_distribution_statistics
from rlcamp.rollouts import Episode, Experience
from rlcamp.rollouts.sampling import Cast, make_sampler
from rlcamp.training.acting import Delivery, padded_rows
from rlcamp.training.agent import Agent
from rlcamp.training.evaluation import play
from rlcamp.training.settings import Settings
from rlcamp.training.state import load_state
from rlcamp.training.workers.cluster import import_ray


class Job(NamedTuple):
    env: EnvSpec
    settings: Settings
    algorithm: Any  # None unless the worker is to compute gradients


class Published(NamedTuple):
    """A policy as the workers get it."""

    policy: Any
    updates: int
    baseline: dict[str, Any] | None  # its state, for workers that compute gradients


class Orders(NamedTuple):
    edition: int
    casting: bytes
    policies: dict[str, Any]  # references to a packed `Published` each, fetched only if it acts


class _Outbox:
    """Stands in for an agent's optimiser, and keeps each gradient instead of following it."""

    def __init__(self, optimizer: Any) -> None:
        self._optimizer, self.gradients = optimizer, list[np.ndarray]()

    def step(self, batch: dict[str, Any], _learning_rate: float) -> Metrics:
        metrics, gradient = self._optimizer.gradient(batch)
        self.gradients.append(gradient)
        return metrics

    def step_each(self, *_: Any) -> Metrics:
        raise InputError(
            "Each step of minimize_each needs the one before it, and a worker that sends "
            "gradients takes none. Call minimize instead."
        )


class Worker:
    def __init__(self, job: bytes | None = None, num_envs: int = 0, seed: Any = 0) -> None:
        threadpool_limits(1)
        self._packed_job, self._num_envs = job, num_envs
        self._rng = np.random.default_rng(seed)
        self._sampler: Any = None
        self._edition, self._casting = -1, Any
        self._agents: dict[Any, Agent] = {}

    def restart(self, seed: Any) -> None:
        self.close()
        self._sampler, self._rng, self._edition = None, np.random.default_rng(seed), -1

    def pid(self) -> int:
        return os.getpid()

    def agent_spaces(self) -> dict[Any, Spaces]:
        return self._ready().agent_spaces

    def act(self, orders: Orders, steps: int) -> Delivery:
        if orders.edition != self._edition:  # kept between calls, as it may count or draw
            self._edition, self._casting = orders.edition, pickle.loads(orders.casting)
        cast, fetched = _cast(self._casting, orders)
        sample = self._ready().sample(cast, steps)
        versions = {policy_id: each.updates for policy_id, each in fetched.items()}
        if self._job.algorithm is None:
            return Delivery(sample, versions, {})
        gradients = {
            policy_id: self._gradients(fetched[policy_id], sample, experience)
            for policy_id, experience in sample.experiences.items()
        }
        return Delivery(sample._replace(experiences={}), versions, gradients)

    def evaluate(self, orders: Orders, trial: bytes) -> list[Episode]:
        return play(pickle.loads(trial), _cast(pickle.loads(orders.casting), orders)[0])

    def close(self) -> None:
        if self._sampler:
            self._sampler.close()

    def _ready(self) -> Any:
        """Made on first use: an error in a constructor would look like the worker's death."""
        if self._sampler is None:
            self._job: Job = pickle.loads(self._packed_job or b"")
            env, settings = self._job.env, self._job.settings
            self._sampler = make_sampler(env, settings.env_config, self._num_envs, self._rng)
        return self._sampler

    def _gradients(self, published: Published, sample: Any, experience: Experience) -> Any:
        _, settings, algorithm = self._job
        spaces = published.policy.spaces
        if spaces.sizes not in self._agents:
            agent = Agent(algorithm, spaces, settings, self._rng.spawn(1)[0])
            vars(agent)["optimizer"] = _Outbox(agent.optimizer)
            self._agents[spaces.sizes] = agent
        agent = self._agents[spaces.sizes]
        agent.policy.set_weights(published.policy.params)
        load_state(agent.baseline, published.baseline or {})
        outbox: Any = agent.optimizer
        outbox.gradients = []
        metrics = agent.learn(experience, padded_rows(sample, experience, agent))
        metrics = log_action_distribution_statistics(experience.distributions) | metrics
        return outbox.gradients, metrics


def _cast(casting: Any, orders: Orders) -> tuple[Cast, dict[str, Published]]:
    fetched: dict[str, Published] = {}

    def policy(policy_id: str) -> Any:
        if policy_id not in fetched:
            fetched[policy_id] = pickle.loads(import_ray().get(orders.policies[policy_id]))
        return fetched[policy_id].policy

    return Cast(casting, policy, orders.edition), fetched
