"""Parent selection: an archive whose ``sample_elites`` follows an equilibrium."""

import copy
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ribs_eval._wrapper import ArchiveWrapper
from ribs_eval.selection._bypass import warn_of_bypass
from ribs_eval.selection._census import Census, require_numeric_elites
from ribs_eval.selection._crowding import CrowdingGame
from ribs_eval.selection._game import Game, Rule, check_exploration, check_rule


class NashArchive(ArchiveWrapper):
    """Wraps an archive so that emitters get their parents from an equilibrium.

    Elites that stand out from their surroundings play against an adversary who looks
    for the most crowded place in measure space. Everything but ``sample_elites`` is
    the wrapped archive's own. Build the emitters on the wrapper.

    Args:
        archive: A pyribs archive of elites with numeric measures.
        exploration: The share of parents drawn uniformly, outside the equilibrium.
        rule: For ablations: ``"uniform"`` weighs the game's players equally, and
            ``"greedy"`` takes the one with the best mean payoff.
        seed: Seeds every random choice of the wrapper.

    Raises:
        ValueError: The archive holds no elites (Density, Discount) or has no numeric
            measures (Categorical), or an option is out of range.

    Example:
        >>> from ribs.archives import GridArchive
        >>> grid = GridArchive(solution_dim=1, dims=[1000], ranges=[(0, 1000)])
        >>> archive = NashArchive(grid, exploration=0, seed=0)
        >>> places = [[x + 0.5] for x in [*range(10), 999]]  # A crowd and a loner.
        >>> _ = archive.add(places, np.ones(11), places)
        >>> bool(archive.probabilities[-1] > 0.4)
        True
        >>> archive.sample_elites(3)["solution"].shape
        (3, 1)
    """

    def __init__(
        self,
        archive: Any,
        *,
        exploration: float = 0.3,
        rule: Rule = "nash",
        seed: int | np.random.SeedSequence | None = None,
    ) -> None:
        require_numeric_elites(
            archive, "Wrap a Grid, CVT, SlidingBoundaries, Proximity or DNS archive."
        )
        check_exploration(exploration)
        check_rule(rule)
        super().__init__(archive)
        self._exploration = exploration
        self._rng = np.random.default_rng(seed)
        self._selector = CrowdingGame(rule, self._rng.spawn(1)[0])
        self._census = Census.nobody(archive.measure_dim)
        self._support = np.zeros(0, dtype=np.intp)
        self._stats: Any = None
        self._batches = 0  # Changes to the archive since the census.
        self._checked = False

    @property
    def game(self) -> Game | None:
        """The game behind the latest draw, or None before the first."""
        return self._selector.game

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """``(len(archive),)`` each elite's chance of being the next parent.

        The order is that of ``data()``. Reading it does not change the run.
        """
        if self._inner.empty:
            return np.zeros(0)
        preview = copy.copy(self)
        preview._selector = copy.deepcopy(self._selector)
        preview._refresh()
        mix = preview._mix()
        return np.pad(mix, (0, len(self._inner) - len(mix)))

    def add(
        self,
        solution: ArrayLike,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Adds a batch, as the wrapped archive does."""
        self._expire()
        return self._inner.add(solution, objective, measures, **fields)

    def add_single(
        self,
        solution: ArrayLike,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Adds one solution, as the wrapped archive does."""
        self._expire()
        return self._inner.add_single(solution, objective, measures, **fields)

    def sample_elites(self, n: int, replace: bool = True) -> dict[str, Any]:
        """Draws parents.

        Args:
            n: How many.
            replace: If False, all differ; elites with no chance at all make up the
                number if the others do not suffice.

        Returns:
            Every field of the archive, each with ``n`` rows.

        Raises:
            IndexError: The archive is empty.
            ValueError: ``replace`` is False and there are fewer than ``n`` elites.
        """
        if self._inner.empty:
            raise IndexError("No elements in archive.")
        if n < 0 or (not replace and n > len(self._inner)):
            raise ValueError(
                f"Cannot draw {n} parents from {len(self._inner)} elites with "
                f"replace={replace}."
            )
        draw = self._draw if replace else self._draw_distinct
        self._refresh(exact=not replace)
        rows = draw(n)
        elites = self._census.look_up(self._inner, rows)
        if elites is None and self._batches:  # The cells have moved since the game.
            self._refresh(exact=True)
            rows = draw(n)
        self._selector.record(rows)
        return elites or {name: v[rows] for name, v in self._inner.data().items()}

    def clear(self) -> None:
        """Removes all elites."""
        self._inner.clear()
        self._batches = sys.maxsize

    def _expire(self) -> None:
        self._stats = None
        if not self._checked:
            self._checked = True
            warn_of_bypass(self._inner)

    def _refresh(self, *, exact: bool = False) -> None:
        # An archive makes new stats at every change, also one made behind our back.
        batches = self._batches + (self._inner.stats is not self._stats)
        if batches and (exact or not self._selector.stands(self._inner, batches)):
            census = Census.of(self._inner)
            self._selector.update(self._inner, census, census.since(self._census))
            self._census, batches = census, 0
            self._support = np.flatnonzero(self._selector.weights > 0)
        self._batches, self._stats = batches, self._inner.stats

    def _mix(self) -> NDArray[np.float64]:
        weights = self._selector.weights
        return (1 - self._exploration) * weights + self._exploration / len(weights)

    def _draw(self, n: int) -> NDArray[np.intp]:
        # IsoLine takes the first half as bases and the second as mates. With the
        # uniform draws in front, the whole archive is varied towards the equilibrium.
        uniform = self._rng.binomial(n, self._exploration)
        weights = self._selector.weights[self._support]
        return np.concatenate(
            [
                self._rng.integers(len(self._census), size=uniform),
                self._rng.choice(self._support, n - uniform, p=weights),
            ]
        )

    def _draw_distinct(self, n: int) -> NDArray[np.intp]:
        mix = self._mix()
        race = self._rng.exponential(size=len(mix)) / np.maximum(mix, 1e-200)
        return np.argsort(race)[:n]
