"""Send the user's own code along with the objects that need it, so that no node needs the files."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from rlcamp.envs.making import EnvSpec, resolve
from rlcamp.errors import InputError, is_users_file
from rlcamp.training.workers.cluster import import_ray

_is_users = cache(is_users_file)


def pack(value: Any, what: str) -> bytes:
    """Pickle `value`. Code from labs, scripts and notebooks goes whole, as it is loaded now."""
    pickler = import_ray().cloudpickle
    with ExitStack() as registered:
        for name, module in list(sys.modules.items()):
            own = getattr(module, "__dict__", {})
            if own.get("__name__") == name and own.get("__file__") and _is_users(own["__file__"]):
                pickler.register_pickle_by_value(module)
                registered.callback(pickler.unregister_pickle_by_value, module)
        try:
            return pickler.dumps(value)
        except Exception as error:
            raise InputError(f"{what} cannot be sent to the workers: {error}") from error


def portable(env: EnvSpec) -> EnvSpec:
    """An id that the user has registered here becomes a function, since no worker knows it."""
    env = resolve(env)
    spec = gym.registry.get(env) if isinstance(env, str) else None
    if spec is None or str(spec.entry_point).startswith(("gymnasium.", "rlcamp.")):
        return env
    if isinstance(spec.entry_point, str):
        creator: Any = load_env_creator(spec.entry_point)
        spec = replace(spec, entry_point=creator)
    return lambda **config: gym.make(spec, **config)
