"""Lets a stock Scheduler run a changing choice of emitters."""

from typing import Any

from ribs_eval._stored import Stored


class EmitterProxy(Stored):
    """Passes for whichever emitter is put in it.

    Attributes:
        emitter: The emitter that runs in the current iteration.
        emitted: The number of solutions in its latest batch.
        initial: Whether that batch is its ``initial_solutions``.
    """

    initial = False

    def __init__(self, emitter: Any) -> None:
        self.emitter = emitter
        self.solution_dim = emitter.solution_dim
        self.emitted = 0

    def _count(self, solutions: Any) -> Any:
        self.emitted = len(solutions)
        given = getattr(self.emitter, "initial_solutions", None) is not None
        self.initial = given and self.emitted > 0 and self.emitter.archive.empty
        return solutions

    def ask(self) -> Any:
        return self._count(self.emitter.ask())

    def ask_dqd(self) -> Any:
        return self._count(self.emitter.ask_dqd())

    def tell(self, **data: Any) -> None:
        self.emitter.tell(**data)

    def tell_dqd(self, **data: Any) -> None:
        self.emitter.tell_dqd(**data)
