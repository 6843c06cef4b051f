"""Batch sizes, offsets and archives must not pass for differences of algorithms."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from ribs.archives import CVTArchive, GridArchive, ProximityArchive
from ribs.emitters import EmitterBase
from ribs.schedulers import Scheduler

from ribs_eval import study
from ribs_eval.analysis import compare, read_elites, read_study

RANGES = [(0, 1)] * 2


class Uniform(EmitterBase):
    def __init__(self, archive, batch_size, seed):
        super().__init__(
            archive, solution_dim=3, bounds=None, lower_bounds=None, upper_bounds=None
        )
        self.batch_size, self.rng = batch_size, np.random.default_rng(seed)

    def ask(self):
        return self.rng.uniform(size=(self.batch_size, 3))


def search(domain, seed, batch=540, stream=0, make=None):
    archive = domain.archive(seed) if make is None else make(seed)
    return Scheduler(archive, [Uniform(archive, batch, [stream, seed])])


def run(folder, algorithms, offset=0, seeds=5, evaluations=2160):
    domain = study.Domain(
        lambda x: (x[:, 0], x[:, 1:]),
        solution_dim=3,
        ranges=RANGES,
        dims=(30, 30),
        qd_score_offset=offset,
    )
    options = {"seeds": seeds, "evaluations": evaluations, "jobs": 1, "progress": False}
    study.run_study(folder, {"d": domain}, algorithms, **options)
    return folder


BATCHES = {"small": partial(search, batch=30, stream=1), "large": search}
ROADS = {
    "folder": lambda folder: folder,
    "runs": read_study,
    "curves": partial(read_study, curves=True),
}


@pytest.fixture(scope="module")
def batches(tmp_path_factory):
    return run(tmp_path_factory.mktemp("batches"), BATCHES)


@pytest.mark.parametrize("road", ROADS)
def test_one_search_with_two_batch_sizes_ties(batches, road):
    with pytest.warns(UserWarning, match="batches of 540 and 30.*no significant"):
        result = compare(ROADS[road](batches))
    ratios = result.ratios.set_index("metric")
    auc, grid = ratios.loc["auc"], ratios.loc["auc_common_grid"]
    assert (auc["ratio"] > 1.1, auc["p"] < 0.001) == (True, True)
    curves = read_study(batches, curves=True).query("evaluations % 540 == 0")
    sums = curves.groupby("algorithm", observed=True)["qd_score"].sum()
    assert grid["ratio"] == pytest.approx(sums["large"] / sums["small"])
    assert grid["low"] < 1 < grid["high"]
    assert not (ratios["p_holm_all"] < 0.05).any()
    assert result.improvement["low"][0] < 0.5
    assert not any("sooner" in remark for remark in result.remarks)
    printed = result.tables()["ratios"].iloc[0]
    assert (printed["AUC ratio"][-3:], printed["AUC p"]) == ("(!)", "-")


def test_a_table_without_curves_still_gets_the_remark(batches):
    columns = ["algorithm", "seed", "auc", "qd_score", "evaluations", "iterations"]
    with pytest.warns(UserWarning, match="batches of 540 and 30.*Pass the curves"):
        result = compare(read_study(batches)[columns])
    assert np.isnan(result.ratios["p_holm_all"][0])
    assert "but is not significantly ahead" in repr(result)


def curve(batch, length, scale=1.0):
    x = np.arange(batch, length + 1, batch)
    scores = scale * (1 - np.exp(-x / 1000))
    return pd.DataFrame({"evaluations": x, "batch_size": batch, "qd_score": scores})


def curves(sizes, length):
    return pd.concat(
        curve(batch, length, scale).assign(
            algorithm=batch, seed=seed, qd_score_offset=0
        )
        for order, batch in zip([1, -1], sizes, strict=True)
        for seed, scale in enumerate([0.98, 0.99, 1, 1.01, 1.02][::order])
    )


@pytest.mark.filterwarnings("error")
def test_batch_sizes_that_hardly_matter_get_no_remark():
    assert "auc_common_grid" not in compare(curves([100, 50], 100_000)).summary


def test_batches_that_do_not_divide_each_other_tie_as_well():
    with pytest.warns(UserWarning, match="batches of 400 and 500"):
        ratios = compare(curves([500, 400], 2000)).ratios.set_index("metric")["ratio"]
    sums = [size * curve(size, 2000)["qd_score"].sum() for size in [400, 500]]
    assert ratios["auc"] == pytest.approx(sums[0] / sums[1])
    assert ratios["auc"] < 0.98
    assert ratios["auc_common_grid"] == pytest.approx(1, abs=0.002)


@pytest.mark.filterwarnings("ignore:.*batches")
def test_a_budget_inside_a_batch_favours_no_one():
    runs = curves([500, 20], 2000)
    ratios = compare(runs, budget=1700).ratios.set_index("metric")["ratio"]
    assert ratios[["auc_common_grid", "qd_score"]].tolist() == pytest.approx(
        [1, 1], 3e-3
    )
    with pytest.warns(UserWarning, match="read after 500 evaluations"):
        scores = compare(runs, budget=750).summary["qd_score"]
    assert scores.tolist() == pytest.approx([1 - np.exp(-0.5)] * 2)
    with pytest.raises(ValueError, match="no point in common"):
        compare(runs, budget=300)


@pytest.mark.filterwarnings("ignore:.*batches")
def test_a_large_first_batch_is_not_guessed_at():
    runs = curves([500, 20], 2000).query("algorithm == 500 or evaluations >= 1000")
    first = (runs["algorithm"] == 20) & (runs["evaluations"] == 1000)
    ratios = compare(
        runs.assign(batch_size=runs["batch_size"].mask(first, 1000))
    ).ratios
    assert ratios.set_index("metric")["ratio"]["auc_common_grid"] == pytest.approx(1)


@pytest.mark.filterwarnings("ignore:.*batches")
def test_a_speedup_allows_for_rounding_to_batches():
    def speedups(*batches):
        runs = pd.concat(
            curve(batch, 2000).assign(
                algorithm=name,
                seed=seed,
                qd_score=lambda c, pace=pace: pace * c["evaluations"],
            )
            for name, batch, pace in zip("abc", batches, [1, 1.15, 1], strict=False)
            for seed in range(5)
        )
        return compare(runs, reach=1100).reach.iloc[1][["speedup", "low", "high"]]

    assert speedups(20, 20, 500).tolist() == speedups(20, 20).tolist()
    for batches in [(20, 20), (500, 500), (500, 20), (20, 500)]:
        _, low, high = speedups(*batches)
        assert low < 1.15 < high


def test_corrected_scores_need_equal_repeats():
    runs = pd.DataFrame({"algorithm": ["a", "b"], "auc": 1, "reevaluations": [1, 16]})
    compare(runs)
    with pytest.raises(ValueError, match="unlike numbers of repeats"):
        compare(runs.assign(corrected_qd_score=1))


@pytest.mark.filterwarnings("ignore:.*batches")
def test_small_batches_do_not_reach_a_score_sooner():
    reach = compare(curves([500, 20], 2000), reach=0.5).reach
    assert reach["evaluations"].tolist() == [1000, 700]
    assert (reach["speedup"][1], reach["p"][1]) == (1, 1)


@pytest.mark.filterwarnings("ignore:.*batches")
@pytest.mark.parametrize("road", ROADS)
def test_rescoring_equals_running_with_that_offset(batches, tmp_path, road):
    expected = read_study(run(tmp_path, BATCHES, offset=-3, seeds=1))
    result = compare(ROADS[road](batches), offset={"d": -3})
    found = result.runs.query("seed == '0'")
    for name in ["auc", "qd_score", "qd_score_offset"]:
        np.testing.assert_allclose(found[name], expected[name])
    if road != "runs":
        np.testing.assert_allclose(
            found["auc_common_grid"], expected["auc_common_grid"]
        )
    settings = result.tables()["settings"].iloc[1].tolist()
    archive = "GridArchive 30 x 30 [0, 1] [0, 1]"
    assert settings == ["d", "large", "0-4", "2,160", "540", archive, "-3"]


def test_rescoring_makes_unlike_offsets_alike():
    logs = pd.DataFrame({"algorithm": ["a", "b"], "evaluations": 10, "batch_size": 10})
    logs = logs.assign(
        qd_score=[6, 36], qd_score_offset=[0, -10], coverage=0.3, cells=10
    )
    with pytest.raises(ValueError, match=r"unlike offsets.*offset="):
        compare(logs)
    assert compare(logs, offset=1).summary["auc"].tolist() == [30, 30]
    for column, message in [("cells", "num_elites"), ("qd_score_offset", "unknown")]:
        with pytest.raises(ValueError, match=message):
            compare(logs.drop(columns=column), offset=1)
    with pytest.raises(ValueError, match="curves to rescore the AUC"):
        compare(logs.assign(auc=1), offset=1)
    with pytest.raises(ValueError, match="the domain 'x', which has no runs"):
        compare(logs, offset={"x": 1})


def test_a_running_auc_is_no_curve_under_another_offset():
    logs = pd.DataFrame({"evaluations": [10, 20], "auc": [10, 30], "qd_score": [1, 2]})
    logs = logs.assign(algorithm="a", batch_size=10, qd_score_offset=0, num_elites=1)
    assert compare(logs, offset=-1).summary["auc"][0] == 50
    with pytest.raises(ValueError, match="no curve of 'auc'"):
        compare(logs, offset=-1, reach=30, reach_metric="auc")


def cvt(seed, spread=1, fixed=True):
    centroids = np.random.default_rng(0 if fixed else seed).uniform(0, spread, (200, 2))
    return CVTArchive(solution_dim=3, centroids=centroids, ranges=RANGES)


def proximity(seed, threshold):
    return ProximityArchive(
        solution_dim=3, measure_dim=2, k_neighbors=1, novelty_threshold=threshold
    )


UNLIKE = {
    "centroids": [cvt, partial(cvt, spread=2)],
    "thresholds": [partial(proximity, threshold=t) for t in (0.03, 0.06)],
}


@pytest.mark.filterwarnings("ignore:.*reference archive")
@pytest.mark.parametrize("kind", UNLIKE)
def test_unlike_archives_are_refused_and_can_be_scored_on_one(tmp_path, kind):
    makers = zip("ab", UNLIKE[kind], strict=True)
    algorithms = {name: partial(search, batch=60, make=make) for name, make in makers}
    folder = run(tmp_path, algorithms, seeds=2, evaluations=600)
    for road in ROADS.values():
        with pytest.raises(ValueError, match=r"unlike archives.*reference="):
            compare(road(folder))

    grid = partial(GridArchive, solution_dim=3, dims=(4, 4), ranges=RANGES)
    reference = grid(qd_score_offset=-1)
    with pytest.warns(UserWarning, match="still favour"):
        result = compare(folder, reference=reference)
    assert reference.empty
    assert "auc" not in result.summary
    pd.testing.assert_frame_equal(compare(result.runs).ratios, result.ratios)
    for row in result.runs.itertuples():
        elites = read_elites(folder, "d", row.algorithm, int(row.seed))
        archive = grid(qd_score_offset=-1)
        archive.add(elites["solution"], elites["objective"], elites["measures"])
        assert row.qd_score == pytest.approx(archive.stats.qd_score)
        assert row.coverage == archive.stats.coverage
    assert result.ratios["ratio"].tolist() == pytest.approx([1, 1], abs=0.06)
    for cells, count in [((4, 4), 16), (9, 9)]:
        assert {*compare(folder, reference=cells).runs["cells"]} == {count}

    # The same runs as format 1 stored them.
    for path in folder.glob("runs/*.npz"):
        with np.load(path) as stored:
            arrays = dict(stored)
        summary = json.loads(arrays["summary"].tobytes())
        del summary["archive_identity"]
        arrays["summary"] = np.frombuffer(json.dumps(summary).encode(), np.uint8)
        np.savez(path, **arrays)
    with pytest.warns(UserWarning, match=f"do not record their.*{kind}"):
        compare(folder)


@pytest.mark.filterwarnings("error")
def test_centroids_may_change_with_the_seed(tmp_path):
    same = partial(search, make=partial(cvt, fixed=False))
    folder = run(tmp_path, {"a": same, "b": same}, seeds=2, evaluations=1080)
    result = compare(folder)
    assert result.runs["archive"].nunique() == 2
    assert result.ratios["ratio"].tolist() == [1, 1, 1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": (4, 4, 4)}, "3 measures, but 'd' has 2"),
        ({"reference": (4, 0)}, "takes the cells"),
        ({"reference": proximity(0, 1)}, "takes the cells"),
        ({"reference": 10**6}, "at most 10,000"),
        ({"reference": {}}, "no entry for 'd'"),
        ({"reference": 9, "budget": 540}, "leave out budget="),
        ({"reference": (4, 4), "metrics": ["auc"]}, "no metric 'auc'"),
        ({"reference": (4, 4), "reach": 5}, "needs curves"),
        ({"offset": np.nan}, "finite number"),
    ],
)
def test_faulty_options_are_refused(batches, options, message):
    with pytest.raises(ValueError, match=message):
        compare(batches, **options)


@pytest.mark.filterwarnings("ignore:.*batches")
def test_a_folder_can_be_cut_to_a_budget(batches):
    expected = compare(read_study(batches, curves=True), budget=1080)
    result = compare(batches, budget=1080)
    pd.testing.assert_frame_equal(result.ratios, expected.ratios)
    assert "seconds" not in result.runs
