"""Measurements, each run as ``python -m benchmarks.SUBJECT.NAME``."""
