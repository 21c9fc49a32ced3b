"""Memory as the number of policies grows, with and without `policy_map_capacity`.

python benchmarks/many_policies.py [jax | chainer]

Each row is a fresh process, in which every policy is trained twice, two at a time.
"""

import os
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from rlcamp import Trainer
from rlcamp.course.folder import Course
from rlcamp.envs import MultiAgentCartPole

NO_LIMIT = 10**6
ROWS = [(10, 2), (100, 2), (10, NO_LIMIT), (100, NO_LIMIT)]


def league(policies: int, capacity: int, engine: str) -> tuple[float, float]:
    """Return the process's peak resident megabytes, and the median seconds of an iteration."""
    ids, seconds = [f"p{number}" for number in range(policies)], []
    with Trainer(
        Course(Path(__file__).parents[1]).load("solutions.a2c").A2C(),
        MultiAgentCartPole,
        engine=engine,
        policies=ids,
        policy_map_capacity=capacity,
        hidden_sizes=[256, 256],
        num_envs=4,
        rollout_steps=8,  # so short that every policy's rollout is padded to one length
        steps_per_iteration=1,
    ) as trainer:
        for first, second in 2 * list(zip(ids[::2], ids[1::2], strict=True)):
            trainer.reassign(policy_mapping_fn={"agent_0": first, "agent_1": second})
            began = time.perf_counter()
            trainer.train()
            seconds.append(time.perf_counter() - began)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024), sorted(seconds)[policies // 2]


def main() -> None:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = ""  # or only the first row would pay for compiling
    engine = sys.argv[1] if sys.argv[1:] else "jax"
    print(f"A2C with 256 x 256 networks on MultiAgentCartPole, on {engine}")
    for policies, capacity in ROWS:
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            megabytes, seconds = pool.submit(league, policies, capacity, engine).result()
        limit = "no limit" if capacity == NO_LIMIT else f"capacity {capacity}"
        print(
            f"  {policies:>3} policies, {limit:<10}  peak {megabytes:5,.0f} MB"
            f"  {1000 * seconds:5.0f} ms an iteration",
            flush=True,
        )


if __name__ == "__main__":
    main()
