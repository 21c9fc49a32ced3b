"""The loop around an algorithm: act, update, evaluate, log."""

import copy
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gymnasium import Space

from rlcamp.envs import EnvSpec, Spaces
from rlcamp.errors import InputError
from rlcamp.logs import Metrics, log_reward_statistics
from rlcamp.logs.files import LogFiles
from rlcamp.policies import Policy
from rlcamp.training import checkpoints, interrupts
from rlcamp.training.acting import Actors, Delivery, LocalActors, agent_spaces, padded_rows
from rlcamp.training.agent import Agent, Algorithm
from rlcamp.training.books import Books
from rlcamp.training.callbacks import Listeners
from rlcamp.training.config import Config, configure
from rlcamp.training.display import live_display
from rlcamp.training.evaluation import means, summary
from rlcamp.training.evaluator import Evaluator
from rlcamp.training.faults import explained
from rlcamp.training.results import Result, Tally, flat_row
from rlcamp.training.roster import PolicyMapping, Roster
from rlcamp.training.threads import fitting_threads

if TYPE_CHECKING:
    from rlcamp.plots import Band


class Trainer:
    """Trains `algorithm` on `env`, a Gymnasium id or a function that makes an environment.

    The settings come from `config`, a TOML file or a dict, and from the keyword arguments, which
    win. `resume` is a checkpoint to restore, whose logs may then go on in the same `log_dir`.
    One seed gives one run, unless workers run asynchronously.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        env: EnvSpec | None = None,
        config: Config | None = None,
        *,
        resume: checkpoints.Location | None = None,
        **settings: Any,
    ) -> None:
        if isinstance(algorithm, type) or not hasattr(algorithm, "settings_type"):
            raise InputError(
                f"Trainer needs an algorithm object, as in Trainer(A2C(), ...), not {algorithm!r}."
            )
        self.algorithm = algorithm
        self.env, self.settings = configure(algorithm.settings_type, env, config, settings)
        self._listeners = Listeners(self.settings.callbacks)
        self._books, self.roster = Books(self.settings.seed), Roster(algorithm, self.settings)
        self._stopped = False
        self._files: LogFiles | None = None
        with ExitStack() as opened, fitting_threads(self.settings):
            self.actors = self._make_actors()
            opened.callback(self.actors.close)
            self._evaluator = Evaluator(self.env, self.settings)
            opened.callback(self._evaluator.close)
            self._spaces = agent_spaces(self.env, self.settings, self.actors)
            first, *others = self.settings.policies
            self.roster.add(first, self._spaces, self._books.first_policy)
            for policy_id in others:
                self.add_policy(policy_id)
            if resume is not None:
                self.restore(resume)
            if log_dir := self.settings.log_dir:
                self._files = LogFiles(log_dir, self.settings.tensorboard, resume is not None)
            self._opened = opened.pop_all()

    @property
    def agent(self) -> Agent:
        """The first policy's agent."""
        return self.roster.agents[self.policy_ids[0]]

    @property
    def policy(self) -> Policy:
        """The first policy."""
        return self.agent.policy

    @property
    def policy_ids(self) -> list[str]:
        return list(self.roster.agents)

    @property
    def steps(self) -> int:
        """How many environment steps training has taken."""
        return self._books.episodes.total_steps

    @property
    def history(self) -> list[Metrics]:
        """Each iteration's numbers."""
        return self._books.history

    def train(self) -> Result:
        """Run one iteration of at least one update, and return its result."""
        settings, books, tally = self.settings, self._books, Tally()
        self._stopped = False
        interval, began = settings.evaluation_interval, time.perf_counter()
        due = interval and (books.iteration + 1) % interval == 0
        finish = (
            self._begin_evaluation() if due and settings.evaluation_parallel_to_training else None
        )
        with interrupts.held_back() as interrupted:
            with explained(books.iteration + 1), fitting_threads(settings):
                goal = self.steps + settings.steps_per_iteration
                while True:
                    self._learn(self.actors.act(self.roster, self._steps_left()), tally)
                    spent = 0 <= self._steps_left() < settings.num_envs
                    if self.steps >= goal or spent or self._stopped or interrupted():
                        break
            books.iteration += 1
            books.seconds += time.perf_counter() - began
            result = self._result(tally)
            books.history.append(flat_row(result, len(self.roster.agents) > 1))
        try:
            if due and not self._stopped:
                result["evaluation"] = (finish or self._begin_evaluation())()
                books.history[-1] = flat_row(result, len(self.roster.agents) > 1)
            elif settings.always_attach_evaluation_results:
                result["evaluation"] = dict(books.evaluation or summary([], None))
            before = set(result)
            self._listeners.tell("on_train_result", trainer=self, result=result)
            books.history[-1] |= flat_row({x: result[x] for x in result if x not in before}, True)
        finally:
            self._write_logs(finished=self._stopped)
        return result

    def run(self, show: bool = True, reference: "Band | None" = None) -> list[Metrics]:
        """Train until `total_steps`, or until a callback calls `stop()`. Return the history.

        `show` draws a live curve in a notebook and a progress table in a terminal. Behind the
        curve stands `reference`, or else the band recorded for these very settings.
        """
        display = live_display(self.recipe(), self.history, reference) if show else None
        try:
            with display or nullcontext(lambda: None) as refresh:
                while self._steps_left() >= self.settings.num_envs:
                    self.train()
                    refresh()
                    if self._stopped:
                        break
        finally:
            self._write_logs(finished=True)
        return self.history

    def evaluate(self) -> dict[str, Result]:
        """Play fresh episodes, by default with greedy actions. Training is not affected."""
        return {"evaluation": self._begin_evaluation()()}

    def compute_single_action(
        self, observation: Any, policy_id: str | None = None, explore: bool = False
    ) -> Any:
        """Return an action for the environment: the likeliest, or with `explore` a drawn one."""
        policy = self.get_policy(policy_id)
        distribution = policy.distribution(policy.spaces.checked(observation)[None])
        actions = distribution.sample(self._books.answering) if explore else distribution.mode()
        return policy.spaces.to_env(actions)[0]

    def get_policy(self, policy_id: str | None = None) -> Policy:
        """Return the policy with this id, or the first."""
        return self.policy if policy_id is None else self.roster.agents[policy_id].policy

    def add_policy(
        self,
        policy_id: str,
        *,
        policy_mapping_fn: PolicyMapping | None = None,
        policies_to_train: Iterable[str] | None = None,
        observation_space: Space | None = None,
        action_space: Space | None = None,
    ) -> Policy:
        """Add an untrained policy and return it. The mapping and the list change only if given."""
        spaces: Any = self._spaces
        if observation_space is not None or action_space is not None:
            if observation_space is None or action_space is None:
                raise InputError("Give both observation_space and action_space, or neither.")
            spaces = Spaces(observation_space, action_space)
        rng = copy.deepcopy(self._books.creating)  # so that a refused call draws nothing
        self.roster.add(
            policy_id, spaces, rng.integers(2**63), policy_mapping_fn, policies_to_train
        )
        self._books.creating = rng
        return self.get_policy(policy_id)

    def remove_policy(
        self,
        policy_id: str,
        *,
        policy_mapping_fn: PolicyMapping | None = None,
        policies_to_train: Iterable[str] | None = None,
    ) -> None:
        """Forget a policy. If the mapping names it, give a new one."""
        self.roster.remove(policy_id, policy_mapping_fn, policies_to_train)
        self._books.policy_returns.pop(policy_id, None)

    def reassign(
        self,
        *,
        policy_mapping_fn: PolicyMapping | None = None,
        policies_to_train: Iterable[str] | None = None,
    ) -> None:
        """Change who plays which agent, or who learns."""
        self.roster.reassign(policy_mapping_fn, policies_to_train)

    def save(self, folder: checkpoints.Location) -> Path:
        """Write a new checkpoint into `folder`, and return its path."""
        mapping = {"policy_mapping_fn": self.roster.rule}
        manifest = {
            "algorithm": type(self.algorithm).__name__,
            "env": self.env if isinstance(self.env, str) else None,
            "settings": self.settings.model_copy(update=mapping).as_data(),
        }
        return checkpoints.write(folder, manifest, self._books, self.roster)

    def restore(self, path: checkpoints.Location) -> None:
        """Take over a checkpoint, or a folder's latest. The settings and the mapping stay ours.

        Its policies replace ours. So does its list of those that learn, unless this trainer was
        made with another `policies_to_train` than the saved one was.
        """
        checkpoint = checkpoints.Checkpoint(path)
        checkpoint.require_spaces([*self._spaces.values()], self.roster.agents.spaces)
        checkpoint.require_fit(type(self.algorithm).__name__, self.settings)
        books, roster = Books(0), self.roster.emptied()
        checkpoint.load(books, roster)
        roster.to_train = checkpoint.to_train_with(self.settings.policies_to_train)
        self.actors.restart(books.acting)
        self._books, self.roster = books, roster
        if self._files:
            self._files.start_again()

    def recipe(self) -> dict[str, Any]:
        """What decides this run's learning curve, but for the seed."""
        env = self.env if isinstance(self.env, str) else getattr(self.env, "__name__", "custom")
        return {"algorithm": type(self.algorithm).__name__, "env": env, **self.settings.recipe()}

    def stop(self) -> None:
        """End the workers, and close the environments and the log files."""
        self._stopped = True
        self._opened.close()
        if self._files:
            self._files.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _make_actors(self) -> Actors:
        if not self.settings.num_workers:
            return LocalActors(self.env, self.settings, self._books.acting)
        from rlcamp.training.workers import RemoteActors

        return RemoteActors(self.algorithm, self.env, self.settings, self._books.acting)

    def _write_logs(self, finished: bool) -> None:
        if self._files:
            self._files.write(self.history)
            if finished:
                self._files.close()

    def _steps_left(self) -> int:
        return self.settings.total_steps - self.steps

    def _learn(self, delivery: Delivery, tally: Tally) -> None:
        sample, books, roster = delivery.sample, self._books, self.roster
        progress = min(self.steps / self.settings.total_steps, 1)
        books.episodes.total_steps += sample.steps
        for policy_id in filter(roster.trains, [*sample.experiences, *delivery.gradients]):
            agent = roster.agents[policy_id]
            agent.progress, version = progress, delivery.versions.get(policy_id)
            lag = {} if version is None else {"PolicyLag": agent.updates - version}
            if policy_id in delivery.gradients:
                gradients, metrics = delivery.gradients[policy_id]
                agent.follow(gradients)
            else:
                experience = sample.experiences[policy_id]
                metrics = agent.learn(experience, padded_rows(sample, experience, agent))
                tally.distributions[policy_id] = experience.distributions
            tally.add(policy_id, metrics | lag, agent.learning_rate)
        for episode in sample.episodes:
            books.add(episode, roster.agents)
            self._listeners.tell("on_episode_end", trainer=self, episode=episode)

    def _result(self, tally: Tally) -> Result:
        books, learner = self._books, tally.means()
        return {
            "Iteration": books.iteration,
            **log_reward_statistics(books.episodes),
            **(learner.get(self.policy_ids[0], {}) if len(self.roster.agents) == 1 else {}),
            **self.actors.statistics(),
            "Seconds": books.seconds,
            "learner": learner,
            "policy_reward_mean": means(books.policy_returns),
        }

    def _begin_evaluation(self) -> Callable[[], Result]:
        trial = self._evaluator.trial(self._books.evaluating)
        self._listeners.tell("on_evaluate_start", trainer=self)
        with fitting_threads(self.settings):
            wait = self._evaluator.start(trial, self.roster)

        def finish() -> Result:
            episodes = wait()
            self._books.evaluation = evaluation = summary(episodes, trial)
            evaluation = dict(evaluation)
            self._listeners.tell(
                "on_evaluate_end", trainer=self, evaluation=evaluation, episodes=episodes
            )
            return evaluation

        return finish
