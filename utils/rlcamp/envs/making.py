"""From an id or a function to one environment."""

import sys
from collections.abc import Callable
from importlib import import_module
from typing import Any

import gymnasium as gym

from rlcamp.errors import InputError, unknown

EnvSpec = str | Callable[..., Any]


def is_multi_agent(env: object) -> bool:
    pettingzoo = sys.modules.get("pettingzoo")
    return pettingzoo is not None and isinstance(env, pettingzoo.ParallelEnv)


def make(env: EnvSpec, /, **config: Any) -> Any:
    """Make one Gymnasium environment, or one with PettingZoo's parallel API.

    `env` is a Gymnasium id, a function that makes one, or that function as `"module:name"`.
    """
    env = resolve(env)
    made = _from_id(env, config) if isinstance(env, str) else _from_function(env, config)
    if "gym" in sys.modules and "shimmy" in sys.modules:
        _skip_old_gyms_checker(getattr(made.unwrapped, "gym_env", None))
    return made


def _from_function(env: Callable[..., Any], config: dict[str, Any]) -> Any:
    made = env(**config)
    if isinstance(made, gym.Env) or is_multi_agent(made):
        return made
    if "gym" in sys.modules and isinstance(made, sys.modules["gym"].Env):
        return _from_old_gym(made)
    if hasattr(made, "agent_iter"):
        raise InputError(
            "This PettingZoo environment lets its agents take turns. rlcamp needs the parallel "
            "API: make it with `parallel_env` instead of `env`."
        )
    raise InputError(
        f"The env function must return one gymnasium.Env or pettingzoo.ParallelEnv, not a "
        f"{type(made).__name__}. rlcamp makes the copies itself: see num_envs."
    )


def resolve(env: EnvSpec) -> EnvSpec:
    """Turn `"module:name"` into that function, or into the id that the module registers."""
    if not (isinstance(env, str) or callable(env)):
        raise InputError(
            "env must be an id such as 'CartPole-v1', or a function that makes a new "
            f"environment each time it is called, not a {type(env).__name__}."
        )
    if not isinstance(env, str) or ":" not in env:
        return env
    module, _, name = env.partition(":")
    try:
        return getattr(import_module(module), name, name)
    except (ImportError, ValueError, TypeError) as error:
        raise InputError(f"The environment {env!r} cannot be imported: {error}") from error


def _from_id(env: str, config: dict[str, Any]) -> gym.Env:
    try:
        return gym.make(env, **config)
    except (gym.error.Error, ImportError, TypeError) as error:
        if env not in gym.registry:
            newest_first = sorted(gym.registry, key=lambda x: -(gym.registry[x].version or 0))
            raise unknown("environment", env, newest_first) from None
        if "Box2D" in str(error):
            raise InputError(
                f"{env} needs Box2D: run `python run.py extras`. With pip, run `pip install swig "
                "setuptools`, then `pip install --no-build-isolation box2d-py`."
            ) from error
        raise InputError(f"Gymnasium cannot make {env!r}: {error}") from error


def _from_old_gym(env: Any) -> gym.Env:
    try:
        from shimmy import GymV26CompatibilityV0
    except ImportError as error:
        raise InputError("An environment of the old gym needs: pip install shimmy") from error
    return GymV26CompatibilityV0(env=env)


def _skip_old_gyms_checker(env: Any) -> None:
    """Its check of the first step uses `np.bool8`, which NumPy 2 does not have."""
    while isinstance(env, sys.modules["gym"].Wrapper):
        if "checked_step" in vars(env):
            env.checked_step = True
        env = env.env
