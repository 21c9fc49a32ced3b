"""Find silent bugs: `probe` tries an algorithm on tiny tasks, and `diagnose` reads a run's logs.

This file imports nothing, since a check of the clinic's lab loads `rlcamp.clinic.ward` alone.
"""
