"""Lesson 12: how many copies race in an evaluation, and how far a game moves a rating."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rlcamp.demos.live import Draw, panels
from rlcamp.demos.many_agents import Answer, mean_scores, race, tournament
from rlcamp.envs import SnowballDuel
from rlcamp.plots import COLORS

_GAMES, _EVERY = 3000, 10


def racing_episodes(lengths: Any) -> Draw:
    """One evaluation that takes the first 20 episodes to finish, and the results of many."""
    fair, truth = race(lengths, copies=1).first_to_finish(), np.mean(lengths)
    bins = np.linspace(0, 1.6 * truth, 49)

    def draw(copies: int) -> Figure:
        trials = race(lengths, copies)
        spans, ends, counted = (array[0] for array in trials)
        figure, (one, many) = panels(1, 1)
        stop = ends[counted].max()
        for chosen, color in ((counted, "orange"), (~counted & (ends - spans < stop), "grey")):
            rows, end = np.nonzero(chosen)[0] + 1, ends[chosen]
            start = end - spans[chosen] + 0.006 * stop  # a gap shows where an episode begins
            one.hlines(rows, start, end, COLORS[color], linewidth=min(12, 100 / copies))
        one.axvline(stop, color="black", linewidth=1)
        one.set(xlabel="time (steps)", ylabel="copy", ylim=(0, copies + 1), yticks=[1, copies])
        one.set_title("One race: the grey episodes are left out")
        for label, estimates, color in (
            ("20 chosen in advance", fair, "blue"),
            ("first 20 to finish", trials.first_to_finish(), "orange"),
        ):
            label += f" (mean {estimates.mean():.0f})"
            many.stairs(
                *np.histogram(estimates, bins), fill=True, color=COLORS[color], alpha=0.6
            ).set_label(label)
        many.axvline(truth, color="black", linestyle=":", label=f"exact ({truth:.0f})")
        many.set(xlabel="estimated return", ylabel="evaluations", title="400 evaluations")
        many.set(ylim=(0, 160))
        figure.legend(loc="outside lower center", ncols=3)
        return figure

    return draw


def rating_gaps(elo_ratings: Answer, k: float) -> tuple[np.ndarray, float]:
    """The equilibrium's lead over a coin-tosser as they play, and the lead that fits exactly."""
    duel = SnowballDuel()
    tosser = 0.5 ** np.minimum(np.arange(1, duel.steps + 1), duel.steps - 1)
    strategies = np.array([duel.equilibrium(), tosser])
    pairs, scores = tournament(strategies, _GAMES)
    ratings, gaps = np.zeros(2), [0.0]
    for games in np.arange(_GAMES).reshape(-1, _EVERY):
        ratings = np.asarray(elo_ratings(ratings, pairs[games], scores[games], k), float)
        gaps.append(ratings[0] - ratings[1])
    exact = mean_scores(strategies)
    return np.array(gaps), 400 * np.log10(exact[0, 1] / exact[1, 0])


def elo_step_size(elo_ratings: Answer) -> Draw:
    def draw(k: float) -> Figure:
        gaps, exact = rating_gaps(elo_ratings, k)
        figure, axes = panels(1)
        axes.plot(_EVERY * np.arange(len(gaps)), gaps, linewidth=1.5, label="your ratings")
        axes.axhline(exact, color="black", linestyle=":", label=f"exact ({exact:.0f})")
        axes.set(xlabel="games", ylabel="lead (Elo points)", ylim=(-150, 380))
        axes.legend(loc="upper left", ncols=2)
        return figure

    return draw
