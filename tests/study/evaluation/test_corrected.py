import dataclasses
import pickle
from collections import Counter

import numpy as np
import pytest

from ribs_eval import TrackedScheduler, analysis, study

SEEN = []


def shaky(x, seeds):
    noise = np.array([np.random.default_rng(s).standard_t(2, size=3) for s in seeds])
    objective, measures = 50 + x[:, 2] + 3 * noise[:, 0], x[:, :2] + 0.3 * noise[:, 1:]
    SEEN.append((x.copy(), np.column_stack([objective, measures]), seeds))
    return objective, measures


DOMAIN = study.Domain(
    shaky, solution_dim=3, ranges=[(-2, 2)] * 2, dims=[4, 4], stochastic=True
)


def cell(measures):
    return tuple(np.clip(np.floor(measures), -2, 1))


def by_hand(solutions, calls, average=np.mean):
    """Returns the corrected QD score, and the cell of each solution."""
    x, values = (np.concatenate([call[i] for call in calls]) for i in [0, 1])
    rows = [average(values[(x == s).all(axis=1)], axis=0) for s in solutions]
    best = {}
    for row in rows:
        best[cell(row[1:])] = max(best.get(cell(row[1:]), -np.inf), row[0])
    return sum(best.values()), [cell(row[1:]) for row in rows]


def search(domain=DOMAIN, seed=0):
    return study.map_elites(domain, seed, batch_size=20)


def loop(scheduler, iterations):
    """Returns the elites after each iteration."""
    elites = []
    for _ in range(iterations):
        solutions = scheduler.ask()
        seeds = scheduler.evaluations + np.arange(len(solutions))
        results = shaky(solutions, seeds)
        SEEN.pop()
        scheduler.tell(*results)
        elites.append(scheduler.archive.data())
    return elites


@pytest.fixture(autouse=True)
def _nothing_seen():
    SEEN.clear()


@pytest.mark.parametrize("average", ["mean", "median"])
def test_a_callback_corrects_at_each_point_and_pays_once_for_an_elite(average):
    corrected = study.CorrectedScore(DOMAIN, 5, every=50, corrected_by=average)
    elites = loop(TrackedScheduler(search(), [corrected]), 10)
    history = corrected.history()
    assert history["evaluations"].tolist() == [60, 100, 160, 200]

    scores = []
    for point in history.itertuples():
        then = elites[point.evaluations // 20 - 1]
        score, cells = by_hand(then["solution"], SEEN, getattr(np, average))
        stay = [a == cell(b) for a, b in zip(cells, then["measures"], strict=True)]
        assert point.corrected_qd_score == pytest.approx(score)
        assert point.own_cell_share == pytest.approx(np.mean(stay))
        scores.append(score)
    assert corrected.auc == pytest.approx(np.dot([60, 40, 60, 40], scores))

    paid = Counter(x.tobytes() for call in SEEN for x in call[0])
    assert set(paid.values()) == {5} and paid.total() == corrected.extra_evaluations
    assert len(paid) < sum(len(elites[i]["solution"]) for i in [2, 4, 7, 9])
    assert len({seed for call in SEEN for seed in call[2]}) == paid.total()
    assert sum(len(call[0]) != 20 for call in SEEN) <= 4


def test_a_callback_survives_a_pickle_and_refuses_a_second_run():
    scheduler = TrackedScheduler(search(), [study.CorrectedScore(shaky, 3, every=40)])
    loop(scheduler, 3)
    restored = pickle.loads(pickle.dumps(scheduler))
    loop(scheduler, 5), loop(restored, 5)
    assert restored.callbacks[0].history().equals(scheduler.callbacks[0].history())
    with pytest.raises(ValueError, match="another run"):
        loop(TrackedScheduler(search(), scheduler.callbacks), 1)


def test_failed_repeats_are_left_out_of_the_mean():
    def flaky(x, seeds):
        objective = np.where(np.array(seeds) % 2, np.nan, x[:, 0])
        SEEN.extend(np.isnan(objective) | (x[:, 0] > 2))
        return np.where(x[:, 0] > 2, np.inf, objective), x

    cells = {"solution_dim": 1, "ranges": [(0, 3)], "dims": [3], "stochastic": True}
    domain = study.Domain(flaky, **cells, on_failure="skip")
    archive = domain.archive()
    archive.add([[0.5], [1.5], [2.5]], [9, 9, 9], [[0.5], [1.5], [2.5]])
    result = study.reevaluate(archive, domain, 20)
    assert (result["corrected_qd_score"], result["objective_std"]) == (2, 0)
    assert result["own_cell_share"] == pytest.approx(2 / 3)
    assert 20 < result["failed_reevaluations"] == sum(SEEN) < 60

    broken = study.Domain(lambda x, seeds: 1 / 0, **cells, on_failure="skip")
    with pytest.raises(RuntimeError, match=r"6 evaluations in a row.*ZeroDivision"):
        study.reevaluate(archive, broken, 2)


@pytest.fixture
def corrected_run(run):
    def corrected_run(domain=DOMAIN, algorithm=search, **options):
        SEEN.clear()
        defaults = {"seeds": 1, "evaluations": 200, "on_change": "keep"}
        defaults |= {"reevaluations": 5, "corrected_points": 4}
        return run({"a": algorithm}, {"d": domain}, **defaults | options)

    return corrected_run


@pytest.mark.parametrize("average", ["mean", "median"])
def test_a_study_corrects_at_each_point(corrected_run, tmp_path, average):
    elites = []

    def callbacks(*key):
        return [lambda event: elites.append(event.archive.data())]

    corrected_run(corrected_by=average, callbacks=callbacks, checkpoint_seconds=None)
    (row,) = analysis.read_study(tmp_path).itertuples()
    points = analysis.read_study(tmp_path, curves=True).dropna()
    assert points["evaluations"].tolist() == [60, 100, 160, 200]
    repeats, by = SEEN[10:], getattr(np, average)
    scores = [by_hand(elites[i]["solution"], repeats, by)[0] for i in [2, 4, 7, 9]]
    assert points["corrected_qd_score"].tolist() == pytest.approx(scores)
    assert row.corrected_auc == pytest.approx(np.dot([60, 40, 60, 40], scores))
    assert row.corrected_qd_score == pytest.approx(scores[-1])
    cells = by_hand(elites[-1]["solution"], repeats, by)[1]
    stay = [a == cell(b) for a, b in zip(cells, elites[-1]["measures"], strict=True)]
    assert row.own_cell_share == pytest.approx(np.mean(stay))
    assert (row.corrected_by, row.corrected_points, row.stochastic) == (
        average,
        4,
        True,
    )

    paid = Counter(x.tobytes() for call in repeats for x in call[0])
    assert set(paid.values()) == {5} and paid.total() == row.extra_evaluations
    assert {len(call[0]) for call in SEEN[:-1]} == {20}
    assert f"{average}_objective" in analysis.read_elites(tmp_path, "d", "a", 0)


def test_points_do_not_disturb_a_search_with_generators(corrected_run, noisy, tmp_path):
    corrected_run(noisy["noisy"], folder=tmp_path / "with")
    corrected_run(noisy["noisy"], reevaluations=0, corrected_points=0)
    plain = analysis.read_study(tmp_path, curves=True)
    assert analysis.read_study(tmp_path / "with", curves=True)[list(plain)].equals(
        plain
    )


@pytest.mark.parametrize("average", ["mean", "median"])
def test_more_budget_and_more_repeats_give_the_unbroken_figures(
    corrected_run, figures, tmp_path, average
):
    corrected_run(folder=tmp_path / "at once", corrected_by=average)
    corrected_run(evaluations=100, reevaluations=2, corrected_by=average)
    corrected_run(reevaluations=2, corrected_by=average)
    paid = analysis.read_study(tmp_path)["extra_evaluations"][0]
    corrected_run(corrected_by=average)
    assert sum(len(call[0]) for call in SEEN) == paid // 2 * 3
    assert figures(tmp_path) == figures(tmp_path / "at once")


def test_the_average_can_be_changed(corrected_run, figures, tmp_path):
    for average in ["mean", "median"]:
        corrected_run(folder=tmp_path / average, corrected_by=average)
    corrected_run()
    with pytest.warns(UserWarning, match="for their medians they are evaluated again"):
        assert corrected_run(corrected_by="median") == 1
    for average in ["mean", "median"]:
        corrected_run(corrected_by=average)
        assert not SEEN and figures(tmp_path) == figures(tmp_path / average)


@pytest.mark.parametrize("single", [False, True])
@pytest.mark.parametrize("limit", [130, 290])
def test_failures_points_and_replays_survive_an_interruption(
    corrected_run, notes, figures, tmp_path, recwarn, limit, single
):
    def fragile(x, seeds):
        notes.add(seeds)
        objective, measures = shaky(x, seeds)
        SEEN.clear()
        return np.where(np.array(seeds) % 4, objective, np.nan), measures

    def rollout(x, seed):
        objective, measures = fragile(x[None], [seed])
        if seed % 8 == 0:
            raise FloatingPointError
        return objective[0], measures[0]

    evaluate = study.Evaluator(rollout) if single else fragile
    domain = dataclasses.replace(DOMAIN, evaluate=evaluate, on_failure="skip")
    options = {"on_change": "error", "checkpoint_seconds": 0}
    notes.clear(limit)
    with pytest.raises(KeyboardInterrupt):
        corrected_run(domain, **options)
    before = notes.seeds()
    notes.clear()
    corrected_run(domain, **options)
    assert all(seed % 8 == 0 for seed in {*before} & {*notes.seeds()})
    assert corrected_run(domain, **options) == 0

    notes.clear()
    corrected_run(domain, folder=tmp_path / "unbroken", **options)
    assert figures(tmp_path) == figures(tmp_path / "unbroken")
    (row,) = analysis.read_study(tmp_path).itertuples()
    failed = np.array(notes.seeds()) % 4 == 0
    assert (row.failures, row.failed_reevaluations) == (
        sum(failed[:200]),
        sum(failed[200:]),
    )
    assert not [str(w.message) for w in recwarn if w.category is UserWarning]


@pytest.mark.parametrize("rounds", [2, 3])
def test_fewer_repeats_after_an_interruption_give_the_unbroken_medians(
    corrected_run, notes, figures, tmp_path, rounds
):
    def noted(x, seeds):
        notes.add(seeds)
        return np.array(seeds) % 9 + 50.0, np.zeros((len(x), 2))

    def one_by_one(domain, seed):
        return study.map_elites(domain, seed, batch_size=1)

    arguments = dataclasses.replace(DOMAIN, evaluate=noted), one_by_one
    options = {"evaluations": 4, "corrected_points": 0, "corrected_by": "median"}
    notes.clear(limit=6)  # The only elite has had two repeats by then.
    with pytest.raises(KeyboardInterrupt):
        corrected_run(*arguments, reevaluations=9, checkpoint_seconds=0, **options)
    notes.clear()
    corrected_run(*arguments, reevaluations=rounds, **options)
    assert len(notes.seeds()) == rounds - 2
    corrected_run(*arguments, reevaluations=rounds, folder=tmp_path / "once", **options)
    assert figures(tmp_path) == figures(tmp_path / "once")


def test_finished_runs_get_points_only_by_searching_again(corrected_run, tmp_path):
    corrected_run(corrected_points=0)
    with pytest.warns(UserWarning, match="lack the elites of 4 corrected points"):
        assert corrected_run() == 0
    with pytest.warns(UserWarning) as caught:
        corrected_run(evaluations=220)
    assert any("only its final corrected score" in str(w.message) for w in caught)
    assert "corrected_auc" not in analysis.read_study(tmp_path)
    with pytest.warns(UserWarning, match="Set aside"):
        corrected_run(evaluations=220, on_change="redo")
    assert analysis.read_study(tmp_path)["corrected_auc"][0] > 0


def test_without_noise_a_point_for_each_iteration_gives_the_auc(
    corrected_run, tmp_path
):
    corrected_run(study.pangram(), corrected_points=1000, reevaluations=1)
    (row,) = analysis.read_study(tmp_path).itertuples()
    assert row.corrected_auc == pytest.approx(row.auc) and row.own_cell_share == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reevaluations": 0}, "corrected_points needs reevaluations"),
        ({"corrected_points": -1}, "corrected_points must be"),
        ({"corrected_by": "mode"}, "'mean' or 'median'"),
    ],
)
def test_wrong_options_are_refused(corrected_run, options, message):
    with pytest.raises(ValueError, match=message):
        corrected_run(**options)


def test_a_budget_below_two_batches_gets_a_warning(corrected_run, tmp_path, recwarn):
    corrected_run(evaluations=40, folder=tmp_path / "enough")
    assert not [w for w in recwarn if "two batches" in str(w.message)]
    with pytest.warns(UserWarning, match="39 evaluations is less than two batches"):
        corrected_run(evaluations=39)


def test_an_own_metric_keeps_a_name_that_is_now_a_column(corrected_run, tmp_path):
    corrected_run(metrics={"failures": lambda event: 0.5})
    assert analysis.read_study(tmp_path)["failures"].tolist() == [0.5]
    assert {*analysis.read_study(tmp_path, curves=True)["failures"]} == {0.5}


def test_points_that_a_larger_budget_has_moved_are_named(corrected_run, tmp_path):
    corrected_run()
    with pytest.warns(UserWarning, match="seed 0: .* corrected points later than"):
        corrected_run(evaluations=300, seeds=2)
    with pytest.warns(UserWarning, match="1 of the 2 runs on 'd' went on"):
        points = analysis.read_study(tmp_path, curves=True).dropna()
    assert points["evaluations"].tolist() == [100, 160, 240, 300, 80, 160, 240, 300]
