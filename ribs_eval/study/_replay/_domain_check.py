"""Checks a domain against a stored run, and the workers' copy against the original."""

import copy
from collections.abc import Callable
from functools import partial
from typing import Any

from ribs_eval._messages import warn
from ribs_eval._study_format import RunKey
from ribs_eval._typed_json import decode
from ribs_eval.study._domain import with_fields
from ribs_eval.study._evaluation._evaluator import Evaluator
from ribs_eval.study._execution._work import Outcome
from ribs_eval.study._execution._workers import ThisProcess, Workers
from ribs_eval.study._folder._files import RunFiles
from ribs_eval.study._folder._names import Name, Names
from ribs_eval.study._user_code._code import UserCode
from ribs_eval.study._user_code._variables import Variables
from ribs_eval.study._versions import upgrades

from ._comparison import ROUNDING, Comparison, agree, unlike
from ._replays import FEW, SECONDS_A_PASS, Replay, first_batch, key_of, probes
from ._trace import all_values


def check_domains(
    names: Names, code: dict[str, UserCode], due: list[RunKey], workers: Workers
) -> None:
    """Checks the domains with stored runs, and the copies that ``due`` runs get."""
    checks = []
    for domain, each in code.items():
        name = names["domains", domain]
        run, trace = _probed_run(name, domain)
        key = run.key if run else next((k for k in due if k.domain == domain), None)
        if key and (run or _is_copied(name, each)):
            checks.append(_DomainCheck(name, each, key, trace, run))
    outcomes = workers.do_all([check.replay for check in checks])
    for check, outcome in zip(checks, outcomes, strict=True):
        check.judge(outcome)


def _probed_run(name: Name, domain: str) -> tuple[RunFiles | None, dict[str, Any]]:
    readers = [RunFiles.trace]
    if not name.definition.value.stochastic:  # Elites have no seeds.
        readers.append(RunFiles.trace_of_elites)
    for read in readers if name.is_checked else []:
        for run in name.runs_to_replay(domain):
            if (trace := read(run)).get("probes"):
                return run, trace
    return None, {}


def _has_executor(code: UserCode) -> bool:
    evaluate = code.domain.evaluate
    return isinstance(evaluate, Evaluator) and (
        evaluate.executor is not None or evaluate.timeout is not None
    )


def _is_copied(name: Name, code: UserCode) -> bool:
    """Whether runs evaluate with a copy that could differ from the original."""
    if code.pickled:
        return not name.definition.is_bundled
    # The check opens the executor and a simulator once more, so only for a reason.
    return _has_executor(code) and Variables({"": code.domain.evaluate}).may_be_lost()


def _shown(values: list[Any]) -> str:
    return str([v if isinstance(v, str) else float(f"{v:.7g}") for v in values[:6]])


class _DomainCheck:
    """Replays the probes of a stored run, or else some solutions of a due run."""

    def __init__(
        self,
        name: Name,
        code: UserCode,
        key: RunKey,
        trace: dict[str, Any],
        run: RunFiles | None,
    ) -> None:
        if key.algorithm not in code.algorithms:
            trace["batches"] = []
            key = key._replace(algorithm=next(iter(code.algorithms)))
        self._name, self._code, self._key = name, code, key
        self._trace, self._run = trace, run
        stored = trace.get("probes", [])
        function = partial(
            probes,
            groups=list(filter(None, [stored[:FEW], stored[FEW:]])),
            gradient=trace.get("gradient"),
            seconds=SECONDS_A_PASS,
        )
        self.replay = Replay(code.pickled or code, key, function)

    def judge(self, outcome: Outcome) -> None:
        """Fills in the domain's finding, or raises ValueError at a faulty copy."""
        if outcome.error:
            if self._run:  # Otherwise the runs themselves will report it.
                self._name.finding.failed(outcome.error)
            return
        seen = outcome.observed
        repeats = not _is_copied(self._name, self._code) or self._check_copy(seen)
        if self._run:
            self._compare(self._run, seen, repeats=repeats)

    def _here(self, function: Callable[..., Any], other_seed: int = 0) -> Outcome:
        """Calls a function on the user's own objects, without an executor's copies."""
        code = self._code._replace(reset=None)
        if _has_executor(code):
            alone: Any = copy.copy(code.domain.evaluate)
            alone.executor = alone.timeout = None
            code = code._replace(domain=with_fields(code.domain, evaluate=alone))
        key = self._key._replace(seed=self._key.seed + other_seed)
        return ThisProcess(None).do_all([Replay(code, key, function)])[0]

    def _check_copy(self, seen: dict[str, Any]) -> bool:
        """Refuses a copy that is unlike the original. False if that cannot be told."""
        groups, theirs = seen["groups"], seen["values"]
        ours = self._here(partial(probes, groups=groups))
        subject = f"The workers' copy of {self._name}"
        if ours.error:
            warn(
                f"{subject} cannot be compared with the original, which fails in this "
                f"process with {ours.error.splitlines()[0]}"
            )
            return True
        values = ours.observed["values"]
        if not (differing := unlike(values, theirs, ROUNDING)):
            return True
        # Twice in one go, as generators are rewound between calls of _here.
        again = self._here(partial(probes, groups=[groups[0][:1]] * 2))
        if again.error or unlike(values, again.observed["values"], ROUNDING):
            return False
        found = (
            f"{subject} gives {_shown(theirs[differing[0]])} where the original gives "
            f"{_shown(values[differing[0]])}."
        )
        if causes := upgrades(ours.observed["with"], seen["with"]):
            warn(f"{found} The likely cause is {', '.join(causes)}.")
            return False
        raise ValueError(
            f"{found} A copy of a simulator may lose what the script set on it, and "
            "workers import your modules afresh. Make and set up the simulator in an "
            "Evaluator's setup, and pass values with functools.partial. Or pass "
            "jobs=1, with no timeout and no executor."
        )

    def _compare(self, run: RunFiles, seen: dict[str, Any], *, repeats: bool) -> None:
        trace, values = self._trace, seen["values"]
        expected = {key_of(probe): probe["values"] for probe in trace["probes"]}
        if "of_elites" in trace and not any(row[0] for row in values.values()):
            # The function only describes, and the algorithm scored, as in self-play.
            expected = {probe: [0.0, *row[1:]] for probe, row in expected.items()}
        if gradient := trace.get("gradient"):
            expected["the jacobian"] = gradient["values"]
        causes = upgrades(trace["with"], seen["with"])
        comparison = Comparison(self._name, expected, values, causes)
        if not (differing := comparison.differing):
            return
        near = not unlike(expected, values, ROUNDING)
        if near or not (repeats and self._repeats(seen, differing)):
            same = self._first_batch_agrees()
            if same is None and not near:
                self._name.finding.doubt = (
                    "its function does not repeat itself: the same solution and seed "
                    "give different results. Pass stochastic=True, and draw all noise "
                    "from each solution's seed"
                )
            if same is not False:
                return
        if (first := differing[0]) == "the jacobian":
            comparison.judge(run, "its jacobian gives other gradients")
        else:
            old, new = _shown(expected[first]), _shown(values[first])
            comparison.judge(run, f"a stored solution gave {old} and now gives {new}")

    def _repeats(self, seen: dict[str, Any], differing: list[str]) -> bool:
        """Whether probes give the same in another batch, with other global seeds."""
        tried = [probe for group in seen["groups"] for probe in group]
        if len(seen["groups"]) == 1:
            chosen = sorted(tried, key=lambda p: key_of(p) not in differing)[:2]
            tried = [probe for probe in tried if probe in chosen]
        again = self._here(partial(probes, groups=[tried[::-1]]), other_seed=1)
        return bool(again.error) or not unlike(
            seen["values"], again.observed["values"], ROUNDING
        )

    def _first_batch_agrees(self) -> bool | None:
        """Whether a whole batch gives what it did; None if that cannot be told."""
        stored: dict[str, Any] = next(iter(self._trace.get("batches", [])), {})
        if not stored.get("results") or stored["seconds"] > SECONDS_A_PASS:
            return None
        if self._code.domain.on_failure == "skip" and _has_executor(self._code):
            return None  # The batch may hold a solution that would crash this process.
        seen = self._here(partial(first_batch, budget=self._trace["budget"])).observed
        if not seen or not agree(stored["solutions"], seen["solutions"]):
            return None
        results = [decode(stored["results"].get(n)) for n in ["objective", "measures"]]
        new, again = seen["passes"]
        if all(map(agree, all_values(*results), new)):
            return True
        return False if all(map(agree, new, again)) else None
