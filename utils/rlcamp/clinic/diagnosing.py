"""Say what a run's logs show to be wrong, when it began, and what to try."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from rlcamp.checking.cards import Card
from rlcamp.clinic.cards import Report, report_card
from rlcamp.clinic.reading import Columns, read_run
from rlcamp.clinic.signs import CRITIC_ITERATIONS, SIGNS, Finding, curve


@dataclass(frozen=True, repr=False)
class Diagnosis(Report):
    findings: tuple[Finding, ...]  # the earliest first
    iterations: int
    remarks: tuple[str, ...]  # what the return did, and what could not be judged

    def as_data(self) -> dict[str, Any]:
        return asdict(self)

    def card(self) -> Card:
        count = len(self.findings)
        headline = f"{count or 'No'} sign{'s' * (count > 1)} of trouble in {self.iterations:,} "
        headline += "iteration" + "s" * (self.iterations != 1)
        rows = []
        for each in self.findings:
            when = f"iteration {each.iteration}" + (
                "" if each.step is None else f" (step {each.step:,})"
            )
            who = "" if each.policy is None else f"Policy {each.policy}. "
            rows.append(("fail", each.kind, f"{who}From {when}: {each.seen} {each.advice}"))
        return report_card(not count, headline, rows, self.remarks)


def diagnose(run: Any) -> Diagnosis:
    """Look for an entropy collapse, a critic that explains nothing, and a KL that blows up.

    `run` is a `Trainer`, its history, the folder that it logged to, or the progress.csv there.
    """
    policies, findings, remarks = read_run(run), [], []
    for policy, columns in policies.items():
        with np.errstate(all="ignore"):  # a sick run may have logged infinities
            findings += [replace(x, policy=policy) for sign in SIGNS if (x := sign(columns))]
        if said := " ".join(_remarks(columns)):
            remarks.append(said if policy is None else f"Policy {policy}. {said}")
    if not findings:
        remarks.append("If it earns too little all the same, try `rlcamp.probe`, and more seeds.")
    iterations = max(len(values) for columns in policies.values() for values in columns.values())
    return Diagnosis(tuple(sorted(findings, key=lambda x: x.iteration)), iterations, tuple(remarks))


def _remarks(columns: Columns) -> Iterator[str]:
    if (returns := curve(columns, "AverageReturn").values).size:
        start, end, peak = (f"{x:.4g}" for x in (returns[0], returns[-1], returns.max()))
        fell = returns.max() - returns[-1] > 0.2 * np.ptp(returns)
        yield (
            f"The return went from {start} to {end}"
            + f", and at its best was {peak}" * int(fell)
            + "."
        )
    else:
        yield "No episode's return was logged."
    if "Epsilon" in columns:
        return
    if "Entropy" not in columns:
        yield "No Entropy was logged, so exploration was not judged."
    if len(curve(columns, "ExplainedVariance").rows) < CRITIC_ITERATIONS:
        yield f"The critic was not judged: that takes {CRITIC_ITERATIONS} iterations."
