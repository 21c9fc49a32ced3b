"""What workers gain on an environment that is slow to step, and what each call to one costs.

python benchmarks/workers.py [sleeping | computing | calls ...]

It starts a private Ray. `computing` needs a free core for each worker to show any gain.
"""

import pickle
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym

from rlcamp import Trainer
from rlcamp.course.folder import Course

STEP_SECONDS = 0.002
ITERATIONS = 5


class Slow(gym.Wrapper):
    """CartPole with a wait in each step, as for a simulator elsewhere; or with work, as for one
    in the same process."""

    def __init__(self, computing: bool) -> None:
        super().__init__(gym.make("CartPole-v1"))
        self.computing = computing

    def step(self, action: Any) -> Any:
        if self.computing:
            until = time.thread_time() + STEP_SECONDS
            while time.thread_time() < until:
                pass
        else:
            time.sleep(STEP_SECONDS)
        return super().step(action)


def ppo(env: Any, **settings: Any) -> Trainer:
    module = Course(Path(__file__).parents[1]).load("solutions.ppo")
    return Trainer(module.PPO(), env, steps_per_iteration=1, **settings)


def median_seconds(call: Callable[[], Any], times: int, clock: Any = time.perf_counter) -> float:
    call()  # starting and compiling are not counted
    seconds = []
    for _ in range(times):
        began = clock()
        call()
        seconds.append(clock() - began)
    return statistics.median(seconds)


def throughput(computing: bool) -> None:
    kind = "computes" if computing else "sleeps"
    print(f"PPO's defaults, on a CartPole that {kind} for {1000 * STEP_SECONDS:g} ms a step")
    rates = []
    for workers in (0, 1, 2):
        with ppo(Slow, env_config={"computing": computing}, num_workers=workers) as trainer:
            steps = trainer.settings.num_envs * trainer.settings.rollout_steps
            rates.append(steps / median_seconds(trainer.train, ITERATIONS))
        print(f"  num_workers={workers}  {rates[-1]:6,.0f} steps/s  {rates[-1] / rates[0]:.2f} x")


def calls() -> None:
    print("The driver's CPU time for each call to a worker, with PPO's 64 x 64 networks")
    for policies in (1, 100):
        ids = [f"p{number}" for number in range(policies)]
        with ppo("CartPole-v1", num_workers=1, num_envs=4, policies=ids) as trainer:
            _print_costs(trainer)


def _print_costs(trainer: Any) -> None:
    pool, roster = trainer.actors.pool, trainer.roster
    delivery = trainer.actors.act(roster, 10**6)

    def publish() -> None:
        trainer.policy.params["b0"] += 1e-6
        pool.publish(roster)

    def rollouts() -> None:  # many at once, since this clock is coarse on some systems
        for _ in range(20):
            pool.start(0, "act", trainer.actors._orders, trainer.settings.rollout_steps)
            pool.next_result()

    print(
        f"  policies: {len(trainer.policy_ids):>3}"
        f"  publishing new weights {1000 * median_seconds(publish, 50, time.process_time):.2f} ms"
        f"  one rollout {1000 * median_seconds(rollouts, 5, time.process_time) / 20:.2f} ms"
        f"  ({delivery.sample.steps} steps, {len(pickle.dumps(delivery)) / 1000:.0f} kB)"
    )


def main() -> None:
    parts = {
        "sleeping": lambda: throughput(computing=False),
        "computing": lambda: throughput(computing=True),
        "calls": calls,
    }
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
