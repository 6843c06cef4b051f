"""The portfolio under noise: estimates, the archive that they fill, and repeats."""

from ._insertion import NoisyInsertion
from ._repeats import RepeatSource
from ._screen import Screened

__all__ = ["NoisyInsertion", "RepeatSource", "Screened"]
