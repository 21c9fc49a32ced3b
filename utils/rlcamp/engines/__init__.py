"""The engines that compute gradients: Chainer, which is eager, and JAX, which compiles."""

from importlib.util import find_spec

from rlcamp.engines.base import Engine
from rlcamp.engines.optimizer import Loss, Optimizer
from rlcamp.errors import InputError, unknown
from rlcamp.functions.backends import is_variable, to_numpy
from rlcamp.importing import lasting_imports

__all__ = ["Engine", "Loss", "Optimizer", "get", "has_chainer", "is_variable", "to_numpy"]

NAMES = ("jax", "chainer")
HOW_TO_GET_CHAINER = (
    "Chainer is not installed here. `python run.py` and environment.yml both install it; by hand:\n"
    '    pip install "setuptools<81" wheel\n'
    "    pip install --no-build-isolation chainer==7.8.1"
)


def has_chainer() -> bool:
    return find_spec("chainer") is not None


def get(name: str | None = None) -> Engine:
    """Return the engine called `name`. By default: Chainer, or JAX where it is not installed."""
    if name is None:
        name = "chainer" if has_chainer() else "jax"
    if name == "jax":
        with lasting_imports():
            from rlcamp.engines.on_jax import JaxEngine

        return JaxEngine()
    if name != "chainer":
        raise unknown("engine", name, NAMES)
    if not has_chainer():
        raise InputError(HOW_TO_GET_CHAINER)
    with lasting_imports():
        from rlcamp.engines.on_chainer import ChainerEngine

    return ChainerEngine()
