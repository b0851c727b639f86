"""Scores, intervals and probes."""
