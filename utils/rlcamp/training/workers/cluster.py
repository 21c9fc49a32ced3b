"""Start a private Ray on loopback, or join a cluster; and leave nothing running afterwards."""

import logging
import os
import signal
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from unittest import mock
from urllib.parse import urlsplit

from rlcamp.errors import InputError

HOW_TO_GET_RAY = (
    'Workers need Ray: run `python run.py extras`, or `pip install ".[ray]"` in the course\'s '
    "folder."
)
_QUIET = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_enable_metrics_collection": "0"}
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

    Ray has no option for either. It swaps 127.0.0.1 for the machine's outside address unless
    clusters are switched off. And even without a dashboard or usage statistics, it starts an API
    server that asks the clouds' metadata addresses where it is. Workers do not need that server.
    """
    import_ray()
    with (
        mock.patch.dict(os.environ, _QUIET, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


class Connection:
    """A share in this process's one connection to Ray. The last to close it ends it.

    A connection that the user's own code made with `ray.init` is used, and left open.
    """

    _shares = 0
    _address: str | None = None

    def __init__(self, address: str | None) -> None:
        self.ray = import_ray()
        self._counted = bool(Connection._shares) or not self.ray.is_initialized()
        if not self.ray.is_initialized():
            self._connect(address)
            Connection._address = address
        elif self._counted and address != Connection._address:
            raise InputError(
                "Another trainer is using a different Ray, and a process can use only one. "
                "Call its stop() first."
            )
        Connection._shares += self._counted

    def close(self) -> None:
        if self._counted:
            self._counted = False
            Connection._shares -= 1
            if not Connection._shares:
                self.ray.shutdown(wait_for_processes=True)

    def _connect(self, address: str | None) -> None:
        on_termination = signal.getsignal(signal.SIGTERM)
        try:
            if address is None:
                self._start()
            else:
                self._join(address)
        except BaseException:
            self.ray.shutdown(wait_for_processes=True)
            raise
        finally:
            if on_termination is not None and threading.current_thread() is threading.main_thread():
                signal.signal(signal.SIGTERM, on_termination)  # Ray takes it over

    def _start(self) -> None:
        with staying_local():
            self.ray.init(
                "local",
                _node_ip_address="127.0.0.1",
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
                    local = probe.getpeername()[0].startswith("127.")
            except (OSError, ValueError) as error:
                raise InputError(f"No Ray cluster answers at {address!r}: {error}") from error
        try:
            with staying_local() if local else mock.patch.dict(os.environ, _QUIET):
                self.ray.init(address, logging_level=logging.ERROR)
        except ConnectionError as error:
            raise InputError(f"The Ray cluster at {address!r} cannot be joined: {error}") from error
