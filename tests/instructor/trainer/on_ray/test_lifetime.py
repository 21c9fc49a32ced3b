"""A trainer starts its own Ray, and leaves nothing of it behind."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest
import ray

from rlcamp.errors import InputError
from rlcamp.training import Checkpoint
from tests.instructor.trainer.kit import TINY, Corridor, tiny
from tests.instructor.trainer.on_ray.processes import in_this_namespace


@pytest.fixture(autouse=True)
def _nothing_is_left():
    before, environment = in_this_namespace(), dict(os.environ)
    yield
    assert in_this_namespace() == before and not ray.is_initialized()
    assert not [name for name in os.environ.keys() - environment if "CLUSTER" in name]
    assert signal.getsignal(signal.SIGTERM) is signal.SIG_DFL


def test_the_last_trainer_to_stop_ends_ray():
    class WithAChild(Corridor):
        def reset(self, **options):
            self.child = getattr(self, "child", None) or subprocess.Popen(["sleep", "600"])
            return super().reset(**options)

    first = tiny(num_workers=1)
    tiny(evaluation_num_workers=1)  # dropped without stop(), as when a cell is run again
    with tiny(env=WithAChild, num_workers=1) as second:
        first.stop()
        first.stop()
        assert second.train()["TotalNSamples"] == 32
        assert {"raylet", "sleep"} <= set(in_this_namespace().values())
        with pytest.raises(InputError, match="using a different Ray"):
            tiny(num_workers=1, ray_address="127.0.0.1:1")


def test_a_constructor_that_fails():
    with pytest.raises(InputError, match="Did you mean 'CartPole-v1'"):
        tiny(env="CartPol", num_workers=1, evaluation_num_workers=1)


def test_an_environment_that_cannot_be_sent():
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to the workers"):
        tiny(env=lambda: lock and Corridor(), num_workers=1)


def test_ctrl_c_while_ray_starts(monkeypatch):
    start = ray._private.node.Node.start_raylet

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        start(*arguments)

    monkeypatch.setattr(ray._private.node.Node, "start_raylet", interrupted)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        tiny(num_workers=1)
    signal.signal(signal.SIGINT, before)


def test_ctrl_c_in_the_command_saves(tmp_path, request):
    settings = TINY | {"num_workers": 2, "total_steps": 10**9}
    options = [word for name, x in settings.items() for word in ("--set", f"{name}={x}")]
    command = [sys.executable, "-m", "rlcamp", "train", "impala", "CartPole-v1", "--solutions"]
    with subprocess.Popen(
        [*command, "--out", tmp_path, "--json", *options],
        cwd=request.config.rootpath,
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        log = tmp_path / "progress.csv"
        while process.poll() is None and not (log.exists() and log.stat().st_size):
            time.sleep(0.1)
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        errors = process.communicate()[1]
    assert process.returncode == 130 and "Traceback" not in errors, errors
    assert str(Checkpoint(tmp_path).path) in errors
