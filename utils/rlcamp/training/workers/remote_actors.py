"""Rollouts from workers: in step with the learner, or as they come."""

from collections import defaultdict
from typing import Any

import numpy as np

from rlcamp.envs import EnvSpec, Spaces
from rlcamp.errors import InputError
from rlcamp.logs import Metrics
from rlcamp.rollouts import Experience
from rlcamp.rollouts.sampling import Sample
from rlcamp.training.acting import Delivery, rollout_length
from rlcamp.training.agent import Algorithm
from rlcamp.training.evaluation import shares
from rlcamp.training.roster import Roster
from rlcamp.training.settings import Settings
from rlcamp.training.workers.pool import Pool
from rlcamp.training.workers.shipping import pack, portable
from rlcamp.training.workers.worker import Job, Orders
from rlcamp.trees import leaves, refill

_FOR_THE_DRIVER: dict[str, Any] = {
    "callbacks": (),
    "policy_mapping_fn": None,
    "evaluation_config": {},
}


class RemoteActors:
    """An update always sees `num_envs` environments: synchronous workers share them out, and
    asynchronous ones run that many each."""

    def __init__(
        self, algorithm: Algorithm, env: EnvSpec, settings: Settings, rng: np.random.Generator
    ) -> None:
        self._settings, self._rng, count = settings, rng, settings.num_workers
        self._gradients = getattr(algorithm, "sends_gradients", False) and settings.asynchronous
        if self._gradients and (settings.normalize_observations or settings.normalize_rewards):
            raise InputError(
                "Workers that send gradients keep their steps to themselves, so there is nothing "
                "to normalise by. Set normalize_observations and normalize_rewards to False."
            )
        sizes = (
            [settings.num_envs] * count
            if settings.asynchronous
            else shares(settings.num_envs, count)
        )
        job = Job(
            portable(env),
            settings.model_copy(update=_FOR_THE_DRIVER),
            algorithm if self._gradients else None,
        )
        packed = pack(job, "The environment or its env_config")
        self.pool = Pool(count, settings, lambda i: (packed, sizes[i], self._seed()))
        self._orders = Orders(-1, b"", {})
        self._rollouts, self._restarting = 0, False
        self._promised: dict[int, int] = {}  # the steps that each busy worker will bring

    def agent_spaces(self) -> dict[Any, Spaces]:
        self.pool.start(0, "agent_spaces")
        return self.pool.next_result()[1]

    def act(self, roster: Roster, steps_left: int) -> Delivery:
        settings, pool, orders = self._settings, self.pool, self._orders
        if self._restarting:
            for index in range(settings.num_workers):
                pool.start(index, "restart", self._seed())
            pool.all_results()
            self._restarting = False
        if recast := roster.edition != orders.edition:
            pool.forget_tasks()  # they follow the old mapping
            orders = Orders(roster.edition, pack(roster.casting, "policy_mapping_fn"), {})
        if recast or settings.asynchronous or self._rollouts % (settings.policy_lag + 1) == 0:
            orders = orders._replace(policies=pool.publish(roster, self._gradients))
        self._orders, self._rollouts = orders, self._rollouts + 1
        if settings.asynchronous:
            return self._first_to_arrive(steps_left)
        for index in range(settings.num_workers):
            pool.start(index, "act", orders, rollout_length(settings, steps_left))
        deliveries = pool.all_results()
        versions = {name: x for each in deliveries for name, x in each.versions.items()}
        sample = _joined([each.sample for each in deliveries])
        return Delivery(sample, versions if settings.policy_lag else {}, {})

    def restart(self, rng: np.random.Generator) -> None:
        self._rng, self._rollouts, self._restarting = rng, 0, True

    def statistics(self) -> Metrics:
        return {"WorkerRestarts": self.pool.restarts}

    def close(self) -> None:
        self._orders = Orders(-1, b"", {})
        self.pool.close()

    def _seed(self) -> int:
        return int(self._rng.integers(2**63))

    def _first_to_arrive(self, steps_left: int) -> Delivery:
        settings, pool = self._settings, self.pool
        within_budget = steps_left >= settings.num_envs
        for index in range(settings.num_workers):
            left = steps_left - sum(self._promised[busy] for busy in pool.busy)
            if index not in pool.busy and (left >= settings.num_envs or not within_budget):
                steps = rollout_length(settings, left)
                self._promised[index] = steps * settings.num_envs
                pool.start(index, "act", self._orders, steps)
        if self._rollouts == 1:
            # A worker's first task includes its imports and its compiling. Without this wait, the
            # slowest one's first rollout would be dozens of updates old.
            pool.wait_for_all()
        return pool.next_result()[1]


def _joined(samples: list[Sample]) -> Sample:
    """Side by side; or, where each is one column of its own length, one after another."""
    end_to_end, parts = samples[0].end_to_end, defaultdict[str, list[Experience]](list)
    for sample in samples:
        for policy_id, experience in sample.experiences.items():
            parts[policy_id].append(experience)
    experiences = {}
    for policy_id, each in parts.items():
        columns = zip(*map(leaves, each), strict=True)
        arrays = [np.concatenate(column, axis=0 if end_to_end else 1) for column in columns]
        experiences[policy_id] = refill(each[0], arrays)
    episodes = [episode for sample in samples for episode in sample.episodes]
    return Sample(sum(sample.steps for sample in samples), experiences, episodes, end_to_end)
