"""The spread of a learning curve over seeds, and the recorded ones that lessons compare with."""

import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rlcamp.errors import InputError, unknown
from rlcamp.logs import Metrics

REFERENCE_FOLDER = Path(__file__).parent / "reference"


class Band(NamedTuple):
    """At each step count: the lowest, the median and the highest of `seeds` runs."""

    steps: np.ndarray
    low: np.ndarray
    median: np.ndarray
    high: np.ndarray
    seeds: int


def column(history: Sequence[Metrics], key: str) -> np.ndarray:
    """Return one metric over a run's iterations."""
    if history and not any(key in row for row in reversed(history)):
        raise unknown("metric", key, history[-1])
    return np.array([row.get(key, np.nan) for row in history], float)


def band_of(histories: Sequence[Sequence[Metrics]], key: str = "AverageReturn") -> Band:
    """Summarise several runs over the steps that all of them took."""
    if not histories or not all(histories):
        raise InputError("A band needs at least one run, and at least one iteration in each.")
    grids = [column(history, "TotalNSamples") for history in histories]
    steps = min(grids, key=lambda grid: grid[-1])
    curves = [
        np.interp(steps, grid, column(history, key), left=np.nan)
        for grid, history in zip(grids, histories, strict=True)
    ]
    with warnings.catch_warnings(action="ignore"):  # steps before any run has ended an episode
        low, median, high = np.nanpercentile(curves, [0, 50, 100], axis=0)
    return Band(steps, low, median, high, len(histories))


def _records() -> dict[str, Any]:
    return {path.stem: json.loads(path.read_bytes()) for path in REFERENCE_FOLDER.glob("*.json")}


def reference_band(name: str) -> Band:
    """Return a recorded band of the solutions' `AverageReturn`, such as 'a2c-cartpole'."""
    records = _records()
    if name not in records:
        raise unknown("reference band", name, sorted(records))
    steps, low, median, high = (np.array(records[name][part], float) for part in Band._fields[:4])
    return Band(steps, low, median, high, records[name]["seeds"])


def matching_reference(recipe: dict[str, Any]) -> Band | None:
    """Return the band recorded with exactly this algorithm, environment and settings, if any."""
    names = [name for name, record in _records().items() if record["recipe"] == recipe]
    return reference_band(names[0]) if names else None
