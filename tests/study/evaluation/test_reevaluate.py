import dataclasses

import numpy as np
import pytest
from ribs import archives
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, analysis, study

SEEN = []


def shaky(x, seeds):
    noise = np.array([np.random.default_rng(seed).normal(size=3) for seed in seeds])
    objective, measures = 50 + x[:, 2] + 5 * noise[:, 0], x[:, :2] + 0.3 * noise[:, 1:]
    SEEN.extend(zip(x.copy(), seeds, objective, measures, strict=True))
    return objective, measures


DOMAIN = study.Domain(
    shaky,
    solution_dim=3,
    ranges=[(-2, 2)] * 2,
    dims=[4, 4],
    stochastic=True,
    qd_score_offset=-10,
)


def search(domain, seed, archive=None):
    archive = domain.archive(seed) if archive is None else archive
    emitter = GaussianEmitter(
        archive, x0=domain.x0, sigma=0.5, batch_size=20, seed=seed
    )
    return Scheduler(archive, [emitter])


@pytest.fixture
def noisy_run(run):
    def noisy_run(algorithms=(search,), domain=DOMAIN, **options):
        SEEN.clear()
        return run(
            algorithms,
            {"d": domain},
            **{"seeds": [3], "evaluations": 200, "on_change": "keep"} | options,
        )

    return noisy_run


def test_corrected_scores_follow_their_definition(noisy_run, tmp_path):
    noisy_run(reevaluations=6)
    (row,) = analysis.read_study(tmp_path).itertuples()
    elites = analysis.read_elites(tmp_path, "d", "search", 3)
    assert (row.evaluations, row.extra_evaluations) == (200, 6 * row.num_elites)
    assert len({seed for _, seed, *_ in SEEN}) == len(SEEN) == 200 + 6 * row.num_elites

    cells, spreads = {}, []
    for solution in elites["solution"]:
        again = np.array(
            [[f, *m] for x, _, f, m in SEEN[200:] if (x == solution).all()]
        )
        mean = again.mean(axis=0)
        cell = tuple(np.clip(np.floor(mean[1:]), -2, 1))
        cells[cell] = max(cells.get(cell, -np.inf), mean[0])
        spreads.append(again.std(axis=0, ddof=1))
    spreads = np.array(spreads)
    assert row.corrected_qd_score == pytest.approx(sum(f + 10 for f in cells.values()))
    assert row.corrected_qd_score < row.qd_score
    assert row.corrected_coverage == len(cells) / 16
    assert row.corrected_obj_max == pytest.approx(max(cells.values()))
    assert row.objective_std == pytest.approx(spreads[:, 0].mean())
    assert row.measures_std == pytest.approx(spreads[:, 1:].mean() / 4)
    np.testing.assert_allclose(elites["objective_std"], spreads[:, 0])


def test_seeds_follow_from_the_runs_seed_and_the_evaluations_number(
    noisy_run, tmp_path
):
    def seeds(algorithm, seed):
        noisy_run(
            [algorithm], seeds=[seed], folder=tmp_path / f"{algorithm}{seed}"[-9:]
        )
        return [seed for _, seed, *_ in SEEN]

    assert seeds(search, 0) == seeds("map_elites", 0)
    assert all(type(seed) is int and 0 <= seed < 2**31 for seed in seeds(search, 2))
    assert not {*seeds(search, 3)} & {*seeds(search, 4)}


def proximity(domain, seed):
    archive = archives.ProximityArchive(
        solution_dim=3, measure_dim=2, k_neighbors=2, novelty_threshold=0.5, seed=seed
    )
    return search(domain, seed, archive)


@pytest.mark.parametrize(
    ("algorithm", "domain"),
    [
        (search, DOMAIN),
        (search, dataclasses.replace(DOMAIN, dims=None, centroids=12)),
        (proximity, DOMAIN),
    ],
)
def test_repeats_are_added_without_searching_again(
    noisy_run, figures, tmp_path, algorithm, domain
):
    noisy_run([algorithm], domain, folder=tmp_path / "at once", reevaluations=5)
    noisy_run([algorithm], domain, folder=tmp_path / "later", checkpoint_seconds=None)
    (elites,) = analysis.read_study(tmp_path / "later")["num_elites"]
    for repeats, added in [(1, 1), (5, 4), (5, 0), (2, 0)]:
        done = noisy_run(
            [algorithm], domain, folder=tmp_path / "later", reevaluations=repeats
        )
        assert (done, len(SEEN)) == (bool(added), added * elites)
    assert figures(tmp_path / "later") == figures(tmp_path / "at once")


def test_a_plain_loop_gets_the_same_figures(noisy_run, tmp_path):
    noisy_run(reevaluations=4)
    elites = analysis.read_elites(tmp_path, "d", "search", 3)
    archive = DOMAIN.archive(extra_fields={"tag": ((), int)})
    for x, f, m in zip(
        *(elites[k] for k in ["solution", "objective", "measures"]), strict=True
    ):
        archive.add_single(x, f, m, tag=7)
    for evaluate in [DOMAIN, shaky]:
        result = study.reevaluate(NashArchive(archive), evaluate, 4, seed=3)
        row = analysis.read_study(tmp_path).iloc[0]
        for name in result.keys() - {"archive", "elites"}:
            assert result[name] == pytest.approx(row[name]), name
    assert set(result["archive"].data("tag")) == {7}
    np.testing.assert_array_equal(archive.data("objective"), elites["objective"])


def test_without_noise_nothing_is_corrected(run, tmp_path):
    run(["cma_mae"], reevaluations=2)
    runs = analysis.read_study(tmp_path)
    np.testing.assert_allclose(runs["corrected_qd_score"], runs["qd_score"])
    assert not runs["objective_std"].any()


def test_an_empty_archive_scores_nothing():
    result = study.reevaluate(DOMAIN.archive(), DOMAIN, 3)
    assert (result["corrected_qd_score"], result["extra_evaluations"]) == (0, 0)


@pytest.mark.filterwarnings("ignore:The stored runs")
def test_a_failed_reevaluation_does_not_cost_the_search(noisy_run, notes, tmp_path):
    def fragile(x, seeds):
        if len(x) != 20 and not notes.seeds():
            return np.full(len(x), np.nan), x[:, :2]
        return shaky(x, seeds)

    options = {"reevaluations": 2, "checkpoint_seconds": None, "keep_solutions": False}
    domain = dataclasses.replace(DOMAIN, evaluate=fragile)
    with pytest.raises(study.FailedRuns, match=r"evaluated again.*finite"):
        noisy_run(domain=domain, **options)
    notes.add([1])
    assert noisy_run(domain=domain, **options) == 1
    assert len(SEEN) == analysis.read_study(tmp_path)["extra_evaluations"][0]


def test_runs_without_solutions_are_redone_only_on_request(noisy_run, tmp_path):
    noisy_run(keep_solutions=False)
    with pytest.warns(UserWarning, match="lack the solutions to reevaluate"):
        assert noisy_run(reevaluations=2) == 0
    assert noisy_run(reevaluations=2, on_change="redo", keep_solutions=False) == 1
    assert analysis.read_study(tmp_path)["reevaluations"].tolist() == [2]
    assert noisy_run(reevaluations=2) == 0


@pytest.mark.parametrize("cells", [{}, {"dims": None, "centroids": [[0, 0], [1, 1]]}])
def test_a_threshold_keeps_no_elite_out_of_the_corrected_archive(cells):
    domain = dataclasses.replace(DOMAIN, **cells)
    archive = domain.archive(
        learning_rate=0.1, threshold_min=99, extra_fields={"tag": ((), int)}
    )
    archive.add_single([0, 0, 0], 100, [0, 0], tag=1)
    result = study.reevaluate(archive, domain, 20)
    assert result["corrected_qd_score"] == pytest.approx(60, abs=4)
