"""Ratings of agents, and the solver beneath them."""
