"""Draws the parents of a portfolio's offspring."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ribs_eval._stored import Stored
from ribs_eval.selection._game import Rule
from ribs_eval.selection._geometry import Floats, extent
from ribs_eval.selection._parents._crowding import crowding_game, shortlist

from ._tuning import GAIN_MEMORY, MOST_DRAWS


class RecentElites(Stored):
    """Keeps a short list of new elites, and draws from the parent game among them.

    An elite's gain on arrival stands in for its local advantage. So the archive is
    never read, and the cost does not depend on its size.
    """

    def __init__(self, rule: Rule, rng: np.random.Generator) -> None:
        self._rule = rule
        self._rng = rng
        self._elites: dict[str, Any] = {}
        self._weights = np.zeros(0)

    def __len__(self) -> int:
        return len(self._weights)

    def draw(self, count: int) -> NDArray[Any]:
        """Returns ``count`` solutions."""
        rows = self._rng.choice(len(self), count, p=self._weights)
        self._elites["draws"] += np.bincount(rows, minlength=len(self))
        return self._elites["solution"][rows]

    def update(
        self,
        solution: NDArray[Any],
        place: Floats,
        cell: NDArray[np.intp],
        gain: Floats,
        rounds: float,
        holds: Callable[[NDArray[Any]], NDArray[np.bool_]],
    ) -> None:
        """Takes the elites that a batch brought, and plays the game again.

        Only those stay on the list that the archive ``holds``.
        """
        elites: dict[str, Any]
        elites = {"solution": solution, "place": place, "cell": cell, "gain": gain}
        elites["draws"] = np.zeros(len(cell))
        if old := self._elites:
            old["gain"] *= GAIN_MEMORY**rounds
            stays = (old["draws"] < MOST_DRAWS) & ~np.isin(old["cell"], cell)
            elites = {k: np.concatenate([old[k][stays], v]) for k, v in elites.items()}
        rows = np.flatnonzero((elites["gain"] > 0) & holds(elites["solution"]))
        top, priority = shortlist(
            elites["gain"][rows], elites["draws"][rows], self._rng
        )
        self._elites = {name: values[rows[top]] for name, values in elites.items()}
        self._weights = np.zeros(len(top))
        if len(top):
            places = self._elites["place"]
            if game := crowding_game(places / extent(places), priority, self._rule):
                self._weights[game.players] = game.weights
            else:
                self._weights = priority / priority.sum()


class Parents(Stored):
    """Draws recent elites or any elites; until there are some, the first solutions.

    Attributes:
        recent: The recent elites.
        origins: The user's ``x0`` and initial solutions.
        first: What stands in for elites while the archive is empty.
        stand_ins: If not None, all parents come from these.
    """

    def __init__(
        self,
        archive: Any,
        first: NDArray[Any],
        recent: RecentElites,
        rng: np.random.Generator,
    ) -> None:
        self.recent = recent
        self.origins = self.first = first
        self.stand_ins: NDArray[Any] | None = None
        self._archive = archive
        self._rng = rng

    def draw(self, chances: Floats) -> NDArray[Any]:
        """Returns a recent elite with each of the chances, and else any elite."""
        if self.stand_ins is not None or self._archive.empty:
            pool = self.first if self.stand_ins is None else self.stand_ins
            return pool[self._rng.integers(len(pool), size=len(chances))]
        parents = np.empty((len(chances), *self.first.shape[1:]), self.first.dtype)
        recent = (self._rng.random(len(chances)) < chances) & bool(self.recent)
        if count := int(recent.sum()):
            parents[recent] = self.recent.draw(count)
        if count := len(chances) - count:
            parents[~recent] = self._archive.sample_elites(count)["solution"]
        return parents

    def pairs(
        self, count: int, recent_parents: float, recent_mates: float
    ) -> list[NDArray[Any]]:
        """Returns ``count`` parents and as many mates, with these shares recent."""
        return np.split(self.draw(np.repeat([recent_parents, recent_mates], count)), 2)
