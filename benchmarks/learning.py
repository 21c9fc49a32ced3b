"""How well the default settings learn, on seeds that played no part in tuning them.

python benchmarks/learning.py [--record] [--seeds N] [--first SEED] [NAME ...]

--record keeps each run's band, which the lessons draw behind a learner's curve. The last column
counts the runs in which `diagnose` finds something, which should be none.
"""

import argparse

import numpy as np
from scipy.stats import mannwhitneyu
from seeds import RUNS, SOLVED, record_band, train_seeds

from rlcamp import diagnose

FIRST_SEED = 1000  # tune on lower ones


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(RUNS)}; by default all")
    parser.add_argument("--record", action="store_true")
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--first", type=int, default=FIRST_SEED)
    options = parser.parse_args()
    print(
        "| Run | Steps | Goal | Seeds that reach it | Mean | Worst | Alarms |\n" + "|---" * 7 + "|"
    )
    scores = {}
    for name in options.names or RUNS:
        runs = train_seeds(name, range(options.first, options.first + options.seeds))
        scores[name] = greedy = np.array([run.greedy_return for run in runs])
        goal, steps = SOLVED[RUNS[name][1]], runs[0].history[-1]["TotalNSamples"]
        alarms = sum(bool(diagnose(run.history).findings) for run in runs)
        print(
            f"| {name} | {steps:,} | {goal} | {(greedy >= goal).sum()} of {len(runs)} "
            f"| {greedy.mean():.0f} | {greedy.min():.0f} | {alarms} |",
            flush=True,
        )
        if options.record:
            record_band(name, runs)
    pair = [scores.get(f"impala-cartpole-lag{ending}") for ending in ("", "-uncorrected")]
    if all(group is not None for group in pair):
        print(f"With and without V-trace, Mann-Whitney: p = {mannwhitneyu(*pair).pvalue:.1g}")


if __name__ == "__main__":
    main()
