"""Write each iteration's metrics to `progress.csv`, and to TensorBoard if asked."""

import csv
import itertools
import math
from pathlib import Path
from typing import Any

from rlcamp.errors import InputError
from rlcamp.logs.statistics import Metrics


class LogFiles:
    """A folder that holds one run's logs. Each row is on disk as soon as it is written."""

    def __init__(self, folder: Path, tensorboard: bool = False, resuming: bool = False) -> None:
        self.path = folder / "progress.csv"
        self._columns: list[str] = []
        self._rows = 0
        self._open_board = _summary_writer() if tensorboard else None
        if resuming:
            _set_aside(folder)
        if self.path.exists() and self.path.stat().st_size:
            raise InputError(f"{self.path} holds an earlier run. Choose another folder, or resume.")
        self._board: Any = None
        self._event_files = 0
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.path.touch()
        except OSError as error:
            raise InputError(f"The logs cannot be written to {folder}: {error}") from error

    def write(self, history: list[Metrics]) -> None:
        """Record the rows of `history` that are not on disk yet."""
        if not (rows := history[self._rows :]):
            return
        known = set(self._columns)
        new_columns = list(dict.fromkeys(name for row in rows for name in row if name not in known))
        self._columns += new_columns
        self._rows = len(history)
        with self.path.open("w" if new_columns else "a", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, self._columns)
            if new_columns:
                writer.writeheader()
            writer.writerows(map(_known, history if new_columns else rows))
        if self._open_board and not self._board:
            self._event_files += 1  # their names would otherwise differ only by the second
            self._board = self._open_board(
                self.path.parent, filename_suffix=f".{self._event_files}"
            )
        for row in rows if self._board else []:
            for name, value in _known(row).items():
                tag = name.replace("[", "/").replace("]", "")
                self._board.add_scalar(tag, value, int(row["TotalNSamples"]))

    def start_again(self) -> None:
        """Begin a new file for another history. The rows so far are kept under another name."""
        if self._rows:
            _set_aside(self.path.parent)
        self._columns, self._rows = [], 0

    def close(self) -> None:
        """Finish the event file. Writing again starts another."""
        if self._board:
            self._board.close()
            self._board = None


def _set_aside(folder: Path) -> None:
    """Rename a folder's progress.csv, if it has one, to the first free progress-N.csv."""
    names = (folder / f"progress-{number}.csv" for number in itertools.count(1))
    if (folder / "progress.csv").exists():
        (folder / "progress.csv").rename(next(name for name in names if not name.exists()))


def _known(row: Metrics) -> Metrics:
    return {name: value for name, value in row.items() if not math.isnan(value)}


def _summary_writer() -> Any:
    try:
        from tensorboardX import SummaryWriter
    except ImportError as error:
        raise InputError("TensorBoard logs need a package: pip install tensorboardX") from error
    return SummaryWriter
