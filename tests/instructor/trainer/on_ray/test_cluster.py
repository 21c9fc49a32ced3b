"""Joining a cluster of two nodes, which Ray's own `start` command has made."""

import os
import signal
import subprocess
import sys
import time

import pytest
import ray

from rlcamp.errors import InputError
from rlcamp.training.workers.cluster import staying_local
from solutions.a3c import A3C
from tests.instructor.trainer.kit import Corridor, Recorder, prefer, tiny
from tests.instructor.trainer.on_ray.processes import (
    assert_only_loopback_listens,
    in_this_namespace,
    kill_a_worker,
    worker_pids,
)

ADDRESS = "127.0.0.1:6379"  # the namespace is this file's own, so the port is free
START = """
import sys
from rlcamp.training.workers.cluster import staying_local
with staying_local():
    from ray.scripts.scripts import cli
    cli(sys.argv[1:])
"""
NODE = [
    *("start", "--block", "--node-ip-address=127.0.0.1", "--disable-usage-stats"),
    *("--num-cpus=1", "--num-gpus=0", '--resources={"TPU": 0}', "--object-store-memory=100000000"),
]
ROLES = [
    ["--head", "--port=6379", "--include-dashboard=false", "--no-monitor"],
    [f"--address={ADDRESS}"],
]


@pytest.fixture(scope="module", autouse=True)
def nodes(_on_loopback, tmp_path_factory):
    folder, started = tmp_path_factory.mktemp("nodes"), []
    try:
        for number, role in enumerate(ROLES):
            log = folder / f"{number}.log"
            with log.open("w") as output:
                node = subprocess.Popen(
                    [sys.executable, "-u", "-c", START, *NODE, *role],
                    cwd=folder,
                    env=os.environ | {"NODE_NUMBER": str(number), "PYTHONPATH": ""},
                    stdout=output,
                    stderr=output,
                )
            started.append(node)
            while "Ray runtime started" not in log.read_text():
                assert node.poll() is None, log.read_text()
                time.sleep(0.1)
        yield started
    finally:
        for node in reversed(started):
            node.send_signal(signal.SIGTERM)
            node.wait()


class OnANode(Corridor):
    """Pays 1 a step on the head, and 2 on the other node."""

    def step(self, action):
        seen, _, *rest = super().step(action)
        return seen, 1.0 + int(os.environ["NODE_NUMBER"]), *rest


def test_workers_run_on_both_nodes_and_the_cluster_outlives_them(nodes):
    recorder = Recorder()
    with tiny(A3C, OnANode, ray_address=ADDRESS, callbacks=recorder, total_steps=640) as trainer:
        trainer.train()
        kill_a_worker(trainer.actors.pool)
        assert trainer.run(show=False)[-1]["WorkerRestarts"] == 1
        pids = worker_pids(trainer.actors.pool)
        assert_only_loopback_listens()
    assert {episode.reward for episode in recorder.episodes} == {5, 10}
    assert not ray.is_initialized() and not set(pids) & in_this_namespace().keys()
    assert [node.poll() for node in nodes] == [None, None]


def test_a_connection_of_the_users_own_is_used_and_left_open():
    with staying_local():
        ray.init(ADDRESS)
    try:
        with tiny(env=Corridor, evaluation_num_workers=1) as trainer:
            prefer(trainer.policy, 1)
            assert trainer.evaluate()["evaluation"]["episode_reward_mean"] == 5
        assert len(ray.nodes()) == 2 and ray.is_initialized()
    finally:
        ray.shutdown()


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"ray_address": ADDRESS, "evaluation_num_workers": 1}, "3 workers need a core each"),
        ({"ray_address": "127.0.0.1:1"}, "No Ray cluster answers"),
        ({"ray_address": "127.0.0.1"}, "should look like"),
    ],
)
def test_what_would_wait_for_ever_is_refused(settings, says):
    with pytest.raises(InputError, match=says):
        tiny(num_workers=2, **settings)
    assert not ray.is_initialized()
