"""Policies, the distributions that they output, and baselines."""

from rlcamp.policies.baselines import (
    Baseline,
    GreedyBaseline,
    LinearBaseline,
    MLPBaseline,
    ZeroBaseline,
)
from rlcamp.policies.distributions import Categorical, Distribution, Gaussian
from rlcamp.policies.networks import Params, init_mlp, mlp
from rlcamp.policies.policy import Policy, QPolicy

__all__ = [
    "Baseline",
    "Categorical",
    "Distribution",
    "Gaussian",
    "GreedyBaseline",
    "LinearBaseline",
    "MLPBaseline",
    "Params",
    "Policy",
    "QPolicy",
    "ZeroBaseline",
    "init_mlp",
    "mlp",
]
