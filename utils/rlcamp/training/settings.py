"""A run's settings: validated once, then frozen."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, NoReturn, Self, get_args, get_origin

from gymnasium import Space
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_validator,
)

from rlcamp import engines
from rlcamp.errors import InputError, unknown
from rlcamp.trees import thawed

MAX_ROLLOUT_SIZE = 10_000_000
DEFAULT_POLICY = "default"

# What RLlib and Stable-Baselines3 call a setting. By spelling, gamma would be nearest gae_lambda.
_NAMES_ELSEWHERE = {
    "discount": ("gamma",),
    "learning_rate": ("lr",),
    "gae_lambda": ("lambda", "lambda_"),
    "engine": ("framework",),
    "hidden_sizes": ("model", "fcnet_hiddens", "net_arch"),
    "policies": ("multiagent",),
    "total_steps": ("total_timesteps",),
    "rollout_steps": ("rollout_fragment_length", "train_batch_size", "n_steps"),
    "num_envs": ("num_envs_per_worker", "num_envs_per_env_runner", "n_envs"),
    "num_workers": ("num_env_runners", "num_rollout_workers"),
    "evaluation_num_workers": ("evaluation_num_env_runners",),
    "evaluation_duration": ("evaluation_num_episodes",),
    "epochs": ("num_sgd_iter", "num_epochs", "n_epochs"),
    "minibatch_size": ("sgd_minibatch_size", "batch_size"),
    "clip_range": ("clip_param",),
    "value_coef": ("vf_loss_coeff", "vf_coef"),
    "max_grad_norm": ("grad_clip",),
}


class FrozenDict(dict[Any, Any]):
    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("Settings are frozen. Make a new Trainer to change them.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return FrozenDict, (dict(self),)


def _frozen_copy(table: dict[Any, Any]) -> FrozenDict:
    return FrozenDict(
        {k: _frozen_copy(x) if isinstance(x, dict) else thawed(x) for k, x in table.items()}
    )


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("Input should be a number")
    return value


_Number = BeforeValidator(_not_a_flag)
Count = Annotated[int, Field(ge=1), _Number]
Whole = Annotated[int, Field(ge=0), _Number]
Fraction = Annotated[float, Field(ge=0, le=1), _Number]
Positive = Annotated[float, Field(gt=0), _Number]
NonNegative = Annotated[float, Field(ge=0), _Number]
Activation = Literal["tanh", "relu"]
_Frozen = AfterValidator(_frozen_copy)
_Id = Annotated[str, Field(min_length=1, max_length=200)]


class RunSettings(BaseModel):
    """Where and how a run is carried out, as opposed to what it learns by."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    seed: Whole = 0
    engine: Literal["jax", "chainer"] = "jax"
    log_dir: Path | None = None
    tensorboard: bool = False
    callbacks: tuple[Any, ...] = ()

    policies: tuple[_Id, ...] = Field((DEFAULT_POLICY,), min_length=1)
    policy_mapping_fn: Callable[[Any], str] | Annotated[dict[Any, str], _Frozen] | None = None
    policies_to_train: tuple[_Id, ...] | None = None  # None: all
    policy_map_capacity: Count = 100
    observation_space: Space | None = None
    action_space: Space | None = None

    eval_episodes: Whole = 100
    eval_max_episode_steps: Count = 10_000
    explore: bool = False  # whether evaluation draws its actions, or takes the likeliest
    evaluation_interval: Whole | None = None  # 0 or None: never
    evaluation_duration: Count | None = None  # None: eval_episodes
    evaluation_duration_unit: Literal["episodes", "timesteps"] = "episodes"
    evaluation_config: Annotated[dict[str, Any], _Frozen] = FrozenDict()
    evaluation_num_workers: Whole = 0
    evaluation_parallel_to_training: bool = False
    always_attach_evaluation_results: bool = False

    num_workers: Whole = 0
    ray_address: str | None = None
    create_env_on_driver: bool = False

    @field_validator("engine", mode="before")
    @classmethod
    def _is_an_engine(cls, name: Any) -> Any:
        if name not in engines.NAMES:
            raise unknown("engine", str(name), engines.NAMES)
        return name

    @field_validator("callbacks", mode="before")
    @classmethod
    def _one_or_several(cls, callbacks: Any) -> Any:
        if callbacks is None:
            return ()
        return callbacks if isinstance(callbacks, (list, tuple)) else [callbacks]

    @field_validator("log_dir")
    @classmethod
    def _from_home(cls, folder: Path | None) -> Path | None:
        return folder and folder.expanduser()

    @field_validator("policies", "policies_to_train", mode="before")
    @classmethod
    def _in_a_fixed_order(cls, ids: Any) -> Any:
        if isinstance(ids, (str, Mapping)) or callable(ids):
            raise ValueError("It is a list of ids, such as ['p0', 'p1']")
        return sorted(ids) if isinstance(ids, (set, frozenset)) else ids


class Settings(RunSettings):
    """What every algorithm has. A lab's subclass adds its own, and may change the defaults."""

    tuned_as: ClassVar[str | None] = None  # its file in defaults/
    # A checkpoint fits only a trainer that agrees with it on these.
    structural: ClassVar[tuple[str, ...]] = (
        *("hidden_sizes", "activation", "normalize_observations", "normalize_rewards"),
        *("value_scale", "baseline", "buffer_size"),
    )

    total_steps: Count = 200_000
    num_envs: Count = 16
    rollout_steps: Count = 16
    discount: Fraction = 0.99
    learning_rate: Positive = 1e-3
    learning_rate_decay: Fraction = 0.95  # the share of the rate that is gone by total_steps
    max_grad_norm: Positive | None = 0.5
    hidden_sizes: tuple[Count, ...] = Field((64, 64), max_length=32)
    activation: Activation = "tanh"
    normalize_observations: bool = False
    normalize_rewards: bool = False
    policy_lag: Whole = 0  # the actors fall this many updates behind before they catch up
    asynchronous: bool = False  # with workers: learn from each one's rollout as it arrives
    steps_per_iteration: Count = 2000  # `train()` makes updates until it has this many steps
    env_config: Annotated[dict[str, Any], _Frozen] = FrozenDict()

    @classmethod
    def parse(cls, values: Mapping[str, Any] | Settings) -> Self:
        """Validate `values`, raising an `InputError` that names each one at fault."""
        values = dict(values)
        for name, value in values.items():
            if name not in cls.model_fields:
                meant = [x for x in cls.model_fields if name in _NAMES_ELSEWHERE.get(x, ())]
                raise unknown("setting", str(name), meant or cls.model_fields)
            values[name] = _in_its_own_case(value, cls.model_fields[name].annotation)
        try:
            settings = cls.model_validate(values)
        except ValidationError as error:
            faults: dict[tuple, str] = {}  # the first of each setting's
            for fault in error.errors():
                faults.setdefault(fault["loc"][:1], _in_words(fault))
            raise InputError("\n".join(faults.values())) from None
        settings.check_together()
        return settings

    def check_together(self) -> None:
        """Raise an `InputError` if the settings do not go together. A subclass may add to this."""
        for name, size, limit in (
            ("num_envs", self.num_envs, 65_536),
            ("num_envs * rollout_steps", self.num_envs * self.rollout_steps, MAX_ROLLOUT_SIZE),
            ("the sum of hidden_sizes", sum(self.hidden_sizes), 16_384),
            ("eval_episodes", self.eval_episodes, 1_000_000),
            ("evaluation_duration", self.evaluation_duration or 0, 10_000_000),
            ("the number of workers", self.num_workers + self.evaluation_num_workers, 1024),
        ):
            if size > limit:
                raise InputError(f"{name} is {size:,}, and the limit is {limit:,}.")
        for name in set(self.policies_to_train or ()) - set(self.policies):
            raise InputError(f"policies_to_train: {unknown('policy', name, self.policies)}")
        for wrong, text in self._contradictions():
            if wrong:
                raise InputError(text)
        if self.evaluation_config:
            self.for_evaluation()

    def for_evaluation(self) -> Self:
        """These settings with `evaluation_config` laid over them; `env_config` is merged."""
        changes = {name: x for name, x in self.evaluation_config.items() if name != "env"}
        if isinstance(changes.get("env_config"), dict) and "env" not in self.evaluation_config:
            changes["env_config"] = {**self.env_config, **changes["env_config"]}
        elif "env" in self.evaluation_config:
            changes.setdefault("env_config", {})
        try:
            return self.parse(dict(self) | changes | {"evaluation_config": {}})
        except InputError as error:
            raise InputError(f"In evaluation_config: {error}") from None

    def as_data(self) -> dict[str, Any]:
        """The settings that are plain data. Functions, spaces and other objects are left out."""
        values = dict(self, log_dir=self.log_dir and str(self.log_dir))
        return json.loads(json.dumps({name: x for name, x in values.items() if is_plain(x)}))

    def recipe(self) -> dict[str, Any]:
        """The settings that decide what a learning curve should look like."""
        aside = set(RunSettings.model_fields)
        return self.model_dump(mode="json", exclude=aside, fallback=repr)

    def _contradictions(self) -> list[tuple[Any, str]]:
        lasts = self.evaluation_duration
        return [
            (
                self.total_steps < self.num_envs,
                f"total_steps ({self.total_steps}) is too few for even one step in each of "
                f"the num_envs ({self.num_envs}) environments.",
            ),
            (
                self.tensorboard and not self.log_dir,
                "tensorboard=True needs a log_dir to write to.",
            ),
            (len(set(self.policies)) < len(self.policies), "policies names one policy twice."),
            (
                (self.observation_space is None) != (self.action_space is None),
                "Give both observation_space and action_space, or neither.",
            ),
            (
                self.num_envs < self.num_workers and not self.asynchronous,
                f"The workers share out the environments, so num_envs ({self.num_envs}) has to be "
                f"at least num_workers ({self.num_workers}).",
            ),
            (
                self.evaluation_parallel_to_training and not self.evaluation_num_workers,
                "evaluation_parallel_to_training needs evaluation_num_workers=1 or more.",
            ),
            (
                self.evaluation_duration_unit == "timesteps" and not lasts,
                "evaluation_duration_unit='timesteps' needs an evaluation_duration.",
            ),
            (
                self.evaluation_interval and not (lasts or self.eval_episodes),
                "evaluation_interval has nothing to evaluate with eval_episodes=0.",
            ),
            (
                self.ray_address and not (self.num_workers or self.evaluation_num_workers),
                "ray_address needs num_workers=1 or more: there would be nothing to run there.",
            ),
        ]


def _in_its_own_case(value: Any, kind: Any) -> Any:
    """For a setting that is one of a few words, read "ReLU" as "relu", and None as "none"."""
    if get_origin(kind) is not Literal or not isinstance(value, str | None):
        return value
    words, typed = get_args(kind), str(value).strip().lower()
    return value if value in words else next((x for x in words if str(x).lower() == typed), value)


def _in_words(fault: Mapping[str, Any]) -> str:
    reason = fault["msg"].removeprefix("Value error, ").rstrip(".")
    name = ".".join(map(str, fault["loc"][:2])).removesuffix(".callable")
    return f"The setting {name} cannot be {fault['input']!r}. {reason}." if name else f"{reason}."


def is_plain(value: Any) -> bool:
    """Tell whether JSON can hold `value`."""
    if isinstance(value, dict):
        return all(isinstance(key, str) and is_plain(item) for key, item in value.items())
    if isinstance(value, (list, tuple)):
        return all(map(is_plain, value))
    return value is None or isinstance(value, (str, int, float))
