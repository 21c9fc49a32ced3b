"""Workers in other processes, or on other machines. Only this package imports Ray."""

from rlcamp.training.workers.remote_actors import RemoteActors
from rlcamp.training.workers.remote_evaluation import EvaluationWorkers

__all__ = ["EvaluationWorkers", "RemoteActors"]
