"""DeepSea's rules."""

from itertools import product

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from rlcamp.envs import DeepSea
from rlcamp.errors import InputError


def play(sea, actions):
    sea.reset()
    return [sea.step(action) for action in actions]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [1, 20])
def test_passes_gymnasiums_checks(size):
    check_env(gym.make("DeepSea-v0", size=size).unwrapped)


@pytest.mark.parametrize("mapping_seed", range(3))
def test_one_path_earns_099_and_every_other_at_most_nothing(mapping_seed):
    sea = DeepSea(6, mapping_seed)
    returns = sorted(sum(s[1] for s in play(sea, path)) for path in product((0, 1), repeat=6))
    assert returns[-2:] == pytest.approx([0, 0.99])
    assert returns[0] == pytest.approx(-0.01 * 5 / 6)


def test_the_way_to_the_treasure_is_the_diagonal_and_depends_on_the_mapping():
    sea = DeepSea()
    path = np.diag(sea.goes_right)
    observations, rewards, terminated, truncated, _ = zip(*play(sea, path), strict=True)
    assert sum(rewards) == pytest.approx(0.99)
    assert [np.argwhere(x).tolist() for x in observations] == [[[n, n]] for n in range(1, 20)] + [
        []
    ]
    assert (terminated, any(truncated)) == ((False,) * 19 + (True,), False)
    assert 0 < path.sum() < 20
    assert play(DeepSea(mapping_seed=1), path)[-1][1] <= 0


@pytest.mark.parametrize(
    "config",
    [{"size": 0}, {"size": 101}, {"size": 2.5}, {"mapping_seed": -1}, {"render_mode": "human"}],
)
def test_refuses_a_bad_setting_by_name(config):
    with pytest.raises(InputError, match=next(iter(config))):
        DeepSea(**config)


@pytest.mark.parametrize(("actions", "text"), [([2], "0 and 1"), ([0, 0, 0], "reset")])
def test_refuses_a_step_that_has_no_meaning(actions, text):
    with pytest.raises(InputError, match=text):
        play(DeepSea(2), actions)
