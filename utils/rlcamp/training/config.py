"""Where settings come from: tuned defaults, then a TOML file, then keyword arguments."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rlcamp.envs import EnvSpec
from rlcamp.errors import InputError
from rlcamp.training.settings import Settings
from rlcamp.training.signatures import require_call

MAX_FILE_BYTES = 100_000
MAX_NESTING = 20
_SLIPS = {
    "\xa0": "there is a non-breaking space: type a plain one",
    "[“”‘’]": "the quotes are curly: type straight ones",
    r"=\s*(True|False)\b": "write true or false in lower case",
    r"=\s*(None|null)\b": 'write "none", in quotes',
}

Config = str | os.PathLike[str] | Mapping[str, Any] | Settings


def configure(
    kind: type[Settings], env: EnvSpec | None, config: Config | None, changes: Mapping[str, Any]
) -> tuple[EnvSpec, Any]:
    """Return the environment and the validated settings. No argument is changed."""
    values = {**read_config(config), **changes}
    written = values.pop("env", None)
    env = written if env is None else env
    if env is None:
        raise InputError("Name an environment, as in Trainer(PPO(), env='CartPole-v1').")
    settings = kind.parse(tuned_defaults(kind, env) | values)
    if callable(env):
        require_call(env, "An env function is called as env(**env_config)", **settings.env_config)
    return env, settings


def tuned_defaults(kind: type[Settings], env: EnvSpec) -> dict[str, Any]:
    """The settings tuned for this algorithm on this environment, if there are any.

    defaults/ has a file for each algorithm, with a table for each environment. After a change
    there, run `benchmarks/learning.py --record`.
    """
    path = Path(__file__).parent / "defaults" / f"{kind.tuned_as}.toml"
    return _read_toml(path).get(env, {}) if isinstance(env, str) and path.is_file() else {}


def setting_name(typed: str) -> str:
    return typed.strip().lower().replace("-", "_")


def read_config(config: Config | None) -> dict[str, Any]:
    if config is None or isinstance(config, (Mapping, Settings)):
        return dict(config or {})
    if not isinstance(config, (str, os.PathLike)):
        raise InputError(f"config is a TOML file's path or a dict of settings, not {config!r}.")
    values: dict[str, Any] = {}
    for typed, value in _read_toml(Path(config).expanduser()).items():
        if (name := setting_name(typed)) in values:
            raise InputError(f"{config} sets {name} twice.")
        # TOML has no null.
        values[name] = None if isinstance(value, str) and value.lower() == "none" else value
    return values


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"it is larger than {MAX_FILE_BYTES:,} bytes")
        table = tomllib.loads(text := path.read_text(encoding="utf-8-sig"))
        if _depth(table) > MAX_NESTING:
            raise RecursionError
    except RecursionError:
        raise InputError(f"{path} is nested more than {MAX_NESTING} levels deep.") from None
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"The settings in {path} cannot be read as TOML: {error}.{_usual_cause(text)}"
        ) from error
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"The settings in {path} cannot be read as TOML: {reason}.") from error
    return table


def _usual_cause(text: str) -> str:
    """TOML's own message for each of these is only "Invalid value"."""
    for number, line in enumerate(text.split("\n"), 1):
        for pattern, advice in _SLIPS.items():
            if re.search(pattern, line.partition("#")[0]):
                return f" On line {number}, {advice}."
    return ""


def _depth(value: Any) -> int:
    if not isinstance(value, (dict, list)):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)
