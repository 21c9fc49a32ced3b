"""Gymnasium's CartPole, Acrobot and Pendulum, many copies at a time.

The laws of motion are the same, and tests hold them to Gymnasium's step for step. Each is written
once, for plain floats and for arrays alike: below about twenty copies, floats are quicker.
"""

import math
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from rlcamp.envs.spaces import Spaces

_FLOATS = SimpleNamespace(
    sin=math.sin, cos=math.cos, clip=lambda x, top: top if x > top else -top if x < -top else x
)
_ARRAYS = SimpleNamespace(
    sin=np.sin, cos=np.cos, clip=lambda x, top: np.maximum(np.minimum(x, top), -top)
)
_FEW_COPIES = 20


class Step(NamedTuple):
    next_observations: np.ndarray  # where each action led, even if the episode ended there
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray


class Task(NamedTuple):
    move: Callable[..., Any]  # (functions, *state, action) -> (*state, reward, terminated)
    see: Callable[..., Any]  # (functions, *state) -> observation
    start: tuple[float, ...]  # each part of the state starts within plus or minus this


def _cartpole(m: Any, x: Any, speed: Any, angle: Any, spin: Any, action: Any) -> Any:
    """Barto, Sutton and Anderson (1983): a cart of 1 kg, and a pole of 0.1 kg and 1 m."""
    sin, cos = m.sin(angle), m.cos(angle)
    push = (20 * action - 10 + 0.05 * spin * spin * sin) / 1.1
    turning = (9.8 * sin - cos * push) / (2 / 3 - cos * cos / 22)
    x, angle = x + 0.02 * speed, angle + 0.02 * spin
    speed, spin = speed + 0.02 * (push - turning * cos / 22), spin + 0.02 * turning
    return x, speed, angle, spin, 1 + 0 * x, (abs(x) > 2.4) | (abs(angle) > math.pi / 15)


def _pendulum(m: Any, angle: Any, spin: Any, action: Any) -> Any:
    torque, tilt = m.clip(action, 2.0), (angle + math.pi) % math.tau - math.pi
    cost = tilt * tilt + 0.1 * spin * spin + 0.001 * torque * torque
    spin = m.clip(spin + 0.75 * m.sin(angle) + 0.15 * torque, 8.0)
    return angle + 0.05 * spin, spin, -cost, 0 * cost


def _acrobot_forces(m: Any, top: Any, knee: Any, u: Any, v: Any, torque: Any) -> Any:
    """Sutton and Barto's equations for unit links; `u` and `v` are the two joints' speeds."""
    cos, half_sin = m.cos(knee), 0.5 * m.sin(knee)
    whole, shared = 3.5 + cos, 1.25 + 0.5 * cos
    lower = 4.9 * m.sin(top + knee)
    upper = 14.7 * m.sin(top) + lower - half_sin * v * (v + 2 * u)
    ratio = shared / whole
    dv = (torque + ratio * upper - half_sin * u * u - lower) / (1.25 - ratio * shared)
    return -ratio * dv - upper / whole, dv


def _acrobot(m: Any, top: Any, knee: Any, u: Any, v: Any, action: Any) -> Any:
    """One Runge-Kutta step of 0.2 s."""
    torque = action - 1
    a1, b1 = _acrobot_forces(m, top, knee, u, v, torque)
    u2, v2 = u + 0.1 * a1, v + 0.1 * b1
    a2, b2 = _acrobot_forces(m, top + 0.1 * u, knee + 0.1 * v, u2, v2, torque)
    u3, v3 = u + 0.1 * a2, v + 0.1 * b2
    a3, b3 = _acrobot_forces(m, top + 0.1 * u2, knee + 0.1 * v2, u3, v3, torque)
    u4, v4 = u + 0.2 * a3, v + 0.2 * b3
    a4, b4 = _acrobot_forces(m, top + 0.2 * u3, knee + 0.2 * v3, u4, v4, torque)
    top, knee = top + (u + u4 + 2 * (u2 + u3)) / 30, knee + (v + v4 + 2 * (v2 + v3)) / 30
    u = m.clip(u + (a1 + a4 + 2 * (a2 + a3)) / 30, 4 * math.pi)
    v = m.clip(v + (b1 + b4 + 2 * (b2 + b3)) / 30, 9 * math.pi)
    high = m.cos(top) + m.cos(top + knee) < -1
    return top, knee, u, v, high - 1.0, high


TASKS = {
    "CartPole-v1": Task(_cartpole, lambda m, *state: state, (0.05,) * 4),
    "Pendulum-v1": Task(_pendulum, lambda m, a, spin: (m.cos(a), m.sin(a), spin), (math.pi, 1)),
    "Acrobot-v1": Task(
        _acrobot, lambda m, a, b, u, v: (m.cos(a), m.sin(a), m.cos(b), m.sin(b), u, v), (0.1,) * 4
    ),
}


class ClassicBatch:
    def __init__(
        self, task: Task, spaces: Spaces, time_limit: int, copies: int, rng: np.random.Generator
    ) -> None:
        self.spaces, self._task, self._time_limit = spaces, task, time_limit
        self._rng = np.random.default_rng(rng.integers(2**31))
        self._start = np.array(task.start)[:, None]
        self._state = self._fresh(copies)  # [parts, B]
        self._time, self._deadlines = 0, np.full(copies, time_limit)
        self.observations = self._see(self._state)

    def step(self, actions: np.ndarray) -> Step:
        move, actions = self._task.move, actions.ravel()
        if len(actions) <= _FEW_COPIES:
            columns = [_FLOATS] * len(actions), *self._state.tolist(), actions.tolist()
            parts = np.array(list(map(move, *columns, strict=True))).T
        else:
            parts = np.array(move(_ARRAYS, *self._state, actions))
        self._state, self._time = parts[:-2], self._time + 1
        self.observations = reached = self._see(self._state)
        terminated, truncated = parts[-1] > 0, self._deadlines == self._time
        ended = terminated | truncated
        if count := int(np.count_nonzero(ended)):
            self._state[:, ended] = self._fresh(count)
            self._deadlines[ended] = self._time + self._time_limit
            self.observations = self._see(self._state)
        return Step(reached, parts[-2], terminated, truncated)

    def keep(self, copies: np.ndarray) -> None:
        self._state, self._deadlines = self._state[:, copies], self._deadlines[copies]
        self.observations = self.observations[copies]

    def close(self) -> None:
        """There is nothing to release."""

    def _fresh(self, count: int) -> np.ndarray:
        return self._start * (2 * self._rng.random((len(self._start), count)) - 1)

    def _see(self, state: np.ndarray) -> np.ndarray:
        return np.array(self._task.see(_ARRAYS, *state), np.float32).T
