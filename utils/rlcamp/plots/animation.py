"""One episode as a GIF, which plays in a notebook and in an exported page alike."""

import inspect
import io
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, nullcontext
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from rlcamp.envs import EnvSpec, Spaces, is_multi_agent, make
from rlcamp.envs.making import resolve
from rlcamp.errors import InputError
from rlcamp.plots.style import Picture
from rlcamp.policies import Policy
from rlcamp.rollouts.collector import require_fit
from rlcamp.rollouts.sampling import ONLY_AGENT

Players = Policy | Callable[[Any], Policy]

_WIDTH = 360
_FRAMES_PER_SECOND = 17


@contextmanager
def _without_devices() -> Iterator[None]:
    """Keep pygame from looking for a screen and a sound card, and complaining of their lack."""
    unset = [name for name in ("SDL_VIDEODRIVER", "SDL_AUDIODRIVER") if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, "dummy"))
    try:
        yield
    finally:
        for name in unset:
            del os.environ[name]


class Watched(NamedTuple):
    reward: float
    steps: int
    frames: list[Image.Image]
    milliseconds: float  # for each frame


def animate(
    policy: Players,
    env: EnvSpec,
    seed: int = 0,
    greedy: bool = True,
    max_steps: int = 500,
    env_config: Mapping[str, Any] | None = None,
) -> Picture:
    """Play one episode, for at most `max_steps` steps, and return it as an animation.

    With several agents, `policy` may also be a function from an agent's id to its policy.
    """
    return as_gif(watch(policy, env, seed, greedy, max_steps, env_config or {}, "rgb_array"))


def as_gif(episode: Watched) -> Picture:
    first, *others = episode.frames
    buffer, durations = io.BytesIO(), [episode.milliseconds] * len(others) + [1000]
    first.save(buffer, "GIF", save_all=True, append_images=others, duration=durations, loop=0)
    alt = f"Animation of an episode: {episode.steps} steps, with a return of {episode.reward:.4g}."
    return Picture(buffer.getvalue(), alt, "gif")


@_without_devices()
def render_modes(env: EnvSpec, env_config: Mapping[str, Any]) -> list[str]:
    """The ways in which `watch` can show this environment."""
    with closing(make(env, **env_config)) as world:
        modes = list(getattr(world, "metadata", {}).get("render_modes", ()))
    if callable(factory := resolve(env)):
        try:
            inspect.signature(factory).bind_partial(render_mode=None)
        except TypeError:
            return []
    return modes


def watch(
    policy: Players,
    env: EnvSpec,
    seed: int,
    greedy: bool,
    max_steps: int,
    env_config: Mapping[str, Any],
    render_mode: str | None,
) -> Watched:
    """Play one episode: in a window ("human"), into frames ("rgb_array"), or unseen."""
    config = {**env_config, "render_mode": render_mode} if render_mode else env_config
    devices = nullcontext() if render_mode == "human" else _without_devices()
    with devices, closing(make(env, **config)) as world:
        rate = getattr(world, "metadata", {}).get("render_fps") or 30
        stride, frames = max(1, round(rate / _FRAMES_PER_SECOND)), []
        for steps, (total, over) in enumerate(_episode(world, policy, seed, greedy)):
            over = over or steps == max_steps
            if render_mode == "rgb_array" and (over or steps % stride == 0):
                frames.append(_frame(world.render(), steps, total))
            if over:
                break
    return Watched(total, steps, frames, 1000 * stride / rate)


def _episode(world: Any, players: Players, seed: int, greedy: bool) -> Iterator[tuple[float, bool]]:
    """Yield the return so far, and whether the episode is over, at its start and at each step."""
    rng, total, several = np.random.default_rng(seed), 0.0, is_multi_agent(world)

    def act(agent: Any, observation: Any) -> Any:
        policy = players(agent) if callable(players) else players
        own = world.observation_space, world.action_space
        spaces = Spaces(*(space(agent) if several else space for space in own))
        require_fit(policy, spaces)
        distribution = policy.distribution(spaces.flatten(observation)[None])
        return spaces.to_env(distribution.mode() if greedy else distribution.sample(rng))[0]

    seen, _ = world.reset(seed=seed)
    yield total, False
    while True:
        actions = {a: act(a, seen[a]) for a in world.agents} if several else act(ONLY_AGENT, seen)
        seen, reward, terminated, truncated, _ = world.step(actions)
        total += float(sum(reward.values()) if several else reward)
        yield total, not world.agents if several else bool(terminated or truncated)


def _frame(pixels: Any, steps: int, total: float) -> Image.Image:
    if not isinstance(pixels, np.ndarray):
        raise InputError("This environment draws no frames with render_mode='rgb_array'.")
    image = Image.fromarray(pixels)
    image = image.resize((_WIDTH, _WIDTH * image.height // image.width), Image.Resampling.BOX)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, _WIDTH, 22), "white")
    draw.text((6, 3), f"step {steps}    return {total:.4g}", "black", ImageFont.load_default(14))
    return image.quantize(64, Image.Quantize.FASTOCTREE)
