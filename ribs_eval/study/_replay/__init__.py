"""Tells whether a name still means what it did, by what its code does."""
