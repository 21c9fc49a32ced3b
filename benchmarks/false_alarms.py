"""What `diagnose` finds in default runs, which should be nothing, and in sick ones.

python benchmarks/false_alarms.py [RUN ...]
"""

import sys
from collections import Counter
from typing import Any

from seeds import RUNS, train_seeds

from rlcamp import diagnose
from rlcamp.errors import NotFiniteError

SEEDS = range(100, 103)

# (a run in RUNS, the settings that make it sick)
SICK: list[tuple[str, dict[str, Any]]] = [
    ("pg-acrobot", {"learning_rate": 0.5}),
    ("pg-pendulum", {"baseline": "none"}),
    ("a2c-cartpole", {"learning_rate": 0.1}),
    ("a2c-acrobot", {"value_coef": 0}),
    ("impala-acrobot", {"learning_rate": 0.1}),
    ("impala-pendulum", {"value_scale": 0.001}),
    ("trpo-acrobot", {"max_kl": 2.0}),
    ("trpo-pendulum", {"learning_rate": 1e-9}),
    ("ppo-cartpole", {"learning_rate": 0.3}),
    ("ppo-acrobot", {"clip_range": 50, "epochs": 30}),
    ("ppo-pendulum", {"learning_rate": 0.1}),
    ("dqn-cartpole", {"learning_rate": 1.0}),
    ("dqn-acrobot", {"target_update_rate": 0}),
]
SICK_STEPS = 61_440


def report(name: str, **changes: Any) -> None:
    label = " ".join([name, *(f"{key}={value}" for key, value in changes.items())])
    try:
        runs = train_seeds(name, SEEDS, **changes, **{"total_steps": SICK_STEPS} if changes else {})
    except NotFiniteError:
        print(f"{label:<45} stopped at a NaN")
        return
    findings = [diagnose(run.history).findings for run in runs]
    kinds = Counter(finding.kind for found in findings for finding in found)
    details = ", ".join(f"{kind} {count}" for kind, count in kinds.items())
    print(f"{label:<45} {sum(map(bool, findings))} of {len(runs)}  {details}", flush=True)


def main() -> None:
    chosen = sys.argv[1:] or [name for name, (_, _, changes) in RUNS.items() if not changes]
    print("Default runs with a finding:")
    for name in chosen:
        report(name)
    print("Sick runs with a finding:")
    for name, changes in SICK:
        if name in chosen:
            report(name, **changes)


if __name__ == "__main__":
    main()
