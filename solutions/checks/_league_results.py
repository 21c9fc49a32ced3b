"""What a league makes of its results: when to freeze a copy, and Elo ratings."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from rlcamp.course.exercises import Arguments, Case, Exercise, draw
from solutions import league


def evaluations(rng: np.random.Generator) -> Iterator[Case]:
    """A yes or no says little, so each situation comes with several rules and league sizes."""
    example: Any = {"games": np.full(3, 30), "threshold": 0.55, "min_games": 20, "patience": 3}
    yield Case(scores=np.array([0.8, 0.6, 0.4]), waited=1, **example)
    yield Case(scores=np.array([0.8, 0.6, 0.6]), waited=1, **example)
    for members, threshold, min_games, patience in ((3, 0.6, 10, 5), (4, 0.7, 40, 8)):
        for note, edge, where, score, games, waited in (
            ("every member beaten", False, 0, 0.8, min_games + 5, 1),
            ("every member beaten, one narrowly", False, 1, threshold + 0.02, min_games + 1, 2),
            ("the oldest member not beaten", False, 0, threshold - 0.02, min_games + 5, 1),
            ("a middle member not beaten", False, 1, 0.3, min_games + 5, 2),
            ("the newest member not beaten", False, -1, threshold - 0.04, min_games + 5, 1),
            ("too few games against one", False, 0, 0.9, min_games - 2, 1),
            ("too few games against one", False, -1, 1.0, 2, 2),
            ("few games, and a low score", False, 1, 0.2, 5, 1),
            ("not quite out of patience", False, 1, 0.45, min_games + 5, patience - 1),
            ("out of patience", False, 1, 0.4, min_games + 5, patience + 2),
            ("out of patience, with few games", False, 0, 0.4, 5, patience + 1),
            ("out of patience, and all beaten", False, 0, 0.9, min_games + 5, patience + 1),
            ("a score equal to the threshold", True, 1, threshold, min_games + 5, 1),
            ("exactly min_games games", True, 1, 0.9, min_games, 1),
            ("waited equals patience", True, 1, 0.4, min_games + 5, patience),
        ):
            scores = draw(rng, members, low=0.85, high=0.95)
            played = min_games + rng.integers(5, 15, members)
            scores[where], played[where] = score, games
            rules = {"threshold": threshold, "min_games": min_games, "patience": patience}
            yield Case(note, edge=edge, scores=scores, games=played, waited=waited, **rules)
    for _ in range(16):  # so that the answers too depend on the seed
        scores = np.where(rng.random(5) < 0.15, 0.4, draw(rng, 5, low=0.6, high=0.95))
        yield Case(scores=scores, waited=1, **example | {"games": rng.integers(21, 40, 5)})
    yield Case("no member beaten", scores=np.array([0.3, 0.5, 0.4]), waited=2, **example)
    yield Case("only one member beaten", scores=np.array([0.2, 0.7, 0.3]), waited=1, **example)
    brief = example | {"games": np.array([10, 12, 11])}
    yield Case("too few games against all", scores=np.array([0.9, 0.7, 0.8]), waited=1, **brief)
    uneven = example | {"games": np.array([4, 21, 5])}
    yield Case("enough games against one", scores=np.array([0.7, 0.9, 0.8]), waited=2, **uneven)
    alone = example | {"games": np.array([25])}
    yield Case("a single member", edge=True, scores=np.array([0.75]), waited=1, **alone)


def high(a: Arguments) -> Any:
    return a.scores >= a.threshold


def enough(a: Arguments) -> Any:
    return a.games >= a.min_games


def overdue(a: Arguments) -> bool:
    return a.waited >= a.patience


def or_overdue(a: Arguments, *conditions: Any) -> bool:
    return all(np.all(each) for each in conditions) or overdue(a)


freezing = Exercise(
    league.should_freeze,
    evaluations,
    hints=(
        "Not sure where to begin? There are two ways to join, and either is enough. Write each "
        "as a truth value of its own.",
        "Told that the truth value of an array is ambiguous? Python's `and` takes single values. "
        "Combine arrays element by element, and then ask whether all elements are true.",
        "For each member, ask whether both the score and the number of games are high enough, "
        "equality included. Say yes if that holds for all of them, or if the wait is over.",
    ),
)
freezing.mistake(
    "any-instead-of-all",
    "One member is enough to satisfy your test. The learner has to beat every member, each over "
    "enough games.",
    lambda a: or_overdue(a, (high(a) & enough(a)).any()),
    lambda a: or_overdue(a, high(a).any(), enough(a)),
    lambda a: or_overdue(a, high(a), enough(a).any()),
)
freezing.mistake(
    "scores-averaged",
    "The scores are averaged over the members. Easy wins against weak ones then hide the member "
    "that the learner cannot beat. Each has to be beaten.",
    lambda a: or_overdue(a, a.scores.mean() >= a.threshold, enough(a)),
    lambda a: or_overdue(a, np.average(a.scores, weights=a.games) >= a.threshold, enough(a)),
    lambda a: or_overdue(a, a.scores.mean() >= a.threshold, a.games.sum() >= a.min_games),
    lambda a: or_overdue(a, a.scores.mean() >= a.threshold, a.games.mean() >= a.min_games),
)
freezing.mistake(
    "one-member-only",
    "Only the member at one end of the list counts. A learner can beat its latest copy and lose to "
    "an older one, so look at them all.",
    lambda a: a.solve(scores=a.scores[-1:], games=a.games[-1:]),
    lambda a: a.solve(scores=a.scores[:1], games=a.games[:1]),
)
freezing.mistake(
    "too-few-games-accepted",
    "A score counts although it rests on too few games. `min_games` applies to each member on its "
    "own, not to the total.",
    lambda a: a.solve(min_games=0),
    lambda a: or_overdue(a, high(a), a.games.mean() >= a.min_games),
)
freezing.mistake(
    "untested-members-skipped",
    "A member with too few games is passed over. It has not been beaten yet, so it stands in the "
    "way like any other.",
    lambda a: or_overdue(a, high(a)[enough(a)]),
)
freezing.mistake(
    "either-instead-of-both",
    "A high score or enough games will do. To beat a member takes both.",
    lambda a: or_overdue(a, high(a) | enough(a)),
    lambda a: or_overdue(a, high(a).all() or enough(a).all()),
)
freezing.mistake(
    "threshold-ignored",
    "The scores are not compared with `threshold`, but with a fixed number.",
    lambda a: a.solve(threshold=0.5),
    lambda a: a.solve(threshold=0.55),
)
freezing.mistake(
    "scores-reversed",
    "Low scores count as wins. `scores` are the learner's: the higher, the better.",
    lambda a: or_overdue(a, ~high(a), enough(a)),
)
freezing.mistake(
    "patience-ignored",
    "A learner that cannot beat every member never joins, and the league would stop growing. Once "
    "the wait is over, it joins anyway.",
    lambda a: a.solve(waited=-1),
)
freezing.mistake(
    "patience-required",
    "The learner has to beat every member and also wait. Either is enough.",
    lambda a: a.solve(waited=-1) and overdue(a),
)
freezing.mistake(
    "patience-needs-games",
    "Too few games keep the learner out even when the wait is over. It then joins whatever the "
    "results, so check the wait first.",
    lambda a: enough(a).all() and a.solve(),
)
freezing.mistake(
    "waits-too-long",
    "The learner joins one evaluation late. The wait is over as soon as `waited` equals "
    "`patience`.",
    lambda a: a.solve(patience=a.patience + 1),
)
freezing.mistake(
    "patience-exact-only",
    "The wait counts as over only when `waited` is exactly `patience`. It is over beyond that too.",
    lambda a: a.solve(waited=-1) or a.waited == a.patience,
)
freezing.mistake(
    "equality-excluded",
    "A value that is exactly at its limit is refused. 'At least' includes equality, for the score "
    "and for the number of games.",
    lambda a: or_overdue(a, a.scores > a.threshold, enough(a)),
    lambda a: a.solve(min_games=a.min_games + 1),
    lambda a: or_overdue(a, a.scores > a.threshold, a.games > a.min_games),
)
freezing.mistake(
    "all-limits-excluded",
    "Reaching a limit is enough, for the score, the games and the wait alike. Your comparisons "
    "ask for more than that.",
    lambda a: ((a.scores > a.threshold) & (a.games > a.min_games)).all() or a.waited > a.patience,
    lambda a: ((a.scores > a.threshold) & enough(a)).all() or a.waited > a.patience,
)
freezing.mistake(
    "only-patience-counts",
    "Beating every member never gets the learner in. If you use `.all()`, compare first and call "
    "it on the result: `scores.all()` only says that no score is 0.",
    overdue,
)
freezing.also_right(
    lambda a: or_overdue(a, high(a), enough(a)),
    lambda a: np.logical_or(overdue(a), a.scores.min() >= a.threshold and enough(a).all()),
)


def tournaments(rng: np.random.Generator) -> Iterator[Case]:
    yield Case(
        ratings=np.array([0.0, 0.0, 400.0]),
        pairs=np.array([[0, 1], [0, 1], [1, 2]]),
        scores=np.array([1.0, 0.5, 1.0]),
        k=32.0,
    )

    def tournament(players: int, games: int, k: float) -> dict[str, Any]:
        return {
            "ratings": rng.permutation(np.linspace(-300, 300, players) + rng.integers(50)).round(),
            "pairs": np.array([rng.choice(players, 2, replace=False) for _ in range(games)]),
            "scores": rng.permutation(np.resize([1, 0, 0.5], games)),
            "k": k,
        }

    for size in ((3, 6, 20.0), (5, 30, 48.0), (10, 200, 10.0)):
        yield Case(**tournament(*size))
    whole = tournament(3, 5, 24.0)
    whole["ratings"] = whole["ratings"].astype(int)
    yield Case("integer ratings", edge=True, **whole)
    yield Case("a single game", edge=True, **tournament(4, 1, 16.0))


def odds(lead: Any, base: float = 10, scale: float = 400) -> Any:
    return base ** (lead / scale)


def forecast(lead: Any, base: float = 10, scale: float = 400) -> Any:
    return odds(lead, base, scale) / (odds(lead, base, scale) + 1)


def replay(a: Arguments, moves: Any, dtype: Any = float) -> np.ndarray:
    """`moves(lead, score)` gives the changes of both players' ratings, in units of k."""
    ratings = np.array(a.ratings, dtype)
    for pair, score in zip(a.pairs, a.scores, strict=True):
        lead = float(ratings[pair[0]] - ratings[pair[1]])
        ratings[pair] = ratings[pair] + a.k * np.array(moves(lead, score))
    return ratings


def expecting(a: Arguments, expected: Any, dtype: Any = float) -> np.ndarray:
    return replay(a, lambda lead, x: (x - expected(lead), expected(lead) - x), dtype)


def all_at_once(a: Arguments, repeats_add_up: bool) -> np.ndarray:
    ratings, (first, second) = np.array(a.ratings, float), a.pairs.T
    moves = a.k * (a.scores - forecast(ratings[first] - ratings[second]))
    for players, sign in ((first, 1), (second, -1)):
        if repeats_add_up:
            np.add.at(ratings, players, sign * moves)
        else:
            ratings[players] += sign * moves
    return ratings


elo = Exercise(
    league.elo_ratings,
    tournaments,
    points=2,
    hints=(
        "Not sure where to begin? Get one game right first, with the first row of the lesson's "
        "table. Then loop: each game needs the ratings that the last one left.",
        "Nearly right? The total of all ratings must never change. Work out the surprise once, "
        "before either player moves, and keep the ratings as floats.",
        "Copy the ratings into a float array. For each game, find the score that the first player "
        "is expected to get, and how far the real one is above it. Scale that by the step size, "
        "give it to the first player, and take it from the second.",
    ),
)
elo.mistake(
    "favourite-reversed",
    "The lower-rated player is expected to win. Check which rating is subtracted from which: a "
    "lead should give an expected score above one half.",
    lambda a: expecting(a, lambda lead: forecast(-lead)),
)
elo.mistake(
    "update-sign",
    "The winner loses points, and the loser gains them. A score above the expected one raises the "
    "first player's rating.",
    lambda a: a.solve(k=-a.k),
)
elo.mistake(
    "score-of-the-wrong-player",
    "The score is credited to the second player of each pair. It is the first one's.",
    lambda a: a.solve(scores=1 - a.scores),
)
elo.mistake(
    "opponent-not-updated",
    "Only the first player of each pair moves. What one gains, the other loses.",
    lambda a: replay(a, lambda lead, x: (x - forecast(lead), 0)),
)
elo.mistake(
    "opponent-update-wrong",
    "The second player does not lose exactly what the first gains. Both its score and its expected "
    "score are what is left of 1 after the first player's.",
    lambda a: replay(a, lambda lead, x: (x - forecast(lead), x - forecast(lead))),
    lambda a: replay(a, lambda lead, x: (x - forecast(lead), x - forecast(-lead))),
    lambda a: replay(a, lambda lead, x: (x - forecast(lead), 1 - x - forecast(lead))),
    lambda a: replay(a, lambda lead, x: (x - forecast(lead), -x - forecast(-lead))),
)
elo.mistake(
    "opponent-sees-new-rating",
    "The second player's change is worked out after the first player's rating has moved. Both "
    "come from the ratings as they were before the game.",
    lambda a: replay(
        a, lambda lead, x: (x - forecast(lead), forecast(lead + a.k * (x - forecast(lead))) - x)
    ),
)
elo.mistake(
    "stale-ratings",
    "Every game is judged by the ratings from before the first. Each has to start from the ratings "
    "that the games before it have left, so this needs a loop over your own copy.",
    lambda a: all_at_once(a, True),
    lambda a: all_at_once(a, False),
)
elo.mistake(
    "wrong-scale",
    "A lead of 400 points does not give odds of 10 to 1. The base of the power is 10, not e or 2, "
    "and the whole difference of ratings is measured in units of 400.",
    lambda a: expecting(a, lambda lead: forecast(lead, base=np.e)),
    lambda a: expecting(a, lambda lead: forecast(lead, base=2)),
    lambda a: expecting(a, lambda lead: forecast(lead, scale=200)),
    lambda a: expecting(a, lambda lead: 1 / (1 + np.power(10.0, -lead) / 400)),
)
elo.mistake(
    "expectation-ignored",
    "A win is worth the same against anyone. Ratings move by the surprise: compare the score with "
    "the one that the two ratings predict.",
    lambda a: expecting(a, lambda lead: 0.5),
    lambda a: expecting(a, lambda lead: 0),
)
elo.mistake(
    "ties-mishandled",
    "Ties are skipped, or counted as wins or losses. A tie is a score of one half, and it moves "
    "two unequal ratings toward each other.",
    lambda a: a.solve(pairs=a.pairs[a.scores != 0.5], scores=a.scores[a.scores != 0.5]),
    lambda a: a.solve(scores=np.floor(a.scores)),
    lambda a: a.solve(scores=np.ceil(a.scores)),
)
elo.mistake(
    "step-size-wrong",
    "Each player should move by the whole of `k` times the surprise. Yours is a fixed step size, "
    "or is shared between the two.",
    lambda a: a.solve(k=1.0),
    lambda a: a.solve(k=32.0),
    lambda a: a.solve(k=a.k / 2),
)
elo.mistake(
    "first-game-only",
    "Only the first game counts. Is the `return` inside the loop?",
    lambda a: a.solve(pairs=a.pairs[:1], scores=a.scores[:1]),
)
elo.mistake(
    "integer-buffer",
    "The ratings came as integers, and so did your result: every fraction was cut off. `.copy()` "
    "and `np.array` keep the dtype of what they are given. Ask for floats.",
    lambda a: expecting(a, forecast, a.ratings.dtype),
)
elo.also_right(
    lambda a: expecting(a, forecast).tolist(),
    lambda a: expecting(a, forecast, np.float32),
    lambda a: expecting(a, lambda lead: (1 + np.tanh(lead * np.log(10) / 800)) / 2),
)
