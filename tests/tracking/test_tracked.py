import copy
import dataclasses
import pickle
import time
import warnings
from concurrent.futures import as_completed
from pathlib import Path

import numpy as np
import pytest
from ribs.archives import ArchiveBase, SlidingBoundariesArchive, cqd_score
from ribs.schedulers import BanditScheduler, Scheduler

import ribs_eval
from ribs_eval.tracking import (
    QDScoreAUC,
    StopAtBudget,
    TrackedArchive,
    TrackedScheduler,
)


def fail_at(iteration):
    def callback(event):
        if event.iteration == iteration:
            raise OSError("disk full")

    return callback


def reference(kit, iterations):
    auc = QDScoreAUC()
    return kit.run(TrackedScheduler(kit.scheduler(), [auc]), iterations), auc.history()


def test_event_is_frozen_and_holds_the_scored_archive(kit):
    result, events = kit.grid(), []
    scheduler = TrackedScheduler(kit.scheduler(result_archive=result), [events.append])
    assert (scheduler.iteration, scheduler.evaluations) == (0, 0)
    kit.run(scheduler, 2)
    assert (scheduler.iteration, scheduler.evaluations) == (2, 16)
    assert events[0].archive is result
    assert events[0].source is scheduler
    with pytest.raises(dataclasses.FrozenInstanceError):
        events[0].qd_score = 0


def test_an_empty_archive_and_an_empty_batch(kit):
    events = []
    archive = TrackedArchive(kit.grid(), [events.append])
    kit.put(archive, [], [])
    assert list(events[0].metrics().values()) == [1, 0, 0, 0.0, 0.0, 0, None, 0.0]


@pytest.mark.parametrize("add_mode", ["batch", "single"])
def test_a_rejected_tell_records_nothing(kit, add_mode):
    auc = QDScoreAUC()
    scheduler = TrackedScheduler(kit.scheduler(add_mode=add_mode), [auc])
    kit.run(scheduler, 2)
    objective, measures = kit.evaluate(scheduler.ask())
    objective[5] = np.nan
    with pytest.raises(ValueError, match="finite"):
        scheduler.tell(objective, measures)
    assert (auc.evaluations, scheduler.iteration) == (16, 2)
    before = auc.value
    kit.run(scheduler)
    assert auc.value - before == pytest.approx(8 * kit.score(scheduler.archive))


@pytest.mark.parametrize("place", ["same list", "inner scheduler", "inner archive"])
def test_a_callback_that_raises_costs_nobody_the_event(kit, place):
    auc, events, failing = QDScoreAUC(), [], [fail_at(2), fail_at(2)]
    if place == "inner archive":
        inner = kit.scheduler(TrackedArchive(kit.grid(), failing), kit.grid())
    else:
        inner = TrackedScheduler(kit.scheduler(), failing * (place != "same list"))
    callbacks = [*failing * (place == "same list"), events.append, auc]
    scheduler = TrackedScheduler(inner, callbacks)
    kit.run(scheduler)
    with pytest.raises(OSError, match="disk full") as caught:
        kit.run(scheduler)
    assert any("Another callback raised" in note for note in caught.value.__notes__)
    assert len(events) == 2
    kit.run(scheduler, 3)
    assert auc.history().equals(reference(kit, 5)[1])


def test_ctrl_c_in_a_callback_only_delays_the_others(kit):
    def interrupt(event):
        if event.iteration == 1:
            raise KeyboardInterrupt

    auc, events = QDScoreAUC(), []
    scheduler = TrackedScheduler(kit.scheduler(), [interrupt, events.append, auc])
    with pytest.raises(KeyboardInterrupt):
        kit.run(scheduler)
    assert auc.evaluations == 8
    kit.run(scheduler)
    assert [event.iteration for event in events] == [1, 2]


def test_a_warning_made_an_error_does_not_lose_the_event(kit):
    auc = QDScoreAUC()
    archive = TrackedArchive(kit.grid(), [auc])
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning):
        kit.put(archive, [-2.0], [0])
    assert auc.value == -2


def test_a_callback_may_add_to_its_archive(kit):
    def immigrate(event):
        if event.iteration == 1:
            kit.put(event.source, [2.0], [0.9])

    events = []
    kit.put(TrackedArchive(kit.grid(), [immigrate, events.append]), [1.0], [0])
    assert [(e.iteration, e.qd_score) for e in events] == [(1, 1), (2, 3)]


@pytest.mark.parametrize("seed_first", [True, False])
def test_initial_evaluations_are_iteration_zero(kit, seed_first):
    archive, auc = kit.grid(), QDScoreAUC()
    if seed_first:
        kit.put(archive, [1.0, 2.0], [-0.9, 0.9])
    scheduler = TrackedScheduler(kit.scheduler(archive), [auc], initial_evaluations=50)
    if not seed_first:
        kit.put(archive, [1.0, 2.0], [-0.9, 0.9])
    kit.run(scheduler)
    assert auc.value == pytest.approx(50 * 3 + 8 * kit.score(archive))
    assert list(auc.history()["iteration"]) == [0, 1]
    assert (scheduler.iteration, scheduler.evaluations) == (1, 58)


def test_a_seeded_archive_warns_unless_its_cost_is_given(kit):
    grid = kit.grid()
    kit.put(grid, [1.0], [0])
    with pytest.warns(UserWarning, match="held 1 elites.*initial_evaluations") as told:
        kit.put(TrackedArchive(grid), [1.0], [0])
    assert Path(told[0].filename).parent.name == Path(__file__).parent.name
    with warnings.catch_warnings(action="error"):
        kit.put(TrackedArchive(grid, initial_evaluations=0), [1.0], [0])


def test_tracked_archive_under_single_adds(kit):
    inner, outer = QDScoreAUC(), QDScoreAUC()
    plain = kit.scheduler(TrackedArchive(kit.grid(), [inner]), add_mode="single")
    kit.run(TrackedScheduler(plain, [outer]), 3)
    assert list(inner.history()["batch_size"]) == [1] * 24
    np.testing.assert_allclose(
        inner.history()["qd_score"][7::8], outer.history()["qd_score"], rtol=1e-12
    )


def test_sliding_boundaries_add_is_one_event(kit):
    sliding = SlidingBoundariesArchive(solution_dim=3, dims=[4], ranges=[(-1, 1)])
    events = []
    info = kit.put(TrackedArchive(sliding, [events.append]), [1, 2], [-0.9, 0.9])
    assert [(e.batch_size, e.qd_score) for e in events] == [(2, 3)]
    assert list(info["status"]) == [2, 2]


def test_a_scheduler_that_replaces_its_archive(kit):
    class Swapping(Scheduler):
        def swap(self, archive):
            self._result_archive = archive

    archive, events = kit.grid(), []
    plain = Swapping(archive, [kit.gaussian(archive)])
    scheduler = TrackedScheduler(plain, [events.append])
    kit.run(scheduler, 4)
    scheduler.swap(kit.grid((2, 2)))
    kit.run(scheduler)
    assert events[-1].qd_score == pytest.approx(kit.score(plain.result_archive))


def test_results_from_a_process_pool_out_of_order(kit, tmp_path):
    loky = pytest.importorskip("joblib.externals.loky")
    release = str(tmp_path / "release")

    def evaluate(job, solution):
        while job == 0 and not Path(release).exists():
            time.sleep(0.01)
        return job, solution, 5 - sum(x * x for x in solution)

    solutions = np.random.default_rng(0).uniform(-1, 1, (20, 3)).tolist()
    auc, order, best, expected = QDScoreAUC(), [], {}, 0.0
    archive = TrackedArchive(kit.grid((2, 2)), [auc])
    with loky.ProcessPoolExecutor(2) as pool:
        futures = [pool.submit(evaluate, *job) for job in enumerate(solutions)]
        try:
            for future in as_completed(futures, timeout=120):
                job, solution, objective = future.result()
                archive.add_single(solution, objective, solution[:2])
                order.append(job)
                cell = (solution[0] > 0, solution[1] > 0)
                best[cell] = max(best.get(cell, 0), objective)
                expected += sum(best.values())
                if len(order) == 5:
                    Path(release).touch()
        finally:
            Path(release).touch()
    assert order.index(0) >= 5
    assert auc.evaluations == 20
    assert auc.value == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_runs_on_as_the_original_does(kit, clone):
    scheduler = TrackedScheduler(kit.scheduler(), [QDScoreAUC()])
    kit.run(scheduler, 10)
    twin = clone(scheduler)
    np.testing.assert_array_equal(kit.run(twin, 20), kit.run(scheduler, 20))
    assert twin.callbacks[0].history().equals(scheduler.callbacks[0].history())


def test_saving_the_outer_wrapper_mid_tell_is_refused(kit):
    archive = TrackedArchive(kit.grid(), [lambda event: copy.deepcopy(scheduler)])
    scheduler = TrackedScheduler(kit.scheduler(archive))
    with pytest.raises(RuntimeError, match="outermost"):
        kit.run(scheduler)
    assert scheduler.evaluations == 8


def test_inner_stopping_rules_reach_the_outer_wrapper(kit):
    archive = TrackedArchive(kit.grid(), [StopAtBudget(20)])
    scheduler = TrackedScheduler(TrackedScheduler(kit.scheduler(archive)))
    kit.run(scheduler, 2)
    assert not scheduler.should_stop()
    kit.run(scheduler)
    assert scheduler.should_stop()


def test_forwarding(kit):
    grid = kit.grid()
    archive = TrackedArchive(grid)
    bandit = BanditScheduler(archive, [kit.gaussian(archive)], num_active=1)
    scheduler = TrackedScheduler(bandit)
    kit.run(scheduler, 2)
    assert list(scheduler.active) == [True]
    assert (scheduler.unwrapped, archive.unwrapped) == (bandit, grid)
    assert isinstance(archive, ArchiveBase)
    assert repr(scheduler) == "TrackedScheduler(BanditScheduler)"
    with pytest.raises(NotImplementedError):
        scheduler.ask_dqd()


def test_ribs_tools_accept_a_tracked_archive(kit):
    visualize = pytest.importorskip("ribs.visualize")
    from matplotlib.figure import Figure

    archive = TrackedArchive(kit.grid())
    kit.run(kit.scheduler(archive), 2)
    axes = Figure().subplots()
    visualize.grid_archive_heatmap(archive, axes, cbar=None)
    assert axes.collections[0].get_array().count() == len(archive)
    options = {
        "iterations": 1,
        "target_points": np.zeros((1, 2, 2)),
        "penalties": 2,
        "obj_min": 0,
        "obj_max": 10,
        "dist_max": 3,
    }
    plain = cqd_score(archive.unwrapped, **options)
    assert cqd_score(archive, **options).mean == plain.mean


def test_one_archive_in_both_roles_is_refused(kit):
    grid = kit.grid()
    with pytest.raises(ValueError, match="same archive"):
        TrackedScheduler(kit.scheduler(TrackedArchive(grid), grid))


@pytest.mark.parametrize(
    ("callbacks", "message"),
    [
        (QDScoreAUC(), r"callbacks=\[callback\]"),
        ([QDScoreAUC], r"instance such as QDScoreAUC\(\)"),
        (["log.csv"], "not a callback"),
    ],
)
def test_bad_callbacks(kit, callbacks, message):
    with pytest.raises(TypeError, match=message):
        TrackedArchive(kit.grid(), callbacks)


def test_bad_arguments(kit):
    with pytest.raises(TypeError, match="use TrackedArchive"):
        TrackedScheduler(kit.grid())
    with pytest.raises(TypeError, match="use TrackedScheduler"):
        TrackedArchive(kit.scheduler())
    for bad in (-1, 2.5, float("nan"), "10"):
        with pytest.raises(ValueError, match="initial_evaluations must be a whole"):
            TrackedArchive(kit.grid(), initial_evaluations=bad)


@pytest.mark.parametrize("when", ["before", "after"])
def test_ctrl_c_in_the_auc_loses_no_event(kit, when):
    class Interrupted(QDScoreAUC):
        armed = False

        def __call__(self, event):
            if when == "after" or not self.armed:
                super().__call__(event)
            if self.armed:
                self.armed = False
                raise KeyboardInterrupt

    auc, unbroken = Interrupted(), QDScoreAUC()
    scheduler = TrackedScheduler(kit.scheduler(), [auc])
    kit.run(scheduler)
    auc.armed = True
    with pytest.raises(KeyboardInterrupt):
        kit.run(scheduler)
    kit.run(scheduler)
    kit.run(TrackedScheduler(kit.scheduler(), [unbroken]), 3)
    assert auc.history().equals(unbroken.history())


def test_a_batch_interrupted_in_an_emitter_is_still_counted(kit, monkeypatch):
    def interrupt(**_):
        raise KeyboardInterrupt

    events = []
    scheduler = TrackedScheduler(kit.scheduler(), [events.append])
    with monkeypatch.context() as patch:
        patch.setattr(scheduler.emitters[0], "tell", interrupt)
        with pytest.raises(KeyboardInterrupt):
            kit.run(scheduler)
    kit.run(scheduler)
    assert [(e.evaluations, e.batch_size) for e in events] == [(16, 16)]
    assert events[0].qd_score == pytest.approx(kit.score(scheduler.archive))


def portfolio(kit, callbacks, archive=None, **options):
    archive = kit.grid() if archive is None else archive
    search = ribs_eval.nash_portfolio(
        archive, x0=np.zeros(3), sigma=0.3, seed=0, **options
    )
    return TrackedScheduler(search, callbacks)


def test_each_report_is_an_iteration(kit):
    events = []
    scheduler = portfolio(kit, [events.append])
    first, dropped, last = (scheduler.propose(n) for n in [3, 4, 5])
    scheduler.abandon(dropped)
    objective, measures = kit.evaluate(last.solutions)
    with pytest.raises(ValueError, match="finite"):
        scheduler.report(last, objective * np.nan, measures)
    assert not events
    scheduler.report(last, objective, measures)
    scheduler.report(first, *kit.evaluate(first.solutions))
    with pytest.raises(ValueError, match="reported"):
        scheduler.report(first, *kit.evaluate(first.solutions))
    assert [(e.batch_size, e.evaluations) for e in events] == [(5, 5), (3, 8)]
    assert events[-1].qd_score == pytest.approx(kit.score(scheduler.archive))


def test_a_checkpoint_with_proposals_under_way_resumes(kit, tmp_path):
    def go_on(scheduler, reports):
        for _ in range(reports):
            while len(scheduler.pending) < 3:
                scheduler.propose(2)
            proposal = scheduler.pending[1]
            scheduler.report(proposal, *kit.evaluate(proposal.solutions))
        return scheduler.callbacks[0].history()

    saver = ribs_eval.tracking.Checkpoint(tmp_path / "run", every=10)
    scheduler = portfolio(kit, [QDScoreAUC(), saver])
    go_on(scheduler, 10)
    restored = ribs_eval.tracking.load_checkpoint(tmp_path / "run")
    assert len(restored.pending) == 2
    assert go_on(restored, 9).equals(go_on(scheduler, 9))


@pytest.mark.parametrize("bad", [np.nan, -np.inf])
def test_skipped_failures_count_as_evaluations_and_hide_no_low_elite(kit, bad):
    auc = QDScoreAUC()
    archive = kit.grid((30, 30), qd_score_offset=-1)
    scheduler = portfolio(kit, [auc], archive, batch_size=8, on_failure="skip")
    scheduler.ask()
    scheduler.tell(np.full(8, bad), np.full((8, 2), np.nan))
    kit.run(scheduler, 2)
    objective, measures = kit.evaluate(scheduler.ask())
    objective[:3] = bad, -5, -2
    measures = np.vstack([[0, 0], [np.nan, 0], [0.99, -0.99], measures[3:]])
    with pytest.warns(UserWarning, match="below the archive's qd_score_offset"):
        scheduler.tell(objective, measures)
    assert auc.history()["batch_size"].tolist() == [8] * 4
    assert auc.history()["qd_score"].iloc[-1] == pytest.approx(kit.score(archive))


def test_a_score_that_falls_within_tell_is_followed(kit):
    class Rewriting(Scheduler):
        def tell(self, objective, measures):
            super().tell(objective, measures)
            elites = self.archive.data(["solution", "objective", "measures"])
            self.archive.clear()
            self.archive.add(**elites | {"objective": elites["objective"] * 0.7})

    archive, events = kit.grid(), []
    scheduler = TrackedScheduler(
        Rewriting(archive, [kit.gaussian(archive)]), [events.append]
    )
    for _ in range(30):
        kit.run(scheduler)
        assert events[-1].qd_score == pytest.approx(kit.score(archive))
        assert events[-1].obj_max == archive.data("objective").max()
    assert min(np.diff([event.qd_score for event in events])) < 0


def test_a_scheduler_without_proposals_keeps_its_own_report(kit):
    inner = kit.scheduler()
    assert not hasattr(TrackedScheduler(inner), "propose")
    inner.report = lambda: "all is well"
    assert TrackedScheduler(inner).report() == "all is well"
