"""rejax's side of speed.py, given rlcamp's PPO settings. It has an environment of its own.

It keeps no training returns, so the return is that of 100 episodes played after the last step,
with drawn actions. Their time, and that of the second, warm run, is reported to be left out.
"""

import json
import sys
import time

import jax
import optax
from rejax import PPO
from rejax.evaluate import evaluate

env_id, s = sys.argv[2], json.loads(sys.argv[3])
rollout = s["num_envs"] * s["rollout_steps"]
minibatches = rollout // s["minibatch_size"]
updates = s["total_steps"] // rollout * s["epochs"] * minibatches
last_rate = s["learning_rate"] * (1 - s["learning_rate_decay"])
algorithm = PPO.create(
    env=env_id,
    agent_kwargs={"activation": s["activation"], "hidden_layer_sizes": s["hidden_sizes"]},
    total_timesteps=s["total_steps"],
    eval_freq=s["total_steps"],
    skip_initial_evaluation=True,
    num_envs=s["num_envs"],
    num_steps=s["rollout_steps"],
    num_minibatches=minibatches,
    num_epochs=s["epochs"],
    learning_rate=optax.linear_schedule(s["learning_rate"], last_rate, updates),
    gamma=s["discount"],
    gae_lambda=s["gae_lambda"],
    clip_eps=s["clip_range"],
    ent_coef=s["entropy_coef"],
    max_grad_norm=s["max_grad_norm"],
    normalize_observations=s["normalize_observations"],
    normalize_rewards=s["normalize_rewards"],
).replace(eval_callback=lambda *_: ())
train, key = jax.jit(algorithm.train), jax.random.PRNGKey(s["seed"])
state, _ = jax.block_until_ready(train(key))

finished = time.perf_counter()
jax.block_until_ready(train(key))
warm = time.perf_counter() - finished
limit = algorithm.env_params.max_steps_in_episode
_, returns = evaluate(
    algorithm.make_act(state), key, algorithm.env, algorithm.env_params, 100, limit
)
result = {"metrics": {"AverageReturn": float(returns.mean())}, "warm_seconds": warm}
print(json.dumps(result | {"extra_seconds": time.perf_counter() - finished}))
