"""What one call of ``run_study`` asks of a folder."""

from pathlib import Path
from typing import NamedTuple

from ribs_eval._study_format import RunKey

from ._replay._definition import Definition


class RunOptions(NamedTuple):
    """The arguments that are the same for every run."""

    reevaluations: int
    corrected_points: int
    corrected_by: str
    keep_solutions: bool
    checkpoint_seconds: float | None


class Call(NamedTuple):
    """The checked arguments.

    Attributes:
        definitions: By kind, such as ``"domains"``, and then by name.
        seeds: Those of all shards.
        keys: The runs of this shard.
    """

    folder: Path
    definitions: dict[str, dict[str, Definition]]
    seeds: list[int]
    keys: list[RunKey]
    budgets: dict[str, int]
    on_change: dict[str, str]
    options: RunOptions

    def redoes(self, key: RunKey) -> bool:
        """Whether the user lets a run start over, by its domain or its algorithm."""
        return "redo" in (self.on_change[key.domain], self.on_change.get(key.algorithm))
