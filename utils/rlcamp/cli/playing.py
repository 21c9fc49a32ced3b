"""`rlcamp play`."""

import itertools
import json
import os
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rlcamp.cli.learning import JsonFlag
from rlcamp.errors import InputError

if TYPE_CHECKING:
    from rlcamp.training import Checkpoint


def play(
    path: Annotated[Path, typer.Argument(help="A checkpoint, or a run's folder for its latest.")],
    env: Annotated[str | None, typer.Option(help="Default: the one that it trained on.")] = None,
    policy: Annotated[str | None, typer.Option(help="One policy, to play every agent.")] = None,
    episodes: Annotated[int, typer.Option(min=1, max=1000)] = 1,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    explore: Annotated[bool, typer.Option("--explore", help="Draw the actions.")] = False,
    gif: Annotated[
        Path | None, typer.Option("--gif", "--out", help="Write the first episode here.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Watch a saved agent: in a window, or as a GIF where there is no screen."""
    from rlcamp.plots.animation import as_gif, render_modes, watch
    from rlcamp.training import Checkpoint

    checkpoint = Checkpoint(path)
    sys.path.append(str(Path.cwd()))  # for an environment given as module:function
    world = env or checkpoint.trusted_env()
    config = checkpoint.settings.get("env_config", {}) if checkpoint.env in (None, world) else {}
    if gif and gif.exists():
        raise InputError(f"{gif} exists already. Name a new file.")
    with redirect_stdout(sys.stderr):  # an environment's prints must not spoil the JSON
        modes = render_modes(world, config)
    if gif and "rgb_array" not in modes:
        raise InputError(f"{world} draws no pictures: it does not take render_mode='rgb_array'.")
    window = "human" in modes and gif is None and _has_screen()
    if "rgb_array" in modes and not window:
        gif = gif or _free_name(checkpoint.path)
    players, played = _players(checkpoint, policy), []
    for number in range(episodes):
        mode = "human" if window else "rgb_array" if gif and not number else None
        with redirect_stdout(sys.stderr):
            episode = watch(players, world, seed + number, not explore, 10_000, config, mode)
        if gif and mode == "rgb_array":
            gif.parent.mkdir(parents=True, exist_ok=True)
            as_gif(episode).save(gif)
        played.append({"return": episode.reward, "steps": episode.steps})
        if not as_json:
            typer.echo(
                f"Episode {number + 1}: return {episode.reward:.4g} in {episode.steps} steps"
            )
    if as_json:
        typer.echo(json.dumps({"episodes": played, "gif": gif and str(gif)}))
    elif not window:
        typer.echo(f"The animation is in {gif}" if gif else "This environment draws no pictures.")


def _players(checkpoint: "Checkpoint", policy_id: str | None) -> Any:
    if policy_id is not None or len(checkpoint.spaces) == 1:
        return checkpoint.policy(policy_id)
    from functools import cache

    from rlcamp.training.roster import Casting

    if "policy_mapping_fn" not in checkpoint.settings:
        raise InputError(
            "A function chose who played which agent, and functions are not saved. Choose with "
            f"--policy, from: {', '.join(checkpoint.spaces)}."
        )
    casting = Casting(checkpoint.settings["policy_mapping_fn"], tuple(checkpoint.spaces))
    return cache(lambda agent: checkpoint.policy(casting(agent)))


def _has_screen() -> bool:
    desktop = sys.platform != "linux" or {"DISPLAY", "WAYLAND_DISPLAY"} & set(os.environ)
    return bool(desktop) and sys.stdout.isatty()


def _free_name(checkpoint: Path) -> Path:
    stems = itertools.chain(
        [checkpoint.stem], (f"{checkpoint.stem}-{n}" for n in itertools.count(2))
    )
    return next(p for stem in stems if not (p := checkpoint.with_name(f"{stem}.gif")).exists())
