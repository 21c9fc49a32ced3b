"""Stand-ins for the functions that lesson 08's exercises take as arguments."""

from dataclasses import dataclass, field

import numpy as np

import rlcamp.functions as F
from rlcamp.course.guard import NotPortableError
from rlcamp.shapes import Variable

MOST_CALLS = 20  # of one `Bowl`: plenty for a product, and too few to build a large Hessian


@dataclass
class Bowl:
    """Shaped like a KL: 0 and flat at `centre` [P]. There only, its Hessian is `hessian` [P, P]."""

    centre: np.ndarray
    hessian: np.ndarray
    calls: int = field(default=0, init=False)

    def __call__(self, point: Variable) -> Variable:
        self.calls += 1
        if self.calls > MOST_CALLS:
            raise NotPortableError(
                "forms-the-matrix",
                f"`mean_kl` is called more than {MOST_CALLS} times. Are you going through the "
                "matrix row by row? A network has thousands of rows, so training would never "
                "finish. Bring `vector` in before you differentiate for the second time.",
            )
        offset = point - self.centre
        pairs, squares = F.reshape(offset, (-1, 1)) * offset, offset * offset
        return F.sum(pairs * self.hessian) / 2 + F.sum(squares * (offset + squares)) / 4


@dataclass
class MatrixProduct:
    """Multiplies a vector [P] by `matrix` [P, P]."""

    matrix: np.ndarray

    def __call__(self, vector: np.ndarray) -> np.ndarray:
        return self.matrix @ np.asarray(vector, float)


@dataclass
class Hillside:
    """Measures a point [P] as (gain, kl). At an offset y from `origin`, the gain is
    `slope @ y - bend * |y|²` and the KL is `stiffness * |y|²`.

    Either can be made NaN where `|y|` is over a limit.
    """

    origin: np.ndarray
    slope: np.ndarray
    bend: float
    stiffness: float
    gain_nan_beyond: float | None = None
    kl_nan_beyond: float | None = None

    def __call__(self, point: np.ndarray) -> tuple[float, float]:
        offset = np.asarray(point, float) - self.origin
        square = float(offset @ offset)

        def within(limit: float | None, value: float) -> float:
            return value if limit is None or square <= limit**2 else np.nan

        gain = float(self.slope @ offset) - self.bend * square
        kl = self.stiffness * square
        return within(self.gain_nan_beyond, gain), within(self.kl_nan_beyond, kl)
