"""The checks of solutions/clinic.py."""

from rlcamp.course.exercises import Lab
from solutions.checks._clinic_patients import bugs
from solutions.checks._clinic_probe import rule, values
from solutions.checks._clinic_seeds import improvement, interquartile, interval

LAB = Lab(lesson=13, exercises=[rule, values, bugs, interval, interquartile, improvement])
