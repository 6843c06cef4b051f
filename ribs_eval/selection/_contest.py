"""What the games that a user supplies have in common."""

from abc import ABC, abstractmethod
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._wrapper import unwrap
from ribs_eval.selection._game import Game, Rule
from ribs_eval.selection._geometry import Floats
from ribs_eval.selection._rescoring import replace_objectives, require_rescorable
from ribs_eval.selection._roster import Roster, Team


class Contest(ABC):
    """Keeps the equilibrium of a game current as the elites of an archive change.

    Attributes:
        roster: The archive's elites and their mix.
    """

    def __init__(self, roster: Roster, rule: Rule) -> None:
        self.roster = roster
        self._rule = rule
        self._rosters = [roster]  # All whose changes move the equilibrium.
        self._solved: list[int] = []
        self._game: Game | None = None  # Its players are the numbers of solutions.

    @property
    @abstractmethod
    def played(self) -> int:
        """The number of games played."""

    @abstractmethod
    def _forget(self) -> None:
        """Drops the results of solutions that have left."""

    @abstractmethod
    def _settle(self) -> None:
        """Plays and solves the game among elites, of which there is at least one."""

    @abstractmethod
    def _score(self, team: Team) -> Floats:
        """Returns the objectives of some solutions under the current mix."""

    def game(self) -> Game | None:
        """Returns the current game, or the last one if the solve fails."""
        self.refresh()
        if self._game is None:
            return None
        return replace(self._game, players=self.roster.index_of(self._game.players))

    def weights(self) -> Floats:
        """Returns the weight of each elite, in the order of ``data()``."""
        self.refresh()
        places = self.roster.places
        return self.roster.weights[places] / np.bincount(places)[places]

    def evaluate(self, solutions: ArrayLike, join: bool) -> Floats:
        """Returns the objectives of solutions, and makes the stored ones match."""
        require_rescorable(unwrap(self.roster.archive))
        team, places = self._admit(solutions)
        with self.roster.joined_by(team) if join else nullcontext():
            objective = self._objectives(team)[places]
            self.rescore(self.roster.archive)
        return objective

    def rescore(self, archive: Any) -> None:
        """Gives the elites of ``archive`` their objectives under the current mix."""
        # Under the wrappers, or tracking would count the elites as evaluations.
        archive = unwrap(archive)
        require_rescorable(archive)
        if archive is unwrap(self.roster.archive):
            self.roster.sync()
            elites, team, places = (
                self.roster.elites,
                self.roster.team,
                self.roster.places,
            )
        else:
            elites = archive.data()
            team, places = self._admit(elites[self.roster.field])
        replace_objectives(archive, elites, self._objectives(team)[places])

    def refresh(self) -> None:
        """Solves the game again if other solutions are in it."""
        for roster in self._rosters:
            roster.sync()
        versions = [roster.version for roster in self._rosters]
        if versions == self._solved:
            return
        self._forget()
        if all(len(roster.team) for roster in self._rosters):
            self._settle()
        else:
            self._game = None
        for roster in self._rosters:
            # Without a new solution, those left of the last mix share its weight.
            weights = roster.weights if roster.weights.any() else roster.weights + 1
            roster.weights = weights / weights.sum()
        self._solved = versions

    def _admit(self, solutions: ArrayLike) -> tuple[Team, NDArray[np.intp]]:
        self.roster.sync()
        admitted = self.roster.admit(solutions)
        self._forget()
        return admitted

    def _objectives(self, team: Team) -> Floats:
        self.refresh()
        return self._score(team) if len(team) else np.zeros(0)
