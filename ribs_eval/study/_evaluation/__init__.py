"""Calls a domain's function: with seeds, over many cores, and past failures."""
