"""Lesson 12's claims."""

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from rlcamp import Trainer
from rlcamp.demos import many_agents as demo
from rlcamp.demos.live import many_agents as live
from rlcamp.envs import SnowballDuel, Spaces
from rlcamp.errors import InputError
from rlcamp.policies import Policy
from solutions.a2c import A2C
from solutions.a3c import gradient_lags
from solutions.league import League, choose_opponent, elo_ratings, opponent_chances

DUEL = SnowballDuel()


@pytest.mark.filterwarnings("error")
def test_the_duel_keeps_to_pettingzoos_api():
    parallel_api_test(SnowballDuel())
    parallel_seed_test(SnowballDuel)


def test_the_duel_refuses_what_it_cannot_play():
    with pytest.raises(InputError, match="whole number"):
        SnowballDuel(steps=1)
    duel = SnowballDuel()
    with pytest.raises(InputError, match="reset"):
        duel.step({"player_0": 0, "player_1": 0})
    duel.reset()
    with pytest.raises(InputError, match="waits"):
        duel.step({"player_0": 2, "player_1": 0})


def test_played_duels_agree_with_the_exact_chances():
    rng, duel = np.random.default_rng(0), SnowballDuel(steps=4)
    spaces = Spaces(duel.observation_space("player_0"), duel.action_space("player_0"))
    policies = {agent: Policy.create(spaces, rng, ()) for agent in duel.possible_agents}
    for policy, leaning in zip(policies.values(), (1, -1.5), strict=True):
        for array in policy.params.values():
            array[...] = rng.normal(0, 0.3, array.shape)
            array[..., 1] += leaning / 2
    throws = {x: policies[x].distribution(np.eye(8)).sample for x in policies}
    results = []
    duel.reset(seed=0)
    for _ in range(4000):
        observations, _ = duel.reset()
        plans = {agent: sample(rng) for agent, sample in throws.items()}
        while duel.agents:
            observations, rewards, *_ = duel.step({x: plans[x][observations[x]] for x in plans})
        results.append(list(rewards.values()))
    first, second = map(duel.strategy, policies.values())
    exact = first @ duel.win_chances() @ second, second @ duel.win_chances() @ first
    assert abs(exact[0] - exact[1]) > 0.05
    assert np.mean(np.equal(results, 1), axis=0) == pytest.approx(exact, abs=0.025)


def test_best_replies_go_round_a_circle_and_nothing_beats_the_equilibrium():
    payoffs, equilibrium = DUEL.payoffs(), DUEL.equilibrium()
    assert payoffs[[5, 3, 3], [9, 5, 9]] == pytest.approx([0.2, 0.04, -0.2])
    assert (payoffs.argmax(axis=0) + 1).tolist() == [10, 10, 10, 10, 4, 5, 6, 7, 8, 9]
    assert equilibrium.round(2).tolist() == [0, 0, 0, 0.54, 0.09, 0.22, 0, 0.11, 0, 0.04]
    assert DUEL.exploitability(equilibrium) == pytest.approx(0, abs=1e-7)


def test_the_first_episodes_to_finish_are_short_and_more_so_with_more_copies():
    lengths = np.random.default_rng(0).gamma(4, 20, 1000).round()
    means = [demo.race(lengths, copies).first_to_finish().mean() for copies in (1, 5, 20, 50)]
    assert means[0] == pytest.approx(lengths.mean(), rel=0.02)
    assert np.all(np.diff(means) < -0.03 * lengths.mean())


def test_the_examples_by_hand():
    chances = opponent_chances(np.array([0.8, 0.6, 0.4]), 2)
    assert 14 * chances == pytest.approx([1, 4, 9])
    assert [choose_opponent(chances, 0.5, coin, 0.3) for coin in (0.7, 0.2)] == [1, -1]
    ratings = elo_ratings([0, 0, 400], [[0, 1], [0, 1], [1, 2]], [1, 0.5, 1], 32)
    assert ratings.round(1).tolist() == [14.5, 14.8, 370.7]
    assert gradient_lags([0, 0, 1, 0, 1]) == [0, 0, 2, 1, 1]


def test_a_small_step_size_is_slow_and_a_large_one_noisy():
    (slow, exact), (steady, _), (noisy, _) = (
        live.rating_gaps(elo_ratings, k) for k in (0.25, 2, 32)
    )
    assert slow[50] < exact / 2
    assert steady[100:].mean() == pytest.approx(exact, abs=15)
    assert noisy[100:].std() > 3 * steady[100:].std()
    assert np.abs(noisy[100:] - exact).max() > exact


def test_the_league_gains_rating_and_grows_hard_to_exploit():
    league = League()
    trainer = Trainer(
        A2C(),
        SnowballDuel,
        demo.DUEL_SETTINGS,
        policies=["learner"],
        policy_mapping_fn=league.for_training,
        callbacks=[league],
        evaluation_interval=1,
        evaluation_duration=120,
        evaluation_config={"explore": True, "policy_mapping_fn": league.for_evaluation},
    )
    league.freeze(trainer)
    assert {row["AverageReturn"] for row in trainer.run(show=False)} == {0}
    strategies = demo.strategies_of(trainer, league.members)
    ratings = elo_ratings(np.zeros(len(strategies)), *demo.tournament(strategies, 300), 2)
    first, *_, last = demo.exploitabilities(strategies)
    assert first == pytest.approx(0.6, abs=0.01)  # so it has stayed frozen
    assert last < 0.25
    assert ratings[-1] - ratings[0] > 50
    assert strategies[-1, 3:6].sum() > 0.5
    for _ in range(2 * league.patience):
        trainer.evaluate()
    assert league.members.count(f"after_{trainer.steps}") == 1


@pytest.mark.parametrize("seconds", [[1, 1], [1, 1, 1, 1], [1, 1, 1, 10]])
def test_the_mean_lag_is_the_number_of_other_workers(seconds):
    lags = gradient_lags(demo.arrivals(seconds))
    assert np.mean(lags) == pytest.approx(len(seconds) - 1, abs=0.03)
    assert (max(lags) > 20) == (10 in seconds)
