"""Checks algorithms and metrics against the first iterations of stored runs."""

import contextlib
import functools
from typing import Any

from ribs_eval._messages import listing
from ribs_eval.study._execution._work import Outcome
from ribs_eval.study._execution._workers import LocalProcesses, Workers
from ribs_eval.study._folder._files import RunFiles
from ribs_eval.study._folder._names import Name, Names
from ribs_eval.study._user_code._code import UserCode
from ribs_eval.study._user_code._pickling import dumps
from ribs_eval.study._versions import upgrades

from ._comparison import Comparison, unlike
from ._replays import Replay, expected_of, iterations

# Two would give a small set the same order too often.
_OTHER_PROCESSES = 3


def check_algorithms(names: Names, code: dict[str, UserCode], workers: Workers) -> None:
    """Replays one stored run of each algorithm on each domain."""
    checks = []
    for domain, each in code.items():
        metrics = any(names["metrics", metric].is_checked for metric in each.metrics)
        for algorithm in each.algorithms:
            name, changed = names["algorithms", algorithm], names["domains", domain]
            wanted = (name.is_checked or metrics) and not changed.changed_setting
            for run in name.runs_to_replay(domain) if wanted else []:
                if (trace := run.trace()).get("batches") or trace.get("iterations"):
                    checks.append(_AlgorithmCheck(names, each, run, trace))
                    break
    outcomes = workers.do_all([check.replay for check in checks])
    for check, outcome in zip(checks, outcomes, strict=True):
        check.judge(outcome, workers)


class _AlgorithmCheck:
    def __init__(
        self, names: Names, code: UserCode, run: RunFiles, trace: dict[str, Any]
    ) -> None:
        self._names, self._code, self._run, self._trace = names, code, run, trace
        function = functools.partial(iterations, trace=trace)
        self.replay = Replay(code.pickled or code, run.key, function)

    def judge(self, outcome: Outcome, workers: Workers) -> None:
        """Judges the algorithm, and if its search is the same, the metrics."""
        key, seen = self._run.key, outcome.observed
        causes = upgrades(self._trace["with"], seen["with"]) if seen else []
        searcher = self._searcher(causes)
        if error := outcome.error or seen["error"]:
            searcher.finding.failed(error)
        if outcome.error:
            return
        expected = expected_of(self._trace)
        same_search = not unlike(expected[None], seen["parts"][None])
        again = functools.cache(lambda: workers.do_all([self.replay])[0].observed)
        for metric, values in seen["parts"].items():
            name = searcher if metric is None else self._names["metrics", metric]
            if not (name.is_checked and (same_search or metric is None)):
                continue
            comparison = Comparison(name, expected[metric], values, causes, f"{key}: ")
            if not comparison.differing:
                continue
            what = f"a replay of {key} differs at {comparison.differing[0]}"
            if shared := self._written(name):
                name.finding.doubt = f"it reads {listing(shared, 3)}, which runs change"
            elif again() and unlike(values, again()["parts"].get(metric, {})):
                name.finding.doubt = f"it does not repeat itself: each time, {what}"
            elif name.finding.change:
                continue
            elif metric is None and self._follows_sets(name, seen["order"]):
                name.finding.doubt = (
                    f"it does not repeat itself in a new process: {what}. A set of "
                    "strings has another order in each, so sort it first"
                )
            else:
                if name.kind == "domains":
                    what = f"with its operators, {what}"
                elif metric is None and self._code.domain.operators:
                    what += ", which the domain's operators may cause too"
                comparison.judge(self._run, what)

    def _searcher(self, causes: list[str]) -> Name:
        """Returns the name that answers for a search which differs."""
        name = self._names["algorithms", self._run.key.algorithm]
        # Bundled code with the same settings and packages leaves only the operators.
        is_same = name.definition.is_bundled and name.is_checked and not causes
        if is_same and self._code.domain.operators and not name.is_vouched(self._run):
            return self._names["domains", self._run.key.domain]
        return name

    def _written(self, name: Name) -> list[str]:
        """Returns what a name reads that the run wrote, as a replay does not."""
        code, algorithm = self._code, self._run.key.algorithm
        readers = [{"": name.definition.value}]
        if name.kind != "metrics":  # What it writes itself, it writes in a replay too.
            readers = [code.searchers(algorithm), {"": code.domain.evaluate}]
        return code.shared(algorithm, self._trace.get("written", []), *readers)

    def _follows_sets(self, name: Name, new: dict[str, str]) -> bool:
        """Whether the search depends on how its process hashes strings.

        Args:
            name: What answers for the search.
            new: The ``Variables.string_order`` of the replay.
        """
        old = self._trace.get("order", {})
        moved = {items for items in {*old} & {*new} if old[items] != new[items]}
        if "sets" not in moved:
            return False
        # A list that the script has made of a set keeps its order in any copy.
        if len(moved) > 1 and name.is_unedited:
            return True
        try:
            pickled = self._code.pickled or dumps(self._code._replace(reset=None))
        except Exception:  # No other process can have it.
            return False
        replays = [self.replay._replace(code=pickled)] * _OTHER_PROCESSES
        with contextlib.closing(LocalProcesses(_OTHER_PROCESSES, None)) as workers:
            outcomes = workers.do_all(replays)
        searches = [o.observed["parts"][None] for o in outcomes if not o.error]
        return any(unlike(searches[0], search) for search in searches[1:])
