"""How many threads NumPy's matrix products get."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from rlcamp.training.settings import Settings

_controller = cache(ThreadpoolController)


def fitting_threads(settings: Settings) -> AbstractContextManager[Any]:
    """One, unless the networks are large: idle threads spin, and take the cores from JAX."""
    large = settings.engine == "chainer" and max(settings.hidden_sizes, default=0) >= 512
    return nullcontext() if large else _controller().limit(limits=1, user_api="blas")
