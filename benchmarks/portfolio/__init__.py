"""The portfolio on cheap evaluations."""
