"""Your own code, called as training goes."""

import inspect
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from rlcamp.errors import InputError, unknown
from rlcamp.rollouts import Episode
from rlcamp.training.signatures import require_call

if TYPE_CHECKING:
    from rlcamp.training.trainer import Trainer


class Callbacks:
    """Override any of these, keeping the arguments' names. All run in the trainer's process."""

    def on_episode_end(self, trainer: "Trainer", episode: Episode) -> None:
        """After each training episode, once its rollout has been learned from."""

    def on_evaluate_start(self, trainer: "Trainer") -> None:
        """Before each evaluation."""

    def on_evaluate_end(
        self, trainer: "Trainer", evaluation: dict[str, Any], episodes: list[Episode]
    ) -> None:
        """After each evaluation. Whatever is added to `evaluation` is reported with it."""

    def on_train_result(self, trainer: "Trainer", result: dict[str, Any]) -> None:
        """After each iteration. Numbers that are added to `result` are logged too."""


EVENTS = [name for name in vars(Callbacks) if name.startswith("on_")]


class Listeners:
    """Calls each event on the callbacks that have it. A class stands for a new object of it."""

    def __init__(self, callbacks: Iterable[Any]) -> None:
        self._methods: dict[str, list[Any]] = {event: [] for event in EVENTS}
        for callback in callbacks:
            callback = callback() if isinstance(callback, type) else callback
            events = [name for name in dir(callback) if name.startswith("on_")]
            events = [name for name in events if callable(getattr(callback, name))]
            if not events:
                raise InputError(f"The callback {callback!r} has none of: {', '.join(EVENTS)}.")
            for event in events:
                if event not in EVENTS:
                    raise unknown("callback method", event, EVENTS)
                method = getattr(callback, event)
                names = inspect.signature(getattr(Callbacks(), event)).parameters
                require_call(method, f"{event} is given {', '.join(names)}, by name", **names)
                self._methods[event].append(method)

    def tell(self, event: str, **arguments: Any) -> None:
        for method in self._methods[event]:
            method(**arguments)
