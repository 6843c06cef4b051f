"""A source that learns the objective and the measures, and screens many offspring."""

from ._source import Surrogate

__all__ = ["Surrogate"]
