"""Scoring against the equilibrium inside an ask/tell loop."""

import copy
import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from ribs.archives import CategoricalArchive, GridArchive
from ribs.emitters import EvolutionStrategyEmitter
from ribs.schedulers import Scheduler

from ribs_eval import (
    NashArchive,
    NashScheduler,
    QDScoreAUC,
    TrackedArchive,
    TrackedScheduler,
)


def play(a, b):
    """A cycle in the last entry, and a cost for straying in the first two."""
    cost = [0.1 * np.square(side[:, :2]).sum(axis=1) for side in (a, b)]
    return np.sin(3 * (a[:, 2:] - b[:, 2])) - cost[0][:, None] + cost[1]


def hands(a, b):
    return (a - b.T + 1) % 3 - 1


def three_cells(*held, payoff=hands, **options):
    grid = GridArchive(solution_dim=1, dims=[3], ranges=[(0, 3)], **options)
    archive = NashArchive(grid, payoff=payoff, exploration=0)
    for cell, hand in enumerate(held):
        archive.add_single([hand], 7.0, [cell])
    return archive


def against(archive, join=False):
    return lambda batch: (archive.evaluate(batch, join=join), batch[:, :2])


def seeded(lab, inner=None, **options):
    inner = lab.archive() if inner is None else inner
    archive = NashArchive(inner, payoff=play, seed=0, **options)
    batch = np.random.default_rng(0).uniform(-1, 1, (40, 3))
    archive.add(batch, *lab.evaluate(batch))
    return archive


def by_solution(archive):
    data = archive.data()
    order = np.argsort(data["solution"][:, 2])
    return {name: values[order] for name, values in data.items() if name != "index"}


def test_scores_are_margins_over_the_mix():
    archive = three_cells(0, 2, 2)
    assert_array_equal(archive.evaluate([[0], [1], [2], [1]]), [0, 1, -1, 1])
    assert_array_equal(archive.data("objective"), [0, -1, -1])
    assert archive.stats.qd_score == -2
    assert archive.best_elite["solution"] == 0


def test_win_rates_score_as_their_distance_from_even():
    archive = three_cells(0, payoff=lambda a, b: 0.5 + 0.4 * hands(a, b))
    assert_allclose(archive.evaluate([[0], [1], [2]]), [0, 0.4, -0.4])


def test_without_elites_or_solutions_nothing_is_played():
    archive = three_cells()
    archive.rescore()
    assert_array_equal(archive.evaluate([[0], [1]]), [0, 0])
    assert archive.evaluate(np.zeros((0, 1))).shape == (0,)
    assert archive.games_played == 0


@pytest.mark.parametrize("join", [False, True])
def test_objectives_stay_current_in_a_loop(lab, kind, join):
    archive = NashArchive(lab.archive(kind), payoff=play, exploration=0, seed=0)
    scheduler = Scheduler(archive, lab.gaussians(archive))
    if kind == "sliding":
        with pytest.raises(ValueError, match="SlidingBoundariesArchive cannot be"):
            lab.run(scheduler, 1, against(archive, join))
        return
    stale = []
    for _ in range(5):
        lab.run(scheduler, 1, against(archive, join))
        before = by_solution(archive)
        archive.rescore()
        after = by_solution(archive)
        for field in ("solution", "measures"):
            assert_array_equal(after[field], before[field])
        stale.append(not np.allclose(after["objective"], before["objective"]))
        elites = archive.data("solution")
        expected = play(elites, elites) @ archive.probabilities
        assert_allclose(archive.data("objective"), expected, atol=1e-6)
        assert expected.max() < 1e-6
    if not join:  # A batch that joined has moved the mix already.
        assert any(stale[1:])


def test_rescoring_keeps_extra_fields_and_categories():
    inner = CategoricalArchive(
        solution_dim=1, categories=[["a", "b"]], extra_fields={"note": ((), object)}
    )
    archive = NashArchive(inner, payoff=hands)
    archive.add([[0], [1]], [5, 5], [["a"], ["b"]], note=["rock", {"paper": 1}])
    archive.rescore()
    assert list(archive.data("note")) == ["rock", {"paper": 1}]
    assert archive.data("measures").tolist() == [["a"], ["b"]]
    assert_array_equal(archive.data("objective"), [-1, 0])


@pytest.mark.parametrize("kind", ["grid", "float32"])
def test_only_the_mix_is_played_and_its_games_are_reused(lab, kind):
    archive = seeded(lab, lab.archive(kind), tie=0)
    elites, support = len(archive), np.count_nonzero(archive.game.weights)
    assert 1 < support < elites
    before, newcomer = archive.games_played, np.array([[0.01, 0.01, 0.123456789]])
    objective = archive.evaluate(newcomer)
    assert archive.games_played == before + support
    assert archive.add(newcomer, objective, newcomer[:, :2])["status"] == 2
    archive.rescore()
    assert archive.games_played == before + elites


def test_rejected_solutions_do_not_pile_up():
    archive = three_cells(0, payoff=lambda a, b: b.T - a)
    sizes = []
    for step in range(1, 60):
        batch = step + np.linspace(0, 0.9, 10)[:, None]
        archive.add(batch, archive.evaluate(batch), np.zeros((10, 1)))
        sizes.append(len(pickle.dumps(archive._game.population)))
        assert len(archive._game.whole._results._codes) < 50
    assert sizes[-1] < 1.1 * sizes[5]


class TestJoin:
    def test_the_batch_is_in_the_equilibrium(self):
        archive = three_cells(0)
        for _ in range(2):
            assert_array_equal(archive.evaluate([[1]], join=True), [0])
            assert_array_equal(archive.data("objective"), [-1])
        assert_array_equal(archive.probabilities, [1])
        assert_array_equal(archive.evaluate([[1]]), [1])

    def test_the_first_batch_plays_itself(self):
        assert_array_equal(three_cells().evaluate([[0], [1]], join=True), [-1, 0])

    @pytest.mark.parametrize(("join", "kept"), [(False, 2), (True, 1)])
    def test_an_elite_that_is_still_needed_keeps_its_cell(self, join, kept):
        archive = three_cells(0, 1, payoff=lambda a, b: 0.1 * hands(a, b))
        archive.add([[2]], archive.evaluate([[2]], join=join), [[1]])
        assert archive.data("solution")[1] == kept

    def test_a_failed_game_leaves_the_batch_out(self):
        archive = three_cells(0, 1)
        with pytest.raises(ValueError, match="NaN"):
            archive.evaluate([[2], [np.nan]], join=True)
        assert_array_equal(archive.data("objective"), [7, 7])
        assert_array_equal(archive.probabilities, [0, 1])


def test_a_result_archive_is_rescored_without_playing_twice(lab):
    archive = NashArchive(lab.archive("proximity"), payoff=play, exploration=0, seed=0)
    results = lab.archive()
    lab.run(Scheduler(archive, lab.gaussians(archive), results), 4, against(archive))
    archive.rescore(results)
    table = play(results.data("solution"), archive.data("solution"))
    assert_allclose(results.data("objective"), table @ archive.probabilities, atol=1e-8)
    played = archive.games_played
    for _ in range(4):
        archive.add(np.zeros((1, 3)), [-9], archive.data("measures")[:1])
        archive.rescore(results)
    assert archive.games_played == played


@pytest.mark.parametrize("tracked", ["inside", "outside", "scheduler"])
def test_tracking_counts_evaluations_and_reads_rescored_objectives(lab, tracked):
    auc, inner = QDScoreAUC(), lab.archive(qd_score_offset=-3)
    archive = TrackedArchive(inner, [auc]) if tracked == "inside" else inner
    archive = NashArchive(archive, payoff=play, seed=0)
    if tracked == "outside":
        archive = TrackedArchive(archive, [auc])
    scheduler = Scheduler(archive, lab.gaussians(archive))
    if tracked == "scheduler":
        scheduler = TrackedScheduler(scheduler, [auc])
    total = 0.0
    for _ in range(6):
        lab.run(scheduler, 1, against(archive))
        total += 32 * np.sum(inner.data("objective") + 3)
    assert auc.evaluations == 6 * 32
    assert auc.value == pytest.approx(total)


@pytest.mark.parametrize("join", [False, True])
@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))]
)
def test_a_resumed_run_equals_an_unbroken_one(lab, clone, join):
    archive = NashArchive(lab.archive(qd_score_offset=-9), payoff=play, seed=0)
    strategy = EvolutionStrategyEmitter(
        archive, x0=np.zeros(3), sigma0=0.3, restart_rule=2, batch_size=8, seed=0
    )
    pool = [*lab.gaussians(archive, [0.3, 0.5], 16), strategy]
    first = TrackedScheduler(NashScheduler(archive, pool, num_active=2, seed=0))
    lab.run(first, 8, against(archive, join))
    assert len(archive) > 64  # So that not all pairs have played.
    told = against(archive, join)(first.ask())
    second, outcomes = clone(first), []
    for run in (first, second):
        run.tell(*told)
        asked = lab.run(run, 3, against(run.archive, join))
        outcomes.append((asked, run.archive.data(), run.archive.games_played))
    assert_equal(*outcomes)


@pytest.mark.parametrize("add_mode", ["batch", "single"])
def test_watching_changes_nothing_and_costs_no_games(lab, add_mode):
    outcomes = []
    for watch in (False, True):
        archive = seeded(lab)
        scheduler = Scheduler(archive, lab.gaussians(archive), add_mode=add_mode)
        for _ in range(5):
            if watch:
                _ = archive.probabilities, archive.game
            lab.run(scheduler, 1, against(archive))
        outcomes.append((archive.data(), archive.games_played))
    assert_equal(*outcomes)


def test_a_loop_goes_on_after_a_game_that_failed(lab):
    faults = []

    def flaky(a, b):
        if faults:
            raise faults.pop()
        return play(a, b)

    outcomes = []
    for fault in ([], [TimeoutError()]):
        archive = NashArchive(lab.archive(), payoff=flaky, seed=0)
        scheduler = Scheduler(archive, lab.gaussians(archive))
        lab.run(scheduler, 2, against(archive))
        batch = scheduler.ask()
        faults += fault
        if fault:
            with pytest.raises(TimeoutError):
                archive.evaluate(batch)
        scheduler.tell(*against(archive)(batch))
        outcomes.append((scheduler.ask(), archive.data(), archive.games_played))
    assert_equal(*outcomes)


@pytest.mark.filterwarnings("error")
def test_the_manual():
    page = (Path(__file__).parents[3] / "docs" / "self-play.md").read_text("utf-8")
    names = {}
    for snippet in re.findall(r"```python\n(.*?)```", page, re.S):
        exec(snippet, names)
    players, weights = names["progress"].average_mix()
    skills = weights @ players.clip(0, 1)
    assert np.ptp(skills) < 0.1  # Only equal skills cannot be exploited.
    assert len(names["progress"].history()) > 2
    assert names["seekers"].games_played == names["hiders"].games_played > 0
    assert_allclose(names["task_weights"].sum(), 1)


class TestRefusals:
    @pytest.mark.parametrize("solutions", [[0, 1], [[0, 1]], 3])
    def test_wrong_shape(self, solutions):
        with pytest.raises(ValueError, match=r"with shape \(batch_size, 1\)"):
            three_cells(0).evaluate(solutions)

    def test_no_game(self, lab):
        with pytest.raises(ValueError, match="payoff or scores"):
            NashArchive(lab.archive()).rescore()

    def test_thresholds_allow_parents_but_no_rescoring(self):
        archive = three_cells(0, 1, learning_rate=0.1, threshold_min=-1)
        before = archive.data()
        with pytest.raises(ValueError, match="threshold_min=-1"):
            archive.evaluate([[2]])
        assert archive.games_played == 0
        assert_equal(archive.data(), before)
        assert_array_equal(archive.probabilities, [0, 1])

    def test_an_interrupt_does_not_empty_the_archive(self, monkeypatch):
        def interrupt(**fields):
            monkeypatch.undo()
            raise KeyboardInterrupt

        archive = three_cells(0, 1)
        before = archive.data()
        monkeypatch.setattr(archive.unwrapped, "add", interrupt)
        with pytest.raises(KeyboardInterrupt):
            archive.rescore()
        assert_equal(archive.data(), before)


@pytest.mark.parametrize("options", [{}, {"memory": True}, {"noisy": True}])
def test_refused_batches_lose_no_game_and_change_no_run(options):
    def run(refusals):
        grid = GridArchive(solution_dim=2, dims=[4, 4], ranges=[(-1, 1)] * 2)
        archive = NashArchive(
            grid, payoff=lambda a, b: np.outer(a[:, 0], b[:, 1]), seed=0, **options
        )
        for batch in np.random.default_rng(0).uniform(-1, 1, (4, 6, 2)):
            objective = archive.evaluate(batch)
            for _ in range(refusals):
                with pytest.raises(ValueError, match="finite"):
                    archive.add(batch, objective, np.full((6, 2), np.nan))
                archive.evaluate(batch[:0])
            archive.add(batch, objective, batch)
        return archive.mix(), archive.data(), archive.games_played

    np.testing.assert_equal(run(3), run(0))
