"""One iteration of an algorithm: its own ``step``, or ask and tell."""

import contextlib
import inspect
from functools import partial
from typing import Any

import numpy as np
from ribs.emitters import EmitterBase

from ribs_eval._stored import Stored
from ribs_eval._wrapper import layers, unwrap
from ribs_eval.selection._portfolio._scheduler import PortfolioScheduler
from ribs_eval.study._evaluation._results import STANDARD_FIELDS, Batch, successes
from ribs_eval.study._processes import globals_restored
from ribs_eval.tracking import TrackedScheduler

from ._budget import BudgetSpent, CountedEvaluate
from ._failure_filter import failures_filtered


def emitters_of(scheduler: Any) -> list[Any]:
    """Returns all the emitters, active or not."""
    pool = getattr(scheduler, "emitter_pool", None)
    return list(getattr(scheduler, "emitters", []) if pool is None else pool)


def _wants_gradients(emitter: Any) -> bool:
    default = EmitterBase.ask_dqd
    return getattr(type(unwrap(emitter)), "ask_dqd", default) is not default


def _has_own_step(scheduler: Any) -> bool:
    # A subclass of Scheduler may have another use for the name.
    try:
        inspect.signature(scheduler.step).bind("evaluate")
    except (AttributeError, TypeError):
        return False
    return True


class Iteration(Stored):
    """Takes what an algorithm returned through one iteration at each call."""

    def __init__(
        self, scheduler: Any, evaluate: CountedEvaluate, jacobian: Any
    ) -> None:
        self._own = _has_own_step(scheduler)
        asks = hasattr(scheduler, "ask") and hasattr(scheduler, "tell")
        if not ((self._own or asks) and hasattr(scheduler, "result_archive")):
            raise ValueError(
                "An algorithm must return a scheduler, not "
                f"{type(scheduler).__name__}, or else an object with result_archive "
                "and step(evaluate)."
            )
        self._scheduler = scheduler
        self._evaluate = evaluate
        self._jacobian = jacobian
        self._dqd = not self._own and any(map(_wants_gradients, emitters_of(scheduler)))
        if self._dqd and jacobian is None:
            raise ValueError("DQD emitters need gradients. Give the Domain a jacobian.")
        self._declared = {*scheduler.result_archive.field_list}
        evaluate.extra_fields.declared = self._declared
        # Discount Model Search leaves it to the user's loop to train its model.
        self._trains = not self._own and hasattr(
            unwrap(getattr(scheduler, "archive", None)), "train_discount_model"
        )
        if self._trains:
            scheduler.archive.init_discount_model()

    def __call__(self) -> bool:
        """Returns whether the whole iteration fitted in the budget."""
        with failures_filtered(self._scheduler, self._evaluate):
            try:
                if self._own:
                    self._scheduler.step(self._evaluate)
                elif room := self._room_for_a_proposal():
                    proposal = self._scheduler.propose(room)
                    batch = self._evaluate.batch(proposal.solutions)
                    self._scheduler.report(proposal, *batch[1:3], **self._fields(batch))
                    return False
                else:
                    self._ask_and_tell()
            except BudgetSpent as end:
                with contextlib.suppress(BudgetSpent):  # Adding may cost games.
                    self._add_cut_batch(end.batch)
                return False
        return True

    def _room_for_a_proposal(self) -> int:
        """Returns what is left of the budget, if it is to be one smaller proposal."""
        room = self._evaluate.budget - self._evaluate.spent
        proposes = isinstance(self._scheduler, PortfolioScheduler)
        return room if proposes and room < self._scheduler.batch_size else 0

    def _gradients(self, batch: Batch) -> Any:
        works = ~self._evaluate.failed if len(batch.solutions) else np.zeros(0, bool)
        if len(works) and works.all():
            return self._jacobian(batch.solutions)
        shape = len(works), 1 + np.shape(batch.measures)[1], batch.solutions.shape[1]
        jacobian = np.zeros(shape)
        if works.any():
            jacobian[works] = self._jacobian(batch.solutions[works])
        return jacobian

    def _ask_and_tell(self) -> None:
        scheduler = self._scheduler
        if self._dqd:
            batch = self._evaluate.batch(scheduler.ask_dqd())
            jacobian = self._gradients(batch)
            scheduler.tell_dqd(*batch[1:3], jacobian, **self._fields(batch))
        batch = self._evaluate.batch(scheduler.ask())
        if not (self._trains and len(batch.solutions)) or self._evaluate.failed.all():
            scheduler.tell(*batch[1:3], **self._fields(batch))
            return
        before = self._discount(batch)
        scheduler.tell(*batch[1:3], **self._fields(batch))
        # A subclass or a callback may have done the training within tell.
        if np.array_equal(before, self._discount(batch)):
            scheduler.archive.train_discount_model()

    def _discount(self, batch: Batch) -> np.ndarray:
        with globals_restored():  # torch's data loaders draw from its generator.
            model = self._scheduler.archive.discount_model_manager
            return model.inference(np.asarray(batch.measures)[:1])

    def _fields(self, batch: Batch) -> dict[str, Any]:
        count = len(batch.solutions)
        if count and not self._evaluate.failed.all():
            return {n: v for n, v in batch.fields.items() if n in self._declared}
        # No evaluation has given the fields that the archive asks for.
        archive = self._scheduler.result_archive
        lacking = self._declared - STANDARD_FIELDS
        return {
            name: np.zeros((count, *values.shape[1:]), values.dtype)
            for name, values in (archive.data(list(lacking)) if lacking else {}).items()
        }

    def _add_cut_batch(self, batch: Batch | None) -> None:
        """A pyribs scheduler cannot be told part of a batch, but its archives can."""
        result = self._scheduler.result_archive
        main = getattr(self._scheduler, "archive", result)
        archives = [result] if unwrap(main) is unwrap(result) else [main, result]

        def add() -> None:
            if not batch:
                return
            fields = self._fields(batch)
            if not self._own and hasattr(self._scheduler, "tell_part"):
                self._scheduler.tell_part(*batch[1:3], **fields)
                return
            kept = successes(batch._replace(fields=fields), self._evaluate.failed)
            for archive in archives if len(kept.solutions) else []:
                archive.add(*kept[:3], **kept.fields)

        call: Any = add
        objective, measures = batch[1:3] if batch else ([], [])
        # The algorithm's own callbacks get this last iteration too.
        for layer in reversed(list(layers(self._scheduler))):
            if issubclass(type(layer), TrackedScheduler) and (batch or self._dqd):
                call = partial(
                    layer._tracker.add, call, objective, measures, report=True
                )
        call()
