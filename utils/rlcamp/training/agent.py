"""An algorithm holds the recipe and no state; an agent holds everything that one policy learns."""

import weakref
from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from rlcamp import engines
from rlcamp.envs import Spaces
from rlcamp.logs import Metrics
from rlcamp.policies import Policy
from rlcamp.policies.networks import networks_in
from rlcamp.rollouts import Experience, RunningMoments
from rlcamp.rollouts.normalizers import RewardScaler
from rlcamp.shapes import Variable
from rlcamp.training.settings import Settings


class Algorithm(Protocol):
    """What `Trainer` needs from a lab's class. It may also have:

    policy_type:        a subclass of `Policy`, such as `QPolicy`
    make_memory(agent): returns whatever else the agent keeps between updates, as `agent.memory`
    replays = True:     it stores each step for later, so none may be handed to it twice
    sends_gradients = True: workers run `update`, and send the gradients instead of the steps
    """

    @property
    def settings_type(self) -> type[Settings]: ...

    def make_baseline(self, agent: Agent) -> Any:
        """Return a new baseline. If it has `params`, they are trained beside the policy's."""

    def loss(
        self, agent: Agent, params: Any, batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        """Return a scalar to minimise and scalars to log, using only `rlcamp.functions`."""

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        """Learn from one rollout, by calling `agent.minimize`, and return numbers to log."""


class Agent:
    """A policy, its baseline and their optimiser.

    Agents that are given one `engine` share compiled code, so a loss has to take whatever
    differs between them from its `params` and its `batch`.
    """

    saved = (
        *("policy", "baseline", "memory", "optimizer", "observation_moments", "reward_scaler"),
        *("rng", "updates", "progress"),
    )

    def __init__(
        self,
        algorithm: Algorithm,
        spaces: Spaces,
        settings: Any,
        rng: np.random.Generator,
        engine: engines.Engine | None = None,
        policy: Policy | None = None,
    ) -> None:
        self.algorithm, self.spaces, self.settings, self.rng = algorithm, spaces, settings, rng
        self.engine = engine or engines.get(settings.engine)
        self.updates = 0
        self.progress = 0.0  # the share of total_steps that has been taken
        self.policy: Any = policy or getattr(algorithm, "policy_type", Policy).create(
            spaces, rng, settings.hidden_sizes, settings.engine, settings.activation
        )
        self.baseline = algorithm.make_baseline(self)
        self.params = {
            "policy": self.policy.params,
            "baseline": getattr(self.baseline, "params", {}),
        }
        self.reward_scaler = RewardScaler(settings.discount) if settings.normalize_rewards else None
        self.observation_moments = None
        if settings.normalize_observations:
            self.observation_moments = RunningMoments((spaces.observation_size,))
            for network in networks_in(self.params):
                network.setdefault("shift", np.zeros(spaces.observation_size, np.float32))
                network.setdefault("scale", np.ones(spaces.observation_size, np.float32))
        me = weakref.proxy(self)  # or the agent's memory would wait for the garbage collector
        self.optimizer = self.engine.optimizer(
            lambda params, batch: algorithm.loss(me, params, batch),
            self.params,
            settings.max_grad_norm,
            key=("loss", spaces.sizes),
        )
        self.memory: Any = (
            algorithm.make_memory(self) if hasattr(algorithm, "make_memory") else None
        )

    @property
    def learning_rate(self) -> float:
        return self.settings.learning_rate * (1 - self.settings.learning_rate_decay * self.progress)

    def minimize(self, **batch: Any) -> Metrics:
        """Take one gradient step on the algorithm's `loss`, which receives `batch`."""
        return self.optimizer.step(batch, self.learning_rate)

    def minimize_each(self, indices: Any, /, **batch: Any) -> Metrics:
        """Take a step for each row of `indices` [K, M], on those samples of `batch`.

        It does what a loop over `minimize` would, but JAX compiles the loop too.
        """
        return self.optimizer.step_each(indices, batch, self.learning_rate)

    def run(self, method: Callable[..., Any], *arguments: Any) -> Any:
        """Call the algorithm's `method(agent, *arguments)` on the engine: NumPy in, NumPy out."""
        key = method.__qualname__, self.spaces.sizes
        return self.engine.run(key, lambda *variables: method(self, *variables), *arguments)

    def follow(self, gradients: list[np.ndarray]) -> None:
        """Make one update from the gradients that a worker has computed."""
        for gradient in gradients:
            self.optimizer.apply(gradient, self.learning_rate)
        self.updates += 1

    def learn(self, experience: Experience, rows: int = 0) -> Metrics:
        """Make one update. A rollout shorter than `rows` is repeated up to that length."""
        seen = experience.observations
        if self.reward_scaler:
            rewards = self.reward_scaler(experience.rewards, experience.ended)
            experience = experience._replace(rewards=rewards)
        if len(experience.rewards) < rows and not getattr(self.algorithm, "replays", False):
            experience = experience.repeated_to(rows)
        metrics = self.algorithm.update(self, experience)
        self.updates += 1
        # Only now, so that the update saw the very policy that acted.
        if self.observation_moments:
            self.observation_moments.add(seen)
            spread = self.observation_moments.std
            for network in networks_in(self.params):
                network["shift"][...] = self.observation_moments.mean
                network["scale"][...] = 1 / np.where(spread > 2e-4, spread, 1)  # 1 if constant
        return metrics
