"""Lesson 13: the patients' charts, and what a handful of seeds can show."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcamp.clinic import ward
from rlcamp.demos.live import Draw, panels
from rlcamp.logs import Metrics
from rlcamp.plots import COLORS
from rlcamp.plots.bands import column

LabFunction = Callable[..., Any]
History = Sequence[Metrics]

RESAMPLES = 500
SEED_COUNTS = (2, 3, 5, 10, 20, 40)

# The same for every patient, so that charts can be compared by eye.
_AXES: dict[str, dict[str, Any]] = {
    "AverageReturn": {"yscale": "log", "ylim": (7, 500)},
    "Entropy": {"ylim": (-0.03, 0.75)},
    "ExplainedVariance": {"ylim": (-1, 1.1)},
    "ValueLoss": {"yscale": "log", "ylim": (1e-5, 3)},
    "ApproxKL": {"yscale": "log", "ylim": (1e-8, 10)},
    "ClipFraction": {"ylim": (-0.03, 0.7)},
}


def _draw_runs(axes: Any, key: str, runs: Sequence[History], color: str) -> None:
    """Draw `runs` over the healthy ones."""
    for group, tint in ((ward.recorded(ward.HEALTHY), "#BBBBBB"), (runs, color)):
        for run in group:
            axes.plot(column(run, "TotalNSamples"), column(run, key), color=tint, linewidth=1.1)
    axes.set(**_AXES[key])
    if key == "AverageReturn":
        axes.set_yticks([10, 22, 100, 500], ["10", "22", "100", "500"])
    axes.minorticks_off()
    axes.tick_params(labelsize=8)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def chart(patient: str, runs: Sequence[History] | None = None) -> Figure:
    """A patient's six curves, from `runs` or as recorded, over the healthy ones in grey."""
    figure = Figure(figsize=(9.4, 3.6), layout="constrained")
    runs = ward.recorded(patient) if runs is None else runs
    grid = figure.subplots(2, 3, sharex=True)
    for axes, key in zip(grid.flat, ward.KEYS, strict=True):
        _draw_runs(axes, key, runs, COLORS["blue" if patient == ward.HEALTHY else "red"])
        axes.set_title(key, fontsize=10, pad=3)
    for axes in grid[1]:
        axes.set_xlabel("environment steps", fontsize=9, labelpad=1)
    figure.supylabel(patient if patient == ward.HEALTHY else f"patient {patient}", weight="bold")
    return figure


def ward_round() -> Figure:
    """Every patient's chart at once: a row for each."""
    figure = Figure(figsize=(9.6, 9.6), layout="constrained")
    grid = figure.subplots(len(ward.PATIENTS), len(ward.KEYS), sharex=True)
    for row, patient in zip(grid, ward.PATIENTS, strict=True):
        for axes, key in zip(row, ward.KEYS, strict=True):
            _draw_runs(axes, key, ward.recorded(patient), COLORS["red"])
        row[0].set_ylabel(patient, rotation=0, weight="bold", fontsize=13, labelpad=10)
    for axes, key in zip(grid[0], ward.KEYS, strict=True):
        axes.set_title(key, fontsize=10)
    figure.supxlabel("environment steps", fontsize=10)
    return figure


def interval_of(
    bootstrap_interval: LabFunction, scores: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """The learner's 95% interval, on fresh resamples."""
    picks = rng.integers(len(scores), size=(RESAMPLES, len(scores)))
    low, high = bootstrap_interval(scores, picks, 0.95)
    return low, high


def against_itself(bootstrap_interval: LabFunction, pool: np.ndarray) -> Draw:
    """Twenty teams run the same code, each on `seeds` seeds from `pool`, and report."""

    def draw(seeds: int) -> Figure:
        rng, truth = np.random.default_rng(seeds), pool.mean()
        figure, axes = panels(1)
        teams, missed = rng.choice(pool, (20, seeds)), 0
        for team, scores in enumerate(teams, 1):
            low, high = interval_of(bootstrap_interval, scores, rng)
            misses = not low <= truth <= high
            missed += misses
            color = COLORS["red" if misses else "blue"]
            axes.plot(np.full(seeds, team - 0.22), scores, ".", color="#BBBBBB", ms=4)
            axes.plot([team, team], [low, high], color=color)
            axes.plot(team, scores.mean(), "X" if misses else "o", color=color, ms=7)
        axes.axhline(truth, color="black", linestyle="--", linewidth=1)
        axes.set(xlabel="team", ylabel="greedy return", xticks=range(1, 21), ylim=(0, 520))
        means = teams.mean(axis=1)
        axes.set_title(
            f"The means run from {means.min():.0f} to {means.max():.0f}. "
            f"{missed} of the 20 intervals miss the true mean (dashed)."
        )
        return figure

    return draw


class Trials(NamedTuple):
    """For each of `SEED_COUNTS`, a share of many repeated studies."""

    covered: np.ndarray  # the interval holds the pool's mean
    false_wins: np.ndarray  # the same code twice, and one mean is a fifth above the other
    false_gaps: np.ndarray  # the same code twice, and the intervals do not overlap
    true_gaps: np.ndarray  # the better code's interval is wholly above the other's


def repeat_studies(
    bootstrap_interval: LabFunction,
    pool: np.ndarray,
    better: np.ndarray,
    studies: int = 500,
    seed: int = 0,
) -> Trials:
    """Each study draws two groups of seeds from `pool`, and one from `better`."""
    rng, rows = np.random.default_rng(seed), []
    for seeds in SEED_COUNTS:
        groups = np.array([rng.choice(x, (studies, seeds)) for x in (pool, pool, better)])
        ends = [[interval_of(bootstrap_interval, x, rng) for x in group] for group in groups]
        low, high = np.moveaxis(np.array(ends), -1, 0)
        means = groups[:2].mean(axis=-1)
        events = (
            (low <= pool.mean())[:2] & (pool.mean() <= high)[:2],
            means.max(axis=0) > 1.2 * means.min(axis=0),
            (low[0] > high[1]) | (low[1] > high[0]),
            low[2] > high[0],
        )
        rows.append([np.mean(event) for event in events])
    return Trials(*np.transpose(rows))


def plot_studies(trials: Trials) -> Figure:
    figure, (honest, same, different) = panels(1, 1, 1)
    honest.plot(SEED_COUNTS, 100 * trials.covered, "o-")
    honest.axhline(95, color="black", linestyle="--", linewidth=1)
    honest.set(title="The 95% interval\nholds the true mean", ylabel="% of studies")
    same.plot(
        SEED_COUNTS, 100 * trials.false_wins, "s-", color=COLORS["orange"], label="means 20% apart"
    )
    same.plot(
        SEED_COUNTS, 100 * trials.false_gaps, "X-", color=COLORS["red"], label="intervals apart"
    )
    same.set_title("The same code\nseems to beat itself")
    same.legend()
    different.plot(SEED_COUNTS, 100 * trials.true_gaps, "o-", color=COLORS["green"])
    different.set_title("A real gain shows,\nas intervals apart")
    for axes in figure.axes:
        axes.set(xscale="log", xlabel="seeds", ylim=(-3, 103))
        axes.set_xticks(SEED_COUNTS, list(map(str, SEED_COUNTS)))
        axes.minorticks_off()
    return figure


def plot_pools(pools: Mapping[str, np.ndarray], interquartile_mean: LabFunction) -> Figure:
    """Every run's score, with each pool's mean and interquartile mean."""
    figure, axes = panels(1)
    rng = np.random.default_rng(0)
    for row, scores in enumerate(pools.values()):
        heights = row + rng.uniform(-0.2, 0.2, len(scores))
        axes.plot(scores, heights, ".", color=COLORS["sky"], label="one run" * (not row))
        for label, value, style in (
            ("mean", scores.mean(), {"color": COLORS["red"], "linestyle": "--"}),
            ("your interquartile mean", interquartile_mean(scores), {"color": "black"}),
        ):
            axes.plot([value] * 2, [row - 0.35, row + 0.35], label=label * (not row), **style)
    axes.set(xlabel="greedy return", xlim=(0, 520))
    axes.set_yticks(range(len(pools)), list(pools))
    figure.legend(loc="outside upper center", ncols=3)
    return figure
