"""Reads the folder that a study wrote."""

import os
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ribs_eval import _study_format as layout
from ribs_eval._messages import listing
from ribs_eval._metrics import ARCHIVE_METRICS, metric
from ribs_eval._study_format import PARAMETER_PREFIX, Arrays, RunKey, Summary

from ._compare._batches import area_columns

_KEYS = list(RunKey._fields)
_SETTINGS = ["archive", "qd_score_offset", "stochastic"]
_EXAMPLES = 3


def open_manifest(folder: str | os.PathLike[str]) -> tuple[Path, dict[str, Any]]:
    """Returns a study's path and its manifest."""
    path = Path(folder).expanduser()
    if not (path / layout.MANIFEST).is_file():
        raise ValueError(
            f"{path} is not a study: it has no {layout.MANIFEST}. Give the folder that "
            "`ribs-eval bench --out` or run_study wrote."
        )
    return path, layout.read_manifest(path)


def _faults(summary: Summary, arrays: Arrays) -> Iterator[str]:
    """Yields what a file lacks, and where the arrays read disagree with the rest.

    The zip's checksums do not show an edit, as saving it again renews them.
    """
    contents = layout.CONTENTS.get(summary["format_version"])
    if contents is None:
        raise ValueError("a newer ribs_eval wrote it")
    figures = {*contents.figures, *contents.curves}
    rows = [*summary["fields"].values()]
    if summary["reevaluations"]:
        figures |= {*contents.corrected_figures}
        rows += contents.corrected_arrays
    finals = {name: summary.get(name) for name in contents.curves}
    finals |= {f"metric_{i}": v for i, v in enumerate(summary["metrics"].values())}
    if summary["reevaluations"] and summary["corrected_points"]:
        figures.add("corrected_auc")
        finals |= {name: summary.get(name) for name in layout.CORRECTED_CURVES}
    lacking = (figures - {*summary}) | ({*finals, *rows} - {*summary["arrays"]})
    if lacking:
        yield f"it lacks {listing(sorted(lacking))}"

    for name in filter(arrays.__contains__, finals):
        curve = arrays[name]
        if curve.shape != (summary["iterations"],):
            yield f"{name!r} does not have a value for each iteration"
        if name.startswith("metric_"):  # It may skip iterations.
            curve = np.append(np.nan, curve[~np.isnan(curve)])
        if not np.isclose(curve[-1], np.float64(finals[name]), atol=0, equal_nan=True):
            yield f"{name!r} does not end as the summary says"
    if {"evaluations", "qd_score"} <= {*arrays}:
        areas = np.diff(arrays["evaluations"], prepend=0) * arrays["qd_score"]
        if not abs(areas.sum() - summary["auc"]) <= 1e-9 * np.abs(areas).sum():
            yield "the AUC is not that of its curve"
    tables = [arrays[n] for n in rows if n in arrays and not n.startswith("json_")]
    if len({table.shape[:1] for table in tables}) > 1:
        yield "its arrays have different numbers of elites"


def read_result(
    folder: Path, key: RunKey, names: Iterable[str] | None
) -> tuple[Summary, Arrays]:
    """Returns a run's summary and the named arrays, or with None all of them."""
    path = layout.result_path(folder, key)
    summary, arrays = layout.read_run(path, names)
    try:
        fault = next(_faults(summary, arrays), None)
    except (AttributeError, IndexError, TypeError, ValueError) as error:
        fault = str(error)
    if fault:
        raise ValueError(
            f"{path} is damaged ({fault}). Delete it, and run the study again."
        )
    if (stored := layout.run_key(summary)) != key:
        raise ValueError(
            f"{path} should hold {key} but holds {stored}. Run the study again to "
            "redo it."
        )
    return summary, arrays


def _examples(keys: list[RunKey]) -> str:
    rest = f"; and {len(keys) - _EXAMPLES} more" if len(keys) > _EXAMPLES else ""
    return "; ".join(map(str, keys[:_EXAMPLES])) + rest


class StudyFolder:
    """The runs of a study, read one at a time.

    Attributes:
        keys: The finished runs. A run's place among them is its row.
        own_metrics: The names of the user's metrics.
        curve_names: The metrics that have curves.
        remarks: Sentences on the runs that are left out, or unlike the others.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.path, self.manifest = open_manifest(folder)
        planned = layout.planned_runs(self.manifest)
        paths = {key: layout.result_path(self.path, key) for key in planned}
        present = set((self.path / layout.RUNS).glob("[!.]*.npz"))
        finished = [key for key in planned if paths[key] in present]
        found = {k: self.read(k, ["evaluations", "qd_score"])[0] for k in finished}
        self.remarks = [*self._absent([key for key in planned if key not in found])]
        foreign = [k for k in found if layout.foreign_names(self.manifest, found[k])]
        if foreign:
            self.remarks.append(
                f"Runs made with another definition of a name than {layout.MANIFEST} "
                f"has are left out: {_examples(foreign)}."
            )
        self.keys = [key for key in found if key not in foreign]
        self._summaries = summaries = [found[key] for key in self.keys]
        if not self.keys:
            reason = " ".join(self.remarks[:1])
            raise ValueError(f"{self.path} has no finished run. {reason}")
        if strays := sorted(path.name for path in present - {*paths.values()}):
            self.remarks.append(
                f"Results that {layout.MANIFEST} does not list are left out: "
                f"{listing(strays, _EXAMPLES)}. To add them, run their study on this "
                "folder."
            )
        self.remarks += self._differences()
        self.own_metrics = [*dict.fromkeys(n for s in summaries for n in s["metrics"])]
        self.curve_names = [*ARCHIVE_METRICS, "wall_seconds", *self.own_metrics]
        self._corrected = any("corrected_auc" in summary for summary in summaries)
        self.curve_names += layout.CORRECTED_CURVES if self._corrected else []

    def _absent(self, keys: list[RunKey]) -> Iterator[str]:
        """Yields a sentence for each error, and one for the runs not yet done."""
        by_error: dict[str | None, list[RunKey]] = defaultdict(list)
        for key in keys:
            try:
                text = layout.failure_path(self.path, key).read_text(encoding="utf-8")
                by_error[text.partition("\n")[0]].append(key)
            except FileNotFoundError:
                by_error[None].append(key)
        for error, group in by_error.items():
            if error is None:
                yield f"Runs that have not finished are left out: {_examples(group)}."
            else:
                yield f"Runs that failed are left out: {_examples(group)}. {error}"

    def _differences(self) -> Iterator[str]:
        summaries = self._summaries
        for package, numbers in pd.DataFrame(s["versions"] for s in summaries).items():
            if numbers.nunique() > 1:
                yield (
                    f"The runs were made with different versions of {package}: "
                    f"{listing(numbers.dropna().unique())}."
                )
        counts = pd.DataFrame(
            summaries, columns=["domain", "evaluations", "reevaluations", "late_points"]
        )
        for domain, runs in counts.groupby("domain", sort=False):
            for name in ["evaluations", "reevaluations"]:
                if (low := runs[name].min()) < (high := runs[name].max()):
                    yield (
                        f"The runs on {domain!r} have from {low:,} to {high:,} {name}. "
                        f"To even them out, run all of the study with {high:,}."
                    )
            if 0 < (late := runs["late_points"].count()) < len(runs):
                yield (
                    f"{late} of the {len(runs)} runs on {domain!r} went on from a "
                    "smaller budget and have later corrected points, which favours "
                    "their corrected_auc. Compare corrected_qd_score instead."
                )
            budget = self.manifest["evaluations"].get(domain, 0)
            if runs["evaluations"].max() < budget:
                yield (
                    f"No run on {domain!r} has reached the latest budget of {budget:,} "
                    "evaluations, so the results are those of an earlier one."
                )

    def read(self, key: RunKey, names: Iterable[str] = ()) -> tuple[Summary, Arrays]:
        """Returns a run's summary and the named arrays."""
        summary, arrays = read_result(self.path, key, names)
        if latest := self.manifest.get("measure_names", {}).get(key.domain):
            summary["measure_names"] = latest
        domain = self.manifest["domains"].get(key.domain, {})
        settings = domain.get("settings")
        if not isinstance(settings, dict):  # Formats 1 and 2 have no such level.
            settings = domain
        summary["stochastic"] = settings.get("stochastic") == "True"
        return summary, arrays

    def _archives(self) -> Iterator[str]:
        """Yields for each run what must be equal for its scores to compare."""
        known = defaultdict(set)
        for s in self._summaries:
            known[s["domain"], s["archive"]].add(s.get("archive_identity"))
        for s in self._summaries:
            # Format 1 noted none, which must not set its runs apart from later seeds.
            identities = known[s["domain"], s["archive"]]
            unknown = None in identities and len(identities) <= 2
            identity = "" if unknown else s.get("archive_identity", "")
            head, bracket, ranges = s["archive"].partition(" [")
            yield f"{head} {identity}".rstrip() + bracket + ranges

    def table(self) -> pd.DataFrame:
        """Returns one row for each run."""
        summaries, columns = self._summaries, [*_KEYS, *layout.COLUMNS]
        added = ["failures", "stochastic"]
        if any(summary["first_failure"] for summary in summaries):
            added.append("first_failure")
        if any(summary["reevaluations"] for summary in summaries):
            columns += layout.CORRECTED_COLUMNS
            added += ["own_cell_share", "failed_reevaluations", "corrected_by"]
        if self._corrected:
            added += ["corrected_auc", "corrected_points"]
        # A user's metric may have had one of these names before we did.
        columns += [name for name in added if name not in self.own_metrics]
        table = pd.DataFrame(summaries, columns=columns)
        table["archive"] = list(self._archives())
        table["function"] = table["algorithm"].map(self.manifest["functions"])
        own = pd.DataFrame([summary["metrics"] for summary in summaries], dtype=float)
        parameters = self.manifest["parameters"]
        swept = pd.DataFrame([parameters.get(key.algorithm, {}) for key in self.keys])
        return pd.concat([table, own, swept.add_prefix(PARAMETER_PREFIX)], axis=1)

    def curves(self, row: int, names: Iterable[str]) -> Arrays:
        """Returns a run's evaluations, batch sizes and named curves; NaN if unknown."""
        summary, names = self._summaries[row], ["evaluations", *names]
        stored = {n: n for n in summary["arrays"] if n not in self.own_metrics}
        stored |= {name: f"metric_{i}" for i, name in enumerate(summary["metrics"])}
        _, arrays = self.read(self.keys[row], {stored[n] for n in names if n in stored})
        missing = np.full(summary["iterations"], np.nan)
        curves = {n: arrays[stored[n]] if n in stored else missing for n in names}
        return curves | {"batch_size": np.diff(curves["evaluations"], prepend=0)}

    def points(self, *, wall_clock: bool) -> pd.DataFrame:
        """Returns one row for each iteration of each run."""
        table = self.table()
        swept = [name for name in table if name.startswith(PARAMETER_PREFIX)]
        # Categories and one allocation keep ten million rows within a gigabyte.
        settings = [n for n in [*_SETTINGS, *swept] if n not in self.own_metrics]
        labels = table[[*_KEYS, *settings]].copy()
        for name in labels.select_dtypes(exclude=["number", "bool"]):
            labels[name] = pd.Categorical(labels[name], labels[name].dropna().unique())
        lengths = table["iterations"].to_numpy()
        names = [*layout.CURVES, "batch_size", *["wall_seconds"] * wall_clock]
        values = {name: np.empty(lengths.sum(), metric(name).dtype) for name in names}
        # These have NaN where they skip iterations.
        for name in [*layout.CORRECTED_CURVES * self._corrected, *self.own_metrics]:
            values[name] = np.empty(lengths.sum())
        for row, end in enumerate(lengths.cumsum()):
            for name, curve in self.curves(row, values).items():
                values[name][end - len(curve) : end] = curve
        columns = {name: labels[name].array.repeat(lengths) for name in labels} | values
        order = [*_KEYS, *values, *settings]
        return pd.DataFrame({name: columns[name] for name in order}, copy=False)


def read_study(
    folder: str | os.PathLike[str], *, curves: bool = False, wall_clock: bool = False
) -> pd.DataFrame:
    """Reads a study's folder as a tidy table. Nothing is unpickled.

    Runs that failed or have not finished are left out, with a warning.

    Args:
        folder: What ``run_study`` or ``ribs-eval bench`` wrote.
        curves: Whether to give a row for each iteration rather than for each run.
        wall_clock: Whether curves get ``wall_seconds``, the one column that differs
            between two runs of a seed.

    Returns:
        The columns ``domain``, ``algorithm``, ``seed``, ``evaluations``, ``qd_score``,
        ``coverage``, ``num_elites``, ``obj_max``, ``archive`` (its type, size and
        ranges), ``qd_score_offset``, ``stochastic``, the study's own metrics, and
        ``param_NAME`` for the algorithms' parameters. A row for an iteration also has
        ``batch_size``.

        A row for a run has the final values, and also ``auc``, ``iterations``,
        ``cells``, ``seconds`` (CPU time), ``wall_seconds`` and ``function`` (the name
        of the algorithm's function, under any ``partial``). For :func:`compare` it has
        the median ``batch_size``, ``auc_common_grid`` (the AUC at the evaluations of
        the domain's coarsest run) and ``elites_auc`` (the area under ``num_elites``).
        ``failures`` counts skipped evaluations; if any run has some, ``first_failure``
        is the first traceback.

        In a reevaluated study it also has ``corrected_qd_score``,
        ``corrected_coverage``, ``corrected_num_elites``, ``corrected_obj_max``,
        ``objective_std``, ``measures_std``, ``own_cell_share`` (on a grid or a CVT),
        ``reevaluations``, ``corrected_by``, ``extra_evaluations`` and
        ``failed_reevaluations``. With ``corrected_points`` it has that number and
        ``corrected_auc``, and curves have the four corrected scores at those points.

    Raises:
        ValueError: The folder is no study, has a newer format or no finished run, or
            holds a damaged file.
    """
    study = StudyFolder(folder)
    for remark in study.remarks:
        warnings.warn(remark, stacklevel=2)
    if curves:
        return study.points(wall_clock=wall_clock)
    table = study.table()
    return table.join(area_columns(table, study.curves))
