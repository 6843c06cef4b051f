"""Turns the batches that reach an archive into events."""

import warnings
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from ribs_eval._pyribs import stores_elites
from ribs_eval._stored import Stored
from ribs_eval._wrapper import unwrap

from ._checks import count
from ._dispatch import Dispatcher
from ._event import Callback, Event
from ._qd_score import Reading, ScoreReader, reader_for

# While one tracked call runs inside another, the inner callbacks' errors wait here.
# Raised at once, they would abort the outer call and cost it its event.
_held_failures: ContextVar[list[Exception] | None] = ContextVar("held", default=None)


def _raise_or_hold(failures: list[Exception]) -> None:
    held = _held_failures.get()
    if held is not None:
        held.extend(failures)
    elif failures:
        for other in failures[1:]:
            failures[0].add_note(f"Another callback raised {other!r}.")
        raise failures[0]


def _checked_reader(archive: Any) -> ScoreReader:
    """Returns a reader for ``archive``, if it has a QD score."""
    name = type(archive).__name__
    if not stores_elites(archive):
        raise ValueError(
            f"{name} has no QD score. Give the scheduler a result_archive, for "
            "example a GridArchive over the same measures, and track the scheduler."
        )
    for attribute in ("data", "cells", "qd_score_offset"):
        if not hasattr(archive, attribute):
            raise ValueError(
                f"{name} has no {attribute!r}, which the QD score needs. Add it, or "
                "give the scheduler a GridArchive as its result_archive."
            )
    if getattr(archive, "learning_rate", 1) != 1:
        warnings.warn(
            f"The scored {name} has learning_rate={archive.learning_rate}, so it "
            "replaces elites with worse ones and its QD score understates the run. "
            "Score a result_archive that has no learning_rate.",
            stacklevel=5,
        )
    return reader_for(archive)


class Tracker(Stored):
    """The state of one tracked run.

    It is apart from the wrapper, whose attribute forwarding makes each access slow.

    Args:
        source: The wrapper.
        callbacks: As for the wrapper.
        initial_evaluations: As for the wrapper.
    """

    def __init__(
        self,
        source: Any,
        callbacks: Iterable[Callback],
        initial_evaluations: int | None,
    ) -> None:
        self.dispatcher = Dispatcher(callbacks)
        self.initial_evaluations = (
            None
            if initial_evaluations is None
            else count("initial_evaluations", initial_evaluations, minimum=0)
        )
        self.latest: Event | None = None
        self._source = source
        self._archive = source._scored_archive()
        self._reader = _checked_reader(unwrap(self._archive))
        self._started = False
        self._adding = False
        self._unreported = 0  # Evaluations that belong to the next event.
        self._warned_of_offset = False
        self._warnings: list[str] = []

    def flush(self) -> None:
        """Makes the calls that are due, as at the start or in a restored copy."""
        if self.dispatcher.owed or not self._started:
            _raise_or_hold(self._catch_up())

    def add(
        self, add: Callable[[], Any], objective: Any, measures: Any, *, report: bool
    ) -> Any:
        """Calls ``add``, which stores a batch, and sends an event if ``report``."""
        # The batch has been paid for, so no callback's error may keep it out.
        due = self.dispatcher.owed or not self._started
        failures = self._catch_up() if due else []
        self._reader.before_add()
        held = _held_failures.get()
        try:
            _held_failures.set(failures)
            self._adding = True
            result = add()
            self._unreported += len(measures)
        except KeyboardInterrupt:
            # Paid for, and perhaps stored: it counts towards the next event.
            self._unreported += len(measures)
            self._reader.read()
            raise
        except Exception as error:
            for failure in failures:
                error.add_note(f"A callback also raised {failure!r}.")
            raise
        finally:
            _held_failures.set(held)
            self._adding = False

        reading = self._current_reader().after_add(objective, measures)
        self._finish(reading if report else None, failures)
        return result

    def record(self, evaluations: int) -> None:
        """Sends the event of an iteration that has changed the archive unobserved."""
        failures = self._catch_up()
        self._unreported += evaluations
        self._finish(self._current_reader().read(), failures)

    def _current_reader(self) -> ScoreReader:
        archive = self._source._scored_archive()
        if archive is not self._archive:  # Some schedulers let it be replaced.
            self._archive, self._reader = archive, _checked_reader(unwrap(archive))
        return self._reader

    def _finish(self, reading: Reading | None, failures: list[Exception]) -> None:
        """Sends the event of a reading, and raises what callbacks have raised."""
        if reading is not None:
            self._post((self.latest.iteration if self.latest else 0) + 1, reading)
        failures += self._catch_up(stacklevel=5)
        if failures:
            _raise_or_hold(failures)

    def __getstate__(self) -> dict[str, Any]:
        if self._adding:
            raise RuntimeError(
                f"A {type(self._source).__name__} cannot be saved while it adds a "
                "batch, as the copy would never count it. Save from a callback of the "
                "outermost tracked object, or between iterations."
            )
        return super().__getstate__()

    def _catch_up(self, stacklevel: int = 4) -> list[Exception]:
        """Makes the calls and warnings that are due, and returns what they raised."""
        if self.dispatcher.busy:  # A callback has called back into its wrapper.
            return []
        if not self._started:
            self._start()
        failures = self.dispatcher.deliver()
        while self._warnings:
            try:
                warnings.warn(self._warnings.pop(), stacklevel=stacklevel)
            except Warning as error:  # The user has made warnings errors.
                failures.append(error)
        return failures

    def _start(self) -> None:
        """Accounts for what was put in the archive before the loop."""
        self._started = True
        reading = self._reader.read()
        num_elites = reading[2]
        if self.initial_evaluations:
            self._unreported = self.initial_evaluations
            self._post(0, reading)
        elif self.initial_evaluations is None and num_elites:
            self._warnings.append(
                f"The archive held {num_elites} elites before tracking began, "
                "and the AUC does not count what they cost. Pass initial_evaluations: "
                "the number of evaluations spent on them, or 0 if they were free."
            )

    def _post(self, iteration: int, reading: Reading) -> None:
        qd_score, coverage, num_elites, obj_max = reading
        latest, batch_size = self.latest, self._unreported
        event = Event(
            iteration=iteration,
            evaluations=(latest.evaluations if latest else 0) + batch_size,
            batch_size=batch_size,
            qd_score=qd_score,
            coverage=coverage,
            num_elites=num_elites,
            obj_max=obj_max,
            auc=(latest.auc if latest else 0.0) + batch_size * qd_score,
            archive=self._archive,
            source=self._source,
        )
        calls = self.dispatcher.calls(event)
        self.latest, self._unreported = event, 0
        self.dispatcher.owed.extend(calls)
        if self._reader.below_offset and not self._warned_of_offset:
            self._warned_of_offset = True
            self._warnings.append(
                "An elite's objective is below the archive's qd_score_offset "
                f"({self._reader.archive.qd_score_offset}), so filling a cell can "
                "lower the QD score. Set qd_score_offset to the lowest possible "
                "objective, or rescore afterwards with QDScoreAUC.area(offset=...)."
            )
