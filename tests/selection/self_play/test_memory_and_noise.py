"""Mixes that keep solutions without a cell, and games whose results vary."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from ribs.archives import CategoricalArchive, GridArchive
from ribs.emitters import EvolutionStrategyEmitter, IsoLineEmitter
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, nash
from ribs_eval.selection import agents_and_tasks, two_populations
from ribs_eval.selection._self_play import _head_to_head
from ribs_eval.selection._self_play._noise import Evidence, Noise

HANDS = np.array([[0, -1, 2], [1, 0, -1], [-2, 1, 0.0]])  # The mix is 1/4, 1/2, 1/4.


class Table:
    """A solution is its row or column of a table."""

    def __init__(self, table, noise=0.0, seed=0):
        self.table, self.noise, self.games = np.array(table), noise, 0
        self.rng = np.random.default_rng(seed)

    def __call__(self, rows, columns=None):
        means = self.table[rows[:, 0].astype(int)]
        if columns is not None:
            means = means[:, columns[:, 0].astype(int)]
        self.games += means.size
        return means + self.noise * self.rng.normal(size=means.shape)


def line(cells=10, **options):
    return GridArchive(solution_dim=1, dims=[cells], ranges=[(0, cells)], **options)


def offer(archive, numbers, cells=None, join=False, **fields):
    batch = np.array(numbers, dtype=float)[:, None]
    cells = batch if cells is None else np.array(cells)[:, None]
    objective = archive.evaluate(batch, join=join)
    return archive.add(batch, objective, cells + 0.5, **fields)["status"]


def shares(archive, size):
    solutions, weights = archive.mix()
    return np.bincount(solutions[:, 0].astype(int), weights, size)


class TestMix:
    def test_it_is_distinct_heaviest_first_and_without_exploration(self):
        archive = NashArchive(line(), payoff=Table(HANDS), exploration=0.9)
        assert [part.shape for part in archive.mix()] == [(0, 1), (0,)]
        offer(archive, [0, 1, 1, 2], cells=range(4))
        solutions, weights = archive.mix()
        assert solutions[0] == 1
        assert_allclose(weights, [1 / 2, 1 / 4, 1 / 4])
        solutions[:] = 0
        assert_allclose(shares(archive, 3), [1 / 4, 1 / 2, 1 / 4])

    def test_a_game_on_a_field_gives_solutions(self):
        archive = NashArchive(line(extra_fields={"s": ((2,), float)}), scores="s")
        cells = [[1], [2], [3], [4]]
        archive.add(cells, np.zeros(4), cells, s=[[1, 0], [0, 1], [0, 1], [0, 0]])
        assert_allclose(shares(archive, 5), [0, 1 / 2, 1 / 4, 1 / 4, 0])

    def test_it_needs_a_game(self):
        with pytest.raises(ValueError, match="payoff or scores"):
            NashArchive(line()).mix()


class TestMemory:
    @pytest.mark.parametrize("join", [False, True])
    def test_three_hands_share_one_cell(self, join):
        grid = line(extra_fields={"note": ((), object)})
        archive = NashArchive(grid, payoff=Table(HANDS), memory=True, exploration=0)
        for hand in range(3):
            offer(archive, [hand], [0], join, note=[f"hand {hand}"])
        assert_allclose(shares(archive, 3), [1 / 4, 1 / 2, 1 / 4])
        held = int(archive.data("solution")[0, 0])
        assert_allclose(archive.probabilities, shares(archive, 3)[held])
        assert sorted(archive.game.players) == [-1, -1, 0]
        parents = archive.sample_elites(2000)
        hands = parents["solution"][:, 0].astype(int)
        assert_allclose(np.bincount(hands) / 2000, [1 / 4, 1 / 2, 1 / 4], atol=0.04)
        assert list(parents["note"]) == [f"hand {hand}" for hand in hands]
        assert_array_equal(parents["index"], np.where(hands == held, 0, -1))

    def test_only_added_solutions_enter_and_clear_drops_them(self):
        archive = NashArchive(line(), payoff=Table(HANDS), memory=True)
        offer(archive, [0])
        archive.evaluate([[1]]), archive.evaluate([[1]], join=True)
        assert_array_equal(shares(archive, 3), [1, 0, 0])
        assert not archive.add_single([1], -9, [0.5])["status"]
        assert_array_equal(shares(archive, 3), [0, 1, 0])
        archive.clear()
        assert archive.game is None
        offer(archive, [0])
        assert_array_equal(shares(archive, 3), [1, 0, 0])

    def test_part_of_a_mix_added_after_clear_is_solved_anew(self):
        rows, columns = two_populations(line(), line(), Table(np.eye(2)), memory=True)
        offer(rows, [0, 1]), offer(columns, [0, 1])
        assert_allclose(shares(rows, 2), [0.5, 0.5])
        columns.clear()
        columns.add_single([0], 0, [0])
        assert_array_equal(shares(rows, 2), [1, 0])

    def test_objects_without_a_cell(self):
        def play(a, b):
            return HANDS[np.ix_(*([x["hand"] for x in side] for side in (a, b)))]

        inner = CategoricalArchive(
            solution_dim=(), categories=[["a"]], solution_dtype=object
        )
        archive = NashArchive(inner, payoff=play, memory=True)
        for hand in range(3):
            archive.add(np.array([{"hand": hand}]), [0], [["a"]])
        assert archive.mix()[0][0] == {"hand": 1}

    def test_it_reaches_the_whole_games_equilibrium_in_one_cell(self):
        table = np.random.default_rng(0).normal(size=(25, 25))
        table -= table.T
        archive = NashArchive(line(), payoff=Table(table), tie=0, memory=True)
        for _ in range(8):
            offer(archive, range(25), np.zeros(25))
        assert_allclose(shares(archive, 25), nash.maxent_nash(table).row, atol=1e-8)

    @pytest.mark.parametrize("slope", [0, 1])
    def test_it_does_not_fill_up_with_ties_or_past_champions(self, slope):
        archive = NashArchive(
            line(), payoff=lambda a, b: slope * (a - b.T), memory=True
        )
        for step in range(40):
            offer(archive, 3 * step + np.arange(3), np.zeros(3))
        assert len(archive.game.players) < 12
        assert len(archive._game.population._ids) < 20

    def test_every_kind_of_archive(self, lab, kind):
        def play(a, b):
            return np.sin(3 * (a[:, 2:] - b[:, 2]))

        archive = NashArchive(lab.archive(kind), payoff=play, memory=True, seed=0)
        emitter = IsoLineEmitter(archive, x0=np.zeros(3), iso_sigma=0.5, batch_size=9)
        lab.run(Scheduler(archive, [emitter]), 4)
        solutions, weights = archive.mix()
        assert (play(archive.data("solution"), solutions) @ weights).max() < 1e-5

    def test_cma_mae_finds_a_saddle_point(self, lab):
        def play(a, b):
            cost = [np.square(side - 0.5).sum(axis=1) for side in (a, b)]
            return cost[1] - cost[0][:, None]

        grid, results = lab.archive(learning_rate=0.01, threshold_min=-9), lab.archive()
        archive = NashArchive(grid, payoff=play, tie=0, memory=True, seed=0)
        emitter = EvolutionStrategyEmitter(
            archive,
            x0=-np.ones(3),
            sigma0=0.3,
            ranker="imp",
            selection_rule="mu",
            restart_rule="basic",
            batch_size=12,
            seed=0,
        )
        scheduler = Scheduler(archive, [emitter], results)
        for _ in range(30):
            batch, before = scheduler.ask(), grid.data()
            archive.rescore(results)
            objective = archive.evaluate(batch)
            assert_equal(grid.data(), before)
            scheduler.tell(objective, batch[:, :2])
        assert_allclose(archive.mix()[0], [[0.5] * 3], atol=0.15)
        with pytest.raises(ValueError, match="result_archive"):
            archive.rescore()


class TestNoise:
    def test_running_means_and_pooled_variance(self):
        noise, results = Noise(), np.array([[1.0, 4, 2, 9], [5, 5, 8, 6]])
        state = results[:, 0], np.ones(2)
        state = noise.average(*state, np.array([0, 1, 0]), np.array([4.0, 5, 2]))
        state = noise.average(*state, np.array([1, 0, 1]), np.array([8.0, 9, 6]))
        assert_allclose(state, [results.mean(axis=1), [4, 4]])
        assert_allclose(noise.error(np.ones(1)) ** 2, results.var(1, ddof=1).mean())

    def test_games_go_to_opponents_by_their_weight(self):
        evidence = Evidence(np.array([[1.0, 1], [90, 1]]), np.array([0.75, 0.25]))
        assert_array_equal(evidence.shortfall(np.full(2, 40)), [[29, 9], [0, 9]])
        assert_allclose(evidence._replace(counts=np.array([[30, 10]])).games(), 40)

    @pytest.mark.parametrize("tie", [None, 0])
    def test_the_mix_converges_where_first_results_mislead(self, tie):
        def exploitability(noisy, seed):
            play = Table(HANDS + (0.7 if tie is None else 0), noise=1, seed=seed)
            archive = NashArchive(line(), payoff=play, tie=tie, noisy=noisy)
            for _ in range(15):
                offer(archive, [0, 1, 2] * 400)
            checks_of_the_tie = 0 if tie is None else 2 + 2 * 64
            assert archive.games_played == play.games - checks_of_the_tie
            return (HANDS @ shares(archive, 3)).max()

        assert np.mean([exploitability(False, seed) for seed in range(3)]) > 0.15
        assert np.mean([exploitability(True, seed) for seed in range(3)]) < 0.08

    def test_a_lucky_newcomer_does_not_evict_a_proven_elite(self):
        def survivals(noisy):
            def play(a, b):  # Solution 0 is better than each of the others by 0.5.
                return ((a == 0) * 0.5 - (b.T == 0) * 0.5) + rng.normal(
                    size=(len(a), len(b))
                )

            rng = np.random.default_rng(0)
            archive = NashArchive(line(), payoff=play, tie=0, noisy=noisy)
            for _ in range(5):
                offer(archive, [0] * 1000 + [1])
            return not any(offer(archive, [n], [0]).any() for n in range(2, 60))

        assert survivals(noisy=True)
        assert not survivals(noisy=False)

    def test_games_go_to_the_mix_and_not_to_clear_losers(self, monkeypatch):
        # The check of the tie, which is made once, has tests of its own.
        monkeypatch.setattr(_head_to_head, "EXACT_PAIRS", 0)
        table = np.pad(HANDS, (0, 2))
        table[3:, :3], table[:3, 3:] = [[-3], [-5]], [3, 5]
        play, asked = Table(table, noise=1), []

        def noted(a, b):
            asked.extend([*a.repeat(len(b)), *b.repeat(len(a))])
            return play(a, b)

        archive = NashArchive(line(), payoff=noted, tie=0, noisy=True)
        for _ in range(10):
            offer(archive, [0, 1, 2, 3, 4] * 400)
        games = np.bincount(np.array(asked, dtype=int))
        assert 10 * games[4] < games[:3].min()

    def test_the_best_of_many_elites_added_at_once_is_found(self):
        skill = np.r_[5, np.zeros(79)]
        play = Table(skill[:, None] - skill, noise=0.1)
        archive = NashArchive(line(80), payoff=play, tie=0, noisy=True)
        offer(archive, range(80))
        assert shares(archive, 80)[0] == 1

    def test_an_exact_game_is_not_replayed_once_that_is_known(self):
        archive = NashArchive(line(), payoff=Table(HANDS), tie=0, noisy=True)
        played = []
        for _ in range(30):
            offer(archive, [0, 1, 2])
            played.append(archive.games_played)
        assert_allclose(shares(archive, 3), [1 / 4, 1 / 2, 1 / 4])
        assert played[-1] == played[2]

    @pytest.mark.parametrize("kind", ["scores", "tasks", "populations"])
    def test_games_with_two_sides_converge(self, kind):
        # Nobody solves the last task, and the columns would never choose the third.
        table = np.array([[3, 0, 9, -5], [0, 1, 9, -5], [0, 0, 8, -5.0]])
        if kind == "populations":
            table = table[:, :3]
        play = Table(table, noise=0.5)
        if kind == "scores":
            sides = [NashArchive(line(), scores=play, noisy=True)]
        else:
            wrap = agents_and_tasks if kind == "tasks" else two_populations
            sides = wrap(line(), line(), play, noisy=True)
        for _ in range(15):
            for side, size in zip(sides, table.shape, strict=False):
                offer(side, [*range(size)] * 400)
        expected = [1 / 4, 3 / 4, 0] if kind == "populations" else [3 / 4, 1 / 4, 0]
        assert_allclose(shares(sides[0], 3), expected, atol=0.04)
        if kind != "scores":
            assert_allclose(shares(sides[1], 4), [1 / 4, 3 / 4, 0, 0], atol=0.04)
        assert sides[0].games_played == play.games

    @pytest.mark.parametrize(
        "clone", [copy.deepcopy, lambda run: pickle.loads(pickle.dumps(run))]
    )
    def test_resuming_and_watching_change_nothing(self, clone):
        table = np.random.default_rng(0).normal(size=(30, 30))
        play = Table(table - table.T, noise=1)
        first = NashArchive(line(), payoff=play, noisy=True, seed=0)
        batches = np.random.default_rng(1).integers(30, size=(8, 6))
        for batch in batches[:4]:
            offer(first, batch, batch % 4)
        second = clone(first)
        for batch in batches[4:]:
            _ = second.mix(), second.game, second.probabilities
            for archive in (first, second):
                offer(archive, batch, batch % 4)
        assert_equal(*((a.mix(), a.data(), a.games_played) for a in (first, second)))

    def test_a_game_that_fails_anywhere_loses_nothing(self):
        play, risk = Table(HANDS, noise=0.1), 0.3

        def flaky(a, b):
            if play.rng.random() < risk:
                raise TimeoutError
            return play(a, b)

        archive, failures = NashArchive(line(), payoff=flaky, noisy=True), 0
        for step in range(60):
            try:
                offer(archive, [step % 3], [0])
            except TimeoutError:
                failures += 1
        risk = 0
        assert failures > 3
        assert_allclose(shares(archive, 3), [1 / 4, 1 / 2, 1 / 4], atol=0.05)
        assert archive.games_played == play.games


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"noisy": True}, "need a game"),
        ({"memory": True}, "need a game"),
        ({"payoff": np.outer, "memory": True, "rule": "greedy"}, "rule='greedy'"),
        ({"scores": "s", "noisy": True}, "Give scores a function"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        NashArchive(line(extra_fields={"s": ((2,), float)}), **options)
