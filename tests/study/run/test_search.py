import dataclasses

import numpy as np
import pytest
from ribs import archives
from ribs.emitters import GaussianEmitter, GradientOperatorEmitter
from ribs.schedulers import BanditScheduler, Scheduler

from ribs_eval import analysis, study
from ribs_eval.study._evaluation._calls import Calls
from ribs_eval.study._run._result import result_of
from ribs_eval.study._run._search import Search

DOMAIN = study.sphere(6, (8, 8))


def run_loop(scheduler, domain, budget):
    with Calls(domain.evaluate, domain.stochastic, seed=0).opened() as calls:
        search = Search(lambda domain, seed: scheduler, domain, 0, calls, budget)
        while not search.finished:
            search.step({})
    return result_of(search, domain)


def gaussian(archive, batch_size, seed=0):
    return GaussianEmitter(
        archive, x0=DOMAIN.x0, sigma=0.5, batch_size=batch_size, seed=seed
    )


def plain(batch_size, archive=None):
    archive = DOMAIN.archive(0) if archive is None else archive
    return Scheduler(archive, [gaussian(archive, batch_size)])


def counted():
    sizes = []

    def evaluate(x):
        sizes.append(len(x))
        return DOMAIN.evaluate(x)

    return dataclasses.replace(DOMAIN, evaluate=evaluate), sizes


@pytest.mark.parametrize("make", [study.map_elites, study.cma_mae])
def test_a_study_equals_a_loop_written_by_hand(make, run, tmp_path):
    run([make], seeds=[7], evaluations=3 * 540)
    scheduler, scores = make(DOMAIN, 7), []
    for _ in range(3):
        scheduler.tell(*DOMAIN.evaluate(scheduler.ask()))
        scores.append(scheduler.result_archive.data("objective").sum())
    (row,) = analysis.read_study(tmp_path).itertuples()
    assert row.auc == pytest.approx(540 * sum(scores), rel=1e-12)
    assert row.qd_score == pytest.approx(scores[-1], rel=1e-12)
    assert row.coverage == len(scheduler.result_archive) / 64


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("batch_size", "expected"), [(25, [25] * 4), (30, [30, 30, 30, 10]), (500, [100])]
)
def test_exactly_the_budget_is_evaluated(batch_size, expected):
    domain, sizes = counted()
    summary, arrays = run_loop(plain(batch_size), domain, 100)
    assert sizes == expected
    assert arrays["evaluations"].tolist() == np.cumsum(expected).tolist()
    assert summary["auc"] == pytest.approx(arrays["qd_score"] @ expected)


def test_a_cut_batch_scores_only_the_solutions_that_fit():
    solutions = plain(500).ask()[:100]
    archive = DOMAIN.archive()
    archive.add(solutions, *DOMAIN.evaluate(solutions))
    summary, _ = run_loop(plain(500), DOMAIN, 100)
    assert summary["qd_score"] == pytest.approx(archive.data("objective").sum())


def dqd():
    archive = DOMAIN.archive(0)
    emitter = GradientOperatorEmitter(
        archive,
        x0=DOMAIN.x0,
        sigma=0.5,
        sigma_g=0.5,
        measure_gradients=True,
        batch_size=10,
        seed=0,
    )
    return Scheduler(archive, [emitter])


@pytest.mark.parametrize("budget", [40, 45, 50, 55])
def test_gradient_evaluations_count_towards_the_budget(budget):
    domain, sizes = counted()
    _, arrays = run_loop(dqd(), domain, budget)
    assert sum(sizes) == budget
    assert arrays["evaluations"].tolist() == sorted({20, 40, budget})


def test_dqd_needs_a_jacobian():
    with pytest.raises(ValueError, match="jacobian"):
        run_loop(dqd(), dataclasses.replace(DOMAIN, jacobian=None), 100)


def test_effort_follows_the_active_emitters():
    archive = DOMAIN.archive(0)
    pool = [gaussian(archive, 10, seed) for seed in range(3)]
    pool[0].label = "first"
    scheduler = BanditScheduler(archive, pool, num_active=1)
    summary, arrays = run_loop(scheduler, DOMAIN, 100)
    assert summary["emitters"] == ["first", "GaussianEmitter", "GaussianEmitter"]
    assert arrays["emitter_effort"].sum() == 100
    assert arrays["emitter_effort"][0].tolist() == [10, 0, 0]
    assert arrays["emitter_effort"][90].tolist() == (10 * scheduler.active).tolist()


def test_archives_that_grow_or_move_are_alike_between_seeds(run, tmp_path):
    def on(make):
        def algorithm(domain, seed):
            archive = make(domain, seed)
            return Scheduler(archive, [gaussian(archive, 20, seed)])

        return algorithm

    def proximity(domain, seed):
        return archives.ProximityArchive(
            solution_dim=6, measure_dim=2, k_neighbors=3, novelty_threshold=1, seed=seed
        )

    def sliding(domain, seed):
        return archives.SlidingBoundariesArchive(
            solution_dim=6, dims=[5, 5], ranges=domain.ranges, seed=seed
        )

    run({"proximity": on(proximity), "sliding": on(sliding)}, evaluations=130)
    runs = analysis.read_study(tmp_path)
    assert runs["cells"].nunique() == 3
    for _, alike in runs.groupby("algorithm"):
        assert analysis.compare(alike).summary["runs"].tolist() == [2]
    with pytest.raises(ValueError, match="unlike archives"):
        analysis.compare(runs)


def test_a_filled_archive_is_refused():
    archive = DOMAIN.archive(0)
    archive.add_single(DOMAIN.x0, 1.0, [0, 0])
    with pytest.raises(ValueError, match="initial_solutions"):
        run_loop(plain(10, archive), DOMAIN, 100)


@pytest.mark.filterwarnings("ignore:`archive` was empty")
def test_a_scheduler_that_gives_nothing_ends_the_run():
    class Idle(GaussianEmitter):
        def ask(self):
            return np.empty((0, 6))

    archive = DOMAIN.archive(0)
    scheduler = Scheduler(archive, [Idle(archive, x0=DOMAIN.x0, sigma=1)])
    with pytest.raises(ValueError, match="empty batches"):
        run_loop(scheduler, DOMAIN, 100)


def test_wrong_returns_are_named():
    with pytest.raises(ValueError, match="return a scheduler, not NoneType"):
        run_loop(None, DOMAIN, 100)
    lone = dataclasses.replace(DOMAIN, evaluate=lambda x: x[:, 0])
    with pytest.raises(ValueError, match="two arrays"):
        run_loop(plain(2), lone, 100)
