"""Lesson 11: exploration by random network distillation (Burda et al., 2019)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import Space

import rlcamp.functions as F
from rlcamp import engines, log_baseline_statistics
from rlcamp.logs import Metrics
from rlcamp.policies import MLPBaseline, Params, init_mlp, mlp
from rlcamp.rollouts import Experience, Features, RunningMoments, rewards_of, with_rewards
from rlcamp.rollouts.features import Preprocessing
from rlcamp.rollouts.normalizers import REWARD_LIMIT
from rlcamp.shapes import Array, PerEnv, Rollout, Variable
from rlcamp.training import Agent, Count, Fraction, NonNegative, Positive
from rlcamp.training.arguments import Seed, Sizes, validated

from .a2c import make_critic, value_loss
from .gae import td_lambda_returns
from .ppo import PPO, PPOSettings, values_and_targets


def novelty_bonus(predictions: Variable, targets: Variable) -> Variable:
    """Return each observation's bonus, [N]: the squared distance between the networks' outputs.

    predictions: [N, D], from the predictor
    targets:     [N, D], from the frozen random network

    It is a sum over the D outputs, not a mean. Only the gradient for `predictions` is checked.
    """
    # Replace the next line with your code.
    raise NotImplementedError("rnd.novelty_bonus is not written yet.")


def predictor_loss(predictions: Variable, targets: Variable) -> Variable:
    """Return the predictor's loss, a scalar: the mean bonus of the N observations.

    The arguments are those of `novelty_bonus`. No gradient may flow into `targets`.
    """
    # Replace the next line with your code.
    raise NotImplementedError("rnd.predictor_loss is not written yet.")


def running_returns(bonuses: Rollout, carried: PerEnv, discount: float) -> Rollout:
    """Return each environment's discounted sum of its bonuses so far, [T, B]. Plain NumPy.

    bonuses: [T, B], which may be integers
    carried: [B], the last row of the previous rollout's result, to be left as it is

    The sum looks back in time: a step's own bonus counts in full, and older ones fade.
    """
    # Replace the next line with your code.
    raise NotImplementedError("rnd.running_returns is not written yet.")


def scale_bonuses(bonuses: Rollout, returns: Rollout, moments: RunningMoments) -> Rollout:
    """Return the bonuses [T, B] in units of the spread of their running returns. Plain NumPy.

    returns: [T, B], from `running_returns`
    moments: remembers earlier rollouts. `moments.add(x)` takes in an array; `moments.std` is the
             deviation of all that it has taken in, and is never 0.

    This rollout counts toward the spread too, once. A bonus of 0 stays 0.
    """
    # Replace the next line with your code.
    raise NotImplementedError("rnd.scale_bonuses is not written yet.")


def intrinsic_targets(
    values: Rollout,
    final_value: PerEnv,
    bonuses: Rollout,
    ended: Array,
    discount: float,
    td_lambda: float,
) -> Rollout:
    """Return the TD(lambda) returns [T, B] that the second critic learns from. Plain NumPy.

    values:      [T, B], the second critic's value of the state in which each step began
    final_value: [B], its value of the state in which the next rollout begins
    bonuses:     [T, B], already scaled
    ended:       [T, B], whether each step was its episode's last
    discount:    one number. `td_lambda_returns` needs an array [T, B] of them.

    Treat the ends of episodes as the lesson says that curiosity should.
    """
    # Replace the next line with your code.
    raise NotImplementedError("rnd.intrinsic_targets is not written yet.")


class RandomNetworkDistillation:
    """Given: adds a bonus for novelty to the rewards of any rollout.

    preprocessing:    for a Dict space, a function for any of its keys; see `Features`
    discount:         of the running returns, whose spread is the bonus's unit
    bonus_coef:       the bonus's weight beside the environment's reward
    observation_clip: in standard deviations
    update_frequency: the predictor takes a step on every call whose number is a multiple of this
    """

    saved = ("target", "predictor", "optimizer", "inputs", "returns", "carried", "calls")

    @validated
    def __init__(
        self,
        observation_space: Space,
        preprocessing: Preprocessing = None,
        hidden_sizes: Sizes = (64,),
        output_size: Count = 32,
        learning_rate: Positive = 1e-3,
        discount: Fraction = 0.99,
        bonus_coef: NonNegative = 1.0,
        observation_clip: Positive = 5.0,
        seed: Seed = 0,
        engine: str | engines.Engine = "jax",
        update_frequency: Count = 1,
    ) -> None:
        self.features = Features(observation_space, preprocessing)
        self.learning_rate, self.discount, self.bonus_coef = learning_rate, discount, bonus_coef
        self.observation_clip, self.update_frequency = observation_clip, update_frequency
        rng, sizes = np.random.default_rng(seed), [self.features.size, *hidden_sizes, output_size]
        self.target, self.predictor = init_mlp(sizes, 1, rng), init_mlp(sizes, 1, rng)
        # Without biases, both networks would answer 0 to the mean observation from the start.
        self.target["b0"] += rng.normal(0, 0.1, sizes[1])
        engine = engine if isinstance(engine, engines.Engine) else engines.get(engine)
        self.optimizer = engine.optimizer(self.loss, self.predictor, key=("rnd", *sizes))
        self.inputs, self.returns = RunningMoments((self.features.size,)), RunningMoments()
        self.carried: Any = None
        self.calls = 0

    def train(self, experience: Any) -> Any:
        """Return `experience` with the bonus added to its rewards. The argument is not changed.

        It is an `Experience`, a `Trajectory`, a list of those, or any named tuple, dataclass or
        dict with `observations` and `rewards`, [T] or [T, B].
        """
        rewards = rewards_of(experience) + self.bonus_coef * self.bonuses(experience)
        return with_rewards(experience, rewards)

    def bonuses(self, experience: Any) -> Array:
        """Return the scaled bonus of each step, and then learn from them if it is time to."""
        shape, rows = rewards_of(experience).shape, self.features.reached(experience)
        self.inputs.add(rows)
        inputs, targets, errors = self.compare(rows)
        errors = errors.reshape(*shape[:1] or [1], -1)  # [T, B], even for a single step
        if np.shape(self.carried) != errors.shape[1:]:
            self.carried = np.zeros(errors.shape[1:])
        returns = np.asarray(running_returns(errors, self.carried, self.discount))
        self.carried, self.calls = returns[-1], self.calls + 1
        if self.calls % self.update_frequency == 0:
            self.optimizer.step({"inputs": inputs, "targets": targets}, self.learning_rate)
        scaled = np.reshape(scale_bonuses(errors, returns, self.returns), shape)
        return np.minimum(scaled, REWARD_LIMIT)  # a first rollout may have no spread to speak of

    def novelty(self, observations: Any) -> Array:
        """Return the unscaled bonus of N observations, [N]. Nothing is learned."""
        return self.compare(self.features(observations))[2]

    def compare(self, rows: Array) -> tuple[Array, Array, Array]:
        """Return the normalised rows, the target's outputs for them, and the predictor's errors."""
        inputs = (rows - self.inputs.mean.astype(np.float32)) / self.inputs.std.astype(np.float32)
        inputs = np.clip(inputs, -self.observation_clip, self.observation_clip)
        targets, predictions = mlp(self.target, inputs, "relu"), mlp(self.predictor, inputs, "relu")
        return inputs, targets, np.asarray(novelty_bonus(predictions, targets), float)

    @staticmethod
    def loss(params: Params, batch: dict[str, Variable]) -> tuple[Variable, dict[str, Variable]]:
        return predictor_loss(mlp(params, batch["inputs"], "relu"), batch["targets"]), {}


class RNDSettings(PPOSettings):
    tuned_as = "rnd"

    bonus_coef: NonNegative = 0.2  # the weight of the intrinsic advantage
    bonus_discount: Fraction = 0.99
    predictor_learning_rate: Positive = 1e-3
    update_frequency: Count = 1


@dataclass
class TwoCritics:
    """Given: one critic for the environment's rewards, and one for the bonuses."""

    extrinsic: MLPBaseline
    intrinsic: MLPBaseline

    @property
    def params(self) -> dict[str, Params]:
        return {"extrinsic": self.extrinsic.params, "intrinsic": self.intrinsic.params}

    def predict(self, observations: Variable, params: Any = None) -> Variable:
        """The value of the environment's own rewards, which is all that PPO knows of."""
        return self.extrinsic.predict(observations, params and params["extrinsic"])


class RND(PPO):
    """Given: PPO with a second critic, for the bonus. The policy follows both advantages."""

    settings_type = RNDSettings

    def make_baseline(self, agent: Agent) -> Any:
        return TwoCritics(make_critic(agent), make_critic(agent))

    def make_memory(self, agent: Agent) -> RandomNetworkDistillation:
        return RandomNetworkDistillation(
            agent.spaces.observation_space,
            learning_rate=agent.settings.predictor_learning_rate,
            discount=agent.settings.bonus_discount,
            seed=agent.rng,
            engine=agent.engine,
            update_frequency=agent.settings.update_frequency,
        )

    def update(self, agent: Agent, experience: Experience) -> Metrics:
        settings, critic = agent.settings, agent.baseline.intrinsic
        values, targets = values_and_targets(agent, experience)
        bonuses, ended = agent.memory.bonuses(experience), experience.ended
        bonus_values = critic.predict(experience.observations)
        # Where the last row ended an episode, the next one's start is not in this rollout.
        # Episodes start alike, so the value of the starts that are here stands in for it.
        starts = bonus_values[1:][ended[:-1]] if ended[:-1].any() else bonus_values[0]
        final = np.where(ended[-1], starts.mean(), critic.predict(experience.next_observations[-1]))
        bonus_targets = intrinsic_targets(
            bonus_values, final, bonuses, ended, settings.bonus_discount, settings.gae_lambda
        )
        advantages = targets - values + settings.bonus_coef * (bonus_targets - bonus_values)
        for_critics = {"targets": targets.ravel(), "bonus_targets": np.ravel(bonus_targets)}
        metrics = self.run_epochs(agent, experience, advantages, **for_critics)
        return metrics | log_baseline_statistics(values, targets) | {"AverageBonus": bonuses.mean()}

    def loss(
        self, agent: Agent, params: dict[str, Params], batch: dict[str, Variable]
    ) -> tuple[Variable, dict[str, Variable]]:
        loss, metrics = super().loss(agent, params, batch)
        critic, own = agent.baseline.intrinsic, params["baseline"]["intrinsic"]
        bonus_loss = value_loss(critic.predict(batch["observations"], own), batch["bonus_targets"])
        return loss + agent.settings.value_coef * bonus_loss, metrics | {"BonusLoss": bonus_loss}
