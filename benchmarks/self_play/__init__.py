"""Searches whose objective is a game."""
