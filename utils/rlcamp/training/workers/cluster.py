"""Start a private Ray on loopback, or join a cluster; and leave nothing running afterwards."""

import gc
import ipaddress
import logging
import os
import signal
import socket
import threading
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, ClassVar
from unittest import mock
from urllib.parse import urlsplit

from rlcamp.errors import InputError
from rlcamp.training import interrupts

HOW_TO_GET_RAY = (
    'Workers need Ray: run `python run.py extras`, or `pip install ".[ray]"` in the course\'s '
    "folder. Ray has no build for Python 3.15, so use 3.14."
)
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_enable_metrics_collection": "0"}
_LOOPBACK = "127.0.0.1"
_OBJECT_STORE_BYTES = 2**29  # Ray would reserve nearly a third of the machine's memory


def import_ray() -> Any:
    try:
        import ray
    except ImportError as error:
        raise InputError(HOW_TO_GET_RAY) from error
    return ray


@contextmanager
def staying_local() -> Iterator[None]:
    """Within this, a Ray node that starts listens on loopback alone and reports to nobody.

    Ray has no option for either. It swaps 127.0.0.1 for the machine's outside address: the
    variable stops that in the processes that it starts, and the first patch in this one. And even
    without a dashboard or usage statistics, it starts an API server that asks the clouds' metadata
    addresses where it is. Workers do not need that server.
    """
    import_ray()
    with (
        mock.patch.dict(os.environ, _QUIET, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.services.node_ip_address_from_perspective", lambda *_: _LOOPBACK),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


class Connection:
    """A share in this process's one connection to Ray. The last to close it ends it.

    A connection that the user's own code made with `ray.init` is used, and left open.
    """

    # Weak, so that a trainer that was dropped without stop() does not keep Ray running for ever.
    _shares: ClassVar[weakref.WeakSet[Connection]] = weakref.WeakSet()
    _made: ClassVar[tuple[Any, str | None]] = (), None  # our latest session, and its address

    def __init__(self, address: str | None) -> None:
        self.ray = import_ray()
        if self._session() == Connection._made[0] and address != Connection._made[1]:
            self._end_if_unused()
            if self.ray.is_initialized():
                raise InputError(
                    "Another trainer is using a different Ray, and a process can use only one. "
                    "Call its stop() first."
                )
        if not self.ray.is_initialized():
            Connection._shares.clear()
            self._connect(address)
            Connection._made = self._session(), address
        self._joined = self._session()
        Connection._shares.add(self)

    @property
    def is_open(self) -> bool:
        """False also if the user's code has called `ray.shutdown`."""
        return self in Connection._shares and self._session() == self._joined

    def close(self) -> None:
        Connection._shares.discard(self)
        if self._session() == Connection._made[0]:
            self._end_if_unused()

    def _session(self) -> str | None:
        return self.ray.get_runtime_context().get_worker_id() if self.ray.is_initialized() else None

    def _end_if_unused(self) -> None:
        if Connection._shares:
            gc.collect()
        if not Connection._shares:
            self._shut_down()

    def _shut_down(self) -> None:
        """Ray waits for its raylet, but not for the processes that the raylet has started."""
        import psutil  # type: ignore[import-untyped]  # it comes with Ray

        theirs = []
        node = self.ray._private.worker._global_node  # has no processes if we joined a cluster
        for _, started in node.live_processes() if node else []:
            with suppress(psutil.Error):
                theirs += psutil.Process(started.pid).children(recursive=True)
        self.ray.shutdown(wait_for_processes=True)
        for process in theirs:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(theirs, timeout=0.5)

    def _connect(self, address: str | None) -> None:
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            if address is None:
                with interrupts.held_back(patience=60):  # Ray cannot end a half-started node
                    self._start()
            else:
                self._join(address)
        except BaseException:
            self._shut_down()
            raise
        finally:
            if on_termination is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_termination)  # Ray takes it over

    def _start(self) -> None:
        with (
            staying_local(),
            mock.patch("ray._private.node.Node.start_monitor"),  # an autoscaler, with nothing to do
            # Ray's workers run at niceness 15, and all but stop when anything else wants the cores.
            mock.patch.dict(os.environ, {"RAY_worker_niceness": "0", **os.environ}),
            warnings.catch_warnings(),
        ):
            # JAX warns of any fork. Each of these turns into another program at once.
            warnings.filterwarnings("ignore", r"os\.fork\(\) was called", RuntimeWarning)
            self.ray.init(
                "local",
                _node_ip_address=_LOOPBACK,
                num_cpus=0,  # workers ask for none, and Ray would start an idle process for each
                num_gpus=0,
                resources={"TPU": 0},  # or it asks Google's metadata address about them
                object_store_memory=_OBJECT_STORE_BYTES,
                include_dashboard=False,
                logging_level=logging.ERROR,
            )

    def _join(self, address: str) -> None:
        local = False
        if address != "auto":  # Ray itself would go on trying a wrong address for minutes
            try:
                parts = urlsplit(address if "://" in address else f"//{address}")
                if not (parts.hostname and parts.port):
                    raise ValueError("it should look like 10.0.0.5:6379")
                with socket.create_connection((parts.hostname, parts.port), timeout=10) as probe:
                    local = ipaddress.ip_address(probe.getpeername()[0]).is_loopback
            except (OSError, ValueError) as error:
                raise InputError(f"No Ray cluster answers at {address!r}: {error}") from error
        try:
            with staying_local() if local else mock.patch.dict(os.environ, _QUIET):
                self.ray.init(address, logging_level=logging.ERROR)
        except (ConnectionError, self.ray.exceptions.AuthenticationError) as error:
            raise InputError(f"The Ray cluster at {address!r} cannot be joined: {error}") from error
