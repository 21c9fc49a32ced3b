"""These tests drive Chromium. `offline_page` fails any whose page asks for more than loopback."""

import os

import pytest

from rlcamp.jupyter.browser import chromium


@pytest.fixture(autouse=True)
def _needs_a_browser():
    if not chromium() and not os.environ.get("CI"):
        pytest.skip("needs the playwright package, and chromium on PATH")
