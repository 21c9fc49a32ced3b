"""A stand-in for the running statistics that lesson 11 hands to an exercise."""

from dataclasses import dataclass

import numpy as np

from rlcamp.rollouts import RunningMoments


@dataclass
class Moments(RunningMoments):
    """Running moments that have taken in `earlier`.

    That is their only field, so an answer may add to them without "changing its input".
    """

    earlier: np.ndarray

    def __post_init__(self) -> None:
        super().__init__()
        if self.earlier.size:
            self.add(self.earlier)
