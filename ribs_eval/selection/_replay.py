"""Decides when the default parent game is played again, and looks up its parents."""

import copy
import sys
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ribs_eval.selection._census import Census
from ribs_eval.selection._crowding import CrowdingGame
from ribs_eval.selection._game import Game, Rule
from ribs_eval.selection._geometry import Floats

Rows: TypeAlias = NDArray[np.intp]
# Takes the weight of each elite and the rows that have any, and returns parents' rows.
Draw: TypeAlias = Callable[[Floats, Rows], Rows]


class Replay:
    """Follows an archive with a ``CrowdingGame``, at less than a game a draw."""

    def __init__(self, archive: Any, rule: Rule, rng: np.random.Generator) -> None:
        self._archive = archive
        self._crowding = CrowdingGame(rule, rng)
        self._census = Census.nobody(archive.measure_dim)
        self._support = np.zeros(0, dtype=np.intp)
        self._stats: Any = None
        self._batches = 0  # Changes to the archive since the census.

    @property
    def game(self) -> Game | None:
        """The latest game that was solved."""
        return self._crowding.game

    def note_batch(self) -> None:
        """Notes that a batch has been offered to the archive."""
        self._stats = None

    def note_clearing(self) -> None:
        """Notes that the game no longer stands, whatever the archive holds next."""
        self._batches = sys.maxsize

    def preview(self) -> Floats:
        """Returns the weights of the next draw, and changes nothing.

        Elites that have arrived since the game are left off the end.
        """
        twin = copy.copy(self)
        twin._crowding = copy.deepcopy(self._crowding)
        twin._refresh(exact=False)
        if twin._census.look_up(self._archive, twin._support) is None:
            twin._refresh(exact=True)
        return twin._crowding.weights

    def parents(self, draw: Draw, *, exact: bool) -> dict[str, Any]:
        """Returns every field of the parents; if ``exact``, from a fresh game."""
        self._refresh(exact=exact)
        rows = draw(self._crowding.weights, self._support)
        elites = self._census.look_up(self._archive, rows)
        if elites is None and self._batches:  # The cells have moved since the game.
            self._refresh(exact=True)
            rows = draw(self._crowding.weights, self._support)
        self._crowding.record(rows)
        return elites or {name: v[rows] for name, v in self._archive.data().items()}

    def _refresh(self, *, exact: bool) -> None:
        archive = self._archive
        # An archive makes new stats at every change, also one made behind our back.
        batches = self._batches + (archive.stats is not self._stats)
        if batches and (exact or not self._crowding.stands(archive, batches)):
            census = Census.of(archive)
            self._crowding.update(archive, census, census.since(self._census))
            self._census, batches = census, 0
            self._support = np.flatnonzero(self._crowding.weights > 0)
        self._batches, self._stats = batches, archive.stats
