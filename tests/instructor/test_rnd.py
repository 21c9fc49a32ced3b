"""`RandomNetworkDistillation` on every kind of rollout, and `RND` inside a trainer."""

import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete

from rlcamp import Trainer, engines
from rlcamp.errors import InputError, NotFiniteError
from rlcamp.policies import Policy
from rlcamp.rollouts import Collector, Features, with_rewards
from rlcamp.training.state import state_of
from rlcamp.trees import flatten
from solutions import rnd
from solutions.rnd import RND, RandomNetworkDistillation

PLANE = Box(-np.inf, np.inf, (2,))
MIXED = Dict(
    position=PLANE,
    fuel=Box(1, 9, ()),
    coins=Box(0, 255, (), np.uint8),
    room=Discrete(3, start=1),
)
SMALL_SEA = {"env_config": {"size": 4}, "num_envs": 4, "rollout_steps": 6, "steps_per_iteration": 1}
JAX = engines.get("jax")  # shared, so that each shape is compiled once

needs_chainer = pytest.mark.skipif(not engines.has_chainer(), reason="Chainer is not installed")


class Steps(NamedTuple):
    observations: Any
    rewards: Any
    note: str = "kept"


@dataclass(frozen=True, slots=True)
class Frozen:
    observation: Any
    reward: Any


def make(space=PLANE, **options):
    return RandomNetworkDistillation(space, **{"engine": JAX} | options)


def cloud(*shape, seed=0):
    return Steps(np.random.default_rng(seed).normal(size=(*shape, 2)), np.zeros(shape))


def mixed(count):
    rng = np.random.default_rng(0)
    return {
        "position": rng.normal(size=(count, 2)).astype(np.float32),
        "fuel": rng.uniform(1, 9, count).astype(np.float32),
        "coins": rng.integers(256, size=count),
        "room": 1 + np.arange(count) % 3,
    }


@pytest.fixture(scope="module")
def cartpole():
    collector = Collector("CartPole-v1", 2)
    experience = collector.collect(Policy.create(collector.spaces, np.random.default_rng(0)), 40)
    return collector.spaces.observation_space, experience


@pytest.mark.parametrize("form", [lambda x: x, lambda x: x.flat(), lambda x: x.trajectories()[0]])
def test_only_the_rewards_change_and_the_input_does_not(cartpole, form):
    space, given = cartpole[0], form(cartpole[1])
    before = copy.deepcopy(given)
    result = make(space, bonus_coef=0.5).train(given)
    np.testing.assert_equal(given, before)
    assert type(result) is type(given)
    changed = [name for name in given._fields if getattr(result, name) is not getattr(given, name)]
    assert changed == ["rewards"]
    assert (result.rewards > given.rewards).all()
    assert result.rewards == pytest.approx(given.rewards + 0.5 * make(space).bonuses(given))


def test_a_step_is_judged_by_where_it_led_in_every_layout(cartpole):
    space, experience = cartpole
    reached = experience.next_observations
    features, pieces = Features(space), experience.trajectories()
    assert (features.reached(experience) == reached.reshape(-1, 4)).all()
    assert (features.reached(pieces) == reached.swapaxes(0, 1).reshape(-1, 4)).all()
    joined = make(space).train(Steps(features.reached(pieces), np.ones(80))).rewards
    paid = make(space).train(pieces)
    assert [len(piece.rewards) for piece in paid] == [len(piece.rewards) for piece in pieces]
    assert np.concatenate([piece.rewards for piece in paid]) == pytest.approx(joined)


def test_dict_observations_earn_the_same_in_every_form():
    seen, zeros = mixed(8), np.zeros(8)
    each = [{key: values[i] for key, values in seen.items()} for i in range(8)]
    flat = np.array([spaces.flatten(MIXED, one) for one in each], np.float32)
    earlier = {key: np.roll(values, 1, axis=0) for key, values in seen.items()}

    def train(rollout):
        return make(MIXED, preprocessing={"fuel": np.log}).train(rollout)

    expected = train(Steps(seen, zeros)).rewards
    assert len(set(expected)) == 8
    for rewards in (
        train(Steps(flat, zeros)).rewards,
        train(Steps(each, [0] * 8)).rewards,
        train(Frozen(seen, zeros)).reward,
        train(Frozen(seen, zeros[:, None])).reward[:, 0],
        train({"observations": earlier, "last_observation": each[-1], "rewards": zeros})["rewards"],
    ):
        assert rewards == pytest.approx(expected, rel=1e-5)


def test_each_feature_gets_its_own_preprocessing_in_its_own_type():
    def halve(coins):
        coins //= 2  # in place, and only for integers
        return coins

    functions = {"coins": halve, "position": lambda x: x[:, 0], "inner.fuel": np.negative}
    features = Features(Dict(**MIXED.spaces, inner=Dict(fuel=MIXED["fuel"])), functions)
    one = {"position": [[3, 4]], "fuel": [2.5], "coins": np.array([9], np.uint8), "room": [3]}
    assert features(one | {"inner": {"fuel": [7]}}).tolist() == [[3, 2.5, 4, 0, 0, 1, -7]]
    assert one["coins"] == 9


@pytest.mark.parametrize(("given", "returned"), [(int, float), (bool, float), ("f4", "f4")])
def test_rewards_keep_their_precision_unless_they_were_whole(given, returned):
    rewards = make().train(cloud(8)._replace(rewards=np.ones(8, given))).rewards
    assert rewards.dtype == returned
    assert rewards == pytest.approx(1 + make().bonuses(cloud(8)))


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("shape", [(), (1,), (8,), (1, 8)])
@pytest.mark.parametrize("value", [0, 1e6 + 0.1])
def test_constant_observations_earn_a_finite_bonus_that_fades(shape, value):
    curiosity, steps = make(), Steps(np.full((*shape, 2), value, np.float32), np.zeros(shape))
    paid = np.array([curiosity.train(steps).rewards for _ in range(40)])
    assert paid.shape == (40, *shape)
    assert ((paid > 0) & (paid <= 10)).all()
    assert paid[-1].max() < paid[1].min() / 5


def test_the_error_falls_with_visits_and_a_new_state_earns_more():
    curiosity, errors = make(Discrete(4)), []
    for _ in range(4):
        for _ in range(25):
            curiosity.train(Steps(np.arange(8) % 3, np.zeros(8)))
        errors.append(curiosity.novelty([0, 1, 2]))
    assert (np.diff(errors, axis=0) < 0).all()
    rewards = curiosity.train(Steps([0, 1, 2, 3, 0, 1, 2, 0], np.zeros(8))).rewards
    assert rewards[3] > 100 * np.delete(rewards, 3).max()


@pytest.mark.parametrize("frequency", [1, 3])
def test_the_predictor_learns_on_schedule_and_the_target_never(frequency):
    curiosity = make(update_frequency=frequency)
    target, learned = flatten(curiosity.target), []
    for call in range(1, 8):
        before = flatten(curiosity.predictor)
        curiosity.train(cloud(8, seed=call))
        curiosity.novelty(cloud(8).observations)
        learned += [call] * bool((flatten(curiosity.predictor) != before).any())
    assert learned == list(range(frequency, 8, frequency))
    assert (flatten(curiosity.target) == target).all()


def test_observations_are_normalised_and_clipped():
    steps, curiosity = cloud(8), make(observation_clip=3)
    stretched = steps._replace(observations=steps.observations * [1000, 0.1] + [5000, -2])
    paid = make(observation_clip=3).bonuses(stretched)
    assert curiosity.bonuses(steps) == pytest.approx(paid, rel=1e-3)
    mean, std = steps.observations.mean(axis=0), steps.observations.std(axis=0)
    inside, edge, beyond = curiosity.novelty(mean + std * np.array([[2.5], [3], [1e6]]))
    assert beyond == pytest.approx(edge, rel=1e-4)
    assert inside != pytest.approx(edge, rel=0.05)


def test_the_unit_is_the_spread_of_each_environments_running_return_over_all_calls():
    curiosity, so_far, returns = make(discount=0.9, update_frequency=99), np.zeros(2), []
    for seed in range(3):
        steps = cloud(4, 2, seed=seed)
        paid = curiosity.train(steps).rewards
        errors = curiosity.novelty(steps.observations.reshape(-1, 2)).reshape(4, 2)
        returns += [so_far := row + 0.9 * so_far for row in errors]
        assert paid == pytest.approx(errors / np.std(returns), rel=1e-5)


@needs_chainer
def test_the_engines_agree():
    paid = [
        [curiosity.train(cloud(8, seed=seed)).rewards for seed in range(10)]
        for curiosity in (make(learning_rate=0.01, engine=name) for name in engines.NAMES)
    ]
    np.testing.assert_allclose(*paid, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "text"),
    [
        *(({"update_frequency": x}, "update_frequency") for x in (0, 1.5, None, True)),
        ({"learning_rate": float("nan")}, "learning_rate"),
        ({"discount": 1.1}, "discount"),
        ({"hidden_sizes": 64}, "hidden_sizes"),
        ({"observation_clip": 0}, "observation_clip"),
        ({"seed": -1}, "seed"),
        ({"engine": "torch"}, "no engine 'torch'"),
        ({"space": (4,)}, "Gymnasium's Box"),
        ({"space": Dict(name=spaces.Text(5))}, "'name'"),
        ({"space": Dict()}, "empty"),
        ({"preprocessing": 3}, "a function or a dict"),
        ({"space": MIXED, "preprocessing": {"feul": np.log}}, "Did you mean 'fuel'"),
        ({"space": MIXED, "preprocessing": {"fuel": 2}}, "has to be a function"),
        ({"space": MIXED, "preprocessing": {"fuel": np.sum}}, "as many rows"),
    ],
)
def test_a_bad_argument_is_named(options, text):
    with pytest.raises(InputError, match=text):
        make(**options)


@pytest.mark.parametrize(
    ("rollout", "text"),
    [
        (np.zeros(8), "no `rewards`"),
        ({"rewards": np.zeros(8)}, "no field `observations`"),
        (Steps(mixed(0), []), "no steps"),
        (Steps(mixed(8), ["a"] * 8), "real numbers"),
        (Steps(mixed(9), np.zeros(8)), r"\(8, 2\), not \(9, 2\)"),
        (Steps(mixed(8) | {"position": np.zeros((2, 8))}, np.zeros(8)), "'position'"),
        (Steps({"coins": np.zeros(8)}, np.zeros(8)), "lack the feature 'position'"),
        (Steps(mixed(8) | {"room": np.zeros(8, int)}, np.zeros(8)), "'room' is not in"),
        (Steps(np.ones((8, 7)), np.zeros(8)), "one-hot"),
        (Steps(mixed(8) | {"fuel": np.full(8, np.nan)}, np.zeros(8)), "'fuel'.* not finite"),
    ],
)
def test_a_bad_rollout_is_explained_and_leaves_no_trace(rollout, text):
    curiosity = make(MIXED)
    with pytest.raises(NotFiniteError if "finite" in text else InputError, match=text):
        curiosity.train(rollout)
    np.testing.assert_equal(state_of(curiosity), state_of(make(MIXED)))


def test_only_the_tasks_stream_is_cut_at_the_end_of_an_episode(monkeypatch):
    trainer = Trainer(RND(), "DeepSea-v0", gae_lambda=0, **SMALL_SEA)
    agent, seen = trainer.agent, {}
    experience = Collector("DeepSea-v0", 4, 0, {"size": 4}).collect(agent.policy, 8)
    monkeypatch.setattr(agent.memory, "bonuses", lambda _: np.ones((8, 4)))
    monkeypatch.setattr(RND, "run_epochs", lambda *a, **k: seen.update(k, advantages=a[3]) or {})
    for critic in (agent.baseline.extrinsic, agent.baseline.intrinsic):  # 7 at the start, else 0
        monkeypatch.setattr(critic, "predict", lambda x, *_: 7.0 * x[..., 0])
    trainer.algorithm.update(agent, experience)
    ended, values = experience.ended, 7.0 * experience.observations[..., 0]
    bonus_targets = 1 + agent.settings.bonus_discount * 7 * ended
    assert ended[[3, 7]].all()
    assert seen["targets"] == pytest.approx(experience.rewards.ravel(), abs=1e-6)
    assert seen["bonus_targets"] == pytest.approx(bonus_targets.ravel())
    both = experience.rewards - values + agent.settings.bonus_coef * (bonus_targets - values)
    assert seen["advantages"] == pytest.approx(both)


def test_a_restored_trainer_pays_the_same_bonuses_and_learns_on_the_same_call(tmp_path):
    first = Trainer(RND(), "DeepSea-v0", update_frequency=2, **SMALL_SEA)
    for _ in range(3):
        first.train()
    path = first.save(tmp_path)
    second = Trainer(RND(), "DeepSea-v0", update_frequency=2, seed=1, resume=path, **SMALL_SEA)
    experience = Collector("DeepSea-v0", 4, 0, {"size": 4}).collect(first.policy, 6)
    paid = [[t.agent.memory.bonuses(experience) for _ in range(3)] for t in (first, second)]
    np.testing.assert_array_equal(*paid)
    np.testing.assert_array_equal(flatten(first.agent.params), flatten(second.agent.params))


@needs_chainer
def test_training_is_alike_on_both_engines_and_with_answers_that_are_lists(monkeypatch):
    def losses(engine):
        trainer = Trainer(RND(), "DeepSea-v0", engine=engine, total_steps=72, **SMALL_SEA)
        return [row["BonusLoss"] for row in trainer.run(show=False)]

    expected = losses("jax")
    for name in ("running_returns", "scale_bonuses", "intrinsic_targets"):
        answer = getattr(rnd, name)
        monkeypatch.setattr(rnd, name, lambda *a, answer=answer: answer(*a).tolist())
    assert losses("chainer") == pytest.approx(expected, rel=1e-3)


def test_an_empty_list_of_rollouts_takes_no_rewards():
    assert with_rewards([], np.zeros(0)) == []
