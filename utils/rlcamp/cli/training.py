"""`rlcamp train`."""

import itertools
import json
import math
import re
import shlex
import sys
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from rlcamp.cli.algorithms import running
from rlcamp.cli.assignments import read_assignments
from rlcamp.cli.learning import JsonFlag
from rlcamp.course.folder import Course
from rlcamp.errors import InputError
from rlcamp.importing import lasting_imports

if TYPE_CHECKING:
    from rlcamp.training import Checkpoint, Trainer

_LATEST = "<latest>"
# About the machine and the moment, so a resumed run does not inherit them.
_NOT_RESUMED = ("log_dir", "ray_address", "policies", "policies_to_train")


class TrainCommand(TyperCommand):
    """Lets `--resume` stand without a path."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for i, (word, following) in enumerate(itertools.pairwise([*args, "--"])):
            if word == "--resume" and following.startswith("--"):
                args[i] = f"--resume={_LATEST}"
        return super().parse_args(ctx, args)


def train(
    algorithm: Annotated[str, typer.Argument(metavar="ALGO", help="A lab, such as ppo or dqn.")],
    env: Annotated[
        str | None, typer.Argument(metavar="[ENV]", help="A Gymnasium id, or module:function.")
    ] = None,
    solutions: Annotated[bool, typer.Option("--solutions", help="Run the solutions.")] = False,
    seed: Annotated[int | None, typer.Option(help="0 unless given.")] = None,
    engine: Annotated[str | None, typer.Option(help="jax (the default) or chainer.")] = None,
    config: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    assignments: Annotated[
        list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", "--log-dir", help="For logs and checkpoints. Default: in runs/."),
    ] = None,
    resume: Annotated[
        Path | None,
        typer.Option(metavar="[PATH]", help="Go on from a checkpoint, or the latest in --out."),
    ] = None,
    tensorboard: Annotated[bool, typer.Option("--tensorboard", help="Log for it too.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Train an agent with the code in your labs, save it, and evaluate it."""
    with lasting_imports(freeze=True):
        from rlcamp.course.keys import read_algorithm
        from rlcamp.training.config import read_config

    course = Course.find()
    lab = read_algorithm(course.keys, algorithm)
    flags = {"seed": seed, "engine": engine, "log_dir": out, "tensorboard": tensorboard or None}
    settings = read_config(config) | read_assignments(assignments or [], flags | {"env": env})
    checkpoint = _checkpoint(resume, settings.get("log_dir")) if resume else None
    if checkpoint:
        settings = _resumed(checkpoint, settings)
    if "env" not in settings:
        raise InputError(f"Name an environment, as in: rlcamp train {lab.name} CartPole-v1")
    settings.setdefault("log_dir", _new_run_folder(course, f"{lab.name}-{settings['env']}"))
    sys.path.append(str(Path.cwd()))  # for an environment given as module:function
    with running(course, lab, solutions, settings.get("engine", "jax"), "Training") as made:
        result = _train(made, settings, checkpoint, show=not as_json)
    typer.echo(json.dumps(_without_nans(result)) if as_json else _summary(result))


def _checkpoint(resume: Path, out: Any) -> "Checkpoint":
    from rlcamp.training import Checkpoint

    if str(resume) == _LATEST and not out:
        raise InputError("--resume needs a checkpoint's path, or the run's folder as --out.")
    return Checkpoint(out if str(resume) == _LATEST else resume)


def _resumed(checkpoint: "Checkpoint", changes: dict[str, Any]) -> dict[str, Any]:
    saved = {name: x for name, x in checkpoint.settings.items() if name not in _NOT_RESUMED}
    saved |= {"log_dir": checkpoint.path.parent, "policies": list(checkpoint.spaces)}
    if len(checkpoint.spaces) > 1 and "policy_mapping_fn" not in saved | changes:
        raise InputError(
            "A function chose who played which agent, and functions are not saved. Give a table, "
            """as in --set 'policy_mapping_fn={"agent_0": "p0"}', or resume from Python."""
        )
    evaluated_on = saved.get("evaluation_config", {}).get("env", "")
    if ":" in str(evaluated_on) and "evaluation_config" not in changes:
        raise InputError(
            f"This run was evaluated on {evaluated_on!r}, and a checkpoint never runs code. "
            "Give evaluation_config again yourself, with --config or --set."
        )
    return saved | {"env": changes.get("env") or checkpoint.trusted_env()} | changes


def _train(
    algorithm: Any, settings: dict[str, Any], checkpoint: "Checkpoint | None", show: bool
) -> dict[str, Any]:
    from rlcamp.training import Autosave, Trainer

    folder = settings["log_dir"]
    if isinstance(folder, (str, Path)):
        settings["callbacks"] = [Autosave(folder)]
    settings.setdefault("create_env_on_driver", True)  # for the evaluation at the end
    resume = checkpoint.path if checkpoint else None
    with Trainer(algorithm, config=settings, resume=resume) as trainer:
        began = trainer.steps
        try:
            trainer.run(show)
        except KeyboardInterrupt:
            if folder and trainer.steps > began:
                saved = shlex.quote(str(trainer.save(folder)))
                typer.echo(f"Saved. To go on, add: --resume {saved}", err=True)
            raise
        path = trainer.save(folder) if folder and trainer.steps > began else None
        wanted = trainer.settings.eval_episodes or trainer.settings.evaluation_duration
        return _report(trainer, trainer.evaluate()["evaluation"] if wanted else {}, path)


def _report(trainer: "Trainer", evaluation: dict[str, Any], path: Path | None) -> dict[str, Any]:
    return {
        "algorithm": type(trainer.algorithm).__name__,
        "env": trainer.env,
        "steps": trainer.steps,
        "eval_return_mean": evaluation.get("episode_reward_mean"),
        "evaluation": evaluation,
        "metrics": trainer.history[-1] if trainer.history else {},
        "checkpoint": path and str(path),
        "settings": trainer.settings.as_data(),
    }


def _without_nans(result: dict[str, Any]) -> dict[str, Any]:
    from rlcamp.trees import tree_map

    return tree_map(lambda x: None if isinstance(x, float) and not math.isfinite(x) else x, result)


def _summary(result: dict[str, Any]) -> str:
    from rlcamp.logs.statistics import rounded_return

    seconds = result["metrics"].get("Seconds", 0)
    lines = [f"Trained for {result['steps']:,} steps in {seconds:.1f} s."]
    if evaluation := result["evaluation"]:
        mean, episodes = evaluation["episode_reward_mean"], evaluation["episodes"]
        settings = result["settings"] | result["settings"].get("evaluation_config", {})
        kind = "Return with drawn actions" if settings["explore"] else "Greedy return"
        lines.append(f"{kind} over {episodes} fresh episodes: {rounded_return(mean)}")
        if cut := evaluation["episodes_at_step_limit"]:
            lines.append(f"{cut} of them were stopped at eval_max_episode_steps.")
    if folder := result["settings"]["log_dir"]:
        lines.append(f"Logs: {Path(folder) / 'progress.csv'}")
    if result["checkpoint"]:
        named = ["--env", result["env"]] if ":" in result["env"] else []
        lines.append(f"To watch it: rlcamp play {shlex.join([result['checkpoint'], *named])}")
    elif folder:
        lines.append("It had reached total_steps already. For more, add --set total_steps=N.")
    return "\n".join(lines)


def _new_run_folder(course: Course, name: str) -> Path:
    stem = re.sub(r"[^\w.-]", "_", name)[:80] + f"-{datetime.now():%Y%m%d-%H%M%S-%f}"
    return course.root / "runs" / stem
