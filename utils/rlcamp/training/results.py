"""An iteration's result, and the flat row that is logged for it."""

from collections import defaultdict
from numbers import Real
from typing import Any

from rlcamp.logs import Metrics, log_action_distribution_statistics
from rlcamp.policies import Distribution

Result = dict[str, Any]


class Tally:
    """The numbers from one iteration's updates, for each policy."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.distributions: dict[str, Distribution] = {}  # from each policy's latest rollout
        self.rates: dict[str, float] = {}

    def add(self, policy_id: str, metrics: Metrics, learning_rate: float) -> None:
        self.rates[policy_id], values = learning_rate, self._values[policy_id]
        for name, value in metrics.items():
            values[name].append(value)

    def means(self) -> dict[str, Metrics]:
        return {policy_id: self._of(policy_id) for policy_id in sorted(self._values)}

    def _of(self, policy_id: str) -> Metrics:
        latest = self.distributions.get(policy_id)
        return {
            **(log_action_distribution_statistics(latest) if latest else {}),
            **{name: float(sum(x) / len(x)) for name, x in self._values[policy_id].items()},
            "LearningRate": self.rates[policy_id],
        }


def flat_row(result: Result, several_policies: bool) -> Metrics:
    """Nested numbers get names such as `evaluation/episode_reward_mean` and `learner/p0/Loss`."""
    row: dict[str, Any] = {}
    for name, value in result.items():
        if isinstance(value, Real):
            row[name] = value if isinstance(value, int) else float(value)
        elif isinstance(value, dict) and (several_policies or name not in _PER_POLICY):
            row |= {f"{name}/{key}": x for key, x in flat_row(value, several_policies).items()}
    return row


_PER_POLICY = ("learner", "policy_reward_mean")
