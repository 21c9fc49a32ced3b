"""A set of workers, in which one that dies is replaced and its task is done again."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from rlcamp.errors import InputError, RlcampError
from rlcamp.training.roster import Roster
from rlcamp.training.settings import Settings
from rlcamp.training.state import state_of
from rlcamp.training.workers.cluster import Connection
from rlcamp.training.workers.shipping import pack
from rlcamp.training.workers.worker import Published, Worker

MAX_DEATHS_IN_A_ROW = 3


class Pool:
    """`arguments(index)` gives what a new worker in that place is made from."""

    def __init__(self, size: int, settings: Settings, arguments: Callable[[int], tuple]) -> None:
        address, wanted = settings.ray_address, settings.num_workers
        wanted += settings.evaluation_num_workers
        self._connection = Connection(address)
        self.ray, self._arguments = self._connection.ray, arguments
        # On a cluster, each takes a core of its own. A private Ray has only these workers.
        options = {"num_cpus": 1 if address else 0, "scheduling_strategy": "SPREAD"}
        self._type = self.ray.remote(**options)(Worker)
        self.workers: list[Any] = []
        self._tasks: dict[int, tuple[Any, str, tuple]] = {}
        self._deaths, self.restarts = [0] * size, 0
        self._published: dict[str, tuple[Any, Any]] = {}
        try:
            if address and (cores := self.ray.cluster_resources().get("CPU", 0)) < wanted:
                raise InputError(
                    f"{wanted} workers need a core each, but the cluster has {cores:g}."
                )
            self.workers = [self._type.remote(*arguments(index)) for index in range(size)]
        except BaseException:
            self.close()
            raise

    @property
    def busy(self) -> list[int]:
        return list(self._tasks)

    def start(self, index: int, method: str, *arguments: Any) -> None:
        """Give a worker a task. The result of an earlier, unfinished one is dropped."""
        self._require_open()
        self._tasks.pop(index, None)
        task = getattr(self.workers[index], method).remote(*arguments)
        self._tasks[index] = task, method, arguments

    def next_result(self) -> tuple[int, Any]:
        """Wait for any task; of those that are done, the oldest comes first."""
        while True:
            tasks = [task for task, _, _ in self._tasks.values()]
            (done,), _ = self.ray.wait(tasks)
            index = self.busy[tasks.index(done)]
            _, method, arguments = self._tasks.pop(index)
            try:
                result = self.ray.get(done)
            except self.ray.exceptions.RayTaskError as error:
                if isinstance(error.cause, RlcampError):
                    raise error.cause from None
                raise
            except self.ray.exceptions.RayError as error:
                self._replace(index, error)
                self.start(index, method, *arguments)
            else:
                self._deaths[index] = 0
                return index, result

    def wait_for_all(self) -> None:
        """Return once every task has ended, and leave the results to be collected."""
        tasks = [task for task, _, _ in self._tasks.values()]
        self.ray.wait(tasks, num_returns=len(tasks))

    def all_results(self) -> list[Any]:
        """Wait for every task, and return the results in the workers' order."""
        results = dict(self.next_result() for _ in self.busy)
        return [results[index] for index in sorted(results)]

    def forget_tasks(self) -> None:
        self._tasks.clear()

    def publish(self, roster: Roster, with_baselines: bool = False) -> dict[str, Any]:
        """Return a reference to each policy, having stored those that changed since last time."""
        self._require_open()
        known, self._published = self._published, {}
        for policy_id in roster.agents:
            live = roster.agents.in_memory.get(policy_id)
            mark = roster.agents.fingerprint(policy_id), roster.edition, live and live.updates
            old_mark, reference = known.get(policy_id, ((None,) * 3, None))
            if mark[:2] != old_mark[:2] or (live and mark != old_mark):
                agent = roster.agents[policy_id]
                baseline = state_of(agent.baseline) if with_baselines else None
                published = Published(agent.policy, agent.updates, baseline)
                reference = self.ray.put(pack(published, "The policy"))  # its class may be a lab's
            self._published[policy_id] = mark, reference
        return {policy_id: reference for policy_id, (_, reference) in self._published.items()}

    def close(self) -> None:
        workers, self.workers, self._tasks, self._published = self.workers, [], {}, {}
        try:
            if workers and self._connection.is_open:
                closing = [worker.close.remote() for worker in workers]
                self.ray.wait(closing, num_returns=len(closing), timeout=2)
                for worker in workers:
                    self.ray.kill(worker)
                for worker in workers:  # the call fails once the worker has gone
                    with suppress(self.ray.exceptions.RayError):
                        for _ in range(1000):
                            self.ray.get(worker.pid.remote(), timeout=5)
        finally:
            self._connection.close()

    def _require_open(self) -> None:
        if not (self.workers and self._connection.is_open):
            raise RlcampError("This trainer's workers have been stopped. Make a new Trainer.")

    def _replace(self, index: int, error: Exception) -> None:
        self._deaths[index] += 1
        self.ray.kill(self.workers[index])
        self.workers[index] = self._type.remote(*self._arguments(index))
        self.restarts += 1
        if self._deaths[index] >= MAX_DEATHS_IN_A_ROW:
            self._deaths[index] = 0
            raise RlcampError(
                f"Worker {index} died {MAX_DEATHS_IN_A_ROW} times in a row, so the cause is likely "
                f"in the environment's code. Try it with num_workers=0.\n{error}"
            ) from error
