"""One archive's side of a game that the user supplies."""

from contextlib import nullcontext
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._pyribs import has_thresholds
from ribs_eval._stored import Stored
from ribs_eval._wrapper import unwrap
from ribs_eval.selection._elite_game import Draw
from ribs_eval.selection._game import Game
from ribs_eval.selection._geometry import Floats

from . import _tuning as tuning
from ._contenders import race, refresh
from ._population import Mix, Population, Strategies, among, merged
from ._rescoring import replace_objectives, require_rescorable
from ._user_game import UserGame


class Side(Stored):
    """What a ``NashArchive`` sees of a game, whose equilibrium is kept current.

    Attributes:
        whole: The game, which another archive may share.
        seat: The archive's seat in it.
    """

    def __init__(self, whole: UserGame, seat: int = 0) -> None:
        self.whole = whole
        self.seat = seat

    @property
    def population(self) -> Population:
        """The archive's solutions and their mix."""
        return self.whole.populations[self.seat]

    @property
    def played(self) -> int:
        """The number of games played, for either archive."""
        return self.whole.played

    def game(self) -> Game | None:
        """Returns the current game, or the last one if the solve fails."""
        refresh(self.whole)
        if not self.whole.solved:
            return None
        game = self.whole.solved[self.seat]
        return replace(game, players=self.population.index_of(game.players))

    def weights(self) -> Floats:
        """Returns the weight of each elite, and then of each reserve."""
        refresh(self.whole)
        places = self.population.places
        return self.population.weights[places] / np.bincount(places)[places]

    def mix(self) -> Mix:
        """Returns the distinct solutions that have weight, heaviest first."""
        weights = self.weights()
        solutions = self.population.rows["solution"]
        return merged(solutions[weights > 0], weights[weights > 0])

    def parents(self, draw: Draw, *, exact: bool) -> dict[str, Any]:
        """Returns every field of the parents. The game is always current."""
        weights = self.weights()
        rows = draw(weights, np.flatnonzero(weights))
        return {name: values[rows] for name, values in self.population.rows.items()}

    def note_batch(self) -> None:
        """Notes that the archive may change. If it refuses, all stays as it is."""
        self.population.expire()

    def note_offered(self, batch: dict[str, Any]) -> None:
        """Lets a batch that the archive has seen challenge the mix, given memory."""
        self.population.end_round()
        if self.population.memory:
            self.population.offer(batch)
        if self.whole.noise:
            self.whole.noise.offered += len(batch["solution"])

    def note_clearing(self) -> None:
        """Notes that the archive is about to lose its elites."""
        self.population.clear()

    def evaluate(self, solutions: ArrayLike, join: bool) -> Floats:
        """Returns the objectives of solutions, and makes the stored ones match."""
        archive = unwrap(self.population.archive)
        # A cell with a threshold never looks at the objective of its elite.
        if rescored := not has_thresholds(archive):
            require_rescorable(archive)
        elif not self.population.memory:
            raise ValueError(
                f"With threshold_min={archive.threshold_min}, a worse solution can "
                "take the cell of a member of the mix. Pass memory=True to keep it."
            )
        strategies, places = self._admit(solutions)
        with self.population.joined_by(strategies) if join else nullcontext():
            refresh(self.whole)
            race(self.whole, self.seat, strategies)
            objective = self._objectives(strategies)[places]
            if rescored:
                self.rescore(archive)
        return objective

    def rescore(self, archive: Any) -> None:
        """Gives the elites of ``archive`` their objectives under the current mix."""
        # Under the wrappers, or tracking would count the elites as evaluations.
        archive = unwrap(archive)
        require_rescorable(archive)
        refresh(self.whole)
        population = self.population
        if archive is unwrap(population.archive):
            elites = {k: v[: population.elites] for k, v in population.rows.items()}
            strategies, places = population.strategies, population.places
        else:
            elites = archive.data()
            strategies, places = self._admit(elites[population.field])
        objective = self._objectives(strategies)[places[: len(elites["index"])]]
        replace_objectives(archive, elites, objective)

    def _admit(self, solutions: ArrayLike) -> tuple[Strategies, NDArray[np.intp]]:
        for population in self.whole.populations:
            population.sync()
        admitted = self.population.admit(solutions)
        self.whole.forget()
        return admitted

    def _objectives(self, strategies: Strategies) -> Floats:
        if not len(strategies):
            return np.zeros(0)
        game = self.whole
        score = game.score(self.seat, strategies)
        if game.noise is None or not game.solved:
            return score
        # So that luck takes no cell from an elite whose score is known well.
        error = game.noise.error(game.evidence(self.seat, strategies).games())
        members = among(strategies.ids, self.population.mix()[0].ids)
        return np.where(members, score, score - tuning.CAUTION * error)
