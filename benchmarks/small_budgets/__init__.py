"""Searches of a few thousand evaluations at most."""
