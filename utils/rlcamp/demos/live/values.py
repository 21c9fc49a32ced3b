"""Lesson 02: value iteration, sweep by sweep."""

from dataclasses import replace
from functools import cache

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.live import Draw, panels
from rlcamp.demos.returns import EXACT
from rlcamp.demos.values import Answer, draw_grid, largest_error
from rlcamp.envs import MDP, gridworld
from rlcamp.plots import COLORS
from rlcamp.shapes import Array

SWEEPS = range(1, 41)


def sweeping(value_iteration: Answer, action_values: Answer, greedy_policy: Answer) -> Draw:
    """The gridworld after any of `SWEEPS`, with its greedy arrows, beside the optimal values."""

    @cache
    def solved(discount: float) -> tuple[MDP, Array, Array]:
        grid = replace(gridworld(), discount=discount)
        tables = [value_iteration(grid.transitions, grid.rewards, discount, k) for k in SWEEPS]
        return grid, grid.optimal_values(), np.array(tables, float)

    def draw(sweeps: int, discount: float) -> Figure:
        grid, exact, tables = solved(discount)
        index = SWEEPS.index(sweeps)
        q_values = action_values(grid.transitions, grid.rewards, tables[index], discount)
        policy = np.asarray(greedy_policy(np.asarray(q_values)), float)
        optimal = np.isclose(grid.values(policy), exact).sum()
        figure, (yours, truth, curve) = panels(1, 1, 1.1)
        draw_grid(yours, tables[index], exact.max(), policy, decimals=1)
        draw_grid(truth, exact, exact.max(), None, decimals=1)
        yours.set_title(f"Yours: optimal from {optimal} cells")
        truth.set_title("The exact optimal values")
        errors = [largest_error(table, exact) / exact.max() for table in tables]
        bound = discount ** np.array(SWEEPS)
        curve.plot(SWEEPS, 100 * bound, label="the guarantee", **EXACT)
        curve.plot(SWEEPS, np.multiply(100, errors), color=COLORS["blue"], label="your sweeps")
        curve.plot(sweeps, 100 * errors[index], "o", color=COLORS["blue"], ms=9, clip_on=False)
        curve.set(xlabel="sweeps", ylabel="largest error (% of the top value)", ylim=(0, 100))
        curve.set_title(f"Off by up to {largest_error(tables[index], exact):.1f}")
        curve.legend(loc="upper right")
        return figure

    return draw
