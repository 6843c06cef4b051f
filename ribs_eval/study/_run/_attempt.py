"""Takes one run from its saved state, or its start, to its end."""

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple

from ribs_eval import _study_format as layout
from ribs_eval._messages import listing, warn
from ribs_eval._study_format import Arrays, RunKey, Summary
from ribs_eval._wrapper import unwrap
from ribs_eval.study._call import RunOptions
from ribs_eval.study._correction._of_a_run import (
    batch_size_of,
    empty_archive,
    repeats_of,
    with_corrected_scores,
)
from ribs_eval.study._correction._repeats import Repeats
from ribs_eval.study._correction._scores import emptied
from ribs_eval.study._domain import with_fields
from ribs_eval.study._evaluation._failures import Failure
from ribs_eval.study._execution._work import Outcome
from ribs_eval.study._processes import seed_run
from ribs_eval.study._replay._trace import Trace, TracedCalls, TracedJacobian, values_of
from ribs_eval.study._seeds import FIRST_REPEAT
from ribs_eval.study._user_code._code import UserCode, unpacked
from ribs_eval.study._user_code._hashing import generator_state
from ribs_eval.study._user_code._variables import Variables
from ribs_eval.study._versions import environment, package_versions

from ._budget import CountedEvaluate
from ._result import check_finished, result_of, scores_of, without_solutions
from ._saved_state import Channel, Saver
from ._search import Search, start

# Bytes. A test function at full size has about 16 MB of state, and takes seconds.
_LARGE_STATE = 4_000_000


class Task(NamedTuple):
    """A run.

    Attributes:
        revisions: Those of the names that it depends on.
        callbacks: A hash of the function that makes its callbacks.
        redo: Whether to start over if its state is from another Python.
        searched: The stored result, if only reevaluations are missing from it.
    """

    key: RunKey
    evaluations: int
    code: UserCode | bytes
    revisions: dict[str, dict[str, str]]
    options: RunOptions
    callbacks: str
    redo: bool
    searched: tuple[Summary, Arrays] | None = None

    def attempt(self, channel: Channel) -> Outcome:
        """Carries out the run, and returns its error rather than raising it."""
        return _Attempt(self, channel).outcome()


_COMPARED: set[str] = set()


def _compare_constants(variables: Variables, constants: Mapping[str, str]) -> None:
    """Warns if the modules that a worker imported are not as the caller has them."""
    for path, value in variables.module_constants().items():
        # Only once, as runs may change them.
        if constants.get(path, value) != value and path not in _COMPARED:
            warn(
                f"In the worker that ran it, {path} is {value} and not "
                f"{constants[path]}. Workers import your modules afresh, so pass such "
                "values with functools.partial."
            )
        _COMPARED.add(path)


def _is_sound(result: Any, measure_dim: int) -> bool:
    """Whether an archive can take the result of one solution."""
    try:
        values = values_of(*result[:2])
    except TypeError:
        return False
    finite = all(isinstance(value, str) or abs(value) < 1e38 for value in values)
    return finite and len(values) == 1 + measure_dim


class _Attempt:
    def __init__(self, task: Task, channel: Channel) -> None:
        self._task = task
        self._code = unpacked(task.code)
        self._domain = self._code.domain
        self._algorithm = self._code.algorithms[task.key.algorithm]
        self._variables = self._code.variables(task.key.algorithm)
        labels = {"revisions": task.revisions, "callbacks": task.callbacks}
        period = task.options.checkpoint_seconds
        self._saver = Saver(channel, period, labels, self._variables, redo=task.redo)
        self._result = task.searched
        self._calls: TracedCalls | None = None

    def outcome(self) -> Outcome:
        error, task = "", self._task
        with contextlib.ExitStack() as self._stack:
            self._stack.enter_context(self._variables.generators_rewound())
            try:
                with contextlib.ExitStack() as self._opened:
                    self._run()
            except (Exception, SystemExit) as cause:
                error = Failure(cause).text
                self._forget_unsound_results()
        result, state = self._result, self._saver.state()
        if result is None or (error and result is task.searched):
            return Outcome(None, error, state)
        quick = result[0]["wall_seconds"] < (task.options.checkpoint_seconds or 0)
        if len(state or b"") > _LARGE_STATE and quick and not error:
            state = None  # Redoing the search costs less than a kill may.
        # A failed reevaluation needs the solutions for its next try.
        if not (task.options.keep_solutions or error or task.searched):
            result, state = without_solutions(*result), None
        return Outcome(layout.encode_run(*result), error, state)

    def _forget_unsound_results(self) -> None:
        """Keeps a mended function from meeting the result that ended the run."""
        journal, size = self._saver.journal or {}, self._domain.measure_dim
        self._saver.forget([n for n in journal if not _is_sound(journal[n][1], size)])

    def _forget_results_with_effects(self) -> None:
        """A saved result does not raise the counter that its evaluation raised."""
        code, name, journal = self._code, self._task.key.algorithm, self._saver.journal
        written = (self._saver.saved.get("replay") or {}).get("written")
        numbers = [number for number in journal or () if number < FIRST_REPEAT]
        if not (numbers and written):
            return
        readers = code.searchers(name) | code.watchers()
        if shared := code.shared(name, written, {"": code.domain.evaluate}, readers):
            warn(
                f"A run that goes on makes its last {len(numbers):,} evaluations "
                f"again, as its other parts read {listing(shared, 3)} too."
            )
            self._saver.forget(numbers)

    def _run(self) -> None:
        task, saver = self._task, self._saver
        _compare_constants(self._variables, self._code.constants)
        saver.load()
        self._forget_results_with_effects()
        repeats = None
        with contextlib.ExitStack() as variables:
            if saved := saver.restore("repeats", variables):
                result, repeats, calls = saved
                # Another attempt may have had a smaller budget, or more repeats.
                same = result[0]["evaluations"] == task.evaluations
                same = same and repeats.average == task.options.corrected_by
                wanted = task.options.reevaluations * len(repeats.solutions)
                if same and repeats.done <= wanted:
                    self._result = task.searched or result
                    self._stack.push(variables.pop_all())
                    self._open(calls)
                else:
                    repeats = None
        if self._result is None:
            saver.drop("repeats")
            self._result = self._search()
        if task.options.reevaluations:
            self._result = self._corrected(*self._result, repeats)
        saver.drop("repeats")

    def _open(self, saved: Any = None) -> TracedCalls:
        """Opens the domain's function as it is now, for a new or a saved run."""
        task, calls = self._task, saved
        held = Variables({"": self._domain.evaluate}).generators
        if not isinstance(saved, TracedCalls):
            exact = task.options.keep_solutions or task.options.reevaluations > 0
            calls = TracedCalls.of(self._domain, task.key.seed)
            calls.trace = Trace(is_open=saved is None, exact=exact)
            # State format 1 held a copy of the function.
            copies = Variables({"": saved and saved.function}).generators
            for generator, copy in zip(held.values(), copies.values(), strict=False):
                generator_state(copy)(generator)
        calls.function = self._domain.evaluate
        skip = self._domain.on_failure == "skip"
        # A replay would build its algorithm for the new rule, unlike the saved one.
        calls.trace.is_open &= calls.skip == skip
        calls.skip = skip
        # A stored result cannot stand in for a call that would advance a generator.
        calls.journal = None if held else self._saver.journal
        calls.after_solution = self._saver.save_if_late
        self._opened.enter_context(calls.opened())
        calls.trace.begin()
        self._calls = calls
        return calls

    def _trace(self, calls: TracedCalls) -> dict[str, Any]:
        return calls.noted() | {
            "budget": self._task.evaluations,
            "with": environment(),
            "order": self._variables.string_order(),
            "written": self._variables.changed_labels(),
        }

    def _new_search(self, calls: TracedCalls) -> Search:
        key, domain, callbacks = self._task.key, self._domain, self._code.callbacks
        if domain.jacobian is not None:
            jacobian = TracedJacobian(domain.jacobian, calls.trace)
            domain = with_fields(domain, jacobian=jacobian)
        budget, watchers = self._task.evaluations, callbacks(*key) if callbacks else ()
        return Search(self._algorithm, domain, key.seed, calls, budget, watchers)

    def _resumed(self, search: Search, calls: TracedCalls) -> Search:
        task, recorder, metrics = self._task, search.recorder, self._code.metrics
        search.evaluate.calls = calls
        search.set_budget(task.evaluations)
        if self._saver.saved.get("callbacks", task.callbacks) != task.callbacks:
            warn(
                "A run that goes on keeps the callbacks that it was saved with, so the "
                "change of callbacks does not reach it."
            )
        for name in {*recorder.metric_names} - {*metrics}:
            # Its last value would pass for that at the end of the run.
            recorder.own_curves.pop(name, None)
        if late := [name for name in metrics if name not in recorder.metric_names]:
            warn(
                f"A run that goes on has {listing(late)} only from where it was saved. "
                "For whole curves, delete its files in runs/ and state/."
            )
        return search

    def _search(self) -> tuple[Summary, Arrays]:
        task, saver = self._task, self._saver
        seed_run(task.key.seed)
        saved = saver.restore("search", self._stack)
        calls = self._open(saved and saved.evaluate.calls)
        saver.trace = lambda: self._trace(calls)
        search = self._resumed(saved, calls) if saved else self._new_search(calls)
        trace, points = calls.trace, task.options.corrected_points
        while not search.finished:
            before = search.evaluate.spent
            if search.step(self._code.metrics, points) and trace.is_open:
                metrics = search.recorder.latest_metrics()
                trace.iteration(search.evaluate.spent, scores_of(search), metrics)
            due = saver.is_due()
            # A larger budget goes on from the last iteration that was not cut, and a
            # mended function from the last in which not everything raised.
            raised = calls.failures.in_a_row >= max(search.evaluate.spent - before, 1)
            if search.whole and not raised and (due or search.may_be_cut):
                saver.copy("search", search, search.evaluate.spent)
                if due:
                    saver.save()
            if saver.journal is None:  # It has given up.
                calls.journal = None
        check_finished(search)
        summary, arrays = result_of(search, self._domain, points)
        labels = {"revisions": task.revisions, "versions": package_versions()}
        arrays["replay"] = layout.as_json(self._trace(calls))
        return task.key._asdict() | summary | labels, arrays

    def _corrected(
        self, summary: Summary, arrays: Arrays, repeats: Repeats | None
    ) -> tuple[Summary, Arrays]:
        saver, options = self._saver, self._task.options
        summary = layout.with_defaults(summary)
        wanted = max(options.reevaluations, summary["reevaluations"])
        repeats = repeats or repeats_of(summary, arrays, wanted, options.corrected_by)
        repeats.want(wanted)
        calls = self._calls or self._open()
        if summary["plain_cells"]:
            empty = empty_archive(summary, arrays, repeats.solutions)
        else:
            seed_run(summary["seed"])
            calls.trace.is_open = False
            budget, measure_dim = summary["evaluations"], self._domain.measure_dim
            evaluate = CountedEvaluate(calls, budget, measure_dim)
            scheduler = start(self._algorithm, self._domain, summary["seed"], evaluate)
            empty = emptied(unwrap(scheduler.result_archive))
        batch_size = batch_size_of(summary, arrays)
        while not repeats.finished:
            repeats.step(calls, batch_size)
            if saver.is_due():
                saver.copy(
                    "repeats", ((summary, arrays), repeats, calls), repeats.number
                )
                saver.save()
        summary["first_failure"] = summary["first_failure"] or calls.failures.first
        return with_corrected_scores(summary, arrays, repeats, empty)
