"""Knows an archive's elites by their solutions, whatever cell or row they are in."""

import hashlib
import math
import pickle
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._snapshot import find

from . import _tuning as tuning

Ids = NDArray[np.int64]
Fields = dict[str, NDArray[Any]]
Mix = tuple[NDArray[Any], NDArray[np.float64]]  # Solutions and their weights.


def among(ids: Ids, others: Ids) -> NDArray[np.bool_]:
    """Returns ``np.isin(ids, others)``, in a fraction of its time on small arrays."""
    ordered = np.append(np.sort(others), -1)
    return ordered[np.searchsorted(ordered[:-1], ids)] == ids


@dataclass(frozen=True)
class Strategies(Stored):
    """Distinct solutions, each with a number that it keeps while it is remembered."""

    ids: Ids
    solutions: NDArray[Any]

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: NDArray[Any]) -> Self:
        return type(self)(self.ids[rows], self.solutions[rows])


def merged(solutions: NDArray[Any], weights: NDArray[np.float64]) -> Mix:
    """Returns a mix with each solution once, the heaviest first."""
    first: dict[Hashable, int] = {}
    rows = [first.setdefault(key, row) for row, key in enumerate(_keys(solutions))]
    totals = np.bincount(np.array(rows, np.intp), weights).astype(np.float64)
    order = np.argsort(-totals, kind="stable")[: len(first)]
    return solutions[order], totals[order]


def _keys(solutions: NDArray[Any]) -> list[Hashable]:
    """Returns for each solution a key that only equal solutions share."""
    rows = solutions.reshape(len(solutions), math.prod(solutions.shape[1:]))
    if rows.dtype.kind == "O":
        return [_key_of_objects(tuple(row)) for row in rows]
    if rows.dtype.kind == "f":
        rows = rows + 0  # -0.0 + 0 has the bytes of 0.0.
    return [hashlib.sha256(row.tobytes()).digest() for row in rows]


def _key_of_objects(values: tuple[Any, ...]) -> Hashable:
    try:
        hash(values)
    except TypeError:
        return hashlib.sha256(pickle.dumps(values)).digest()
    return values


class Population(Stored):
    """The solutions on one side of a game: an archive's elites, and any reserves.

    A *reserve* is a solution without a cell that the game remembers, because it is in
    the mix, was lately, or has just been offered to the archive.

    Args:
        archive: The archive.
        memory: Whether there may be reserves.
        field: The field that tells solutions apart, and that is handed to the game.

    Attributes:
        rows: ``archive.data()`` at the latest ``sync``, followed by the reserves.
        elites: How many of the rows are elites.
        strategies: The distinct solutions of the rows, oldest first.
        places: For each row, its place in ``strategies``.
        weights: The mix over ``strategies``. It is all 0 when its last member has left.
        recent: The numbers of the present and former members of the mix, latest first.
        version: Rises whenever ``strategies`` changes.
    """

    def __init__(self, archive: Any, memory: bool, field: str = "solution") -> None:
        self.archive = archive
        self.memory = memory
        self.field = field
        self.rows: Fields = {}
        self.elites = 0
        self.recent = np.zeros(0, np.int64)
        self._offered: list[Fields] = []
        self.strategies = Strategies(np.zeros(0, np.int64), np.zeros(0))
        self.places = np.zeros(0, np.intp)
        self.weights = np.zeros(0)
        self.version = 0
        self._ids: dict[Hashable, int] = {}
        self._issued = 0
        self._stats: Any = None
        # Solutions that were scored without being elites, in this round and the last.
        self._candidates: tuple[set[int], set[int]] = set(), set()
        self._round_over = False

    def sync(self) -> None:
        """Catches up with the archive."""
        # An archive makes new stats at every change, also one made behind our back.
        if self.archive.stats is self._stats:
            return
        rows = self.archive.data()
        ids = self._number(rows[self.field])
        elites = len(ids)
        if self.memory and self.rows:
            rows, ids = self._with_reserves(rows, ids)
        strategies, places = _distinct(ids, rows[self.field])
        self._replace_strategies(strategies)
        self.rows, self.elites, self.places = rows, elites, places
        self._offered, self._stats = [], self.archive.stats

    def offer(self, batch: dict[str, Any]) -> None:
        """Makes reserves of a batch that the archive has seen, at the next ``sync``."""
        if not self.rows:
            self.sync()
        offered = {}
        for name, stored in self.rows.items():
            shape = len(batch["solution"]), *stored.shape[1:]
            offered[name] = np.zeros(shape, stored.dtype)
            if batch.get(name) is not None:
                offered[name][:] = batch[name]
        self._offered.append(offered)
        self.expire()

    def dismiss(self, ids: Ids) -> None:
        """Drops those of some solutions that are reserves."""
        row_ids = self.strategies.ids[self.places]
        kept = ~among(row_ids, ids)
        kept[: self.elites] = True
        if not kept.all():
            staying = ~among(self.strategies.ids, row_ids[~kept])
            self._replace_strategies(self.strategies[staying])
            self.rows = {name: values[kept] for name, values in self.rows.items()}
            self.places = np.searchsorted(self.strategies.ids, row_ids[kept])

    def remember_mix(self) -> None:
        """Puts the members of the mix first in ``recent``, and drops the stalest."""
        members = self.strategies.ids[self.weights > 0]
        room = max(tuning.FORMER_AT_LEAST, int(tuning.FORMER_PER_MEMBER * len(members)))
        former = self.recent[~among(self.recent, members)][:room]
        self.recent = np.concatenate([members, former])

    def clear(self) -> None:
        """Drops the reserves, as the archive is about to lose its elites."""
        self.rows, self._offered, self.recent = {}, [], self.recent[:0]
        self.expire()

    @contextmanager
    def joined_by(self, candidates: Strategies) -> Iterator[None]:
        """Puts solutions that are no elites in the strategies for a while."""
        row_ids = self.strategies.ids[self.places]
        joined, _ = _distinct(
            np.append(self.strategies.ids, candidates.ids),
            np.concatenate([self.strategies.solutions, candidates.solutions]),
        )
        try:
            self._replace_strategies(joined)
            self.places = np.searchsorted(joined.ids, row_ids)
            yield
        finally:
            self.expire()

    def admit(self, solutions: ArrayLike) -> tuple[Strategies, NDArray[np.intp]]:
        """Returns the distinct ones of some solutions, and each one's row among them.

        They are remembered for two rounds, so that their games still count if they
        become elites or are scored again.
        """
        stored = self.rows[self.field]
        # In the archive's dtype, or they would not be recognised once stored.
        batch = np.asarray(solutions, dtype=stored.dtype)
        if batch.ndim != stored.ndim or batch.shape[1:] != stored.shape[1:]:
            shape = ", ".join(["batch_size", *map(str, stored.shape[1:])])
            raise ValueError(
                f"Found an array of shape {batch.shape}. Give a batch of the archive's "
                f"{self.field!r} field, with shape ({shape})."
            )
        if self._round_over:
            self._candidates, self._round_over = (set(), self._candidates[0]), False
        strategies, places = _distinct(self._number(batch), batch)
        self._candidates[0].update(strategies.ids.tolist())
        return strategies, places

    def end_round(self) -> None:
        """Notes that the solutions scored so far have been offered to the archive."""
        self._round_over = True

    def expire(self) -> None:
        """Makes ``sync`` read the archive: an interrupted change leaves old stats."""
        self._stats = None

    def forget(self) -> Ids:
        """Forgets all but the rows and recent candidates, and returns who is gone."""
        kept = set(self.strategies.ids.tolist()).union(*self._candidates)
        gone = [key for key, number in self._ids.items() if number not in kept]
        return np.array([self._ids.pop(key) for key in gone], dtype=np.int64)

    def mix(self) -> tuple[Strategies, NDArray[np.float64]]:
        """Returns the solutions that have weight, and their weights."""
        support = self.weights > 0
        return self.strategies[support], self.weights[support]

    def index_of(self, ids: NDArray[np.integer]) -> NDArray[np.integer]:
        """Returns the archive's ``index`` of each solution, or -1 if it is no elite."""
        rows = find(ids, self.strategies.ids[self.places])
        return np.append(self.rows["index"], -1)[rows]

    def _replace_strategies(self, strategies: Strategies) -> None:
        self.weights = np.append(self.weights, 0.0)[
            find(strategies.ids, self.strategies.ids)
        ]
        self.version += not np.array_equal(strategies.ids, self.strategies.ids)
        self.strategies = strategies

    def _with_reserves(self, elites: Fields, ids: Ids) -> tuple[Fields, Ids]:
        """Appends, once each, the earlier and the offered rows that have no cell."""
        parts = [elites, self.rows, *self._offered]
        offered = (self._number(batch[self.field]) for batch in self._offered)
        every = np.concatenate([ids, self.strategies.ids[self.places], *offered])
        kept = np.arange(len(every)) < len(ids)
        kept[np.unique(every, return_index=True)[1]] = True
        rows = {name: np.concatenate([p[name] for p in parts])[kept] for name in elites}
        rows["index"][len(ids) :] = -1
        return rows, every[kept]

    def _number(self, solutions: NDArray[Any]) -> Ids:
        keys = _keys(solutions)
        for key in keys:
            if key not in self._ids:
                self._issued += 1
                self._ids[key] = self._issued - 1
        return np.array([self._ids[key] for key in keys], dtype=np.int64)


def _distinct(ids: Ids, solutions: NDArray[Any]) -> tuple[Strategies, NDArray[np.intp]]:
    ids, first, places = np.unique(ids, return_index=True, return_inverse=True)
    return Strategies(ids, solutions[first]), places
