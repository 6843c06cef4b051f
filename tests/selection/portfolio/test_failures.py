import numpy as np
import pytest

from ribs_eval import NashScheduler, TrackedArchive
from ribs_eval.selection import nash_portfolio

pytestmark = pytest.mark.filterwarnings("error")


def build(archive, **options):
    defaults = {"x0": 0, "sigma": 0.3, "batch_size": 20, "seed": 0}
    return nash_portfolio(archive, **defaults | {"on_failure": "skip"} | options)


def failing(lab, fails):
    def evaluate(x):
        objective, measures = lab.evaluate(x)
        return np.where(fails(x), np.nan, objective), measures

    return evaluate


def test_failures_are_counted_never_stored_and_avoided(lab):
    def fails(x):
        return x[:, 2] > 0.1  # The best solutions lie beyond.

    scheduler = build(lab.archive())
    asked = lab.run(scheduler, 100, failing(lab, fails))
    assert scheduler.failures == fails(asked).sum()
    assert not fails(scheduler.archive.data("solution")).any()
    assert fails(asked[1000:]).mean() < 0.15
    assert scheduler.archive.stats.coverage > 0.9


def test_random_crashes_do_not_shut_off_a_region(lab):
    rng = np.random.default_rng(0)
    scheduler = build(lab.archive())
    lab.run(scheduler, 100, failing(lab, lambda x: rng.random(len(x)) < 0.3))
    assert scheduler.archive.stats.coverage > 0.95


@pytest.mark.parametrize(
    ("options", "works"),
    [
        ({}, lambda x: x[:, 2] > 20),
        ({"sigma": 100}, lambda x: np.abs(x).max(axis=1) < 0.5),
        (
            {"sigma": 1e-3, "lower_bounds": -1, "upper_bounds": 1},
            lambda x: x[:, 2] > 0.9,
        ),
    ],
)
def test_keeps_looking_while_nothing_has_succeeded(lab, options, works):
    scheduler = build(lab.archive(), **options)
    lab.run(scheduler, 15, failing(lab, lambda x: ~works(x)))
    assert len(scheduler.archive)


def test_the_users_operators_walk_away_from_a_start_that_fails(lab):
    def step(parent, mate, rng):
        return parent + rng.random(3)

    scheduler = build(lab.archive(), sigma=None, operators={"step": step})
    lab.run(scheduler, 30, failing(lab, lambda x: x[:, 2] < 3))
    assert len(scheduler.archive)


@pytest.mark.parametrize("noisy", [False, True])
def test_a_failed_row_may_hold_anything(lab, noisy):
    archive = lab.archive(extra_fields={"path": ((2,), float)})
    scheduler = build(archive, batch_size=5, noisy=noisy)
    x = scheduler.ask()
    scheduler.tell(
        [1, None, np.inf, 2, 3],
        [[0, 0], None, [0.5, 0], [np.nan, 0], [1, 1]],
        path=[[1, 2], None, [], "crash", [3, 4]],
    )
    assert scheduler.failures == 3
    np.testing.assert_array_equal(archive.data("solution"), x[[0, 4]])
    np.testing.assert_array_equal(archive.data("path"), [[1, 2], [3, 4]])


def test_a_tracked_archive_would_miss_failures(lab):
    with pytest.raises(ValueError, match="TrackedScheduler"):
        build(TrackedArchive(lab.archive()))


SCHEDULERS = {
    "portfolio": lambda lab, archive: build(archive, on_failure="raise"),
    "noisy": lambda lab, archive: build(archive, on_failure="raise", noisy=True),
    "emitters": lambda lab, archive: NashScheduler(
        archive, lab.gaussians(archive), num_active=2, seed=0
    ),
    "emitters, singly": lambda lab, archive: NashScheduler(
        archive, lab.gaussians(archive), num_active=2, add_mode="single", seed=0
    ),
}


@pytest.mark.parametrize("name", SCHEDULERS)
def test_a_refused_tell_can_be_mended_and_leaves_no_trace(lab, name):
    mended, plain = (SCHEDULERS[name](lab, lab.archive()) for _ in range(2))
    lab.run(plain, 4)
    lab.run(mended, 3)
    objective, measures = lab.evaluate(mended.ask())
    before = mended.archive.data("objective")
    for wrong in [np.append(objective[1:], np.nan), objective[1:]]:
        with pytest.raises(ValueError, match="objective"):
            mended.tell(wrong, measures)
        np.testing.assert_array_equal(mended.archive.data("objective"), before)
    mended.tell(objective, measures)
    with pytest.raises(RuntimeError):
        mended.tell(objective, measures)
    np.testing.assert_array_equal(lab.run(mended, 5), lab.run(plain, 5))


@pytest.mark.parametrize("noisy", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_the_least_float_as_a_penalty_does_not_end_the_run(lab, noisy, seed):
    def evaluate(x):
        objective, measures = lab.evaluate(x)
        objective[::4] = -np.inf
        return np.nan_to_num(objective), measures

    scheduler = build(lab.archive(), noisy=noisy, seed=seed)
    with np.errstate(all="ignore"):  # The archive's own sums overflow.
        assert np.isfinite(lab.run(scheduler, 25, evaluate)).all()


def test_a_number_that_the_archive_cannot_hold_is_a_failure(lab):
    scheduler = build(lab.archive("float32"), batch_size=2)
    scheduler.ask()
    scheduler.tell([1, -1e300], [[0, 0], [1, 1]])
    assert (scheduler.failures, len(scheduler.archive)) == (1, 1)
