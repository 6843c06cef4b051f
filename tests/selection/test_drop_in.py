"""A script that changes one line keeps what pyribs gave it."""

import contextlib
import copy
import itertools
import sys
import warnings

import numpy as np
import pytest
from ribs.archives import ArchiveBase, CVTArchive, GridArchive
from ribs.emitters import EvolutionStrategyEmitter, GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, NashScheduler, TrackedArchive, TrackedScheduler
from ribs_eval.selection import agents_and_tasks


def duel(a, b):
    return a[:, None, 0] * b[:, 1] - a[:, None, 1] * b[:, 0]


def test_wrappers_pass_as_what_they_wrap(lab, kind):
    inner = lab.archive(kind)
    nested = TrackedArchive(NashArchive(inner))
    for archive in [nested, copy.deepcopy(nested)]:
        assert type(archive) is TrackedArchive
        for cls in [type(inner), ArchiveBase, TrackedArchive]:
            assert isinstance(archive, cls)
        for cls in [GridArchive, CVTArchive]:
            assert isinstance(archive, cls) == isinstance(inner, cls)
    scheduler = TrackedScheduler(Scheduler(inner, lab.gaussians(inner)))
    assert isinstance(scheduler, Scheduler)


WRAPS = {
    "none": lambda lab: lab.archive(),
    "default game": lambda lab: NashArchive(lab.archive()),
    "payoff": lambda lab: NashArchive(lab.archive(), payoff=duel),
}


@pytest.mark.parametrize("wrap", WRAPS)
def test_a_seeded_script_stays_reproducible_without_a_seed_of_ours(lab, wrap):
    def run(seed):
        archive = WRAPS[wrap](lab)
        pool = [
            GaussianEmitter(archive, sigma=s / 10, x0=np.zeros(3), seed=seed + s)
            for s in range(1, 6)
        ]
        # All choices are at random, so they show the scheduler's generator.
        scheduler = NashScheduler(archive, pool, num_active=2, exploration=1)
        steps = [(lab.run(scheduler, 1), scheduler.active) for _ in range(12)]
        return map(np.array, zip(*steps, strict=True))

    (solutions, active), (again, _), (_, other) = run(0), run(0), run(10)
    np.testing.assert_array_equal(solutions, again)
    assert (active != other).any()


def test_trials_with_one_first_batch_differ_by_the_archives_seed(lab):
    def parents(seed):
        grid = GridArchive(solution_dim=3, dims=[9, 9], ranges=[(-1, 1)] * 2, seed=seed)
        archive = NashArchive(grid)
        x = np.random.default_rng(0).uniform(-1, 1, (20, 3))
        archive.add(x, *lab.evaluate(x))
        return archive.sample_elites(30)["index"].tolist()

    assert parents(1) == parents(1) != parents(2)


def test_two_archives_stay_reproducible_without_a_seed(lab):
    def draws():
        sides = agents_and_tasks(lab.archive(), lab.archive(), duel)
        x = np.random.default_rng(0).uniform(-1, 1, (20, 3))
        for side in sides:
            side.add(x, *lab.evaluate(x))
        return [side.sample_elites(30)["index"] for side in sides]

    np.testing.assert_array_equal(draws(), draws())


def test_tell_dqd_out_of_turn_fails_as_in_pyribs(lab):
    archive = lab.archive()
    scheduler = NashScheduler(archive, lab.gaussians(archive), num_active=2)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="without calling ask_dqd"):
            scheduler.tell_dqd(np.ones(2), np.zeros((2, 2)), np.zeros((2, 3, 3)))
        assert len(lab.run(scheduler, 1)) == 16


@contextlib.contextmanager
def ctrl_c_at(line):
    """Interrupts at the n-th line run in ribs_eval or in a pyribs archive."""
    lines = itertools.count()

    def trace(frame, event, _):
        module = frame.f_globals.get("__name__", "")
        # Stopped inside ArrayStore.add, pyribs' own arrays are out of step.
        if not module.startswith(("ribs_eval", "ribs.archives._grid")):
            return None
        if event == "line" and next(lines) == line:
            raise KeyboardInterrupt
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


@pytest.mark.parametrize("game", [{}, {"payoff": duel}, {"scores": np.sin}])
def test_ctrl_c_at_any_line_of_add_leaves_the_game_in_step(lab, game):
    x = np.random.default_rng(0).uniform(-1, 1, (12, 3))
    start = NashArchive(lab.archive(), exploration=0.5, seed=0, **game)
    start.add(x[:4], *lab.evaluate(x[:4]))
    start.sample_elites(1)
    for line in itertools.count():
        archive = copy.deepcopy(start)
        try:
            with ctrl_c_at(line):
                archive.add(x[4:], *lab.evaluate(x[4:]))
            break
        except KeyboardInterrupt:
            pass
        assert len(archive.probabilities) == len(archive)
        drawn = archive.sample_elites(500)["solution"]
        assert set(map(tuple, drawn)) == set(map(tuple, archive.data("solution")))
    assert line > 20


def test_an_interrupted_batch_is_credited_to_no_later_emitter(lab, monkeypatch):
    archive = lab.archive()
    idle = GaussianEmitter(archive, sigma=0, x0=np.zeros(3), batch_size=1)
    scheduler = NashScheduler(archive, [idle], num_active=1, seed=0)
    stats = archive.stats
    with monkeypatch.context() as patch:
        add = archive.add

        def add_and_stop(**data):
            add(**data)
            raise KeyboardInterrupt

        # Ctrl-C after the elites are stored, and before the stats are renewed.
        patch.setattr(archive, "add", add_and_stop)
        patch.setattr(GridArchive, "stats", stats)
        with pytest.raises(KeyboardInterrupt):
            lab.run(scheduler, 1)
        patch.setattr(archive, "add", add)
        lab.run(scheduler, 1)
    assert not scheduler._allocator.rates.any()


def test_no_bypass_warning_for_seeding_or_for_emitters_that_never_draw(lab):
    archive = NashArchive(lab.archive())
    with warnings.catch_warnings(action="error"):
        if archive.empty:
            for x in np.eye(3):
                archive.add_single(x, 1, x[:2])
        emitter = EvolutionStrategyEmitter(
            archive, x0=np.zeros(3), sigma0=0.3, restart_rule="basic", seed=0
        )
        lab.run(Scheduler(archive, [emitter]), 5)
    assert archive.game is None


def test_the_scheduler_warns_at_once_of_a_pool_on_the_inner_archive(lab):
    inner = lab.archive()
    with pytest.warns(UserWarning, match="drawn uniformly"):
        NashScheduler(NashArchive(inner), lab.gaussians(inner), num_active=1)
