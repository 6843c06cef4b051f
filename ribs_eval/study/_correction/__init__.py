"""Corrected scores: evaluates elites again, and scores them by their averages."""
