import pickle
from collections import Counter

import numpy as np
import pytest

from ribs_eval import TrackedScheduler, study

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
