"""The checks of solutions/league.py."""

from rlcamp.course.exercises import Lab
from solutions.checks._league_matches import chances, choice, mapping
from solutions.checks._league_results import elo, freezing

LAB = Lab(lesson=12, exercises=[mapping, chances, choice, freezing, elo])
