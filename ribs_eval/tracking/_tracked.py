"""The wrappers that add callbacks to a pyribs scheduler or archive."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from typing import Any

from numpy.typing import ArrayLike

from ribs_eval._wrapper import ArchiveWrapper, Wrapper, layers, unwrap

from ._event import Callback
from ._tracker import Tracker


class Tracked(Wrapper):
    """What ``TrackedScheduler`` and ``TrackedArchive`` have in common."""

    def __init__(
        self, inner: Any, callbacks: Iterable[Callback], initial_evaluations: int | None
    ) -> None:
        super().__init__(inner)
        self._tracker = Tracker(self, callbacks, initial_evaluations)

    @property
    def callbacks(self) -> tuple[Callback, ...]:
        """The callbacks, in the order given. A restored run has its own copies."""
        return self._tracker.dispatcher.callbacks

    @property
    def iteration(self) -> int:
        """The number of finished iterations."""
        return self._tracker.latest.iteration if self._tracker.latest else 0

    @property
    def evaluations(self) -> int:
        """Solutions evaluated up to the last finished iteration."""
        if self._tracker.latest:
            return self._tracker.latest.evaluations
        return self._tracker.initial_evaluations or 0

    def should_stop(self) -> bool:
        """Whether a stopping rule, here or on a tracked object inside, is met.

        A stopping rule is a callback with a method ``should_stop(event)``, which is
        asked about the latest event. Nothing stops unless your loop does.
        """
        self._tracker.flush()
        return any(
            callback.should_stop(layer._tracker.latest)
            for layer in self._layers()
            if isinstance(layer, Tracked) and layer._tracker.latest
            for callback in layer.callbacks
            if hasattr(callback, "should_stop")
        )

    def _scored_archive(self) -> Any:
        raise NotImplementedError

    def _layers(self) -> Iterable[Any]:
        """This wrapper and everything in it that may be tracked too."""
        raise NotImplementedError


class TrackedScheduler(Tracked):
    """A scheduler that calls callbacks after each ``tell`` or ``report``.

    It scores the scheduler's ``result_archive``, forwards every other public
    attribute, and leaves the search exactly as it was.

    Args:
        scheduler: Any pyribs scheduler, or a ``NashScheduler``.
        callbacks: Callables that take one ``Event``. If one raises, the others are
            still called, and ``tell`` raises the error when the iteration is complete.
        initial_evaluations: Evaluations spent on seeding the archive before the loop.
            They are reported as iteration 0, with the seeded archive's score.

    Raises:
        TypeError: ``scheduler`` is no scheduler, or a callback cannot be called.
        ValueError: The scored archive has no QD score, or the scheduler's archive and
            result archive are one archive under different wrappers.

    Example:
        >>> from ribs.archives import GridArchive
        >>> from ribs.emitters import GaussianEmitter
        >>> from ribs.schedulers import Scheduler
        >>> from ribs_eval import QDScoreAUC
        >>> archive = GridArchive(solution_dim=2, dims=[5, 5], ranges=[(-1, 1)] * 2)
        >>> emitter = GaussianEmitter(archive, sigma=0.5, x0=[0, 0], batch_size=8)
        >>> auc = QDScoreAUC()
        >>> scheduler = TrackedScheduler(Scheduler(archive, [emitter]), [auc])
        >>> for _ in range(10):
        ...     solutions = scheduler.ask()
        ...     scheduler.tell(1 / (1 + (solutions**2).sum(axis=1)), solutions)
        >>> auc.evaluations
        80
    """

    def __init__(
        self,
        scheduler: Any,
        callbacks: Iterable[Callback] = (),
        *,
        initial_evaluations: int | None = None,
    ) -> None:
        if not (hasattr(scheduler, "tell") and hasattr(scheduler, "result_archive")):
            raise TypeError(
                "TrackedScheduler needs a scheduler, but got "
                f"{type(scheduler).__name__}. To track an archive, use TrackedArchive."
            )
        main, result = scheduler.archive, scheduler.result_archive
        if main is not result and unwrap(main) is unwrap(result):
            raise ValueError(
                "The scheduler's archive and result_archive wrap the same archive, so "
                "each solution would be added twice. Leave out result_archive, or "
                "make it a separate archive."
            )
        super().__init__(scheduler, callbacks, initial_evaluations)

    def ask(self) -> Any:
        """Returns the scheduler's next solutions, of shape (batch_size, ...)."""
        self._tracker.flush()
        return self._inner.ask()

    def ask_dqd(self) -> Any:
        """Returns the solutions whose gradients the scheduler needs."""
        self._tracker.flush()
        return self._inner.ask_dqd()

    def tell(
        self, objective: ArrayLike | None, measures: ArrayLike, **fields: Any
    ) -> Any:
        """Tells the scheduler the results, and sends one event.

        If the scheduler rejects the batch, its error is raised and nothing is counted.

        Args:
            objective: Shape (batch_size,), or None where the archive allows it.
            measures: Shape (batch_size, measure_dim).
            **fields: The archive's extra fields.
        """
        tell = partial(self._inner.tell, objective, measures, **fields)
        return self._tracker.add(tell, objective, measures, report=True)

    def tell_dqd(
        self,
        objective: ArrayLike | None,
        measures: ArrayLike,
        jacobian: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Tells the scheduler the gradients. They count towards the next event.

        Args:
            objective: Shape (batch_size,).
            measures: Shape (batch_size, measure_dim).
            jacobian: Shape (batch_size, 1 + measure_dim, solution_dim).
            **fields: The archive's extra fields.
        """
        tell = partial(self._inner.tell_dqd, objective, measures, jacobian, **fields)
        return self._tracker.add(tell, objective, measures, report=False)

    # Properties, so that a scheduler without proposals does not seem to have them.
    @property
    def propose(self) -> Callable[..., Any]:
        """The scheduler's ``propose(n)``, whose proposals count once reported."""
        propose = self._inner.propose
        return self._propose if hasattr(self._inner, "report") else propose

    @property
    def report(self) -> Callable[..., Any]:
        """The scheduler's ``report(proposal, objective, measures, **fields)``.

        Each report is an iteration, and sends one event. One that the scheduler
        rejects counts for nothing, and so does a proposal that is abandoned.
        """
        report = self._inner.report
        return self._report if hasattr(self._inner, "propose") else report

    def _propose(self, *size: Any, **options: Any) -> Any:
        self._tracker.flush()
        return self._inner.propose(*size, **options)

    def _report(
        self,
        proposal: Any,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        report = partial(self._inner.report, proposal, objective, measures, **fields)
        return self._tracker.add(report, objective, measures, report=True)

    def _scored_archive(self) -> Any:
        return self._inner.result_archive

    def _layers(self) -> Iterable[Any]:
        inner = self._inner
        return chain(layers(self), layers(inner.archive), layers(inner.result_archive))


class TrackedArchive(Tracked, ArchiveWrapper):
    """An archive that calls callbacks after each ``add`` and ``add_single``.

    It serves loops that have no scheduler, such as asynchronous ones.

    Args:
        archive: Any pyribs archive that stores elites, or a ``NashArchive``.
        callbacks: Callables that take one ``Event``. If one raises, the others are
            still called, and the add raises the error after storing the solutions.
        initial_evaluations: Evaluations spent on what the archive already holds. They
            are reported as iteration 0, with the seeded archive's score.

    Raises:
        TypeError: ``archive`` is no archive, or a callback cannot be called.
        ValueError: The archive has no QD score.

    Example:
        >>> from ribs.archives import GridArchive
        >>> grid = GridArchive(solution_dim=1, dims=[4], ranges=[(0, 1)])
        >>> archive = TrackedArchive(grid, [lambda event: print(event.qd_score)])
        >>> info = archive.add_single([0.0], 2.5, [0.1])
        2.5
    """

    def __init__(
        self,
        archive: Any,
        callbacks: Iterable[Callback] = (),
        *,
        initial_evaluations: int | None = None,
    ) -> None:
        if not hasattr(archive, "add"):
            raise TypeError(
                f"TrackedArchive needs an archive, but got {type(archive).__name__}. "
                "To track a scheduler, use TrackedScheduler."
            )
        super().__init__(archive, callbacks, initial_evaluations)

    def add(
        self,
        solution: ArrayLike,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Adds a batch, sends one event, and returns the archive's ``add_info``.

        Args:
            solution: Shape (batch_size, solution_dim).
            objective: Shape (batch_size,), or None where the archive allows it.
            measures: Shape (batch_size, measure_dim).
            **fields: The archive's extra fields.
        """
        add = partial(self._inner.add, solution, objective, measures, **fields)
        return self._tracker.add(add, objective, measures, report=True)

    def add_single(
        self,
        solution: ArrayLike,
        objective: ArrayLike | None,
        measures: ArrayLike,
        **fields: Any,
    ) -> Any:
        """Adds one solution, sends one event, and returns the archive's ``add_info``.

        Args:
            solution: Shape (solution_dim,).
            objective: A number, or None where the archive allows it.
            measures: Shape (measure_dim,).
            **fields: The archive's extra fields.
        """
        add = partial(self._inner.add_single, solution, objective, measures, **fields)
        return self._tracker.add(add, [objective], [measures], report=True)

    def _scored_archive(self) -> Any:
        return self._inner

    def _layers(self) -> Iterable[Any]:
        return layers(self)
