"""Training: an algorithm from a lab says how to learn, and `Trainer` does the rest."""

from rlcamp.training.agent import Agent, Algorithm
from rlcamp.training.callbacks import Callbacks
from rlcamp.training.checkpoints import Autosave, Checkpoint
from rlcamp.training.settings import (
    Activation,
    Count,
    Fraction,
    NonNegative,
    Positive,
    Settings,
    Whole,
)
from rlcamp.training.trainer import Trainer

__all__ = [
    "Activation",
    "Agent",
    "Algorithm",
    "Autosave",
    "Callbacks",
    "Checkpoint",
    "Count",
    "Fraction",
    "NonNegative",
    "Positive",
    "Settings",
    "Trainer",
    "Whole",
]
