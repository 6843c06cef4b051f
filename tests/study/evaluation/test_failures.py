import os
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pytest
from ribs import archives, emitters
from ribs.schedulers import Scheduler

from ribs_eval import analysis, nash_portfolio, study
from ribs_eval.study._seeds import evaluation_seeds
from ribs_eval.tracking import Checkpoint, TrackedScheduler, load_checkpoint

SEEN, BUILT = [], []


def fails(x):
    """A third of the space, finely mixed with the rest."""
    return np.floor(np.asarray(x)[..., 2] * 1000) % 3 == 1


def good(x):
    return 10 + np.tanh(x[..., 2]), x[..., :2]


def nan_objective(x):
    SEEN.extend(x)
    objective, measures = good(x)
    return np.where(fails(x), np.nan, objective), measures


def infinite_measures(x):
    SEEN.extend(x)
    objective, measures = good(x)
    return objective, np.where(fails(x)[:, None], np.inf, measures)


def episode(x):
    SEEN.append(x)
    if fails(x):
        raise FloatingPointError("the robot exploded")
    return *good(x), {"third": x[2]}


def brittle(x):
    if len(x) == 1:
        SEEN.extend(x)
    if fails(x).any():
        raise FloatingPointError
    return good(x)


def late(x):
    SEEN.append(x)
    if len(SEEN) <= 200:
        raise ConnectionError
    return *good(x), {"third": x[2]}


def cliff(x):
    SEEN.extend(x)
    return np.where(x[:, 2] > 0, np.nan, 10 + x[:, 2]), x[:, :2]


def typo(x):
    SEEN.append(x)
    return x.summ()


def poisoning(x, simulator):
    assert not simulator
    simulator.append("broken")
    result = episode(x)
    simulator.clear()
    return result


def domain_of(evaluate, **settings):
    cells = {"solution_dim": 3, "ranges": [(-2, 2)] * 2, "dims": [6, 6]}
    return study.Domain(evaluate, **cells | {"on_failure": "skip"} | settings)


@pytest.fixture
def skipping(run, tmp_path):
    def skipping(evaluate, algorithm, settings=None, **options):
        SEEN.clear()
        domains = {"d": domain_of(evaluate, **settings or {})}
        options = {"seeds": 1, "evaluations": 400, "on_change": "keep"} | options
        run({"a": algorithm}, domains, **options)
        folder = options.get("folder", tmp_path)
        return analysis.read_study(folder).iloc[0], analysis.read_elites(
            folder, "d", "a", 0
        )

    return skipping


def strategy(archive, ranker="2imp"):
    return emitters.EvolutionStrategyEmitter(
        archive, x0=np.zeros(3), sigma0=0.5, ranker=ranker, batch_size=12, seed=0
    )


def small(name):
    return partial(study.ALGORITHMS[name], batch_size=72)


def one_at_a_time(domain, seed):
    archive = domain.archive(seed, extra_fields={"third": ((), float)})
    return Scheduler(archive, [strategy(archive)], add_mode="single")


class OwnLoop:
    """Adds each batch an iteration late, and to a second archive too."""

    def __init__(self, domain, seed):
        self.result_archive, self.other = domain.archive(), domain.archive()
        self.rng, self.late = np.random.default_rng(seed), None
        BUILT.append(self.other)

    def step(self, evaluate):
        x = self.rng.normal(size=(20, 3))
        results = evaluate(x)[:2]
        self.result_archive.add(x, *results)
        if self.late:
            self.other.add(*self.late)
        self.late = x, *results


def check_elites(elites):
    """Each cell holds the best of the evaluations that succeeded."""
    expected = domain_of(print).archive()
    worked = np.array(SEEN)[~fails(SEEN)]
    expected.add(worked, *good(worked))
    assert not fails(elites["solution"]).any()
    assert sorted(elites["objective"]) == sorted(expected.data("objective"))


@pytest.mark.parametrize(
    "name",
    [
        "map_elites",
        "cma_me_imp",
        "me_map_elites",
        "cma_mae",
        "nash_cma_mae",
        "nash_portfolio",
    ],
)
def test_every_algorithm_pays_for_failures_and_keeps_none(skipping, name):
    row, elites = skipping(nan_objective, small(name))
    assert len(SEEN) == row.evaluations == 400
    assert row.failures == fails(SEEN).sum() > 50
    assert "the objective nan" in row.first_failure
    check_elites(elites)


@pytest.mark.parametrize(
    ("evaluate", "algorithm"),
    [
        (infinite_measures, small("cma_me_imp")),
        (study.Evaluator(episode), one_at_a_time),
        (study.Evaluator(episode), OwnLoop),
    ],
)
def test_each_kind_of_failure_and_loop(skipping, evaluate, algorithm):
    BUILT.clear()
    _, elites = skipping(evaluate, algorithm)
    check_elites(elites)
    if "third" in elites:
        assert elites["third"].tolist() == elites["solution"][:, 2].tolist()
    for other in BUILT:
        assert len(other) and not fails(other.data("solution")).any()


def test_one_solution_that_raises_does_not_cost_its_batch(skipping):
    row, elites = skipping(brittle, small("map_elites"))
    assert len(SEEN) == 400 and row.failures == fails(SEEN).sum()
    assert "in brittle" in row.first_failure
    check_elites(elites)


@pytest.mark.parametrize("add_mode", ["batch", "single"])
@pytest.mark.parametrize(
    ("kind", "options", "ranker"),
    [
        ("ProximityArchive", {"k_neighbors": 2, "novelty_threshold": 0.01}, "nov"),
        ("SlidingBoundariesArchive", {"dims": [4, 4], "ranges": [(-2, 2)] * 2}, "obj"),
    ],
)
def test_archives_that_take_any_objective(skipping, kind, options, ranker, add_mode):
    def algorithm(domain, seed):
        more = {"measure_dim": 2} if ranker == "nov" else {}
        archive = getattr(archives, kind)(solution_dim=3, seed=0, **options, **more)
        emitter = strategy(archive, ranker)
        if add_mode == "single":  # A strategy cannot read Proximity's answers then.
            emitter = emitters.GaussianEmitter(archive, x0=domain.x0, sigma=1, seed=0)
        return Scheduler(archive, [emitter], add_mode=add_mode)

    _, elites = skipping(nan_objective, algorithm)
    assert len(elites["solution"]) > 5 and not fails(elites["solution"]).any()


def test_gradients_are_taken_only_where_the_evaluation_worked(skipping):
    def jacobian(x):
        assert not fails(x).any()
        return np.tile(np.eye(3)[[2, 0, 1]], (len(x), 1, 1))

    def algorithm(domain, seed):
        archive = domain.archive(seed)
        emitter = emitters.GradientOperatorEmitter(
            archive, x0=domain.x0, sigma=0.3, sigma_g=0.3, batch_size=10, seed=0
        )
        return Scheduler(archive, [emitter])

    check_elites(skipping(nan_objective, algorithm, {"jacobian": jacobian})[1])


@pytest.mark.filterwarnings("ignore:.*still empty")
@pytest.mark.parametrize("algorithm", [one_at_a_time, small("nash_emitters")])
def test_the_search_goes_on_while_nothing_has_succeeded(skipping, algorithm):
    row, _ = skipping(study.Evaluator(late), algorithm)
    assert (row.evaluations, row.failures) == (400, 200) and row.num_elites > 3


def test_an_evolution_strategy_leaves_a_region_that_fails(skipping):
    def algorithm(domain, seed):
        archive = domain.archive(seed)
        return Scheduler(archive, [strategy(archive, "imp")])

    skipping(cliff, algorithm)
    assert np.mean(np.array(SEEN)[:, 2] > 0) < 0.35


def test_an_algorithms_own_checkpoint_is_of_a_plain_archive(skipping, tmp_path):
    def algorithm(domain, seed):
        saver = Checkpoint(tmp_path / "own", every=1, overwrite=True)
        return TrackedScheduler(study.map_elites(domain, seed, batch_size=50), [saver])

    skipping(nan_objective, algorithm)
    restored = load_checkpoint(tmp_path / "own")
    assert restored.evaluations == 400
    restored.archive.clear()
    assert restored.archive.add_single([0, 0, 0], -1e30, [0, 0])["status"] == 2


@pytest.mark.filterwarnings("ignore:.*still empty")
def test_a_function_that_always_raises_ends_the_run_with_its_traceback(skipping):
    with pytest.raises(study.FailedRuns, match=r"in a row.*'summ'") as failure:
        skipping(study.Evaluator(typo), "map_elites", evaluations=100_000)
    assert "in typo" in failure.value.errors["d", "a", 0]
    assert len(SEEN) == 1080


def test_errors_of_setup_and_malformed_results_are_not_skipped(skipping):
    with pytest.raises(study.FailedRuns, match="ZeroDivisionError"):
        skipping(study.Evaluator(episode, setup=lambda: 1 / 0), "map_elites")
    with pytest.raises(study.FailedRuns, match="must return"):
        skipping(study.Evaluator(lambda x: 1.0), "map_elites")


def test_a_simulator_that_has_raised_is_replaced(skipping):
    evaluate = study.Evaluator(poisoning, setup=list)
    check_elites(skipping(evaluate, small("map_elites"))[1])
    assert len(SEEN) == 400


@pytest.mark.parametrize(
    "executor", [None, 2, partial(ProcessPoolExecutor, 1, get_context("spawn"))]
)
def test_a_crash_or_a_hang_costs_one_evaluation(executor):
    def rollout(x, seed):
        if x[0] == 1:
            os._exit(1)
        if x[0] == 3:
            time.sleep(999)
        return x[0], x[1:]

    archive = domain_of(print).archive()
    archive.add(
        [[i, i / 1.5 - 1.9, 0] for i in range(5)],
        [9] * 5,
        [[i / 1.5 - 1.9, 0] for i in range(5)],
    )
    evaluate = study.Evaluator(rollout, executor=executor, timeout=2)
    result = study.reevaluate(archive, domain_of(evaluate, stochastic=True), 1)
    assert result["failed_reevaluations"] == 2
    assert sorted(result["archive"].data("objective")) == [0, 2, 4]


def test_without_skipping_a_hang_is_an_error():
    with ThreadPoolExecutor(1) as threads:
        evaluate = study.Evaluator(
            lambda x: time.sleep(999), executor=threads, timeout=0.1
        )
        with pytest.raises(TimeoutError, match=r"timeout of 0\.1 seconds"):
            evaluate(np.eye(2))


def test_a_mended_typo_has_cost_no_budget(script):
    skip = 'DOMAIN = {"on_failure": "skip"}\n'
    with pytest.raises(study.FailedRuns, match=r"60 evaluations in a row.*'summ'"):
        script(skip + "evaluate = study.Evaluator(lambda x: (x.summ(), x[:2]))")
    script(skip + "evaluate = study.Evaluator(lambda x: (9 + x.sum(), x[:2]))")
    assert analysis.read_study("out")["failures"].tolist() == [0]


def test_a_run_that_failed_goes_on_once_failures_are_skipped(script):
    middle = """
    SEEDS = pathlib.Path("seeds")
    def rollout(x, seed):
        with SEEDS.open("a") as file:
            print(seed, file=file)
        if seed == {bad}:
            raise FloatingPointError
        return 9 + x.sum(), x[:2]
    evaluate, DOMAIN = study.Evaluator(rollout), dict(stochastic=True, {more})
    """
    bad = evaluation_seeds(0, 45, 1)[0]
    with pytest.raises(study.FailedRuns, match="FloatingPointError"):
        script(middle.format(bad=bad, more=""), checkpoint_seconds=0)
    script(middle.format(bad=bad, more="on_failure='skip'"), checkpoint_seconds=0)
    assert analysis.read_study("out")["failures"].tolist() == [1]
    paid = Counter(map(int, Path("seeds").read_text().split()))
    assert len(paid) == 60 and paid[bad] == 2
    assert paid[evaluation_seeds(0, 44, 1)[0]] == 1


@pytest.mark.filterwarnings("ignore:.*still empty")
def test_a_run_without_any_success_says_so(skipping):
    with pytest.warns(UserWarning, match="Every evaluation has failed"):
        row, _ = skipping(lambda x: (x[:, 0] * np.nan, x[:, :2]), small("cma_mae"))
    assert (row.failures, row.qd_score, row.num_elites) == (400, 0, 0)


def spell(word):
    if "x" in word:
        raise UnicodeError
    return len(set(word)), ["long" if len(word) > 3 else "short", len(word) % 2]


@pytest.mark.parametrize("name", ["map_elites", "nash_portfolio"])
def test_texts_in_categories_can_fail(run, tmp_path, name):
    domain = study.Domain(
        study.Evaluator(spell),
        solution_dim=(),
        solution_dtype=str,
        categories=[["short", "long"], [0, 1]],
        initial_solutions=["a"],
        operators={"grow": lambda word, _, rng: word + rng.choice(list("abcdefgx"))},
        on_failure="skip",
    )
    algorithms = {"a": partial(study.ALGORITHMS[name], batch_size=7)}
    run(algorithms, {"d": domain}, seeds=1, evaluations=100)
    (row,) = analysis.read_study(tmp_path).itertuples()
    words = analysis.read_elites(tmp_path, "d", "a", 0)["solution"]
    assert row.failures > 3 and len(words) == 4 and "x" not in "".join(words)
    with pytest.raises(ValueError, match="categories have no mean"):
        run(algorithms, {"d": domain}, seeds=1, evaluations=100, reevaluations=2)


def test_a_portfolio_is_told_nan_although_it_was_built_without_the_option(skipping):
    def noisy(domain, seed):
        options = {"x0": domain.x0, "sigma": 0.5, "batch_size": 20, "seed": seed}
        BUILT.append(nash_portfolio(domain.archive(seed), noisy=True, **options))
        return BUILT[-1]

    row, _ = skipping(nan_objective, noisy, evaluations=100)
    assert BUILT[-1].failures == row["failures"] > 0
    assert BUILT[-1].elite_statistics()["objective_error"].max() < 1


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_failed_portfolio_that_went_on_with_skip_is_no_other_algorithm(run):
    def study_with(on_failure):
        domain = domain_of(cliff, x0=[0, 0, -1.2], sigma=0.3, on_failure=on_failure)
        small = {"a": partial(study.nash_portfolio, batch_size=10)}
        return run(small, {"d": domain}, seeds=1, evaluations=300, checkpoint_seconds=0)

    SEEN.clear()
    with pytest.raises(study.FailedRuns):
        study_with("raise")
    assert len(SEEN) > 10
    assert [study_with("skip") for _ in "12"] == [1, 0]
