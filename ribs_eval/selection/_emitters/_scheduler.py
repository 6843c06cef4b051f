"""Emitter selection: a scheduler that draws its active emitters from an equilibrium."""

import copy
import operator
import warnings
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from ribs.schedulers import Scheduler

from ribs_eval._stored import Stored
from ribs_eval._wrapper import unwrap
from ribs_eval.selection._allocation._allocator import NOBODY, Allocator
from ribs_eval.selection._allocation._gain import GainMeter
from ribs_eval.selection._checks import check_results
from ribs_eval.selection._game import Game, Rule, check_exploration, check_rule
from ribs_eval.selection._geometry import coordinates
from ribs_eval.selection._parents._archive import NashArchive
from ribs_eval.selection._parents._bypass import BYPASS_WARNING
from ribs_eval.selection._seeding import generator, reseed
from ribs_eval.selection._snapshot import require_numeric_elites

from ._active_set import draw_active, systematic_sample
from ._copies import kinds_of, prior
from ._proxy import EmitterProxy
from ._tuning import (
    ITERATIONS_PER_GAME,
    ITERATIONS_TO_ADAPT,
    LONGEST_STREAK,
    MEMORY,
    STALL_SHARE,
)


class NashScheduler(Stored):
    """A replacement for ``BanditScheduler`` that draws from a Nash equilibrium.

    Emitters play against regions of measure space on their recent QD gain per
    evaluation, and ``num_active`` of them are drawn from the equilibrium. Every emitter
    is tried once first. Gaussian or Iso+LineDD emitters with nearly equal settings
    count as one. DQD emitters work too. Initial solutions are credited to nobody.

    Args:
        archive: The archive that the emitters work on.
        emitter_pool: The emitters to choose from.
        result_archive: If given, it also receives every solution, and gain is measured
            in it.
        num_active: How many emitters run in each iteration.
        reselect: When an emitter's place is drawn anew. ``"terminated"``: when it
            restarts, or in every iteration if it has no ``restarts``. ``"stalled"``:
            also when it has long gained far less than the others; it can resume later.
            ``"all"``: in every iteration.
        zeta: Accepted for ``BanditScheduler``'s sake; it has no effect, and warns.
        add_mode: ``"batch"`` or ``"single"``, as in pyribs.
        exploration: The share of places filled at random, outside the equilibrium.
            Each class of emitter has the same chance, however many it has.
        rule: For ablations: ``"uniform"`` draws emitters with equal weights, and
            ``"greedy"`` takes those with the most gain.
        seed: Seeds the choice of emitters. By default the seed follows from the first
            batch, so that a seeded script stays reproducible.

    Raises:
        ValueError: An option is out of range, the pool is smaller than ``num_active``,
            or the scored archive has no elites with numeric measures.

    Example:
        >>> from ribs.archives import GridArchive
        >>> from ribs.emitters import GaussianEmitter
        >>> archive = GridArchive(solution_dim=2, dims=[99, 99], ranges=[(-9, 9)] * 2)
        >>> pool = [GaussianEmitter(archive, x0=[0, 0], sigma=s) for s in [0, 1]]
        >>> scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
        >>> for _ in range(20):
        ...     solutions = scheduler.ask()
        ...     scheduler.tell(np.ones(len(solutions)), solutions)
        >>> bool(scheduler.shares[1] > 0.8)  # The other emitter never moves.
        True
    """

    def __init__(
        self,
        archive: Any,
        emitter_pool: Sequence[Any],
        result_archive: Any = None,
        *,
        num_active: int,
        reselect: Literal["stalled", "terminated", "all"] = "stalled",
        zeta: float | None = None,
        add_mode: Literal["batch", "single"] = "batch",
        exploration: float = 0.04,
        rule: Rule = "nash",
        seed: int | np.random.SeedSequence | None = None,
    ) -> None:
        self._pool = _checked_pool(emitter_pool, num_active)
        if reselect not in ("stalled", "terminated", "all"):
            raise ValueError(
                f"reselect must be 'stalled', 'terminated' or 'all', not {reselect!r}."
            )
        check_exploration(exploration)
        check_rule(rule)
        if unwrap(archive) is unwrap(result_archive):
            raise ValueError(
                "result_archive is the same archive as archive; leave it out."
            )
        self._proxies: list[Any] = [
            EmitterProxy(emitter) for emitter in self._pool[:num_active]
        ]
        self._scheduler = Scheduler(
            archive, self._proxies, result_archive, add_mode=add_mode
        )
        self._add_mode = add_mode
        require_numeric_elites(
            self.result_archive,
            "Give the scheduler a result_archive with numeric measures, for example "
            "a GridArchive.",
        )
        if isinstance(archive, NashArchive) and all(
            emitter.archive is unwrap(archive) for emitter in self._pool
        ):
            warnings.warn(BYPASS_WARNING, stacklevel=2)
        if zeta is not None:
            warnings.warn(
                "zeta has no effect on NashScheduler; see exploration.", stacklevel=2
            )

        size = len(self._pool)
        self._num_active = num_active
        self._reselect = reselect
        self._exploration = exploration
        self._rule = rule
        self._rng = generator(seed)
        self._unseeded = [self._rng] if seed is None else []
        self._kinds = kinds_of(self._pool.tolist())
        self._prior = prior(self._pool.tolist(), self._kinds)
        self._meter = GainMeter(self.result_archive)
        self._allocator = Allocator(self._kinds, self.result_archive.measure_dim)
        self._game = Game(
            np.arange(size), np.zeros((size, 1)), np.full(size, 1 / size), np.ones(1)
        )
        self._game_age = ITERATIONS_PER_GAME
        self._streak = np.zeros(size, dtype=int)  # Iterations since being drawn.
        self._restarts = np.array([getattr(e, "restarts", 0) for e in self._pool])
        self._untried = np.zeros(size, dtype=bool)
        self._untried[np.unique(self._kinds, return_index=True)[1]] = True
        self._phase = "between"

    @property
    def archive(self) -> Any:
        """The archive that the emitters work on."""
        return self._scheduler.archive

    @property
    def result_archive(self) -> Any:
        """The result archive, or ``archive`` if there is none."""
        return self._scheduler.result_archive

    @property
    def emitter_pool(self) -> NDArray[np.object_]:
        """``(pool,)`` the emitters."""
        return self._pool.copy()

    @property
    def active(self) -> NDArray[np.bool_]:
        """``(pool,)`` which emitters made the latest batch."""
        return self._streak > 0

    @property
    def game(self) -> Game:
        """The latest game: a row for each emitter, a column for each fertile region."""
        return self._game

    @property
    def probabilities(self) -> NDArray[np.float64]:
        """``(pool,)`` the equilibrium, mixed with the share of exploration."""
        share = self._exploration
        return (1 - share) * self._game.weights + share * self._prior

    @property
    def shares(self) -> NDArray[np.float64]:
        """``(pool,)`` each emitter's share of all evaluations so far."""
        return self._allocator.shares

    def ask_dqd(self) -> NDArray[Any]:
        """Draws the active emitters, and returns the solutions that need gradients.

        The batch is empty if none of them is a DQD emitter.
        """
        self._begin()
        return self._scheduler.ask_dqd()

    def tell_dqd(
        self,
        objective: ArrayLike | None,
        measures: ArrayLike,
        jacobian: ArrayLike,
        **fields: Any,
    ) -> None:
        """Takes the results for ``ask_dqd``, as pyribs' ``Scheduler`` does."""
        if self._phase == "drawn" and not any(p.emitted for p in self._proxies):
            # A loop that collects its results in lists has no shapes to give them.
            archive = self.archive
            measures = np.reshape(measures, (0, archive.measure_dim))
            jacobian = np.reshape(
                jacobian, (0, 1 + archive.measure_dim, archive.solution_dim)
            )
        self._tell("tell_dqd", objective, measures, jacobian=jacobian, **fields)

    def ask(self) -> NDArray[Any]:
        """Draws the active emitters, unless ``ask_dqd`` did, and returns their batch.

        Returns:
            ``(batch_size, solution_dim)`` solutions, in the order of the pool.

        Raises:
            RuntimeError: The last batch has not been told.
        """
        self._begin()
        solutions = self._scheduler.ask()
        self._phase = "asked"
        return solutions

    def tell(
        self, objective: ArrayLike | None, measures: ArrayLike, **fields: Any
    ) -> None:
        """Adds the batch to the archives, and credits its gain to the emitters.

        Args:
            objective: ``(batch_size,)`` objectives, or None if the archive allows it.
            measures: ``(batch_size, measure_dim)`` measures.
            fields: The archive's extra fields.

        Raises:
            RuntimeError: ``ask`` has not been called.
            ValueError: A shape is wrong or a value is not finite. Tell the batch again
                with mended values, or ``ask`` for a new one.
        """
        if self._phase in ("asked", "refused"):
            self._phase = "refused"
            count = sum(proxy.emitted for proxy in self._proxies)
            # With add_mode="single", pyribs would add the rows before a bad one.
            check_results(self.result_archive, count, objective, measures)
        self._tell("tell", objective, measures, **fields)
        self._phase = "between"

    def _tell(
        self, method: str, objective: Any, measures: ArrayLike, **fields: Any
    ) -> None:
        self._meter.catch_up()
        # On a copy, as a stock scheduler forgets a batch when it refuses the results.
        scheduler = copy.copy(self._scheduler)
        getattr(scheduler, method)(objective, measures, **fields)
        self._scheduler = scheduler

        active = np.flatnonzero(self._streak)
        initial = np.array([proxy.initial for proxy in self._proxies])
        self._untried[active[initial]] = True
        emitted = [proxy.emitted for proxy in self._proxies]
        owners = np.repeat(np.where(initial, NOBODY, active), emitted)
        objective = np.zeros(len(owners)) if objective is None else objective
        winners = self._meter.winners(objective, measures)
        winners = winners._replace(gains=np.maximum(winners.gains, 0.0))
        if len(owners):
            places = coordinates(self.result_archive, measures)
            self._allocator.credit(owners, places, winners)
        reseed(self._unseeded, measures)

    def _begin(self) -> None:
        """Decides who is active, once in each iteration."""
        if self._phase == "refused":
            results = self.result_archive
            self._scheduler = Scheduler(
                self.archive,
                self._proxies,
                None if results is self.archive else results,
                add_mode=self._add_mode,
            )
        elif self._phase != "between":
            return
        self._phase = "drawn"
        self._allocator.age(MEMORY)
        self._game_age += 1
        self._streak[self._released()] = 0
        resting = self._overdue()
        self._streak[resting] = 0
        active = self._fill(self.active, resting)
        self._streak += active
        if self._untried.any():
            self._untried &= ~np.isin(self._kinds, self._kinds[active])
        for proxy, emitter in zip(self._proxies, self._pool[active], strict=True):
            proxy.emitter = emitter

    def _released(self) -> NDArray[np.bool_]:
        released = np.full(len(self._pool), self._reselect == "all")
        for i in np.flatnonzero(self._streak).tolist():
            restarts = getattr(self._pool[i], "restarts", None)
            if restarts is None:
                released[i] = True
            elif restarts != self._restarts[i]:
                released[i], self._restarts[i] = True, restarts
        if self._reselect == "stalled" and self._streak.max() >= ITERATIONS_TO_ADAPT:
            gain = self._allocator.rates.sum(axis=1)
            floor = STALL_SHARE * np.sort(gain)[-self._num_active]
            released |= (self._streak >= ITERATIONS_TO_ADAPT) & (gain < floor)
        return released

    def _overdue(self) -> NDArray[np.bool_]:
        """Returns who sits out one draw, lest the others never get to show a gain.

        Stalling is judged against the others' gains, so it cannot free such a place.
        """
        resting = np.zeros(len(self._pool), dtype=bool)
        full = np.count_nonzero(self._streak) == self._num_active < len(self._pool)
        if (
            self._reselect == "stalled"
            and full
            and self._streak.max() >= LONGEST_STREAK
        ):
            gain = self._allocator.rates.sum(axis=1)
            if self._untried.any() or not gain[~self.active].any():
                veterans = np.flatnonzero(self._streak >= LONGEST_STREAK)
                resting[veterans[gain[veterans].argmin()]] = True
        return resting

    def _fill(
        self, active: NDArray[np.bool_], resting: NDArray[np.bool_]
    ) -> NDArray[np.bool_]:
        rng = self._rng
        places = self._num_active - int(active.sum())
        if self._untried.any():
            chance = np.bincount(self._kinds, self._prior).astype(float)[self._kinds]
            newcomers = systematic_sample(chance * self._untried, places, rng)
            active[newcomers] = True
            places -= len(newcomers)
        if places and self._game_age >= ITERATIONS_PER_GAME:
            self._game_age = 0
            self._game = self._allocator.play(self._rule) or self._game
        if places:
            at_random = rng.binomial(places, self._exploration)
            if at_random:
                idle = ~(active | resting)
                active[systematic_sample(self._prior * idle, at_random, rng)] = True
            idle = ~(active | resting)
            active[draw_active(self._game, idle, places - at_random, rng)] = True
        return active


def _checked_pool(emitters: Sequence[Any], num_active: int) -> NDArray[np.object_]:
    try:
        pool = np.fromiter(emitters, dtype=object)
    except TypeError as error:
        raise TypeError("emitter_pool must be a list of emitters.") from error
    if not 1 <= operator.index(num_active) <= len(pool):
        raise ValueError(
            f"num_active must be between 1 and the pool's size, {len(pool)}, "
            f"not {num_active}."
        )
    if len({id(emitter) for emitter in pool}) < len(pool):
        raise ValueError(
            "The pool holds the same emitter object twice. Build each one anew, as in "
            "[Emitter(...) for _ in range(n)]."
        )
    shapes = {emitter.solution_dim for emitter in pool}
    if len(shapes) > 1:
        raise ValueError(f"The emitters differ in solution_dim: {shapes}.")
    return pool
