"""Train an algorithm on each probe, and compare what it has learned with the known answer."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

import rlcamp.functions as F
from rlcamp import engines
from rlcamp.checking.cards import Card
from rlcamp.clinic.cards import Report, report_card
from rlcamp.clinic.probes import OBSERVATIONS, PROBES, Probe, ProbeEnv
from rlcamp.errors import InputError, NotFiniteError, unknown
from rlcamp.policies import QPolicy, ZeroBaseline
from rlcamp.rollouts import Collector
from rlcamp.training.agent import Agent, Algorithm
from rlcamp.training.faults import explained
from rlcamp.training.threads import fitting_threads

VALUE_TOLERANCE = 0.1
MEAN_TOLERANCE = 0.25  # of a continuous action
LEAST_PROBABILITY = 0.8  # of the best discrete action

# An algorithm gets those of these that it has. Values have to stay in the rewards' own units.
SETTINGS: dict[str, Any] = {
    "total_steps": 5120,
    "num_envs": 16,
    "rollout_steps": 4,
    "hidden_sizes": (32,),
    "learning_rate": 0.02,
    "normalize_observations": False,
    "normalize_rewards": False,
    "value_scale": 1.0,
    "minibatch_size": 64,
    "epochs": 2,
    "critic_epochs": 2,
    "max_kl": 0.01,
    "cg_iterations": 4,
    "fisher_stride": 1,
    "gradient_steps": 4,
    "learning_starts": 0,
    "buffer_size": 5120,
    "target_update_interval": 1,
    "exploration_fraction": 0.5,
    "bonus_coef": 0.01,
}


@dataclass(frozen=True)
class Outcome:
    probe: str
    status: Literal["pass", "fail", "skip"]
    seen: str
    task: str
    suspect: str


@dataclass(frozen=True, repr=False)
class ProbeReport(Report):
    algorithm: str
    outcomes: tuple[Outcome, ...]

    @property
    def failed(self) -> list[str]:
        """The names of the probes that failed, in order."""
        return [outcome.probe for outcome in self.outcomes if outcome.status == "fail"]

    @property
    def passed(self) -> bool:
        return not self.failed

    def as_data(self) -> dict[str, Any]:
        return {"passed": self.passed, **asdict(self)}

    def card(self) -> Card:
        ran = [outcome for outcome in self.outcomes if outcome.status != "skip"]
        good = len(ran) - len(self.failed)
        headline = f"{self.algorithm} passes {good} of {len(ran)} probe{'s' * (len(ran) != 1)}"
        rows = [(x.status.replace("skip", "todo"), x.probe, x.seen) for x in self.outcomes]
        first = [x for x in ran if x.status == "fail" and x.suspect][:1]
        remarks = [f"Start with `{x.probe}`. {x.task} {x.suspect}" for x in first]
        return report_card(self.passed, headline, rows, remarks)


def probe(
    algorithm: Algorithm, probes: Iterable[Probe | str] | Probe | str = PROBES, **settings: Any
) -> ProbeReport:
    """Train a new agent on each probe, and report what it gets right and wrong.

    `probes` are names of the built-in ones, or your own. `settings`, such as `seed` or `engine`,
    replace those that probes are run with.
    """
    if isinstance(algorithm, type) or not hasattr(algorithm, "settings_type"):
        raise InputError(f"probe needs an algorithm object, as in probe(A2C()), not {algorithm!r}.")
    if "discount" in settings:
        raise InputError("Each probe has a discount of its own, on which its answer depends.")
    chosen = list(map(_named, [probes] if isinstance(probes, (Probe, str)) else probes))
    kind = algorithm.settings_type
    values = {name: x for name, x in SETTINGS.items() if name in kind.model_fields} | settings
    engine = engines.get(kind.parse(values).engine)  # one for all, so that JAX compiles once
    outcomes = [
        _try(algorithm, each, kind.parse(values | {"discount": each.discount}), engine)
        for each in chosen
    ]
    return ProbeReport(type(algorithm).__name__, tuple(outcomes))


def _named(wanted: Probe | str) -> Probe:
    known = {each.name: each for each in PROBES}
    if not isinstance(wanted, Probe) and wanted not in known:
        raise unknown("probe", str(wanted), known)
    return wanted if isinstance(wanted, Probe) else known[wanted]


def _try(algorithm: Algorithm, task: Probe, settings: Any, engine: engines.Engine) -> Outcome:
    def outcome(status: Any, seen: str) -> Outcome:
        return Outcome(task.name, status, seen, task.task, task.suspect)

    if task.continuous and issubclass(getattr(algorithm, "policy_type", object), QPolicy):
        return outcome("skip", "not run: this algorithm takes only discrete actions")
    if task.off_policy and not (settings.policy_lag or getattr(algorithm, "replays", False)):
        return outcome("skip", "not run: this algorithm learns on-policy")
    try:
        readings = list(_readings(_trained(algorithm, task, settings, engine), task))
    except NotFiniteError as error:
        return outcome("fail", str(error))
    if not readings:
        return outcome("skip", "not run: this algorithm has no critic")
    seen = "; ".join(text for _, text in readings)
    return outcome("pass" if all(right for right, _ in readings) else "fail", seen)


def _trained(algorithm: Algorithm, task: Probe, settings: Any, engine: engines.Engine) -> Agent:
    acting, learning = np.random.default_rng(settings.seed).spawn(2)
    updates = max(1, settings.total_steps // (settings.num_envs * settings.rollout_steps))
    collector = Collector(lambda: ProbeEnv(task), settings.num_envs, acting)
    with closing(collector), fitting_threads(settings):
        agent = Agent(algorithm, collector.spaces, settings, learning, engine)
        actor = agent.policy.copy() if task.off_policy else agent.policy
        for update in range(updates):
            agent.progress = update / updates
            with explained(update + 1):
                agent.learn(collector.collect(actor, settings.rollout_steps))
    return agent


def _readings(agent: Agent, task: Probe) -> Iterator[tuple[bool, str]]:
    """Yield whether each expectation is met, and the words for it."""
    values = agent.baseline.predict(OBSERVATIONS)
    distribution = agent.policy.distribution(OBSERVATIONS)
    expected = {} if isinstance(agent.baseline, ZeroBaseline) else task.values
    for room, wanted in expected.items():
        right = abs(values[room] - wanted) <= VALUE_TOLERANCE
        yield right, f"V({room}) = {values[room]:z.2f}" + f", not {wanted:.3g}" * (not right)
    for room, best in task.actions.items():
        if task.continuous:
            mean = distribution.mean[room, 0]
            right = abs(mean - best) <= MEAN_TOLERANCE
            yield right, f"room {room}: mean action {mean:z.2f}" + f", not {best:.3g}" * (not right)
        else:
            chance = F.softmax(distribution.logits)[room, int(best)]
            right = chance >= LEAST_PROBABILITY
            yield (
                right,
                f"room {room}: action {best:g} {'' if right else 'only '}{chance:.0%} of the time",
            )
