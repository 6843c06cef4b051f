"""Compares what the code of a call does with what the stored runs noted."""

import copy
import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ribs_eval._messages import listing
from ribs_eval._study_format import RunKey
from ribs_eval._typed_json import decode
from ribs_eval.study._evaluation._evaluator import Evaluator
from ribs_eval.study._evaluation._results import Batch
from ribs_eval.study._execution._work import Job, Outcome
from ribs_eval.study._execution._workers import ThisProcess, Workers, do_all
from ribs_eval.study._folder._names import Finding, Name
from ribs_eval.study._folder._store import Store
from ribs_eval.study._run._search import with_fields
from ribs_eval.study._user_code._variables import Variables
from ribs_eval.study._versions import upgrades

from . import _observe as observe
from ._agreement import EXACT, ROUNDING, agree, shown, unlike
from ._observe import FEW, SECONDS_A_PASS, Observation, Replay, key_of
from ._stored_runs import probed_run, traced_run
from ._string_order import follows_sets
from ._trace import all_values


class Review:
    """Replays stored runs, and returns what it finds for each name.

    Args:
        store: The folder.
        jobs: The caller's own code, by domain.
        sent: The same as workers get it.
        workers: Where runs take place.
    """

    def __init__(
        self,
        store: Store,
        jobs: Mapping[str, Job],
        sent: Mapping[str, Job | bytes],
        workers: Workers,
    ) -> None:
        self._store = store
        self._names = store.names()
        self._jobs = jobs
        self._sent = sent
        self._workers = workers
        self._findings: dict[Name, Finding] = {}

    def findings(self, due: Iterable[RunKey]) -> dict[Name, Finding]:
        """Checks the names with stored runs, and the copies for ``due`` runs."""
        self._check_domains({key.domain: key for key in reversed(list(due))})
        self._check_algorithms()
        return self._findings

    def _finding(self, name: Name) -> Finding:
        return self._findings.setdefault(name, self._names.finding(name))

    def _doubt(self, name: Name, cause: str) -> None:
        self._finding(name).doubt = cause

    def _failed(self, name: Name, error: str) -> None:
        line = error.splitlines()[0].rstrip(".")
        self._doubt(name, f"its replay failed with {line}")

    def _differing(
        self, name: Name, expected: Observation, seen: Observation, prefix: str = ""
    ) -> list[str]:
        """Returns where a replay is unlike the run, and any replay accepted since."""
        accepted = self._names.entry(name).get("accepted", {})
        return [
            key
            for key in unlike(expected, seen)
            if not agree(accepted.get(prefix + key, []), seen[key], EXACT)
        ]

    def _judge(
        self,
        name: Name,
        key: RunKey,
        trace: dict[str, Any],
        seen: dict[str, Any],
        what: str,
        prefix: str = "",
    ) -> None:
        """Decides on a replay that repeats itself, and differs from the stored run."""
        finding, entry = self._finding(name), self._names.entry(name)
        values = {prefix + k: v for k, v in seen["values"].items()}
        causes = upgrades(trace["with"], seen["with"])
        unedited = self._names.is_unedited(name)
        first_since_keep = not {*values} & {*entry.get("accepted", {})}
        if unedited and self._names.is_vouched(name, key) and first_since_keep:
            finding.accepted |= values
        elif unedited and causes and causes != entry.get("upgrades", {}).get(prefix):
            finding.accepted |= values
            finding.doubt = (
                f"{what}. Its source is unchanged, so the likely cause is "
                f"{', '.join(causes)}. New runs will differ from the stored ones"
            )
        else:
            also = f"; it ran with {', '.join(causes)}" if causes else ""
            finding.change = finding.change or what + also

    def _note_replay(
        self, name: Name, trace: dict[str, Any], seen: dict[str, Any], prefix: str = ""
    ) -> None:
        finding = self._finding(name)
        finding.replayed = True
        finding.upgrades[prefix] = upgrades(trace["with"], seen["with"])

    def _here(self, key: RunKey, function: Callable[..., Any]) -> Outcome:
        """Calls a function on the user's own objects, without an executor's copies."""
        job = self._jobs[key.domain]
        if _has_executor(job):
            alone: Any = copy.copy(job.domain.evaluate)
            alone.executor = alone.timeout = None
            job = job._replace(domain=with_fields(job.domain, evaluate=alone))
        return do_all(
            [Replay(job, key.algorithm, key.seed, function)], ThisProcess(None)
        )[0]

    def _is_copied(self, domain: str) -> bool:
        """Whether runs evaluate with a copy that could differ from the original."""
        job = self._jobs[domain]
        if isinstance(self._sent[domain], bytes):
            return not self._names.definition(("domains", domain)).is_bundled
        # The check opens the executor and a simulator once more, so only for a reason.
        return _has_executor(job) and Variables({"": job.domain.evaluate}).may_be_lost()

    def _check_domains(self, due: dict[str, RunKey]) -> None:
        checks, replays = [], []
        for domain, job in self._jobs.items():
            key, trace = probed_run(self._names, domain)
            key = key or (due.get(domain) if self._is_copied(domain) else None)
            if key is None:
                continue
            if key.algorithm not in job.algorithms:
                trace |= {"run": key, "batches": []}
                key = key._replace(algorithm=next(iter(job.algorithms)))
            probes = trace.get("probes", [])
            function = functools.partial(
                observe.domain,
                groups=list(filter(None, [probes[:FEW], probes[FEW:]])),
                gradient=trace.get("gradient"),
                all_groups=False,
            )
            checks.append((key, trace))
            replays.append(Replay(self._sent[domain], *key[1:], function))
        outcomes = do_all(replays, self._workers)
        for (key, trace), outcome in zip(checks, outcomes, strict=True):
            if outcome.error:
                if trace:  # Otherwise the runs themselves will report it.
                    self._failed(("domains", key.domain), outcome.error)
                continue
            seen = outcome.observed
            repeats = not self._is_copied(key.domain) or self._check_copy(key, seen)
            if trace:
                self._judge_domain(key, trace, seen, repeats=repeats)

    def _check_copy(self, key: RunKey, seen: dict[str, Any]) -> bool:
        """Refuses a copy that is unlike the original. False if that cannot be told."""
        groups, theirs = seen["groups"], seen["values"]
        ours = self._here(key, functools.partial(observe.domain, groups=groups))
        start = f"The workers' copy of the domain {key.domain!r}"
        if ours.error:
            self._store.remarks.append(
                f"{start} cannot be compared with the original, which fails in this "
                f"process with {ours.error.splitlines()[0]}"
            )
            return True
        values = ours.observed["values"]
        if not (differing := unlike(values, theirs, ROUNDING)):
            return True
        # Twice in one go, as generators are rewound between calls of _here.
        again = self._here(
            key, functools.partial(observe.domain, groups=[groups[0][:1]] * 2)
        )
        if again.error or unlike(values, again.observed["values"], ROUNDING):
            return False
        first = differing[0]
        found = (
            f"{start} gives {shown(theirs[first])} where the original gives "
            f"{shown(values[first])}."
        )
        if causes := upgrades(ours.observed["with"], seen["with"]):
            self._store.remarks.append(
                f"{found} The likely cause is {', '.join(causes)}."
            )
            return False
        raise ValueError(
            f"{found} A copy of a simulator may lose what the script set on it, and "
            "workers import your modules afresh. Make and set up the simulator in an "
            "Evaluator's setup, and pass values with functools.partial. Or pass "
            "jobs=1, with no timeout and no executor."
        )

    def _judge_domain(
        self, key: RunKey, trace: dict[str, Any], seen: dict[str, Any], *, repeats: bool
    ) -> None:
        name, values = ("domains", key.domain), seen["values"]
        self._note_replay(name, trace, seen)
        expected = {key_of(probe): probe["values"] for probe in trace["probes"]}
        if "of_elites" in trace and not any(row[0] for row in values.values()):
            # The function only describes, and the algorithm scored, as in self-play.
            expected = {probe: [0.0, *row[1:]] for probe, row in expected.items()}
        if gradient := trace.get("gradient"):
            expected["the jacobian"] = gradient["values"]
        if not (differing := self._differing(name, expected, values)):
            return
        first = differing[0]
        what = (
            f"a stored solution gave {shown(expected[first])} and now gives "
            f"{shown(values[first])}"
        )
        if first == "the jacobian":
            what = "its jacobian gives other gradients"
        near = not unlike(expected, values, ROUNDING)
        repeats = repeats and (near or self._repeats(key, seen, differing))
        if near or not repeats:
            same = self._first_batch_agrees(key, trace)
            if same or (near and same is None):
                return
            if same is None:
                self._finding(name).doubt = (
                    "its function does not repeat itself: the same solution and seed "
                    "give different results. Pass stochastic=True, and draw all noise "
                    "from each solution's seed"
                )
                return
        self._judge(name, trace.get("run", key), trace, seen, what)

    def _repeats(self, key: RunKey, seen: dict[str, Any], differing: list[str]) -> bool:
        """Whether probes give the same in another batch, with other global seeds."""
        probes = [probe for group in seen["groups"] for probe in group]
        if len(seen["groups"]) == 1:
            chosen = sorted(probes, key=lambda p: key_of(p) not in differing)[:2]
            probes = [probe for probe in probes if probe in chosen]
        function = functools.partial(observe.domain, groups=[probes[::-1]])
        again = self._here(key._replace(seed=key.seed + 1), function)
        return bool(again.error) or not unlike(
            seen["values"], again.observed["values"], ROUNDING
        )

    def _first_batch_agrees(self, key: RunKey, trace: dict[str, Any]) -> bool | None:
        """Whether a whole batch gives what it did; None if that cannot be told."""
        stored: dict[str, Any] = next(iter(trace.get("batches", [])), {})
        if not stored.get("results") or stored["seconds"] > SECONDS_A_PASS:
            return None
        job = self._jobs[key.domain]
        if job.domain.on_failure == "skip" and _has_executor(job):
            return None  # The batch may hold a solution that would crash this process.
        seen = self._here(
            key, functools.partial(observe.first_batch, budget=trace["budget"])
        ).observed
        if not seen or not agree(stored["solutions"], seen["solutions"], EXACT):
            return None
        results = [decode(stored["results"].get(n)) for n in ["objective", "measures"]]
        passes = [all_values(Batch(None, results[0], results[1], {})), *seen["passes"]]
        old, new, again = (
            {str(i): row for i, row in enumerate(rows)} for rows in passes
        )
        if not unlike(old, new):
            return True
        return None if unlike(new, again) else False

    def _check_algorithms(self) -> None:
        checks = []
        for domain, job in self._jobs.items():
            for algorithm in job.algorithms:
                key, trace = traced_run(self._names, domain, algorithm, job.metrics)
                if key is not None:
                    function = functools.partial(observe.algorithm, trace=trace)
                    replay = Replay(self._sent[domain], *key[1:], function)
                    checks.append((key, trace, replay))
        outcomes = do_all([replay for *_, replay in checks], self._workers)
        for (key, trace, replay), outcome in zip(checks, outcomes, strict=True):
            self._judge_iterations(key, trace, replay, outcome)

    def _searcher(self, key: RunKey, trace: dict[str, Any], seen: Any) -> Name:
        """Returns the name that answers for a search which differs."""
        name, names = ("algorithms", key.algorithm), self._names
        # Bundled code with the same settings and packages leaves only the operators.
        is_same = (
            names.definition(name).is_bundled
            and names.is_checked(name)
            and not names.is_vouched(name, key)
            and not (seen and upgrades(trace["with"], seen["with"]))
        )
        operators = self._jobs[key.domain].domain.operators
        return ("domains", key.domain) if is_same and operators else name

    def _judge_iterations(
        self, key: RunKey, trace: dict[str, Any], replay: Replay, outcome: Outcome
    ) -> None:
        """Judges an algorithm, and if its search is the same, the metrics."""
        job, seen = self._jobs[key.domain], outcome.observed
        searcher = self._searcher(key, trace, seen)
        if error := outcome.error or seen["error"]:
            self._failed(searcher, error)
        if outcome.error:
            return
        expected, prefix = observe.expected_of(trace), f"{key}: "
        same_search = not unlike(expected[None], seen["parts"][None])
        again = functools.cache(lambda: do_all([replay], self._workers)[0].observed)
        for part, values in seen["parts"].items():
            name = searcher if part is None else ("metrics", part)
            if not (self._names.is_checked(name) and (same_search or part is None)):
                continue
            self._note_replay(name, trace, seen, prefix)
            if not (differing := self._differing(name, expected[part], values, prefix)):
                continue
            what = f"a replay of {key} differs at {differing[0]}"
            if shared := self._written(name, key, trace):
                self._doubt(name, f"it reads {listing(shared, 3)}, which runs change")
            elif again() and unlike(values, again()["parts"].get(part, {})):
                self._doubt(name, f"it does not repeat itself: each time, {what}")
            elif self._finding(name).change:
                continue
            elif part is None and follows_sets(
                replay._replace(job=job),
                trace.get("order", {}),
                seen["order"],
                unedited=self._names.is_unedited(name),
            ):
                self._doubt(
                    name,
                    f"it does not repeat itself in a new process: {what}. A set of "
                    "strings has another order in each, so sort it first",
                )
            else:
                if name[0] == "domains":
                    what = f"with its operators, {what}"
                elif part is None and job.domain.operators:
                    what += ", which the domain's operators may cause too"
                self._judge(name, key, trace, seen | {"values": values}, what, prefix)

    def _written(self, name: Name, key: RunKey, trace: dict[str, Any]) -> list[str]:
        """Returns what a name reads that the run wrote, as a replay does not."""
        job = self._jobs[key.domain]
        readers = [{"": self._names.definition(name).value}]
        if name[0] != "metrics":  # What it writes itself, it writes in a replay too.
            readers = [job.searchers(key.algorithm), {"": job.domain.evaluate}]
        return job.shared(key.algorithm, trace.get("written", []), *readers)


def _has_executor(job: Job) -> bool:
    evaluate = job.domain.evaluate
    return isinstance(evaluate, Evaluator) and (
        evaluate.executor is not None or evaluate.timeout is not None
    )
