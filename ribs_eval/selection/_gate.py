"""Lets a stock Scheduler run a changing subset of an emitter pool."""

from typing import Any

import numpy as np


class Gate:
    """Stands for one emitter, and emits nothing while it is closed.

    Attributes:
        open: Whether the emitter takes part in the current iteration.
        emitted: The number of solutions in its latest batch.
    """

    def __init__(self, emitter: Any, dtype: Any) -> None:
        self.emitter = emitter
        self.solution_dim = emitter.solution_dim
        self.open = False
        self.emitted = 0
        self._nothing = np.empty((0, *np.atleast_1d(self.solution_dim)), dtype=dtype)

    def _count(self, solutions: Any) -> Any:
        self.emitted = len(solutions)
        return solutions

    def ask(self) -> Any:
        return self._count(self.emitter.ask() if self.open else self._nothing)

    def ask_dqd(self) -> Any:
        return self._count(self.emitter.ask_dqd() if self.open else self._nothing)

    def tell(self, **data: Any) -> None:
        if self.open:
            self.emitter.tell(**data)

    def tell_dqd(self, **data: Any) -> None:
        if self.open:
            self.emitter.tell_dqd(**data)
