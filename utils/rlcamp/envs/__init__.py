"""Environments: Gymnasium's, run side by side, and small ones whose answers are known exactly."""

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

__all__ = [
    "MDP",
    "DeepSea",
    "EnvBatch",
    "EnvSpec",
    "MDPEnv",
    "MultiAgentCartPole",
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


def __getattr__(name: str) -> Any:
    if name != "MultiAgentCartPole":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from rlcamp.envs import multi_agent  # PettingZoo is imported only for those who use it

    return multi_agent.MultiAgentCartPole
