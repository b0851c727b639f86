"""Benchmarks. Each is data, arms and a scorer, run by comparing.py and shown by tables.py."""
