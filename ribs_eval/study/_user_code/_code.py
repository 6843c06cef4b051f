"""The functions that the runs on one domain are given."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import cloudpickle

from ribs_eval.study._domain import Domain

from ._variables import Variables


class UserCode(NamedTuple):
    """A domain, with the algorithms, the metrics and what makes the callbacks.

    Attributes:
        reset: For runs in this process, which use the code as it is. It keeps a run's
            metrics from counting the runs before it.
        pickled: For workers. As it is one pickle, its parts share the script's globals
            there too.
        constants: For workers, the caller's values in the user's modules.
    """

    domain: Domain
    algorithms: Mapping[str, Any]
    metrics: Mapping[str, Any]
    callbacks: Any
    reset: Callable[[], None] | None = None
    pickled: bytes | None = None
    constants: Mapping[str, str] = {}

    def searchers(self, algorithm: str) -> dict[str, Any]:
        """Returns the code that chooses an algorithm's solutions."""
        return {
            "algorithm": self.algorithms[algorithm],
            "operators": self.domain.operators,
        }

    def watchers(self) -> dict[str, Any]:
        """Returns the metrics and the function that makes callbacks."""
        metrics = {f"metrics.{name}": f for name, f in self.metrics.items()}
        return metrics | {"callbacks": self.callbacks}

    def variables(self, algorithm: str) -> Variables:
        """Returns the variables of the runs of one algorithm."""
        roots = {"domain": self.domain, "algorithm": self.algorithms[algorithm]}
        return Variables(roots | self.watchers())

    def shared(
        self, algorithm: str, labels: list[str], *readers: dict[str, Any]
    ) -> list[str]:
        """Returns those of a run's variables that each of ``readers`` can reach."""
        reached = [{*Variables(roots).places().values()} for roots in readers]
        places = self.variables(algorithm).places()
        return [n for n in labels if all(places.get(n) in found for found in reached)]


def unpacked(code: UserCode | bytes) -> UserCode:
    """Returns the caller's own code, or a new copy of pickled code."""
    if isinstance(code, bytes):
        return cloudpickle.loads(code)
    if code.reset:
        code.reset()
    return code
