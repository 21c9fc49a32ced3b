"""From a trainer, a history, a run's folder or its progress.csv, to columns of numbers."""

import math
import os
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from rlcamp.errors import InputError
from rlcamp.grading.tables import folded, number, read_table

# What a diagnosis reads. Other columns may hold anything.
RUN_KEYS = ("TotalNSamples", "AverageReturn", "MinReturn", "MaxReturn")
POLICY_KEYS = (
    *("Entropy", "AveragePolicyStd", "AveragePolicyProb[0]", "ExplainedVariance", "ValueLoss"),
    *("KL", "ApproxKL", "Epsilon", "AverageQ"),
)
_KEYS = {key.lower(): key for key in (*RUN_KEYS, *POLICY_KEYS)}
_UNKNOWN = ("", "nan", "na", "n/a", "#n/a", "null", "none")

Columns = dict[str, np.ndarray]  # each [iterations], with NaN where nothing was logged


def read_run(run: Any) -> dict[str | None, Columns]:
    """Return each policy's columns by its id. A run of one policy has the id None."""
    if isinstance(run, (str, os.PathLike)):
        source, rows = str(run), _read_csv(Path(run))
    else:
        source, rows = "The history", _read_history(getattr(run, "history", run))
    if not rows:
        raise InputError(f"{source} has no iterations yet. Train first.")
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: np.array([row.get(name, np.nan) for row in rows], float) for name in names}
    columns = {name: x for name, x in columns.items() if not np.isnan(x).all()}
    if not columns.keys() - {"TotalNSamples"}:
        raise InputError(f"{source} has none of the numbers that a Trainer logs, such as Entropy.")
    steps = columns.get("TotalNSamples", np.zeros(0))
    if (np.diff(steps[~np.isnan(steps)]) <= 0).any():
        raise InputError(
            f"{source} is not one run in its order: TotalNSamples does not rise from row to row. "
            "Sort it by that column, and give one run at a time."
        )
    policies: dict[str | None, Columns] = {}
    for name, values in columns.items():
        if name.startswith("learner/"):
            policy, _, key = name.removeprefix("learner/").rpartition("/")
            policies.setdefault(policy, {})[key] = values
    if not policies:
        return {None: columns}
    for policy_id, own in policies.items():
        # The run's returns are summed over all agents, so a policy's own come first.
        returns = columns.get(f"policy_reward_mean/{policy_id}")
        shared = RUN_KEYS if returns is None else ("TotalNSamples",)
        own |= {key: columns[key] for key in shared if key in columns}
        own |= {} if returns is None else {"AverageReturn": returns}
    if columns.keys() & set(POLICY_KEYS):  # from the time when the run had only one policy
        policies[None] = columns
    return policies


def _known_name(name: Any) -> str | None:
    """The name as a Trainer spells it, if it is one that a diagnosis reads."""
    prefix, slash, key = str(name).strip().rpartition("/")
    if prefix.startswith("policy_reward_mean"):
        return prefix + slash + key
    known = _KEYS.get(re.sub(r"[ _-]", "", folded(key)))
    return (
        prefix + slash + known if known and (not slash or prefix.startswith("learner/")) else None
    )


def _read_history(history: Any) -> list[dict[str, float]]:
    if not (isinstance(history, Sequence) and all(isinstance(row, Mapping) for row in history)):
        raise InputError(
            "diagnose takes a Trainer, its history (a list of dicts), a run's folder or its "
            f"progress.csv, one run at a time. It was given a {type(history).__name__}."
        )
    from rlcamp.training.results import flat_row

    rows = []
    for index, row in enumerate(history):
        if isinstance(row.get("learner"), dict):  # a result of `Trainer.train()`
            row = flat_row(dict(row), several_policies=len(row["learner"]) > 1)
        known = {name: x for key, x in row.items() if (name := _known_name(key)) and x is not None}
        for name, value in known.items():
            if not isinstance(value, Real):
                raise InputError(f"In row {index} of the history, {name} is {value!r}: no number.")
        rows.append(known)
    return rows


def _read_csv(path: Path) -> list[dict[str, float]]:
    if path.is_dir():
        if not (path / "progress.csv").exists():
            runs = sorted(str(found.parent) for found in path.glob("*/progress.csv"))
            advice = f"Name one run, such as {runs[-1]}." if runs else "Train with a log_dir."
            raise InputError(f"{path} has no progress.csv. {advice}")
        path /= "progress.csv"
    if path.is_file() and not path.stat().st_size:
        return []
    table = read_table(
        path,
        lambda cells: len(cells) > 1 and any(map(_known_name, cells)),
        "a row of column names such as TotalNSamples and Entropy, as a Trainer writes it",
    )
    names = list(map(_known_name, table.header))
    if twice := [name for name in names if name and names.count(name) > 1]:
        raise InputError(f"{path} has two columns called {twice[0]}.")
    rows = []
    marks: dict[str, str] = {}  # where a point, and where a comma, first stands in a number
    for line, cells in table.rows.items():
        if any(map(str.strip, cells[len(names) :])):
            raise InputError(f"{path}, line {line}: there are more cells than column names.")
        pairs = [(name, cell) for name, cell in zip(names, cells, strict=False) if name]
        rows.append({name: _number(cell, name, f"{path}, line {line}") for name, cell in pairs})
        for name, cell in pairs:
            for mark in {".", ","} & set(cell):
                marks.setdefault(mark, f"line {line} has {cell.strip()!r} for {name}")
    if len(marks) > 1:
        raise InputError(
            f"{path}: {marks[',']}, and {marks['.']}. It is not clear which mark is the decimal "
            "one. Save the file without thousands separators."
        )
    return [row for row in rows if not all(map(math.isnan, row.values()))]


def _number(cell: str, name: str, where: str) -> float:
    if folded(cell) in _UNKNOWN:
        return math.nan
    try:
        value = float(cell)
    except ValueError:
        value = number(cell)  # type: ignore[assignment]
    grouped = re.fullmatch(r"\d{1,3}[.,]\d{3}", cell.strip())  # 2,000 steps are not 2
    if value is None or (name == "TotalNSamples" and (grouped or value % 1 != 0)):
        raise InputError(
            f"{where}: {name} is {cell.strip()!r}, which is not a plain number. Save the file "
            "without thousands separators, units or rows of totals."
        )
    return value
