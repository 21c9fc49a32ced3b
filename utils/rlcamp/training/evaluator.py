"""When a trainer evaluates, and where."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rlcamp.envs import EnvSpec
from rlcamp.errors import InputError
from rlcamp.rollouts import Episode
from rlcamp.training.evaluation import Trial, play
from rlcamp.training.roster import Casting, Roster
from rlcamp.training.settings import Settings


class Evaluator:
    def __init__(self, env: EnvSpec, settings: Settings) -> None:
        self._changes = settings.evaluation_config
        self.env = self._changes.get("env", env)
        self.settings = settings.for_evaluation() if self._changes else settings
        self._on_driver = not settings.num_workers or settings.create_env_on_driver
        self._on_driver |= bool(settings.evaluation_interval)
        self.workers: Any = None
        if settings.evaluation_num_workers:
            from rlcamp.training.workers import EvaluationWorkers

            self.workers = EvaluationWorkers(settings)

    def trial(self, rng: np.random.Generator) -> Trial:
        settings = self.settings
        if not (self.workers or self._on_driver):
            raise InputError(
                "Cannot evaluate: the environments are on the workers, and there is none here. "
                "Set create_env_on_driver=True, or evaluation_num_workers=1."
            )
        if not (duration := settings.evaluation_duration or settings.eval_episodes):
            raise InputError("There is nothing to evaluate with eval_episodes=0.")
        # A seed in evaluation_config gives every evaluation the same episodes.
        seed = settings.seed if "seed" in self._changes else int(rng.integers(2**63))
        return Trial(
            self.env,
            settings.env_config,
            duration,
            settings.evaluation_duration_unit,
            not settings.explore,
            settings.eval_max_episode_steps,
            np.random.SeedSequence(seed),
        )

    def start(self, trial: Trial, roster: Roster) -> Callable[[], list[Episode]]:
        """Begin with the weights as they are now, and return a function that waits for the end."""
        rule = (
            self.settings.policy_mapping_fn if "policy_mapping_fn" in self._changes else roster.rule
        )
        casting = Casting(rule, tuple(roster.agents))
        if self.workers:
            return self.workers.start(trial, casting, roster)
        episodes = play(trial, roster.cast()._replace(policy_for=casting))
        return lambda: episodes

    def close(self) -> None:
        if self.workers:
            self.workers.close()
