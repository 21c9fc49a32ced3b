"""Record lesson 13's patients, and its two pools of scores. It takes about a minute.

python benchmarks/patients.py
"""

import json
from pathlib import Path
from typing import Any

from rlcamp.clinic import ward
from rlcamp.course import plain
from rlcamp.course.folder import Course

PATIENT_SEEDS = range(3)
POOLS = {"short": (6144, range(60)), "longer": (8192, range(60, 120))}  # steps, and seeds


def curves(ppo: Any, patient: str, seed: int) -> dict[str, list[float]]:
    history = ward.admit(ppo, patient, seed=seed).run(show=False)
    keys = ("TotalNSamples", "MaxReturn", *ward.KEYS)
    return {key: [row[key] for row in history] for key in keys}


def score(ppo: Any, steps: int, seed: int) -> float:
    trainer = ward.admit(ppo, ward.HEALTHY, seed=seed, total_steps=steps)
    trainer.run(show=False)
    return trainer.evaluate()["evaluation"]["episode_reward_mean"]


def main() -> None:
    ppo = Course(Path(__file__).parents[1]).load("solutions.ppo").PPO()
    records = {
        "patients": {
            patient: [curves(ppo, patient, seed) for seed in PATIENT_SEEDS]
            for patient in (ward.HEALTHY, *ward.PATIENTS)
        },
        "scores": {
            name: [score(ppo, steps, seed) for seed in seeds]
            for name, (steps, seeds) in POOLS.items()
        },
    }
    text = json.dumps(plain.rounded(records, digits=3), separators=(",", ":"))
    ward.RECORDS.write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
