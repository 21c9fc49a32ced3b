"""Many policies: who plays, who learns, and who stays in memory."""

import gc
import tempfile
import weakref
from collections import deque

import gymnasium as gym
import numpy as np
import pytest

from rlcamp.errors import InputError
from rlcamp.training import archive, policy_map
from solutions.a2c import A2C
from solutions.ppo import PPO
from tests.instructor.trainer.kit import (
    Corridor,
    Recorder,
    Relay,
    by_number,
    each_algorithm,
    outcome,
    prefer,
    team,
    tiny,
    weights,
)


@each_algorithm
def test_only_policies_that_play_and_are_trained_change(algorithm):
    trainer = team(
        algorithm, policies=["p0", "p1", "p2", "idle"], policies_to_train=["p0", "p2", "idle"]
    )
    before, (_, after) = outcome(trainer)[1], outcome(trainer, 2)
    assert [name for name in before if before[name] != after[name]] == ["p0", "p2"]
    learner = trainer.train()["learner"]
    assert list(learner) == ["p0", "p2"] and learner["p0"]["Loss"] != learner["p2"]["Loss"]
    assert trainer.history[-1]["learner/p2/Loss"] == learner["p2"]["Loss"]
    assert trainer.steps == 3 * 32


@each_algorithm
def test_eviction_changes_no_result(algorithm):
    roomy, tight = (team(algorithm, policy_map_capacity=n, evaluation_interval=3) for n in (9, 1))
    assert outcome(tight, 4) == outcome(roomy, 4)
    assert len(tight.roster.agents.in_memory) == 1


def test_eviction_changes_no_result_on_jax_and_compiles_nothing_more():
    traces = []

    class Traced(A2C):
        def loss(self, *arguments):
            traces.append(1)
            return super().loss(*arguments)

    def run(capacity):
        traces.clear()
        trainer = tiny(
            Traced,
            Relay,
            env_config={"lives": [(0, 4)] * 3},
            policies=["p0", "p1", "p2"],
            policy_mapping_fn=by_number,
            policy_map_capacity=capacity,
            engine="jax",
        )
        return outcome(trainer, 3), len(traces)

    assert run(1) == (run(3)[0], 1)


def test_each_policy_learns_from_its_own_agents_rewards():
    class Opposed(Relay):
        def step(self, actions):
            seen, _, *rest = super().step(actions)
            return seen, {a: float(x == int(a[-1])) for a, x in actions.items()}, *rest

    cast = {"policies": ["p0", "p1"], "policy_mapping_fn": by_number, "learning_rate": 0.03}
    trainer = tiny(PPO, Opposed, env_config={"lives": [(0, 1), (0, 3)]}, discount=0, **cast)
    outcome(trainer, 8)
    assert trainer.evaluate()["evaluation"]["policy_reward_mean"] == {"p0": 1, "p1": 3}


def test_the_least_recently_used_goes_to_disk_and_leaves_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    trainer, reads, read = team(policy_map_capacity=2), [], archive.read_state
    monkeypatch.setattr(archive, "read_state", lambda *x: reads.append(1) or read(*x))
    watched = weakref.ref(trainer.roster.agents["p2"]), weakref.ref(trainer.get_policy("p2"))
    for policy_id in ("p1", "p0", "p1", "p0"):
        trainer.get_policy(policy_id)
    gc.collect()
    assert len(reads) == 1 and [each() for each in watched] == [None, None]
    assert len(list(tmp_path.glob("*/*"))) == 1
    trainer.remove_policy("p2")
    assert not list(tmp_path.glob("*/*"))
    del trainer
    gc.collect()
    assert not list(tmp_path.iterdir())


def test_evicted_agents_do_not_wait_for_the_garbage_collector(tmp_path, monkeypatch, request):
    alive = weakref.WeakSet()

    class Cycle:
        saved = ()

        def __init__(self):
            self.me = self
            alive.add(self)

    one = tiny().save(tmp_path).stat().st_size  # a little more than an evicted agent
    monkeypatch.setattr(policy_map, "COLLECT_AFTER_BYTES", 5 * one)
    gc.disable()
    request.addfinalizer(gc.enable)
    algorithm = type("Tangled", (A2C,), {"make_memory": lambda *_: Cycle()})
    trainer = tiny(algorithm, policies=[str(n) for n in range(40)], policy_map_capacity=2)
    assert len(trainer.policy_ids) == 40 and len(alive) < 20


@pytest.mark.parametrize("still_held", [True, False])
def test_a_change_to_an_evicted_policy_is_kept(tmp_path, still_held):
    trainer, other = team(policy_map_capacity=1), team()
    policy = trainer.get_policy("p0")
    policy.set_weights(trainer.get_policy("p1").get_weights())  # which evicts p0
    if not still_held:
        del policy
    other.restore(trainer.save(tmp_path))
    assert weights(trainer, "p0") == weights(other, "p0") == weights(trainer, "p1")


def test_an_algorithms_own_memory_survives_eviction():
    class Memory:
        def __init__(self):
            self.recent, self.total, self.rows = deque(maxlen=2), 0, np.zeros((0, 4))

    class Remembering(A2C):
        def make_memory(self, agent):
            return Memory()

        def update(self, agent, experience):
            memory, first = agent.memory, experience.observations[0]
            memory.recent.append((first, "a tuple"))
            memory.total += first[0, 0]  # a float32
            memory.rows = np.concatenate([memory.rows, first])
            memory.late = getattr(memory, "late", 0) + 1
            return {}

    def memory(capacity):
        trainer = team(Remembering, policy_map_capacity=capacity)
        outcome(trainer, 3)
        return repr(vars(trainer.agent.memory))

    assert memory(1) == memory(3)


def test_added_policies_play_and_removed_ones_do_not():
    recorder = Recorder()
    trainer = team(policies=["p0"], policy_mapping_fn=lambda _: "p0", callbacks=recorder)
    trainer.train()
    frozen = weights(trainer, "p0")
    policy = trainer.add_policy(
        "p1",
        policy_mapping_fn=lambda agent: "p1" if agent == "agent_1" else "p0",
        policies_to_train=["p1"],
    )
    cartpole = gym.make("CartPole-v1")
    assert policy is trainer.get_policy("p1") and policy.action_space == cartpole.action_space
    assert policy.observation_space == cartpole.observation_space
    assert [list(trainer.train()["learner"]) for _ in range(4)] == [["p1"]] * 4
    assert recorder.episodes[-1].policies == {"agent_0": "p0", "agent_1": "p1", "agent_2": "p0"}
    assert weights(trainer, "p0") == frozen
    trainer.remove_policy("p0", policy_mapping_fn=lambda _: "p1")
    assert list(trainer.train()["policy_reward_mean"]) == trainer.policy_ids == ["p1"]


def test_a_mapping_that_names_a_removed_policy_can_be_mended():
    trainer = team()
    trainer.train()
    trainer.remove_policy("p2")
    with pytest.raises(InputError, match="sends the agent 'agent_2' to 'p2'"):
        outcome(trainer, 3)
    trainer.reassign(policy_mapping_fn=lambda _: "p1")
    assert list(trainer.train()["learner"]) == ["p1"]


def test_the_mapping_is_asked_once_for_each_agent_in_each_episode():
    asked = []
    cast = {"policy_mapping_fn": lambda agent: asked.append(agent) or "default"}
    tiny(env=Relay, num_envs=1, rollout_steps=4, steps_per_iteration=12, **cast).train()
    assert asked == ["agent_0", "agent_1", "agent_2"] * 2


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda t: t.add_policy("p0"), "already"),
        (lambda t: t.add_policy(3), "is a name"),
        (lambda t: t.add_policy("new", policies_to_train=["nwe"]), "Did you mean 'new'"),
        (lambda t: t.add_policy("new", policies_to_train="new"), "a list of ids"),
        (lambda t: t.add_policy("new", policy_mapping_fn="new"), "a function"),
        (lambda t: t.add_policy("new", policy_mapping_fn=lambda: "new"), "id alone"),
        (lambda t: t.remove_policy("p9"), "no policy 'p9'"),
        (lambda t: t.remove_policy("p1", policies_to_train=["p1"]), "no policy 'p1'"),
        (lambda t: t.get_policy("p9"), "no policy 'p9'"),
        (lambda t: t.compute_single_action(np.zeros(3)), "not one observation"),
        (lambda t: t.compute_single_action(np.zeros((2, 4))), "not one observation"),
        (lambda t: t.compute_single_action([np.nan] * 4), "not one observation"),
    ],
)
def test_a_refused_call_changes_nothing(call, says):
    trainer, spared = team(size=2), team(size=2)
    with pytest.raises(InputError, match=says):
        call(trainer)
    for each in (trainer, spared):
        each.add_policy("later")
    assert outcome(trainer, 1) == outcome(spared, 1)


def test_the_last_policy_cannot_be_removed():
    with pytest.raises(InputError, match="only policy"):
        tiny().remove_policy("default")


def test_single_actions_come_from_the_named_policy_and_leave_training_alone():
    trainer, spared = (tiny(env=Corridor, policies=["a", "b", "c"]) for _ in range(2))
    for each in (trainer, spared):
        prefer(each.get_policy("b"), 0)
        prefer(each.get_policy("c"), 1)

    def actions(**options):
        return {trainer.compute_single_action([3.0], **options) for _ in range(30)}

    assert actions(policy_id="b") == {0} and actions(policy_id="c") == {1}
    assert len(actions(explore=False)) == 1 and actions(explore=True) == {0, 1}
    assert outcome(trainer, 1) == outcome(spared, 1)


def test_single_actions_are_in_the_environments_own_spaces():
    trainer = tiny(env="Pendulum-v1")
    trainer.policy.params["log_std"][...] = 5
    action = trainer.compute_single_action(np.zeros(3), explore=True)
    assert action in trainer.policy.action_space and abs(action[0]) == 2
    lake = tiny(env="FrozenLake-v1")
    assert lake.compute_single_action(15) in range(4)
    for outside in (-1, 16):
        with pytest.raises(InputError, match="not one observation"):
            lake.compute_single_action(outside)
