"""The code of the user: which it is, its variables, and how it is pickled."""
