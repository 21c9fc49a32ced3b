"""Lesson 02's experiments and figures. The learner's functions come in as arguments."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from rlcamp.envs import MDP, gridworld, random_walk
from rlcamp.plots.style import COLORS, STYLE
from rlcamp.shapes import Array

Answer = Callable[..., Any]

# Sutton & Barto (2018), figures 3.2 and 3.5.
BOOK_RANDOM = np.array(
    [
        [3.3, 8.8, 4.4, 5.3, 1.5],
        [1.5, 3.0, 2.3, 1.9, 0.5],
        [0.1, 0.7, 0.7, 0.4, -0.4],
        [-1.0, -0.4, -0.4, -0.6, -1.2],
        [-1.9, -1.3, -1.2, -1.4, -2.0],
    ]
).ravel()
BOOK_OPTIMAL = np.array(
    [
        [22.0, 24.4, 22.0, 19.4, 17.5],
        [19.8, 22.0, 19.8, 17.8, 16.0],
        [17.8, 19.8, 17.8, 16.0, 14.4],
        [16.0, 17.8, 16.0, 14.4, 13.0],
        [14.4, 16.0, 14.4, 13.0, 11.7],
    ]
).ravel()

_SIDE = 5
_MOVES = np.array([(0, -1), (0, 1), (-1, 0), (1, 0)])  # as (x, y), with y pointing down
_JUMPS = {1: "A", 3: "B", 21: "A′", 13: "B′"}
_SHADES = LinearSegmentedColormap.from_list("values", [COLORS["orange"], "white", COLORS["sky"]])


def hill() -> MDP:
    """The example by hand. States: valley, slope, summit. Actions: pick, walk."""
    transitions = np.zeros((3, 2, 3))
    transitions[0, 0, 0] = transitions[0, 1, 1] = transitions[1, 0, 1] = transitions[2, 1, 1] = 1
    transitions[1, 1, 1:] = 0.5
    rewards = np.array([[2.0, 0.0], [3.0, 0.0], [48.0, 0.0]])
    return MDP(transitions, rewards, np.eye(3)[0], discount=0.5)


def sample_returns(
    bootstrap_time_limits: Answer, discounted_returns: Answer, policy: Array, episodes: int
) -> Array:
    """Return what each of `episodes` episodes on the hill pays, from the valley."""
    mdp = hill()
    walks = mdp.sample(policy, 30, episodes, np.random.default_rng(0))
    never, guesses = np.zeros_like(walks.terminated), np.zeros(walks.rewards.shape)
    steps = bootstrap_time_limits(walks.rewards, walks.terminated, never, guesses, mdp.discount)
    return np.asarray(discounted_returns(*map(np.asarray, steps), guesses[-1]))[0]


def largest_error(estimates: Any, exact: Array) -> float:
    return float(np.abs(np.asarray(estimates) - exact).max())


def shortfall(policy: Any) -> float:
    """The most that a gridworld policy falls short of the optimum, in any cell."""
    grid = gridworld()
    return largest_error(grid.values(np.asarray(policy, float)), grid.optimal_values())


def compare(values: Any, book: Array, exact: Array) -> None:
    """Print how `values` stand against a table printed to one decimal, and the exact answer."""
    matches = np.isclose(np.round(values, 1), book).sum()
    print(f"{matches} of {len(book)} cells match the book.")
    print(f"Largest difference from the exact solver: {largest_error(values, exact):.1e}")


class TDRuns(NamedTuple):
    """Independent runs of TD(0), looked at after each of `steps`."""

    steps: Array  # [K]
    tables: Array  # [K, runs, S]
    exact: Array  # [S]

    @property
    def errors(self) -> Array:
        """The root-mean-square error over the states, [K, runs]."""
        return np.sqrt(np.mean((self.tables - self.exact) ** 2, axis=-1))


def learn_random_walk(
    td_update: Answer, step_size: float, steps: int = 20_000, runs: int = 10, seed: int = 0
) -> TDRuns:
    """Learn the values of the 19-state random walk from zeros. A seed fixes the walks."""
    walk = random_walk()
    policy = walk.uniform_policy()
    walks = walk.sample(policy, steps, runs, np.random.default_rng(seed))
    marks = np.linspace(0, steps, 41).astype(int)
    tables = np.zeros((len(marks), runs, len(policy)))
    for run in range(runs):
        states, rewards = walks.states[:, run].tolist(), walks.rewards[:, run].tolist()
        terminated = walks.terminated[:, run].tolist()
        table = np.zeros(len(policy))
        for k in range(1, len(marks)):
            for t in range(marks[k - 1], marks[k]):
                step = states[t], rewards[t], states[t + 1], terminated[t]
                table = np.asarray(td_update(table, *step, walk.discount, step_size), float)
            tables[k, run] = table
    return TDRuns(marks, tables, walk.values(policy))


class QRuns(NamedTuple):
    """Independent runs of Q-learning, looked at after each of `steps`."""

    steps: Array  # [K]
    optimal_cells: Array  # [K, runs], from how many cells the greedy policy earns the optimum
    rewards: Array  # [K, runs], the mean reward per step since the look before
    q_values: Array  # [runs, S, A], at the end


def learn_gridworld(
    q_learning_update: Answer,
    epsilon_greedy: Answer,
    epsilon: float,
    step_size: float = 0.5,
    steps: int = 16_000,
    time_limit: int = 20,
    runs: int = 10,
    seed: int = 0,
) -> QRuns:
    """Learn the gridworld from zeros, starting afresh in a random cell at every time limit."""
    grid, rng = gridworld(), np.random.default_rng(seed)
    optimum = grid.optimal_values()
    tables = [np.zeros(grid.rewards.shape) for _ in range(runs)]
    marks = np.linspace(0, steps, 41).astype(int)
    optimal_cells, earned = np.zeros((2, len(marks) - 1, runs))
    for k in range(len(marks) - 1):
        for t in range(marks[k], marks[k + 1]):
            if t % time_limit == 0:
                states = grid.starts((runs,), rng)
            chances = [epsilon_greedy(q[s], epsilon) for q, s in zip(tables, states, strict=True)]
            actions = (np.cumsum(chances, axis=1)[:, :-1] <= rng.random((runs, 1))).sum(axis=1)
            reached, rewards, terminated = grid.step(states, actions, rng)
            columns = [x.tolist() for x in (states, actions, rewards, reached, terminated)]
            tables = [
                np.asarray(q_learning_update(q, *step, grid.discount, step_size), float)
                for q, *step in zip(tables, *columns, strict=True)
            ]
            earned[k] += rewards
            states = reached
        for run, q in enumerate(tables):
            greedy = np.array([epsilon_greedy(row, 0.0) for row in q])
            optimal_cells[k, run] = np.isclose(grid.values(greedy), optimum).sum()
    return QRuns(marks[1:], optimal_cells, earned / np.diff(marks)[:, None], np.array(tables))


def draw_grid(axes: Axes, values: Array, scale: float, policy: Any, decimals: int) -> None:
    """Draw values [25], shaded up to `scale`, and the moves of a `policy` unless it is None."""
    edges = np.arange(_SIDE + 1) - 0.5
    lines: dict[str, Any] = {"edgecolors": COLORS["grey"], "linewidth": 0.6, "clip_on": False}
    cells = values.reshape(_SIDE, _SIDE)
    axes.pcolormesh(edges, edges, cells, cmap=_SHADES, vmin=-scale, vmax=scale, **lines)
    axes.set(aspect="equal", ylim=(edges[-1], edges[0]))
    drop, size = (0.06, 9) if policy is None else (0.28, 8.5)
    for state, value in enumerate(values):
        row, column = divmod(state, _SIDE)
        text = f"{round(value, decimals) + 0.0:.{decimals}f}".replace("-", "−")
        axes.text(column, row + drop, text, ha="center", va="center", fontsize=size)
        if state in _JUMPS:
            axes.text(column - 0.45, row - 0.44, _JUMPS[state], va="top", fontsize=7, weight="bold")
    if policy is not None:
        states, actions = np.nonzero(policy)
        alone = (np.bincount(states)[states] == 1)[:, None]
        centres = np.stack([states % _SIDE, states // _SIDE - 0.16], axis=1)
        tails = centres - 0.19 * alone * _MOVES[actions]
        reaches = np.where(alone, 0.38, 0.24) * _MOVES[actions]
        axes.quiver(
            *tails.T, *reaches.T, angles="xy", units="xy", scale=1, width=0.028, headwidth=5
        )
    axes.set_axis_off()


@mpl.rc_context(STYLE)
def plot_grids(
    tables: Mapping[str, Any], policies: Mapping[str, Any] | None = None, decimals: int = 1
) -> Figure:
    """Draw each titled table of values [25], with arrows if `policies` has the same title."""
    arrays = {title: np.asarray(table, float) for title, table in tables.items()}
    scale = max(np.abs(table).max() for table in arrays.values()) or 1.0
    side = min(2.9, 8.4 / len(arrays))
    figure = Figure(figsize=(side * len(arrays), side + 0.3))
    figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.14)
    for i, (title, table) in enumerate(arrays.items()):
        axes = figure.add_subplot(1, len(arrays), i + 1, title=title)
        draw_grid(axes, table, scale, (policies or {}).get(title), decimals)
    return figure


@mpl.rc_context(STYLE)
def plot_policies(policies: Mapping[str, Any]) -> Figure:
    """Draw each titled gridworld policy [25, 4] over its exact values."""
    grid = gridworld()
    tables = {title: grid.values(np.asarray(policy, float)) for title, policy in policies.items()}
    return plot_grids(tables, policies)


@mpl.rc_context(STYLE)
def plot_convergence(
    sweeps: Sequence[int], estimates: Sequence[Any], exact: Array, discount: float
) -> Figure:
    """Draw the largest error of the estimate after each number of sweeps, and its bound."""
    figure = Figure(figsize=(7, 3))
    axes = figure.subplots()
    bound = np.abs(exact).max() * discount ** np.array(sweeps)
    axes.semilogy(sweeps, bound, "--", color=COLORS["grey"], label="the guarantee")
    errors = [largest_error(estimate, exact) for estimate in estimates]
    axes.semilogy(sweeps, errors, "o-", color=COLORS["blue"], label="your sweeps")
    axes.set(xlabel="sweeps", ylabel="largest error in any cell")
    axes.legend()
    return figure


def _draw_runs(axes: Axes, steps: Array, runs: Array, label: str) -> None:
    (line,) = axes.plot(steps, np.median(runs, axis=1), label=label, linewidth=1.5)
    low, high = runs.min(axis=1), runs.max(axis=1)
    axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.set_xlabel("environment steps")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


@mpl.rc_context(STYLE)
def plot_td_tables(runs: TDRuns, looks: Sequence[int] = (2, 10, 40)) -> Figure:
    """Draw the first run's table at each of the `looks`, which index `runs.steps`."""
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    states = np.arange(len(runs.exact))
    axes.plot(states, runs.exact, "--", color="black", linewidth=1.2, label="exact")
    for k, marker in zip(looks, "s^o" * len(looks), strict=False):
        label = f"after {runs.steps[k]:,} steps"
        axes.plot(states, runs.tables[k, 0], marker=marker, markersize=4, lw=1.5, label=label)
    axes.set(xlabel="state", ylabel="value", xticks=states[::3])
    axes.legend()
    return figure


@mpl.rc_context(STYLE)
def plot_td_errors(by_step_size: Mapping[float, TDRuns]) -> Figure:
    """Draw the median and range over the runs of the distance from the exact values."""
    figure = Figure(figsize=(7, 3.2))
    axes = figure.subplots()
    for step_size, runs in by_step_size.items():
        _draw_runs(axes, runs.steps, runs.errors, f"α = {step_size:g}")
    axes.set(ylabel="root-mean-square error", ylim=(0, None))
    figure.legend(loc="outside upper center", ncols=len(by_step_size))
    return figure


@mpl.rc_context(STYLE)
def plot_q_learning(by_epsilon: Mapping[float, QRuns]) -> Figure:
    """Draw what the runs have learned beside what they earn, as median and range."""
    figure = Figure(figsize=(8.4, 3.5))
    learned, earned = figure.subplots(1, 2)
    for axes in (learned, earned):
        axes.set_prop_cycle(color=[COLORS[name] for name in ("blue", "orange", "green", "purple")])
    for epsilon, runs in by_epsilon.items():
        _draw_runs(learned, runs.steps, runs.optimal_cells, f"ε = {epsilon:g}")
        _draw_runs(earned, runs.steps, runs.rewards, "")
    learned.set(title="What it has learned", ylabel="cells with the optimal value (of 25)")
    earned.set(title="What it earns meanwhile", ylabel="reward per step")
    figure.legend(loc="outside upper center", ncols=len(by_epsilon))
    return figure
