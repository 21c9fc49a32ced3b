"""Baselines: guesses at an observation's value. Each has `predict(observations)`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol, Self

import numpy as np

import rlcamp.functions as F
from rlcamp.engines import to_numpy
from rlcamp.policies.networks import Params, init_mlp, mlp
from rlcamp.policies.policy import QPolicy
from rlcamp.shapes import Variable


class Baseline(Protocol):
    def predict(self, observations: Variable) -> Variable:
        """Map observations `[..., D]` to values `[...]`."""


@dataclass
class ZeroBaseline:
    """No baseline: every guess is 0."""

    def predict(self, observations: Variable) -> np.ndarray:
        return np.zeros(np.shape(observations)[:-1])

    def fit(self, observations: Variable, returns: Variable) -> None:
        """Learn nothing, so that it can stand wherever a `LinearBaseline` does."""


@dataclass(eq=False)
class LinearBaseline:
    """Least squares on each observation, its square and a constant. It guesses 0 until fitted."""

    weights: np.ndarray | None = None

    def predict(self, observations: Variable) -> np.ndarray:
        features = _features(observations)
        return np.zeros(features.shape[:-1]) if self.weights is None else features @ self.weights

    def fit(self, observations: Variable, returns: Variable) -> None:
        features = _features(observations)
        features = features.reshape(-1, features.shape[-1])
        # The ridge keeps the weights small where features repeat, as one-hot ones and squares do.
        gram = features.T @ features + 1e-5 * len(features) * np.eye(features.shape[1])
        self.weights = np.linalg.solve(gram, features.T @ to_numpy(returns).ravel())


def _features(observations: Variable) -> np.ndarray:
    x = np.clip(to_numpy(observations).astype(float), -10, 10)
    return np.concatenate([x, x * x, np.ones((*x.shape[:-1], 1))], axis=-1)


@dataclass(eq=False)
class MLPBaseline:
    """A neural network, trained by gradient steps on a value loss: the critic of lesson 06.

    Its output is multiplied by `scale`. Without that, the quickest way to a value of 100 is to
    drive every tanh unit to its limit, and the critic ends up blind to the observation.
    """

    params: Params
    scale: float = 1.0
    activation: str = field(default="tanh", init=False)

    saved: ClassVar = ("params",)

    @classmethod
    def create(
        cls,
        observation_size: int,
        rng: np.random.Generator,
        hidden_sizes: Sequence[int] = (64, 64),
        scale: float = 1.0,
        activation: str = "tanh",
    ) -> Self:
        baseline = cls(init_mlp([observation_size, *hidden_sizes, 1], 1 / scale, rng), scale)
        baseline.activation = activation
        return baseline

    def predict(self, observations: Variable, params: Params | None = None) -> Variable:
        """Run the network. Pass an engine's variables as `params` to get gradients."""
        outputs = mlp(self.params if params is None else params, observations, self.activation)
        return self.scale * F.reshape(outputs, outputs.shape[:-1])


@dataclass(eq=False)
class GreedyBaseline:
    """The value of an observation's best action, as a Q network sees it."""

    policy: QPolicy

    saved: ClassVar = ()

    def predict(self, observations: Variable) -> np.ndarray:
        return to_numpy(self.policy.q_values(observations)).max(axis=-1)
