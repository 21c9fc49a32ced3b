"""Send the user's own code along with the objects that need it, so that no node needs the files."""

import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import load_env_creator

from rlcamp.envs.making import EnvSpec, resolve
from rlcamp.errors import InputError, is_users_file
from rlcamp.training.workers.cluster import import_ray

_is_users = cache(is_users_file)


@lru_cache(maxsize=1)
def _users_modules(loaded: tuple[str, ...]) -> list[str]:
    tables = {name: getattr(sys.modules.get(name), "__dict__", {}) for name in loaded}
    return [
        name
        for name, own in tables.items()
        if own.get("__name__") == name and own.get("__file__") and _is_users(own["__file__"])
    ]


def pack(value: Any, what: str) -> bytes:
    """Pickle `value`. Code from labs, scripts and notebooks goes whole, as it is loaded now."""
    pickler = import_ray().cloudpickle
    with ExitStack() as registered:
        for name in _users_modules(tuple(sys.modules)):
            if name not in pickler.list_registry_pickle_by_value():
                pickler.register_pickle_by_value(sys.modules[name])
                registered.callback(pickler.unregister_pickle_by_value, sys.modules[name])
        try:
            return pickler.dumps(value)
        except Exception as error:
            raise InputError(f"{what} cannot be sent to the workers: {error}") from error


class _Id:
    """An id that turns into a plain one on a worker, having been registered there as it is here."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __reduce__(self) -> Any:
        known = gym.registry.values()
        specs = [x for x in known if self.name in (x.id, x.id.rpartition("-v")[0])]
        return _registered, (self.name, list(map(_with_its_code, specs)))


def _with_its_code(spec: Any) -> Any:
    if isinstance(spec.entry_point, str) and not spec.entry_point.startswith("gymnasium."):
        with suppress(ImportError, AttributeError):  # making it will say what is wrong
            return replace(spec, entry_point=load_env_creator(spec.entry_point))
    return spec


def _registered(name: str, specs: list[Any]) -> str:
    gym.registry.update({spec.id: spec for spec in specs})
    return name


def portable(env: EnvSpec) -> Any:
    """`env` in a form to `pack`: no worker knows an id that the user has registered here."""
    env = resolve(env)
    return _Id(env) if isinstance(env, str) else env
