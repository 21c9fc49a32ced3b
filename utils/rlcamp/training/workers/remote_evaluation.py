"""Evaluation on workers of its own."""

from collections.abc import Callable

from rlcamp.rollouts import Episode
from rlcamp.training.evaluation import Trial
from rlcamp.training.roster import Casting, Roster
from rlcamp.training.settings import Settings
from rlcamp.training.workers.pool import Pool
from rlcamp.training.workers.shipping import pack, portable
from rlcamp.training.workers.worker import Orders


class EvaluationWorkers:
    def __init__(self, settings: Settings) -> None:
        self.pool = Pool(settings.evaluation_num_workers, settings.ray_address, lambda _: ())
        self.close = self.pool.close

    def start(self, trial: Trial, casting: Casting, roster: Roster) -> Callable[[], list[Episode]]:
        pool, trial = self.pool, trial._replace(env=portable(trial.env))
        orders = Orders(0, pack(casting, "policy_mapping_fn"), pool.publish(roster))
        pool.forget_tasks()
        for index, part in enumerate(trial.shared_out(len(pool.workers))):
            pool.start(index, "evaluate", orders, pack(part, "The environment"))
        return lambda: [episode for episodes in pool.all_results() for episode in episodes]
