"""A progress bar and a table of the latest metrics, on standard error."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from rlcamp.logs.statistics import Metrics


def _number(value: float) -> str:
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def metrics_table(metrics: Metrics) -> Table:
    """Lay the metrics out in two columns of names and values."""
    table = Table(box=None, show_header=False)
    for _ in range(2):
        table.add_column(style="dim")
        table.add_column(justify="right", min_width=9)
    cells = [(Text(name), _number(value)) for name, value in metrics.items()]
    half = math.ceil(len(cells) / 2)
    for i in range(half):
        table.add_row(*(cell for pair in cells[i::half] for cell in pair))
    return table


@contextmanager
def terminal_progress(
    title: str, history: list[Metrics], total_steps: int
) -> Iterator[Callable[[], None]]:
    """Show `history` as it grows. Where output is not a terminal, print a line at each tenth."""
    console = Console(stderr=True, highlight=False)
    tenths = 0

    def steps() -> int:
        return int(history[-1]["TotalNSamples"]) if history else 0

    def view() -> Group:
        bar = Table.grid(padding=(0, 1))
        count = f"{steps():,} / {total_steps:,} steps"
        bar.add_row(Text(title, "bold"), ProgressBar(total_steps, steps(), width=24), count)
        return Group(bar, metrics_table(history[-1] if history else {}))

    def report() -> None:
        nonlocal tenths
        if not console.is_terminal and tenths < 10 * steps() // total_steps < 10:
            tenths = 10 * steps() // total_steps
            average = _number(history[-1]["AverageReturn"])
            console.print(f"{steps():>11,} steps   AverageReturn {average}")

    live = Live(get_renderable=view, console=console, refresh_per_second=4, redirect_stdout=False)
    try:
        with live:
            yield report
    finally:
        if not console.is_terminal:
            console.line()
