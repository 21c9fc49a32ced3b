"""Neural policies."""

import copy
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.errors import InputError
from rlcamp.policies.distributions import Categorical, Distribution, Gaussian
from rlcamp.policies.networks import Params, init_mlp, mlp
from rlcamp.shapes import Variable

if TYPE_CHECKING:
    from gymnasium import Space

    from rlcamp.envs import Spaces


@dataclass(eq=False)
class Policy:
    """Maps flat observations to a Categorical, or to a Gaussian if `params` has a `log_std`."""

    params: Params
    engine_name: str | None = None
    activation: str = field(default="tanh", init=False)
    spaces: "Spaces" = field(init=False, repr=False)  # these two are set by `create`

    saved: ClassVar = ("params",)

    @classmethod
    def create(
        cls,
        spaces: "Spaces",
        rng: np.random.Generator,
        hidden_sizes: Sequence[int] = (64, 64),
        engine_name: str | None = None,
        activation: str = "tanh",
    ) -> Self:
        """Return an untrained policy. Its last layer starts small, so it tries every action."""
        params = init_mlp([spaces.observation_size, *hidden_sizes, spaces.action_size], 0.01, rng)
        policy = cls(params | cls._further_params(spaces), engine_name)
        policy.spaces, policy.activation = spaces, activation
        return policy

    @staticmethod
    def _further_params(spaces: "Spaces") -> Params:
        return {} if spaces.discrete else {"log_std": np.zeros(spaces.action_size, np.float32)}

    @property
    def observation_space(self) -> "Space":
        return self.spaces.observation_space

    @property
    def action_space(self) -> "Space":
        return self.spaces.action_space

    @property
    def family(self) -> type[Distribution]:
        """The class of this policy's distributions: `Categorical` or `Gaussian`."""
        return Gaussian if "log_std" in self.params else Categorical

    @property
    def engine(self) -> engines.Engine:
        """The engine that trains this policy."""
        return engines.get(self.engine_name)

    def distribution(self, observations: Variable, params: Params | None = None) -> Distribution:
        """Run the network. Pass an engine's variables as `params` to get gradients."""
        params = self.params if params is None else params
        outputs = mlp(params, observations, self.activation)
        if "log_std" not in params:
            return Categorical(outputs)
        return Gaussian(outputs, params["log_std"] + np.zeros(outputs.shape, np.float32))

    def copy(self) -> Self:
        """Return a snapshot that later training leaves alone."""
        snapshot = copy.copy(self)
        snapshot.params = self.get_weights()
        return snapshot

    def get_weights(self) -> Params:
        """Return a copy of the parameters."""
        return {name: array.copy() for name, array in self.params.items()}

    def set_weights(self, weights: Mapping[str, Any]) -> None:
        """Copy in another policy's parameters."""
        mine, theirs = ({n: np.shape(x) for n, x in w.items()} for w in (self.params, weights))
        if mine != theirs:
            raise InputError(f"This policy's weights have the shapes {mine}, not {theirs}.")
        for name, array in self.params.items():
            array[...] = weights[name]


class QPolicy(Policy):
    """A network of action values, which acts at random with probability `epsilon`."""

    @staticmethod
    def _further_params(spaces: "Spaces") -> Params:
        if not spaces.discrete:
            raise InputError(
                f"Q-learning compares the values of all actions, so it needs Discrete ones, but "
                f"these are {spaces.action_space}. PPO and TRPO can handle them."
            )
        # Not trained, but kept here so that they travel with the weights.
        return {"epsilon": np.ones(1, np.float32), "value_scale": np.ones(1, np.float32)}

    @property
    def epsilon(self) -> float:
        return float(self.params["epsilon"][0])

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self.params["epsilon"][0] = value

    def q_values(self, observations: Variable, params: Params | None = None) -> Variable:
        """Map observations `[..., D]` to values `[..., A]`."""
        params = self.params if params is None else params
        return mlp(params, observations, self.activation) * F.stop_gradient(params["value_scale"])

    def distribution(self, observations: Variable, params: Params | None = None) -> Distribution:
        values = engines.to_numpy(self.q_values(observations, params))
        # Short of 1, so that the best action stays the likeliest; above 0, so its lead is finite.
        epsilon, actions = min(max(self.epsilon, 1e-20), 1 - 1e-6), values.shape[-1]
        lead = np.float32(math.log1p(actions * (1 - epsilon) / epsilon))
        best = values.argmax(axis=-1)[..., None] == np.arange(actions)
        return Categorical(lead * best + 0 * values)  # a NaN among the values must still show
