"""The checks of solutions/dqn.py."""

from rlcamp.course.exercises import Lab
from solutions.checks._dqn_fitting import huber, moving
from solutions.checks._dqn_replay import discounts, sampling
from solutions.checks._dqn_targets import double, plain

LAB = Lab(lesson=10, algorithm="DQN", exercises=[discounts, sampling, plain, moving, huber, double])
