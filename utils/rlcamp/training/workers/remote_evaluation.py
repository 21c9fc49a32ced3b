"""Evaluation on workers of its own."""

from collections.abc import Callable
from functools import cache

from rlcamp.rollouts import Episode
from rlcamp.training.evaluation import Trial
from rlcamp.training.roster import Casting, Roster
from rlcamp.training.settings import Settings
from rlcamp.training.workers.pool import Pool
from rlcamp.training.workers.shipping import pack, portable
from rlcamp.training.workers.worker import Orders


class EvaluationWorkers:
    def __init__(self, settings: Settings) -> None:
        self.pool = Pool(settings.evaluation_num_workers, settings, lambda _: ())
        self._latest: Callable[[], list[Episode]] = list
        self.close = self.pool.close

    def start(self, trial: Trial, casting: Casting, roster: Roster) -> Callable[[], list[Episode]]:
        pool, trial = self.pool, trial._replace(env=portable(trial.env))
        orders = Orders(0, pack(casting, "policy_mapping_fn"), pool.publish(roster))
        if pool.busy:  # a callback evaluates while another evaluation runs beside training
            self._latest()
        pool.forget_tasks()
        for index, part in enumerate(trial.shared_out(len(pool.workers))):
            pool.start(index, "evaluate", orders, pack(part, "The environment"))
        self._latest = cache(lambda: [x for episodes in pool.all_results() for x in episodes])
        return self._latest
