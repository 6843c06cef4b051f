"""Searches whose evaluations are noisy."""
