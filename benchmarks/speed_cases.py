"""What speed.py measures. A case's settings go over the course's defaults for its environment."""

from typing import Any, NamedTuple

from seeds import ACROBOT, CARTPOLE, PENDULUM

RIVER = "river:River-v0"
BOTH = ("jax", "chainer")


class Case(NamedTuple):
    algorithm: str
    env: str
    settings: dict[str, Any]
    engines: tuple[str, ...] = BOTH
    label: str = ""
    paired: bool = True


def _shape(num_envs: int, rollout_steps: int, total_steps: int, **more: Any) -> dict[str, Any]:
    return {"num_envs": num_envs, "rollout_steps": rollout_steps, "total_steps": total_steps} | more


# What a peer cannot be set to do is switched off.
EQUAL: dict[str, dict[str, Any]] = {
    "a2c": {"value_scale": 1},
    "ppo": {"value_scale": 1},
    "trpo": {"value_scale": 1, "max_kl_decay": 0},
    "dqn": {"huber_threshold": 1, "double_q": False},
}

_PLAIN = {"normalize_observations": False, "normalize_rewards": False, "activation": "tanh"}
_ZOO_CARTPOLE = _PLAIN | {"minibatch_size": 256, "epochs": 20, "discount": 0.98, "gae_lambda": 0.8}
_ZOO_ACROBOT = {"minibatch_size": 64, "epochs": 4, "gae_lambda": 0.94, "learning_rate": 3e-4}
_ZOO_PENDULUM = _PLAIN | {"minibatch_size": 64, "epochs": 10, "discount": 0.9, "gae_lambda": 0.95}
_STEADY = {"learning_rate_decay": 0}
_JAX = ("jax",)

GROUPS: dict[str, list[Case]] = {
    # The RL Baselines3 Zoo's sizes and rates, which we did not choose.
    "ppo-zoo": [
        Case("ppo", CARTPOLE, _shape(8, 32, 102_400, **_ZOO_CARTPOLE)),
        Case("ppo", ACROBOT, _shape(16, 256, 204_800, **_ZOO_ACROBOT, **_STEADY)),
        Case(
            "ppo",
            PENDULUM,
            _shape(4, 1024, 102_400, **_ZOO_PENDULUM, **_STEADY, learning_rate=1e-3),
        ),
    ],
    "ppo": [Case("ppo", env, {}) for env in (CARTPOLE, ACROBOT, PENDULUM)],
    "a2c": [Case("a2c", env, {}) for env in (CARTPOLE, ACROBOT, PENDULUM)],
    "trpo": [Case("trpo", env, {}) for env in (CARTPOLE, ACROBOT, PENDULUM)],
    "dqn": [Case("dqn", env, {}) for env in (CARTPOLE, ACROBOT)],
    "sizes": [
        Case("ppo", CARTPOLE, _shape(1, 1024, 51_200), _JAX, "1 env"),
        Case("ppo", CARTPOLE, _shape(8, 128, 102_400), _JAX, "8 envs"),
        Case("ppo", CARTPOLE, _shape(256, 16, 512_000, minibatch_size=1024), _JAX, "256 envs"),
        Case("ppo", CARTPOLE, {"hidden_sizes": [512, 512], "total_steps": 51_200}, BOTH, "512-512"),
        Case("ppo", RIVER, {"total_steps": 204_800}, BOTH, "plain Python"),
    ],
    "memory": [
        Case(name, CARTPOLE, {"total_steps": steps}, engines, paired=False)
        for name, engines in (("ppo", BOTH), ("dqn", _JAX))
        for steps in (102_400, 1_024_000)
    ],
    # These have no counterpart among the peers.
    "unpaired": [Case(name, CARTPOLE, {}, paired=False) for name in ("pg", "impala", "rnd")],
}
