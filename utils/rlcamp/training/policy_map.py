"""Agents by id: the most recently used in memory, and the rest on disk."""

import gc
import itertools
import shutil
import tempfile
import weakref
import zlib
from collections import OrderedDict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rlcamp.envs import Spaces
from rlcamp.errors import unknown
from rlcamp.policies import Params, Policy
from rlcamp.training import archive
from rlcamp.training.agent import Agent
from rlcamp.training.state import State, load_state, state_of
from rlcamp.trees import flatten

# Chainer's optimisers are reference cycles, and Python's collector counts objects, not bytes: left
# to itself, it would let hundreds of evicted agents' arrays pile up.
COLLECT_AFTER_BYTES = 2**24


def _fingerprint(params: Params) -> int:
    return zlib.crc32(flatten(params).data)


class _OnDisk:
    """An agent in a file. Whoever still holds its policy may change it, and that must count."""

    def __init__(self, agent: Agent, path: Path) -> None:
        with archive.writing(path, durable=False) as file:
            archive.write_state(file, "agent", state_of(agent))
        self.path, self.written = path, _fingerprint(agent.policy.params)
        self.held = weakref.ref(agent.policy)
        self._changed: list[Params] = []
        self._watch = weakref.finalize(
            agent.policy, self._keep_if_changed, agent.policy.params, self.written, self._changed
        )

    @staticmethod
    def _keep_if_changed(params: Params, written: int, changed: list[Params]) -> None:
        if _fingerprint(params) != written:
            changed.append(params)

    def newer_params(self) -> Params | None:
        policy = self.held()
        return policy.params if policy else next(iter(self._changed), None)

    def state(self) -> State:
        with archive.reading(self.path) as file:
            state = archive.read_state(file, "agent")
        return state | {f"/policy/params/{n}": x for n, x in (self.newer_params() or {}).items()}

    def discard(self) -> None:
        self._watch.detach()
        self.path.unlink(missing_ok=True)


class PolicyMap:
    """`blank(spaces, policy)` makes an agent for a saved state to be loaded into."""

    def __init__(self, capacity: int, blank: Callable[[Spaces, Policy | None], Agent]) -> None:
        self.capacity, self._blank = capacity, blank
        self.spaces: dict[str, Spaces] = {}  # of every policy, in the order that they were added
        self.in_memory: OrderedDict[str, Agent] = OrderedDict()
        self._on_disk: dict[str, _OnDisk] = {}
        self._folder: str | None = None
        self._file_numbers, self._evicted_bytes = itertools.count(), 0

    def __iter__(self) -> Iterator[str]:
        return iter(self.spaces)

    def __len__(self) -> int:
        return len(self.spaces)

    def __contains__(self, policy_id: object) -> bool:
        return isinstance(policy_id, str) and policy_id in self.spaces

    def __getitem__(self, policy_id: str) -> Agent:
        self.require(policy_id)
        if policy_id in self._on_disk:
            stored = self._on_disk[policy_id]
            agent = load_state(self._blank(self.spaces[policy_id], stored.held()), stored.state())
            self.add(policy_id, agent)
            self._on_disk.pop(policy_id).discard()
        self.in_memory.move_to_end(policy_id)
        return self.in_memory[policy_id]

    def require(self, policy_id: Any) -> None:
        if policy_id not in self:
            raise unknown("policy", str(policy_id), self.spaces)

    def add(self, policy_id: str, agent: Agent) -> None:
        while len(self.in_memory) >= self.capacity:
            self._evict(next(iter(self.in_memory)))
        self.in_memory[policy_id], self.spaces[policy_id] = agent, agent.spaces

    def remove(self, policy_id: str) -> None:
        del self.spaces[policy_id]
        if self.in_memory.pop(policy_id, None) is None:
            self._on_disk.pop(policy_id).discard()

    def state(self, policy_id: str) -> State:
        """An agent's state, without bringing it into memory."""
        stored = self._on_disk.get(policy_id)
        return stored.state() if stored else state_of(self.in_memory[policy_id])

    def fingerprint(self, policy_id: str) -> int:
        """A number that changes with the policy's weights."""
        stored = self._on_disk.get(policy_id)
        if stored is None:
            return _fingerprint(self.in_memory[policy_id].policy.params)
        params = stored.newer_params()
        return _fingerprint(params) if params else stored.written

    def _evict(self, policy_id: str) -> None:
        if self._folder is None:
            self._folder = tempfile.mkdtemp(prefix="rlcamp-policies-")
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        path = Path(self._folder, f"{next(self._file_numbers)}.zip")
        self._on_disk[policy_id] = _OnDisk(self.in_memory[policy_id], path)
        del self.in_memory[policy_id]
        self._evicted_bytes += path.stat().st_size
        if self._evicted_bytes >= COLLECT_AFTER_BYTES:
            self._evicted_bytes = 0
            gc.collect()
