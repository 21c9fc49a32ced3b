"""These tests start Ray, so they run only within the namespace that ../test_workers.py makes."""

import os
from pathlib import Path

import pytest

from tests.instructor.loopback import INSIDE

collect_ignore_glob = [] if os.environ.get(INSIDE) else ["test_*.py"]


@pytest.fixture(scope="module", autouse=True)
def _on_loopback():
    if not os.environ.get(INSIDE):
        pytest.fail("Run it as: python tests/instructor/loopback.py pytest ...")
    yield
    # The kernel counts each attempt to reach an address that the namespace has no route to.
    names, values = (x.split() for x in Path("/proc/net/snmp").read_text().splitlines()[:2])
    assert values[names.index("OutNoRoutes")] == "0"
