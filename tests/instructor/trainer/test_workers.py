"""Runs the files of on_ray/, each in a network namespace that has loopback only."""

from pathlib import Path

import pytest

from tests.instructor.loopback import pytest_on_loopback

FILES = sorted(Path(__file__).with_name("on_ray").glob("test_*.py"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem.removeprefix("test_"))
def test_on_ray(path):
    assert "skipped" not in pytest_on_loopback(path).stdout
