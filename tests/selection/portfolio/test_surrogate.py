"""nash_portfolio(surrogate=True), as a user runs it."""

import copy
import pickle

import numpy as np
import pytest
from ribs.archives import (
    CategoricalArchive,
    CVTArchive,
    GridArchive,
    SlidingBoundariesArchive,
)

from ribs_eval.selection import nash_portfolio
from ribs_eval.selection._portfolio._noisy import _screen

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
BOX = {"lower_bounds": -1, "upper_bounds": 1}


def grid(size=6, side=12, **options):
    options = {"ranges": [(-1, 1)] * 2, "seed": 0} | options
    return GridArchive(solution_dim=size, dims=[side, side], **options)


def bowl(x):
    halves = np.array_split(x, 2, axis=1)
    return 2 - np.mean((x - 0.3) ** 2, axis=1), np.transpose(
        [h.mean(1) for h in halves]
    )


def portfolio(archive, **options):
    # The strategies take seconds to compile, and have their own tests.
    defaults = {"surrogate": True, "batch_size": 10, "seed": 0, "without": ["CMA-ES"]}
    return nash_portfolio(archive, **defaults | options)


def run(scheduler, evaluate=bowl, evaluations=100):
    """Returns all solutions that were evaluated."""
    batches = []
    while sum(map(len, batches)) < evaluations:
        batches.append(scheduler.ask())
        scheduler.tell(*evaluate(batches[-1]))
    return np.concatenate(batches)


def lead(make_archive, evaluate=bowl, evaluations=100, **options):
    """Returns the QD score with the model, over that without."""
    scores = []
    for surrogate in [True, False]:
        archive = make_archive()
        run(portfolio(archive, surrogate=surrogate, **options), evaluate, evaluations)
        scores.append(archive.stats.qd_score)
    return scores[0] / scores[1]


@pytest.mark.parametrize("batch_size", [1, 10, 50])
def test_it_leads_with_any_batch(batch_size):
    assert lead(grid, batch_size=batch_size, **BOX) > 1.3


def test_it_leads_without_bounds_and_with_a_small_sigma():
    assert lead(grid, x0=0, sigma=0.01) > 2


@pytest.mark.parametrize("measures", [2, 12])
def test_it_leads_on_cvt_cells(measures):
    def evaluate(x):
        return bowl(x)[0], x.reshape(len(x), measures, -1).mean(axis=2)

    centroids = np.random.default_rng(0).uniform(-1, 1, (150, measures))
    options = {"solution_dim": 12, "ranges": [(-1, 1)] * measures, "seed": 0}
    assert (
        lead(lambda: CVTArchive(centroids=centroids, **options), evaluate, **BOX) > 1.2
    )


def test_it_leads_on_categorical_cells():
    names = list("abcdefghij")

    def evaluate(x):
        objective, measures = bowl(x)
        positions = np.clip((measures + 1) * 5, 0, 9).astype(int)
        return objective, np.array(names, dtype=object)[positions]

    def archive():
        return CategoricalArchive(solution_dim=6, categories=[names] * 2, seed=0)

    assert lead(archive, evaluate, **BOX) > 1.2


def test_it_follows_sliding_boundaries():
    archive = SlidingBoundariesArchive(
        solution_dim=6, dims=[8, 8], ranges=[(-1, 1)] * 2, remap_frequency=30, seed=0
    )
    scheduler = portfolio(archive, **BOX)
    run(scheduler)
    assert scheduler.shares["surrogate"] > 0.3
    assert len(archive) > 40


def test_it_keeps_to_kinds_and_finds_the_best_category():
    def evaluate(x):
        measures = np.c_[np.log10(x[:, 0]) / 3, x[:, 1] / 20]
        return 1 + (x[:, 2] == 3) - x[:, 3] ** 2, measures

    archive, kinds = grid(4), ["log", "integer", "category", "real"]
    low, high = [1e-3, -20, 0, -1], [1e3, 20, 5, 1]
    scheduler = portfolio(archive, lower_bounds=low, upper_bounds=high, kinds=kinds)
    x = run(scheduler, evaluate, 120)
    assert ((low <= x) & (x <= high)).all()
    assert not (x[:, 1:3] % 1).any()
    assert len(np.unique(x, axis=0)) == len(x)
    assert np.mean(x[-50:, 2] == 3) > 0.8


@pytest.mark.parametrize("kind", ["integer", "category"])
def test_it_uses_up_a_small_space_without_repeats(kind):
    archive = grid(3, solution_dtype=np.int64)
    scheduler = portfolio(archive, lower_bounds=0, upper_bounds=3, kinds=kind)
    x = run(scheduler, lambda x: bowl(x / 3), 90)
    assert len(np.unique(x[:64], axis=0)) == 64


def test_it_learns_to_avoid_failures():
    def evaluate(x):
        objective, measures = bowl(x)
        return np.where(x[:, 0] + x[:, 3] > 0, np.nan, objective), measures

    scheduler = portfolio(grid(side=25), on_failure="skip", **BOX)
    x = run(scheduler, evaluate, 200)
    assert np.isnan(evaluate(x[-100:])[0]).mean() < 0.25


def test_proposals_under_way_aim_at_different_cells():
    archive = grid(side=15)
    scheduler = portfolio(archive, **BOX)
    run(scheduler, evaluations=60)
    before, proposals = len(archive), [scheduler.propose(1) for _ in range(40)]
    scheduler.abandon(proposals.pop())
    for proposal in reversed(proposals):
        scheduler.report(proposal, *bowl(proposal.solutions))
    screened = sum(proposal.sources == ("surrogate",) for proposal in proposals)
    assert screened > 25
    assert len(archive) - before >= 0.9 * screened


def test_it_fades_beside_an_operator_that_does_better():
    def evaluate(x):
        # Only whole multiples of 1/64 score, which no smooth model can aim at.
        exact = (x * 64 % 1 == 0).all(axis=1)
        return np.where(exact, 1, 1e-3), bowl(x)[1]

    def exact(parent, mate, rng):
        return np.repeat(rng.integers(-64, 65, 2), 3) / 64

    scheduler = portfolio(grid(side=40), operators={"exact": exact}, **BOX)
    run(scheduler, evaluate, 250)
    assert scheduler.propose(100).sources.count("surrogate") < 35


def test_it_screens_the_children_of_the_users_operators():
    calls = []

    def swap(parent, mate, rng):
        calls.append(1)
        pair = rng.choice(12, 2, replace=False)
        parent[pair] = parent[pair[::-1]]
        return parent

    def evaluate(x):
        assert (np.sort(x) == np.arange(12)).all()
        return np.ones(len(x)), np.c_[x[:, :3].mean(1), x[:, 3:6].mean(1)] / 4.5 - 1.2

    def archive():
        return grid(12, side=25, solution_dtype=np.int64)

    options = {"initial_solutions": [np.arange(12)], "operators": {"swap": swap}}
    assert lead(archive, evaluate, 150, operator_calls=10, **options) > 1.2
    assert 500 < len(calls) < 150 * 12

    others = [
        *portfolio(archive(), surrogate=False, sigma=1, without=(), **options).shares
    ]
    others.remove("swap")
    scheduler = portfolio(
        archive(), sigma=1, without=others, operator_calls=5, **options
    )
    run(scheduler, evaluate, 50)
    assert scheduler.shares["surrogate"] > 0

    calls.clear()
    with pytest.warns(UserWarning, match="operator_calls=20"):
        scheduler = portfolio(archive(), **options)
    run(scheduler, evaluate, 50)
    assert scheduler.shares["surrogate"] == 0
    assert len(calls) < 100


@pytest.mark.parametrize("scale", [1e-12, 1e12])
@pytest.mark.parametrize("scaled", ["objective", "measures", "parameters"])
def test_no_unit_matters(scaled, scale):
    f, m, p = (
        scale if scaled == s else 1 for s in ["objective", "measures", "parameters"]
    )

    def evaluate(x):
        objective, measures = bowl(x / p)
        return f * objective, m * measures

    # pyribs adds its epsilon to measures, whatever their unit.
    archive = grid(ranges=[(-m, m)] * 2, epsilon=1e-6 * m)
    run(portfolio(archive, lower_bounds=-p, upper_bounds=p), evaluate)
    assert len(archive) > 75


@pytest.mark.parametrize("value", [0.0, 1.0, -5.0])
def test_a_flat_objective_leaves_it_to_fill_cells(value):
    archive = grid()
    run(portfolio(archive, **BOX), lambda x: (np.full(len(x), value), bowl(x)[1]))
    assert len(archive) > 70


def test_equal_solutions_and_results_do_not_break_the_fit():
    archive = grid()
    scheduler = portfolio(archive, initial_solutions=np.zeros((30, 6)), sigma=0.1)
    x = run(scheduler, lambda x: (np.ones(len(x)), np.zeros((len(x), 2))), 80)
    assert np.isfinite(x).all()
    assert scheduler.shares["surrogate"] > 0


def test_it_follows_a_retessellated_archive():
    archive = grid(side=6)
    scheduler = portfolio(archive, **BOX)
    run(scheduler, evaluations=40)
    for side in [20, 4, 20]:
        proposal = scheduler.propose(5)
        archive.retessellate([side, side])
        scheduler.report(proposal, *bowl(proposal.solutions))
        before = len(archive)
        run(scheduler, evaluations=30)
    assert len(archive) - before > 20


@pytest.mark.parametrize("penalty", [-1e12, -1e300])
def test_a_huge_penalty_does_not_drown_the_rest(penalty):
    def evaluate(x):
        objective, measures = bowl(x)
        return np.where(x[:, 0] > 0.9, penalty, objective), measures

    archive = grid(side=5)
    run(portfolio(archive, **BOX), evaluate, 120)
    assert np.median(archive.data("objective")) > 1.6


def test_it_goes_on_from_a_filled_archive_of_matrices():
    archive = grid((2, 3), dtype=np.float32)
    x = np.random.default_rng(0).uniform(-1, 1, (200, 6))
    archive.add(x.reshape(-1, 2, 3), *bowl(x))
    before = len(archive)
    run(portfolio(archive, **BOX), lambda x: bowl(x.reshape(-1, 6)), 30)
    assert len(archive) - before > 20


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_resumed_run_equals_an_unbroken_one(clone):
    scheduler = portfolio(grid(), **BOX)
    run(scheduler, evaluations=50)
    scheduler.propose(3)
    resumed = clone(scheduler)
    assert np.array_equal(run(resumed, bowl, 30), run(scheduler, bowl, 30))


def test_objects_and_too_many_parameters_are_refused():
    options = {
        "initial_solutions": ["a"],
        "operators": {"grow": lambda a, b, rng: a + b},
    }
    with pytest.raises(ValueError, match=r"surrogate=True needs .* is object"):
        portfolio(grid((), solution_dtype=object), **options)
    with pytest.raises(ValueError, match="at most 1,000 parameters"):
        portfolio(grid(1001), x0=0, sigma=1)


def test_it_leads_under_noise(monkeypatch):
    def true_score(surrogate):
        archive, rng = grid(), np.random.default_rng(0)

        def evaluate(x):
            return [y + rng.normal(0, 0.02, y.shape) for y in bowl(x)]

        run(portfolio(archive, surrogate=surrogate, noisy=True, **BOX), evaluate, 200)
        elites, corrected = archive.data("solution"), grid()
        corrected.add(elites, *bowl(elites))
        return corrected.stats.qd_score

    ours, screened = true_score(True), true_score(False)
    assert ours > screened
    # The noisy search screens offspring by a model too. This is the one without any.
    monkeypatch.setattr(_screen, "SCREENED", 1)
    assert true_score(True) > 1.2 * true_score(False)
