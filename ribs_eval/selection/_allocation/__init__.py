"""Measures what solutions gain, and plays the emitter game on it."""
