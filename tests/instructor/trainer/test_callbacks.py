"""The user's own code in the loop, and Ctrl-C."""

import csv
import signal

import pytest

from rlcamp.errors import InputError
from rlcamp.training import Autosave, Callbacks, interrupts
from solutions.a2c import A2C
from tests.instructor.trainer.kit import Corridor, outcome, tiny


def logged(folder):
    return list(csv.DictReader((folder / "progress.csv").read_text().splitlines()))


def test_events_come_in_order_and_additions_are_logged(tmp_path):
    events = []

    class Everything(Callbacks):
        on_policy = True  # not an event

        def on_episode_end(self, trainer, episode):
            events.append(episode.length)

        def on_evaluate_start(self, trainer):
            events.append("start")

        def on_evaluate_end(self, trainer, evaluation, episodes):
            events.append("end")
            evaluation["counted"] = len(episodes)

        def on_train_result(self, trainer, result):
            events.append("result")
            result["Mine"] = 7

    trainer = tiny(env=Corridor, callbacks=Everything, evaluation_interval=2, log_dir=tmp_path)
    outcome(trainer, 2)
    assert events == [*[5] * 6, "result", *[5] * 6, "start", "end", "result"]
    rows = [(row["Mine"], row["evaluation/counted"]) for row in logged(tmp_path)]
    assert rows == [("7", ""), ("7", "3")]
    assert trainer.evaluate()["evaluation"]["counted"] == 3


@pytest.mark.parametrize(
    ("callback", "says"),
    [
        (type("Typo", (), {"on_episode_ended": print}), "Did you mean 'on_episode_end'"),
        (print, "has none of"),
        (type("Other", (), {"on_train_result": lambda self, algorithm, result: 0}), "trainer, res"),
    ],
)
def test_a_callback_that_would_never_be_called_is_refused(callback, says):
    with pytest.raises(InputError, match=says):
        tiny(callbacks=[callback])


@pytest.mark.parametrize(("event", "steps"), [("on_train_result", 96), ("on_episode_end", 32)])
def test_a_callback_can_stop_the_run(event, steps):
    stopper = type("Stopper", (), {event: lambda _, trainer, **__: trainer.stop()})
    trainer = tiny(env=Corridor, callbacks=stopper, steps_per_iteration=96)
    assert [row["TotalNSamples"] for row in trainer.run(show=False)] == [steps]


def test_leaving_a_with_block_closes_every_environment():
    made, closed = [], []

    def factory():
        env = Corridor()
        made.append(env)
        env.close = lambda: closed.append(env)
        return env

    with tiny(env=factory, evaluation_interval=1) as trainer:
        trainer.train()
    assert len(made) > 2 and set(made) == set(closed)


def test_autosave_keeps_its_latest_two(tmp_path):
    outcome(tiny(callbacks=Autosave(tmp_path, seconds=0)), 4)
    assert sorted(path.stem[-1] for path in tmp_path.iterdir()) == ["3", "4"]


@pytest.fixture
def ctrl_c():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    assert signal.signal(signal.SIGINT, before) is signal.default_int_handler


def test_ctrl_c_lands_between_updates_and_the_run_can_go_on(tmp_path, ctrl_c, monkeypatch):
    monkeypatch.setattr(interrupts.held_back.__wrapped__, "__defaults__", (600,))

    class Interrupted(A2C):
        def update(self, agent, experience):
            if agent.updates == 2:
                ctrl_c()
            return super().update(agent, experience)

    trainer = tiny(Interrupted, total_steps=160, log_dir=tmp_path)
    with pytest.raises(KeyboardInterrupt):
        trainer.run(show=False)
    assert len(trainer.history) == len(logged(tmp_path)) == trainer.agent.updates == 3
    trainer.run(show=False)
    assert outcome(trainer) == outcome(tiny(total_steps=160), 5)


def test_ctrl_c_also_ends_an_update_that_never_would(ctrl_c):
    class Endless(A2C):
        def update(self, agent, experience):
            ctrl_c()
            while True:
                pass

    with pytest.raises(KeyboardInterrupt):
        tiny(Endless).train()
