import pickle

import numpy as np
import pytest
from ribs.archives import CategoricalArchive, GridArchive

from ribs_eval.selection import nash_portfolio
from ribs_eval.selection._portfolio._noisy import _screen
from ribs_eval.selection._portfolio._noisy._cells import CellChances
from ribs_eval.selection._portfolio._noisy._ranking import expected_excess

pytestmark = pytest.mark.filterwarnings("error")


def build(archive, **options):
    defaults = {"x0": 0, "sigma": 0.3, "batch_size": 50, "noisy": True, "seed": 0}
    return nash_portfolio(archive, **defaults | options)


def with_noise(lab, objective=1.0, measures=0.08):
    rng = np.random.default_rng(0)

    def evaluate(x):
        f, m = lab.evaluate(x)
        return f + rng.normal(0, objective, len(x)), m + rng.normal(
            0, measures, m.shape
        )

    return evaluate


def true_score(lab, archive, kind):
    corrected, x = lab.archive(kind), archive.data("solution")
    corrected.add(x, *lab.evaluate(x))
    return corrected.stats.qd_score


@pytest.mark.parametrize("kind", ["grid", "cvt", "float32"])
def test_the_archive_is_better_and_claims_about_what_it_has(lab, kind):
    noisy, plain = build(lab.archive(kind)), build(lab.archive(kind), noisy=False)
    for scheduler in [noisy, plain]:
        lab.run(scheduler, 60, with_noise(lab))
    ours, theirs = (true_score(lab, s.archive, kind) for s in [noisy, plain])
    assert ours > 1.15 * theirs
    assert noisy.archive.stats.qd_score < 1.15 * ours
    assert plain.archive.stats.qd_score > 1.5 * theirs


def test_counts_are_true_and_standard_errors_cover_the_truth(lab):
    scheduler = build(lab.archive())
    asked = lab.run(scheduler, 40, with_noise(lab))
    elites, known = scheduler.archive.data(), scheduler.elite_statistics()
    counts = (elites["solution"][:, None] == asked).all(axis=2).sum(axis=1)
    np.testing.assert_array_equal(known["count"], counts)
    np.testing.assert_array_equal(known["index"], elites["index"])
    assert counts.max() > 2
    assert scheduler.shares["repeats"] == pytest.approx(
        1 - len(np.unique(asked, axis=0)) / len(asked), abs=0.01
    )
    truth = lab.evaluate(elites["solution"])
    for name, true in zip(["objective", "measures"], truth, strict=True):
        z = (elites[name] - true) / known[f"{name}_error"]
        assert np.mean(np.abs(z) < 2) > 0.85 and np.std(z) > 0.4


def test_without_noise_it_hardly_repeats_and_stores_exact_results(lab):
    scheduler = build(lab.archive())
    lab.run(scheduler, 40)
    elites = scheduler.archive.data()
    objective, measures = lab.evaluate(elites["solution"])
    np.testing.assert_array_equal(elites["objective"], objective)
    np.testing.assert_array_equal(elites["measures"], measures)
    assert scheduler.shares["repeats"] < 0.03
    assert not scheduler.elite_statistics()["objective_error"].any()


def test_prefers_the_solutions_that_repeat_themselves(lab):
    rng = np.random.default_rng(0)

    def evaluate(x):
        wild = (x[:, 2:] > 0) * rng.normal(0, 0.3, (len(x), 2))
        return np.ones(len(x)), x[:, :2] + wild

    scheduler = build(lab.archive())
    lab.run(scheduler, 60, evaluate)
    assert np.mean(scheduler.archive.data("solution")[:, 2] <= 0) > 0.85


def test_combines_with_operators_categories_failures_and_any_order():
    rng = np.random.default_rng(0)

    def evaluate(texts):
        scores = np.array([10 + t.count("c") for t in texts]) + rng.normal(size=3)
        scores[rng.random(3) < 0.1] = np.nan
        return scores, [[t[0], t[1]] for t in texts]

    def edit(parent, mate, rng):
        i = rng.integers(8)
        return parent[:i] + "abc"[rng.integers(3)] + parent[i + 1 :]

    archive = CategoricalArchive(
        solution_dim=(), categories=["abc"] * 2, solution_dtype=object, seed=0
    )
    own = {"initial_solutions": ["a" * 8], "operators": {"edit": edit}}
    scheduler = build(archive, x0=None, sigma=None, on_failure="skip", **own)
    for _ in range(100):
        for proposal in [scheduler.propose(3), scheduler.propose(3)][::-1]:
            scheduler.report(proposal, *evaluate(proposal.solutions))
    true = [10 + elite["solution"].count("c") for elite in archive]
    assert len(archive) == 9 and np.mean(true) > 15.5
    assert archive.stats.obj_mean == pytest.approx(np.mean(true), abs=0.6)
    assert not scheduler._portfolio.insertion.candidates["waiting"].any()


def test_memory_stops_growing(lab):
    archive = GridArchive(solution_dim=3, dims=[4, 4], ranges=[(-1, 1)] * 2, seed=0)
    scheduler, sizes = build(archive, batch_size=400), []
    for _ in range(2):
        lab.run(scheduler, 25, with_noise(lab, 0.0, 0.0))
        sizes.append(len(pickle.dumps(scheduler)))
    assert sizes[1] < 1.1 * sizes[0]


def test_follows_what_the_user_does_to_the_archive(lab):
    archive = lab.archive()
    archive.add_single([9, 9, 9], 1000, [0.99, -0.99])
    scheduler = build(archive)
    assert np.isnan(scheduler.elite_statistics()["objective_error"]).all()
    under_way = scheduler.propose(40)
    assert [9, 9, 9] in under_way.solutions.tolist()
    archive.clear()
    lab.run(scheduler, 3, with_noise(lab))
    assert archive.stats.obj_max < 20
    scheduler.report(under_way, *lab.evaluate(under_way.solutions))
    archive.retessellate([20, 20])
    lab.run(scheduler, 10, with_noise(lab))
    assert archive.data("index").max() > 144


def test_refused_fields_do_not_empty_the_archive(lab):
    scheduler = build(lab.archive())
    lab.run(scheduler, 2)
    before, results = len(scheduler.archive), lab.evaluate(scheduler.ask())
    with pytest.raises(ValueError, match="fields"):
        scheduler.tell(*results, colour=np.zeros(50))
    assert len(scheduler.archive) == before


def test_refuses_what_it_cannot_keep(lab):
    with pytest.raises(ValueError, match="SlidingBoundariesArchive"):
        build(lab.archive("sliding"))
    with pytest.raises(RuntimeError, match="fills the archive itself"):
        build(lab.archive()).emitters[0].ask()
    with pytest.raises(ValueError, match="noisy=True"):
        build(lab.archive(), noisy=False).elite_statistics()


@pytest.mark.parametrize(("kind", "error"), [("grid", 0.005), ("cvt", 0.06)])
def test_the_chance_of_a_cell_agrees_with_sampling(lab, kind, error):
    archive, rng = lab.archive(kind), np.random.default_rng(0)
    mean, deviation = rng.uniform(-1.1, 1.1, (30, 2)), np.array([0.03, 0.06])
    cells = archive.index_of(mean)
    draws = mean + deviation * rng.standard_normal((4000, 30, 2))
    sampled = (archive.index_of(draws.reshape(-1, 2)).reshape(-1, 30) == cells).mean(0)
    chances = CellChances(archive)(cells, mean, np.tile(deviation**2, (30, 1)))
    # A CVT cell's walls are taken as independent, which they are not.
    assert np.abs(chances - sampled).mean() < error


def test_the_knowledge_gradient_agrees_with_sampling():
    draws = np.random.default_rng(0).normal(0, 2, 10**6)
    sampled = [np.maximum(draws - gap, 0).mean() for gap in [0, 3]]
    found = expected_excess(np.array([0.0, 3, 1]), np.array([2.0, 2, 0]))
    np.testing.assert_allclose(found, [*sampled, 0], atol=0.003)


def test_an_evaluation_that_changes_its_object_is_still_a_repeat(lab):
    rng = np.random.default_rng(0)

    def evaluate(designs):
        for design in designs:
            design["fitness"] = rng.normal(10)
        return [d["fitness"] for d in designs], [[d["x"], 0] for d in designs]

    archive = GridArchive(
        solution_dim=(), solution_dtype=object, dims=[4, 1], ranges=[(0, 1)] * 2, seed=0
    )
    operators = {"new": lambda parent, mate, rng: {"x": rng.random()}}
    scheduler = build(archive, x0={"x": 0.5}, sigma=None, operators=operators)
    lab.run(scheduler, 12, evaluate)
    assert scheduler.elite_statistics()["count"].mean() > 1
    assert archive.stats.obj_mean < 11


def test_measures_that_are_mostly_noise_do_not_crowd_the_elites_together(lab):
    rng = np.random.default_rng(0)
    scheduler = build(lab.archive())
    lab.run(scheduler, 12, lambda x: (np.ones(50), rng.normal(0, 0.6, (50, 2))))
    assert scheduler.archive.stats.coverage > 0.75


def test_a_lucky_newcomer_is_no_parent_once_its_repeats_refute_it():
    archive = GridArchive(solution_dim=(), dims=[1], ranges=[(0, 1)], seed=0)
    rng, parents, seen = np.random.default_rng(0), [], set()

    def child(parent, mate, rng):
        parents.append(float(parent))
        return rng.random()

    def evaluate(x):
        lucky = (x == -1) & (-1 not in seen)
        seen.update(x.tolist())
        objective = np.where(lucky, 100, np.where(x == -1, -300, 10))
        return objective + rng.normal(size=len(x)), np.zeros((len(x), 1))

    own = {"initial_solutions": [-1.0, 0.5], "operators": {"child": child}}
    scheduler = build(archive, x0=None, sigma=None, batch_size=2, **own)
    scheduler.tell(*evaluate(scheduler.ask()))
    assert archive.best_elite["solution"] == -1
    while archive.data("solution")[0] == -1:
        proposal = scheduler.propose(2)
        if -1 in proposal.solutions:
            scheduler.report(proposal, *evaluate(proposal.solutions))
        else:
            scheduler.abandon(proposal)
    parents.clear()
    scheduler.propose(100)
    assert parents and -1 not in parents


def test_screening_offspring_raises_the_corrected_score(lab, monkeypatch):
    scores = {}
    for factor in [_screen.SCREENED, 1]:
        monkeypatch.setattr(_screen, "SCREENED", factor)
        archives = [lab.archive() for _ in range(3)]
        for seed, archive in enumerate(archives):
            lab.run(build(archive, seed=seed), 12, with_noise(lab, 0.2, 0.02))
        scores[factor] = np.mean([true_score(lab, a, "grid") for a in archives])
    assert scores.pop(1) * 1.03 < scores.popitem()[1]


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_screens_with_fixed_and_whole_parameters_failures_and_any_scale(scale):
    rng = np.random.default_rng(0)

    def evaluate(x):
        objective = scale * (20 + x[:, 2] + rng.normal(size=len(x)))
        return np.where(x[:, 0] > 0.8, np.nan, objective), scale * x[:, :2]

    archive = GridArchive(
        solution_dim=5, dims=[5, 5], ranges=[(0, scale)] * 2, epsilon=0, seed=0
    )
    box = {"lower_bounds": [0, 0, 0, 0, 2], "upper_bounds": [1, 1, 9, 3, 2]}
    kinds = ["real", "real", "integer", "category", "real"]
    scheduler = build(
        archive, x0=None, sigma=None, kinds=kinds, on_failure="skip", **box
    )
    for _ in range(20):
        scheduler.tell(*evaluate(scheduler.ask()))
    assert len(archive) == 20 and archive.data("solution")[:, 2].mean() > 8.5
    assert scheduler.failures < 150
