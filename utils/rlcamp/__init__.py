"""rlcamp: the library behind the lessons.

Names load on first use, so `import rlcamp` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlcamp import _chainer_import

if TYPE_CHECKING:
    from rlcamp.clinic.diagnosing import diagnose
    from rlcamp.clinic.probing import probe
    from rlcamp.logs import (
        log_action_distribution_statistics,
        log_baseline_statistics,
        log_reward_statistics,
    )
    from rlcamp.notebook import check, hint, progress, start
    from rlcamp.training import Trainer

__all__ = [
    "Trainer",
    "check",
    "diagnose",
    "hint",
    "log_action_distribution_statistics",
    "log_baseline_statistics",
    "log_reward_statistics",
    "probe",
    "progress",
    "start",
]

_HOMES = {
    **dict.fromkeys(["check", "hint", "progress", "start"], "notebook"),
    **{name: "logs" for name in __all__ if name.startswith("log_")},
    "Trainer": "training",
    "diagnose": "clinic.diagnosing",
    "probe": "clinic.probing",
}
_PACKAGES = {"engines", "envs", "functions", "logs", "plots", "policies", "rollouts", "training"}

_chainer_import.install()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"rlcamp.{_HOMES[name]}"), name)
    if name in _PACKAGES:
        return import_module(f"rlcamp.{name}")
    raise AttributeError(f"module 'rlcamp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*__all__, *_PACKAGES})
