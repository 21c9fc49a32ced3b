"""Stable-Baselines3 on rlcamp's settings, for speed.py. It has an environment of its own."""

import json
import sys
from collections.abc import Callable
from statistics import mean
from typing import Any

import stable_baselines3 as sb3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

algorithm, env_id, s = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
if max(s["hidden_sizes"]) < 256:
    torch.set_num_threads(1)  # its quickest setting for networks this small


def decaying(name: str) -> Callable[[float], float]:
    return lambda left: s[name] * (1 - s[f"{name}_decay"] * (1 - left))


env = make_vec_env(env_id, s["num_envs"], s["seed"])
if s["normalize_observations"] or s["normalize_rewards"]:
    env = VecNormalize(
        env,
        norm_obs=s["normalize_observations"],
        norm_reward=s["normalize_rewards"],
        gamma=s["discount"],
    )
network = {
    "net_arch": s["hidden_sizes"],  # separate networks for policy and value, as in rlcamp
    "activation_fn": {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU}[s["activation"]],
    "optimizer_kwargs": {"eps": 1e-8},
}
options: dict[str, Any] = {"gamma": s["discount"], "learning_rate": decaying("learning_rate")}
if algorithm != "dqn":
    options |= {"n_steps": s["rollout_steps"], "gae_lambda": s.get("gae_lambda", 1)}
if algorithm != "trpo":
    options |= {"max_grad_norm": s["max_grad_norm"]}
if algorithm != "a2c":
    options |= {"batch_size": s["minibatch_size"]}

if algorithm == "a2c":
    kind = sb3.A2C
    options |= {"ent_coef": s["entropy_coef"], "use_rms_prop": False}
elif algorithm == "ppo":
    kind = sb3.PPO
    options |= {"ent_coef": s["entropy_coef"], "n_epochs": s["epochs"]}
    options |= {"clip_range": decaying("clip_range")}
elif algorithm == "trpo":
    from sb3_contrib import TRPO

    kind = TRPO
    options |= {"target_kl": s["max_kl"], "n_critic_updates": s["critic_epochs"]}
    options |= {"cg_max_steps": s["cg_iterations"], "cg_damping": s["damping"]}
    options |= {"sub_sampling_factor": s["fisher_stride"]}
else:
    kind = sb3.DQN
    same = "buffer_size", "learning_starts", "gradient_steps", "exploration_fraction"
    options |= {name: s[name] for name in same}
    options |= {"train_freq": s["rollout_steps"], "exploration_final_eps": s["final_epsilon"]}
    rollout = s["num_envs"] * s["rollout_steps"]
    options |= {"target_update_interval": s["target_update_interval"] * rollout}

model = kind("MlpPolicy", env, policy_kwargs=network, seed=s["seed"], device="cpu", **options)
model.learn(s["total_steps"])
print(json.dumps({"metrics": {"AverageReturn": mean(x["r"] for x in model.ep_info_buffer)}}))
