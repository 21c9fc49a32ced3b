"""Checkpoints: one zip file each. docs/projects.md describes the format."""

import json
import os
import re
import time
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rlcamp.envs.descriptions import described, from_description
from rlcamp.envs.spaces import Spaces
from rlcamp.errors import InputError, RlcampError, unknown
from rlcamp.policies import Policy, QPolicy
from rlcamp.training import archive
from rlcamp.training.books import Books
from rlcamp.training.callbacks import Callbacks
from rlcamp.training.roster import Roster
from rlcamp.training.settings import Settings
from rlcamp.training.state import load_state, state_of

if TYPE_CHECKING:
    from rlcamp.training.trainer import Trainer

FORMAT = 1
_NAME = re.compile(r"checkpoint-(\d+)\.zip")

Location = str | os.PathLike[str]


def _numbered(folder: Path) -> dict[int, Path]:
    return {
        int(found[1]): path for path in folder.iterdir() if (found := _NAME.fullmatch(path.name))
    }


def write(folder: Location, manifest: dict[str, Any], books: Books, roster: Roster) -> Path:
    """Write the folder's next checkpoint. Earlier ones stay as they are."""
    agents, folder = roster.agents, Path(folder).expanduser()
    policies = [
        {
            "id": policy_id,
            "observation_space": described(spaces.observation_space),
            "action_space": described(spaces.action_space),
        }
        for policy_id, spaces in agents.spaces.items()
    ]
    manifest = {"format": FORMAT, **manifest, "policies": policies, "to_train": roster.to_train}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"checkpoint-{max(_numbered(folder), default=0) + 1:06}.zip"
        with archive.writing(path) as file:
            file.writestr("manifest.json", json.dumps(manifest, indent=1))
            file.writestr("history.json", json.dumps(books.history))
            archive.write_state(file, "trainer", state_of(books))
            for number, policy_id in enumerate(agents):
                archive.write_state(file, f"policy-{number}", agents.state(policy_id))
    except OSError as error:
        raise InputError(f"A checkpoint cannot be written to {folder}: {error}") from error
    return path


class Checkpoint:
    """A checkpoint's file, or the latest one in a folder."""

    def __init__(self, location: Location) -> None:
        self.path = Path(location).expanduser()
        if self.path.is_dir() and (found := _numbered(self.path)):
            self.path = found[max(found)]
        if not self.path.is_file():
            raise InputError(f"There is no checkpoint at {location}.")
        with self._open() as file:
            manifest = json.loads(file.read("manifest.json"))
            if manifest["format"] != FORMAT:
                raise InputError(
                    f"it has format {manifest['format']!r}, and this rlcamp reads format {FORMAT}"
                )
            self.algorithm: str = manifest["algorithm"]
            self.env: str | None = manifest["env"]  # None if it was a function
            self.settings: dict[str, Any] = dict(manifest["settings"])
            self.to_train = None if manifest["to_train"] is None else tuple(manifest["to_train"])
            self.spaces = {
                each["id"]: Spaces(
                    from_description(each["observation_space"]),
                    from_description(each["action_space"]),
                )
                for each in manifest["policies"]
            }

    def trusted_env(self) -> str:
        """The environment's id. One that would import and call code has to come from the user."""
        if not isinstance(self.env, str) or ":" in self.env:
            hint = f" ({self.env!r})" if self.env else ""
            raise InputError(
                f"This checkpoint's environment was made by a function{hint}, and a checkpoint "
                "never runs code. Name the environment yourself, as module:function."
            )
        if "env_config" not in self.settings:
            raise InputError(
                "This checkpoint's env_config was not plain data, and so was not saved. Name the "
                "environment yourself, as a module:function that makes it with the right options."
            )
        return self.env

    def require_fit(self, algorithm: str, settings: Settings) -> None:
        """Refuse a trainer whose algorithm or networks are not the checkpoint's."""
        with self._open():
            if algorithm != self.algorithm:
                raise InputError(f"it was written by {self.algorithm}, and this is {algorithm}")
            mine, saved = settings.as_data(), self.settings
            names = sorted(mine.keys() & saved.keys() & set(settings.structural))
            if wrong := [f"{x}={saved[x]}, not {mine[x]}" for x in names if mine[x] != saved[x]]:
                raise InputError(f"it has {'; '.join(wrong)}")

    def require_spaces(self, agents: list[Spaces], policies: Mapping[str, Spaces]) -> None:
        """Refuse a trainer whose environment, or whose policy of one name, has other spaces."""
        with self._open():
            if not {x.sizes for x in agents} & {x.sizes for x in self.spaces.values()}:
                saved = next(iter(self.spaces.values()))
                raise InputError(f"it is for {saved}, and the environment has {agents[0]}")
            for name, saved in self.spaces.items():
                if policies.get(name, saved).sizes != saved.sizes:
                    raise InputError(f"its policy {name!r} is for {saved}, not {policies[name]}")

    def to_train_with(self, setting: tuple[str, ...] | None) -> tuple[str, ...] | None:
        """Who learns: those who did at the save, unless the user has changed the setting since."""
        if setting is None or list(setting) == self.settings.get("policies_to_train"):
            return self.to_train
        return tuple(policy_id for policy_id in setting if policy_id in self.spaces)

    def load(self, books: Books, roster: Roster) -> None:
        """Fill a trainer's new, empty books and roster."""
        with self._open() as file:
            books.history = [dict(row) for row in json.loads(file.read("history.json"))]
            load_state(books, archive.read_state(file, "trainer"))
            for number, (policy_id, spaces) in enumerate(self.spaces.items()):
                state = archive.read_state(file, f"policy-{number}")
                roster.agents.add(policy_id, load_state(roster.new_agent(spaces), state))

    def policy(self, policy_id: str | None = None) -> Policy:
        """One policy, by default the first, ready to act. It needs no lab and no engine."""
        ids = list(self.spaces)
        if policy_id is not None and policy_id not in ids:
            raise unknown("policy", policy_id, ids)
        number = ids.index(policy_id) if policy_id else 0
        with self._open() as file:
            state = archive.read_state(file, f"policy-{number}")
            params: dict[str, np.ndarray] = load_state(None, state, "/policy/params")
            policy = (QPolicy if "epsilon" in params else Policy)(params)
            policy.spaces, policy.activation = self.spaces[ids[number]], self.settings["activation"]
        return policy

    @contextmanager
    def _open(self) -> Iterator[zipfile.ZipFile]:
        try:
            with archive.reading(self.path) as file:
                yield file
        except RlcampError as error:
            reason = str(error).rstrip(".")
            raise InputError(f"The checkpoint {self.path} does not fit: {reason}.") from error
        except Exception as error:  # zipfile, json and NumPy raise a dozen kinds between them
            raise InputError(
                f"{self.path} is damaged, or is not an rlcamp checkpoint: {error}"
            ) from error


class Autosave(Callbacks):
    """Saves into `folder` after an iteration, every so many `seconds`. It keeps its latest two."""

    def __init__(self, folder: Location, seconds: float = 60.0) -> None:
        self.folder, self.seconds = folder, seconds
        self._last, self._paths = time.monotonic(), list[Path]()

    def on_train_result(self, trainer: "Trainer", result: dict[str, Any]) -> None:
        if time.monotonic() - self._last >= self.seconds:
            self._paths.append(trainer.save(self.folder))
            self._last = time.monotonic()
            if len(self._paths) > 2:
                self._paths.pop(0).unlink(missing_ok=True)
