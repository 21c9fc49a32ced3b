"""What a trainer remembers beside its agents."""

from collections import deque

import numpy as np

from rlcamp.logs import Metrics
from rlcamp.rollouts import Episode, EpisodeStatistics


class Books:
    """Counters, results, and a generator for each purpose, so that none disturbs another."""

    saved = (
        *("acting", "creating", "evaluating", "answering"),
        *("episodes", "iteration", "seconds", "evaluation", "columns", "table"),
    )

    def __init__(self, seed: int) -> None:
        acting, self.first_policy, *others = np.random.SeedSequence(seed).spawn(5)
        self.acting = np.random.default_rng(acting)
        self.evaluating, self.creating, self.answering = map(np.random.default_rng, others)
        self.episodes = EpisodeStatistics()
        self.recent: deque[Episode] = deque(maxlen=100)
        self.iteration, self.seconds = 0, 0.0
        self.evaluation: dict | None = None  # the latest
        self.history: list[Metrics] = []
        # The history as it is saved: a row's infinities mark the keys that it does not have.
        self.columns: list[str] = []
        self.table: np.ndarray | None = None

    def pack_history(self) -> None:
        self.columns = list(dict.fromkeys(name for row in self.history for name in row))
        self.table = np.array([[row.get(x, np.inf) for x in self.columns] for row in self.history])

    def unpack_history(self) -> None:
        whole = {"Iteration", "TotalNEpisodes", "TotalNSamples"}
        for values in np.asarray(self.table).tolist():
            pairs = [pair for pair in zip(self.columns, values, strict=True) if pair[1] != np.inf]
            self.history.append({name: int(x) if name in whole else x for name, x in pairs})
