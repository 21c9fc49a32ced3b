"""Environments: Gymnasium's, run side by side, and small ones whose answers are known exactly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlcamp.envs.batch import EnvBatch, make_batch
from rlcamp.envs.classic import Step
from rlcamp.envs.deep_sea import DeepSea
from rlcamp.envs.making import EnvSpec, is_multi_agent, make
from rlcamp.envs.mdp import MDP, MDPEnv, Walks
from rlcamp.envs.spaces import Spaces
from rlcamp.envs.textbook import gridworld, random_mdp, random_walk, short_corridor

if TYPE_CHECKING:
    from rlcamp.envs.multi_agent import MultiAgentCartPole
    from rlcamp.envs.snowballs import SnowballDuel

__all__ = [
    "MDP",
    "DeepSea",
    "EnvBatch",
    "EnvSpec",
    "MDPEnv",
    "MultiAgentCartPole",
    "SnowballDuel",
    "Spaces",
    "Step",
    "Walks",
    "gridworld",
    "is_multi_agent",
    "make",
    "make_batch",
    "random_mdp",
    "random_walk",
    "short_corridor",
]

# PettingZoo is imported only for those who use it.
_ON_DEMAND = {"MultiAgentCartPole": "multi_agent", "SnowballDuel": "snowballs"}


def __getattr__(name: str) -> Any:
    if name not in _ON_DEMAND:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_DEMAND[name]}"), name)
