"""A study's folder, opened for one call of ``run_study``."""

import functools
import io
import json
from typing import Any

import numpy as np

from ribs_eval import _study_format as layout
from ribs_eval._atomic import remove_leftovers
from ribs_eval._messages import option
from ribs_eval._study_format import Arrays, RunKey, Summary
from ribs_eval.study._call import Call
from ribs_eval.study._domain import Domain
from ribs_eval.study._execution._work import Outcome
from ribs_eval.study._run._saved_state import FileChannel, read_header
from ribs_eval.study._versions import package_versions, upgrades

from ._files import REPLACED, STATE, RunFiles, some, write
from ._locks import Locks, Release
from ._names import Name, Names, remarks_on


class Store:
    """A folder, with one meaning of each name and one budget for each domain.

    Attributes:
        remarks: Warnings for the user.
    """

    def __init__(self, call: Call) -> None:
        self.remarks: list[str] = []
        self._call = call
        self._folder = folder = call.folder
        self._plan = {"seeds": call.seeds} | {
            kind: list(call.definitions[kind]) for kind in ["domains", "algorithms"]
        }
        self._files = functools.cache(functools.partial(RunFiles, folder))
        self._manifest_file = folder / layout.MANIFEST
        # Results come after the manifest, so look for them first.
        if (
            any(folder.glob(f"{layout.RUNS}/*.npz"))
            and not self._manifest_file.exists()
        ):
            raise ValueError(
                f"{folder} has results but no {layout.MANIFEST}, so their settings are "
                "unknown. Restore it, or use another folder."
            )
        self._locks = Locks(folder / ".locks")
        for part in ["", layout.RUNS, STATE, "centroids"]:
            remove_leftovers(folder / part)
        if not self._locks.work:
            self.remarks.append(
                f"The file system of {folder} has no working locks. Jobs that share "
                "it must do different shards, or some runs will be paid for twice."
            )

    def names(self, manifest: dict[str, Any] | None = None) -> Names:
        """Returns the names of this call, against the manifest as it is now."""
        manifest, call = manifest or self._manifest(), self._call
        keys = dict.fromkeys([*layout.planned_runs(manifest), *call.keys])
        planned = list(map(self._files, keys))
        return {
            (kind, text): Name(kind, text, call, manifest, planned)
            for kind, definitions in call.definitions.items()
            for text in definitions
        }

    def register(self, keys: list[RunKey], replayed: Names) -> None:
        """Adds the planned runs to the manifest, unless they conflict with it.

        Args:
            keys: The runs that are to be done.
            replayed: The names, with what replays have shown of them.
        """
        mine = list(map(self._files, keys))
        with self._locks.held("manifest"):
            manifest = self._manifest()
            before = json.dumps(manifest)
            names, outdated = self.names(manifest), self._incomplete(mine)
            for label, name in names.items():
                # Another process may have acted on the same finding meanwhile.
                if label in replayed and replayed[label].generation == name.generation:
                    name.finding = replayed[label].finding
                outdated |= name.outdated(mine)
            self._revisions = {label: name.enter() for label, name in names.items()}
            self._set_aside(outdated, self._merge_budgets(manifest, keys, outdated))
            self.remarks += remarks_on(names.values())
            self._merge_versions(manifest)
            if self._plan not in manifest["plans"]:
                manifest["plans"].append(self._plan)
            (self._folder / layout.RUNS).mkdir(exist_ok=True)
            if json.dumps(manifest) != before:
                text = json.dumps(manifest, indent=1) + "\n"
                write(self._manifest_file, text.encode())
        if damaged := [
            f.key for f in mine if f.result.exists() and not f.summary(verified=True)
        ]:
            self.remarks.append(f"Damaged results are made again: {some(damaged)}.")

    def _set_aside(
        self, outdated: dict[RunFiles, str], overshot: list[RunFiles]
    ) -> None:
        """Moves runs, or only their latest states, and says how much work that is."""
        smaller = "the budget is now less than their saved states have spent"
        by_cause: dict[str, list[RunFiles]] = {smaller: overshot} if overshot else {}
        for files, cause in outdated.items():
            by_cause.setdefault(cause, []).append(files)
        for cause, runs in by_cause.items():
            spent = sum(
                max((r["evaluations"] for r in f.records()), default=0) for f in runs
            )
            self.remarks.append(
                f"Set aside in {self._folder / REPLACED}: {len(runs)} "
                f"run{'s' * (len(runs) > 1)} with {spent:,} evaluations "
                f"({some([files.key for files in runs])}), as {cause}."
            )
            for files in runs:
                files.set_aside(only_unfinished=cause == smaller)

    def _manifest(self) -> dict[str, Any]:
        if self._manifest_file.exists():
            return layout.read_manifest(self._folder)
        return {
            "format_version": layout.FORMAT_VERSION,
            "evaluations": {},
            "versions": package_versions(),
            "plans": [],
            "parameters": {},
            "functions": {},
            "revisions": {kind: {} for kind in layout.KINDS},
            **{kind: {} for kind in layout.KINDS},
        }

    def _incomplete(self, mine: list[RunFiles]) -> dict[RunFiles, str]:
        """Returns the runs to redo for what only their search could have stored."""
        redo = {}
        lacking: dict[str, list[RunKey]] = {}
        for files in mine:
            if (summary := files.summary()) is None:
                continue
            wants = {
                f"the metric {name!r}": [name]
                for name in self._call.definitions["metrics"]
                if name not in summary["revisions"]["metrics"]
            }
            short = summary["evaluations"] < self._call.budgets[files.key.domain]
            if self._lacks_repeats(summary) and not (
                short or "solution" in summary["fields"]
            ):
                wants["the solutions to reevaluate"] = list(files.key[:2])
            points = self._call.options.corrected_points
            stored = summary["corrected_points"]
            if points not in (0, stored) and not (short and stored):
                wants[f"the elites of {points} corrected points"] = list(files.key[:2])
            choices = [self._call.on_change[n] for ns in wants.values() for n in ns]
            if "redo" in choices:
                redo[files] = f"they lack {' and '.join(wants)}"
                continue
            for what in wants:
                lacking.setdefault(what, []).append(files.key)
        self.remarks += [
            f"Stored runs lack {what}: {some(keys)}. To search again, pass "
            f"{option('on_change', 'redo')}."
            for what, keys in lacking.items()
        ]
        return redo

    def _merge_budgets(
        self,
        manifest: dict[str, Any],
        mine: list[RunKey],
        outdated: dict[RunFiles, str],
    ) -> list[RunFiles]:
        """Enters the budgets, and returns the unfinished runs that are past theirs."""
        overshot = []
        for key in dict.fromkeys([*layout.planned_runs(manifest), *mine]):
            budget, files = self._call.budgets.get(key.domain), self._files(key)
            former = manifest["evaluations"].get(key.domain, 0)
            if budget is None or budget >= former or files in outdated:
                continue
            summary, header = files.summary(), read_header(files.running)
            if summary and summary["evaluations"] > budget:
                raise ValueError(
                    f"{self._folder} holds runs of {summary['evaluations']:,} "
                    f"evaluations, not {budget:,}, on {key.domain!r}. Once a run has "
                    "finished, its budget can only grow. Use another folder, or "
                    "compare the curves at a smaller budget."
                )
            if header and (spent := header["evaluations"]) > budget:
                # Past the middle, it may as well be the new budget that is mistyped.
                if 2 * spent > former and not self._call.redoes(key):
                    raise ValueError(
                        f"{self._folder} holds unfinished runs of {spent:,} "
                        f"evaluations, not {budget:,}, on {key.domain!r}. Finish them "
                        f"with {former:,}, or pass {option('on_change', 'redo')} to "
                        "set their saved state aside."
                    )
                overshot.append(files)
        manifest["evaluations"].update(self._call.budgets)
        return overshot

    def _merge_versions(self, manifest: dict[str, Any]) -> None:
        versions = package_versions()
        if not any(
            self._files(k).result.exists() for k in layout.planned_runs(manifest)
        ):
            manifest["versions"] = versions
        if changes := upgrades(manifest["versions"], versions):
            self.remarks.append(
                f"{self._folder} was started with {', '.join(changes)}. New runs may "
                "differ from what those versions would give."
            )

    def revisions(self, key: RunKey) -> dict[str, dict[str, str]]:
        """Returns the revision of each name that a run depends on."""
        names = {"domains": [key.domain], "algorithms": [key.algorithm]}
        return {
            kind: {
                name: self._revisions[kind, name]
                for name in names.get(kind, self._call.definitions[kind])
            }
            for kind in layout.KINDS
        }

    def centroids(self, domain: Domain) -> np.ndarray:
        """Returns the cells for a count of centroids, placed once by k-means."""
        stem = layout.file_stem(str(domain.centroids), str(domain.ranges))
        path = self._folder / "centroids" / f"{stem}.npy"
        with self._locks.held("centroids"):
            if not path.exists():
                buffer = io.BytesIO()
                np.save(buffer, domain.archive().centroids)
                write(path, buffer.getvalue())
        try:
            return np.load(path)
        except (ValueError, EOFError) as error:
            raise ValueError(
                f"{path} is damaged. Delete it to have it redone."
            ) from error

    def _full_length(self, key: RunKey) -> Summary | None:
        summary = self._files(key).summary(verified=True)
        return (
            summary
            if summary and summary["evaluations"] >= self._call.budgets[key.domain]
            else None
        )

    def is_finished(self, key: RunKey) -> bool:
        """Whether the result is whole, and has all that can be added to it."""
        summary = self._full_length(key)
        return summary is not None and (
            not self._lacks_repeats(summary) or "solution" not in summary["fields"]
        )

    def _lacks_repeats(self, summary: Summary) -> bool:
        options = self._call.options
        return options.reevaluations > summary["reevaluations"] or (
            options.reevaluations > 0
            and options.corrected_by != summary["corrected_by"]
        )

    def searched(self, key: RunKey) -> tuple[Summary, Arrays] | None:
        """Returns the result of a run whose search is finished."""
        if self._full_length(key) is None:
            return None
        summary, arrays = layout.read_run(self._files(key).result, None)
        del summary["arrays"]
        return summary, arrays

    def state_files(self, key: RunKey) -> FileChannel:
        """Returns where a claimed run finds its saved state, and where it saves."""
        files = self._files(key)
        if (source := files.state()) is None:
            files.drop_state()
        files.failure.unlink(missing_ok=True)
        return FileChannel(source, files.running)

    def claim(self, key: RunKey) -> Release | None:
        """Reserves a run until release or exit; None if another process has it."""
        return self._locks.claim(self._files(key).result.stem)

    def save(self, key: RunKey, outcome: Outcome) -> None:
        """Stores a run's result, its state, and its error until an attempt succeeds."""
        files = self._files(key)
        if outcome.result:
            with self._locks.held("manifest"):
                self._check_still_meant(key)
                write(files.result, outcome.result)
            if outcome.state:
                write(files.final, outcome.state)
            else:
                files.final.unlink(missing_ok=True)
            files.running.unlink(missing_ok=True)
        elif outcome.state:
            write(files.running, outcome.state)
        if outcome.error:
            write(files.failure, outcome.error.encode(errors="backslashreplace"))

    def _check_still_meant(self, key: RunKey) -> None:
        manifest = layout.read_manifest(self._folder)
        for kind, name in layout.foreign_names(
            manifest, {"revisions": self.revisions(key)}
        ):
            raise ValueError(
                f"Another process has redefined the {kind[:-1]} {name!r} in "
                f"{self._folder}, so {key} is not stored."
            )
        if self._plan not in manifest["plans"]:  # Overwritten, for want of locks.
            self.register([], {})
