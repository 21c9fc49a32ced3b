"""What is running, and what it listens on."""

import ipaddress
import os
from contextlib import suppress

import psutil


def worker_pids(pool):
    return pool.ray.get([worker.pid.remote() for worker in pool.workers])


def kill_a_worker(pool):
    psutil.Process(worker_pids(pool)[0]).kill()


def in_this_namespace():
    """Every live process here, even one whose parent has gone."""
    here, found = os.readlink("/proc/self/ns/net"), {}
    for process in psutil.process_iter():
        with suppress(OSError, psutil.Error):
            if os.readlink(f"/proc/{process.pid}/ns/net") == here:
                found[process.pid] = process.name()
    return found


def assert_only_loopback_listens():
    sockets = [x for x in psutil.net_connections() if x.status in ("LISTEN", "NONE")]
    addresses = [ipaddress.ip_address(x.laddr.ip) for x in sockets]
    assert addresses and all((getattr(x, "ipv4_mapped", None) or x).is_loopback for x in addresses)
