"""Parents from the equilibrium of the user's head-to-head game."""

import gc
import weakref
from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from ribs.archives import CategoricalArchive, DensityArchive, GridArchive

from ribs_eval import NashArchive, nash
from ribs_eval.selection._self_play import _tuning

HANDS = np.array([[0, -1, 1, 1], [1, 0, -1, 1], [-1, 1, 0, 1], [-1, -1, -1, 0.0]])
CROWD = np.repeat([0, 1, 2, 3], [1, 2, 30, 7])


class Lookup:
    """A solution's first entry is its row of a table; the second tells twins apart."""

    def __init__(self, table=HANDS):
        self.table = table
        self.pairs = Counter()
        self.calls = 0
        self.fault = None

    def __call__(self, solutions, opponents):
        assert len(solutions) and len(opponents)
        payoff = self.table[
            np.ix_(*(s[:, 0].astype(int) for s in (solutions, opponents)))
        ]
        if self.fault:
            payoff = self.fault(payoff)
        self.calls += 1
        self.pairs.update((tuple(a), tuple(b)) for a in solutions for b in opponents)
        return payoff


def line(cells=1000, **options):
    options = {"solution_dim": 2} | options
    return GridArchive(dims=[cells], ranges=[(-0.5, cells - 0.5)], **options)


def put(archive, rows, cells=None, objective=0.0, twins=True):
    cells = np.arange(len(rows)) if cells is None else np.array(cells)
    solutions = np.column_stack([rows, cells * twins])
    archive.add(solutions, np.full(len(rows), objective), cells[:, None])
    return archive


def playing(play, rows, **options):
    options = {"exploration": 0, "seed": 0} | options
    return put(NashArchive(line(), payoff=play, **options), rows)


def by_hand(archive):
    hands = archive.data("solution")[:, 0].astype(int)
    return np.bincount(hands, archive.probabilities, minlength=4)


def random_game(size, seed, skill=0.0):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(size, size)) + skill * rng.normal(size=(size, 1))
    return table - table.T


@pytest.mark.parametrize("twins", [True, False])
@pytest.mark.parametrize(
    ("table", "tie"),
    [(HANDS, None), (HANDS, 0), (0.5 + 0.4 * HANDS, None), (0.5 + 0.4 * HANDS, 0.5)],
)
def test_each_hand_gets_a_third_however_many_hold_it(table, tie, twins):
    archive = NashArchive(line(), payoff=Lookup(table), tie=tie, exploration=0, seed=0)
    put(archive, CROWD, twins=twins)
    expected = np.array([1 / 3, 1 / 6, 1 / 90, 0])[CROWD]
    assert_allclose(archive.probabilities, expected, rtol=1e-9)
    drawn = archive.sample_elites(6000)["solution"][:, 0].astype(int)
    assert_allclose(np.bincount(drawn) / 6000, [1 / 3] * 3, atol=0.02)


def test_copies_do_not_move_an_equilibrium_that_is_one_of_many():
    table = np.array([[0, 0, 0], [0, 0, 1], [0, -1, 0.0]])
    assert_allclose(by_hand(playing(Lookup(table), [0] * 9 + [1, 2])), [0.5, 0.5, 0, 0])


def test_exploration_reaches_the_losers():
    archive = playing(Lookup(), CROWD, exploration=0.4)
    assert_allclose(archive.probabilities[CROWD == 3], 0.4 / 40)
    drawn = archive.sample_elites(20000)["index"]
    assert_allclose(np.bincount(drawn) / 20000, archive.probabilities, atol=0.01)


def test_distinct_draws_take_the_equilibrium_first():
    drawn = playing(Lookup(), CROWD).sample_elites(35, replace=False)["index"]
    assert len(set(drawn)) == 35
    assert set(drawn[:33]) == set(range(33))


@pytest.mark.parametrize(
    ("rule", "expected"), [("uniform", [1 / 5] * 5), ("greedy", [1, 0, 0, 0, 0])]
)
def test_ablation_rules(rule, expected):
    assert_allclose(
        playing(Lookup(), [0, 1, 2, 2, 3], rule=rule).probabilities, expected
    )


def test_game_is_current_and_names_cells():
    archive = NashArchive(line(), payoff=Lookup())
    assert archive.game is None
    assert archive.probabilities.shape == (0,)
    game = put(archive, [2, 0], cells=[5, 9]).game
    assert_array_equal(game.players, [5, 9])
    assert_array_equal(game.payoff, [[0, -1], [1, 0]])
    assert_array_equal(game.weights, [0, 1])
    assert_allclose(put(archive, [1], cells=[7]).game.weights, [1 / 3] * 3)
    archive.clear()
    assert archive.game is None
    with pytest.raises(IndexError):
        archive.sample_elites(1)


def test_changes_behind_the_wrapper_are_seen():
    archive = playing(Lookup(), [0])
    assert_array_equal(archive.probabilities, [1])
    put(archive.unwrapped, [1], cells=[1])
    assert_array_equal(archive.sample_elites(9)["index"], [1] * 9)


def test_first_mover_advantage_cancels():
    archive = playing(Lookup(HANDS + 0.7), CROWD)
    assert_allclose(by_hand(archive), [1 / 3, 1 / 3, 1 / 3, 0])


@pytest.mark.parametrize("tie", [None, 0])
def test_noisy_payoffs(tie):
    play, rng = Lookup(), np.random.default_rng(0)
    play.fault = lambda payoff: payoff + 0.05 * rng.normal(size=payoff.shape)
    archive = playing(play, CROWD, tie=tie)
    assert_allclose(by_hand(archive), [1 / 3, 1 / 3, 1 / 3, 0], atol=0.05)
    assert_array_equal(archive.game.payoff, -archive.game.payoff.T)


def test_a_game_may_overwrite_its_arguments_and_reuse_its_answer():
    kept = np.zeros((50, 50))

    def play(solutions, opponents):
        answer = kept[: len(solutions), : len(opponents)]
        answer[:] = Lookup()(solutions, opponents)
        solutions[:] = opponents[:] = 3
        return answer

    archive = playing(play, [0, 1])
    archive.sample_elites(1)["solution"][:] = 3
    put(archive, [2, 3], cells=[2, 3])
    assert_allclose(by_hand(archive), [1 / 3, 1 / 3, 1 / 3, 0])


class TestCost:
    def test_pairs_are_played_in_batches_and_once(self):
        play = Lookup()
        archive = playing(play, CROWD)
        assert archive.games_played == play.calls == 0
        for _ in range(2):
            _ = archive.probabilities, archive.game, archive.sample_elites(5)
            assert (play.calls, archive.games_played) == (1, 40**2)
        put(archive, [0, 1, 2], cells=[50, 51, 52]).sample_elites(1)
        assert (play.calls, archive.games_played) == (3, 43**2)
        assert set(play.pairs.values()) == {1}

    def test_tie_plays_each_pair_in_one_order(self):
        play = Lookup()
        archive = playing(play, CROWD, tie=0)
        archive.sample_elites(1)
        put(archive, [0, 1, 2], cells=[50, 51, 52]).sample_elites(1)
        assert archive.games_played == 43 * 42 // 2
        assert len({frozenset(pair) for pair in play.pairs}) == archive.games_played

    def test_elites_that_change_cells_do_not_play_again(self):
        archive = playing(Lookup(), [0, 1, 2, 3])
        archive.sample_elites(1)
        solutions = archive.data("solution")
        archive.clear()
        archive.add(
            np.where(solutions, solutions, -0.0), np.ones(4), [[9], [8], [7], [6]]
        )
        assert_allclose(archive.probabilities, [0, 1 / 3, 1 / 3, 1 / 3])
        assert_array_equal(archive.game.players, [9, 8, 7, 6])
        assert archive.games_played == 16

    def test_evicted_elites_are_forgotten(self):
        archive = playing(Lookup(), [0, 1, 2])
        archive.sample_elites(1)
        assert_array_equal(put(archive, [3], [2], objective=1).probabilities, [0, 1, 0])
        before = archive.games_played
        assert_allclose(put(archive, [2], [2], objective=2).probabilities, [1 / 3] * 3)
        assert archive.games_played == before + 5

    @pytest.mark.parametrize("tie", [None, 0])
    @pytest.mark.parametrize("skill", [0, 1, 10])
    def test_large_archives_match_the_whole_game_as_they_change(self, skill, tie):
        table, rng = random_game(200, skill, skill), np.random.default_rng(1)
        play = Lookup(table)
        archive = playing(play, range(120), tie=tie)
        for step in range(5):
            rows = archive.data("solution")[:, 0].astype(int)
            whole = nash.maxent_nash(table[np.ix_(rows, rows)]).row
            assert_allclose(archive.probabilities, whole, atol=1e-7)
            newcomers = 120 + 10 * step + np.arange(10)
            put(archive, newcomers, rng.choice(140, 10, replace=False), step + 1)
        assert set(play.pairs.values()) == {1}
        checks_of_the_tie = 0 if tie is None else 4
        assert archive.games_played == len(play.pairs) - checks_of_the_tie

    def test_elites_that_only_tie_get_their_share(self):
        # The four that never lose are the oldest, so none starts as a contender.
        table = np.zeros((104, 104))
        table[:4, 4:] = 1
        table[np.arange(4), 4 + np.arange(4)] = 2
        probabilities = playing(Lookup(table - table.T), range(104)).probabilities
        assert_allclose(probabilities, [1 / 4] * 4 + [0] * 100)

    def test_losers_need_not_meet(self):
        archive = NashArchive(line(5000), payoff=lambda a, b: a[:, :1] > b[:, 0])
        put(archive, np.random.default_rng(0).permutation(5000))
        assert archive.data("solution")[archive.probabilities.argmax(), 0] == 4999
        assert archive.games_played < 20 * 5000

    def test_past_the_limit_it_warns_once_and_goes_on(self, monkeypatch):
        monkeypatch.setattr(_tuning, "MAX_CONTENDERS", 80)
        table = random_game(201, 0)
        table[200, :200], table[:200, 200] = 1, -1
        archive = playing(Lookup(table), range(200))
        with pytest.warns(RuntimeWarning, match="More than 80 of the 200") as caught:
            game = archive.game
            put(archive, [5], [200]).sample_elites(1)
        assert len(caught) == 1
        assert game.payoff.shape == (80, 80)
        assert (game.payoff @ game.weights).max() < 1e-7
        assert put(archive, [200], [201]).probabilities[-1] == 1


class TestArchives:
    def test_every_kind_draws_from_its_equilibrium_and_is_left_alone(self, lab, kind):
        def play(a, b):
            return np.sin(3 * (a[:, 2:] - b[:, 2]))

        archive = NashArchive(lab.archive(kind), payoff=play, exploration=0)
        plain, rng = lab.archive(kind), np.random.default_rng(0)
        for _ in range(4):
            batch = rng.uniform(-1, 1, (20, 3))
            for each in (archive, plain):
                each.add(batch, *lab.evaluate(batch))
            elites, mix = plain.data("solution"), archive.probabilities
            assert (play(elites, elites) @ mix).max() < 1e-6
            drawn = archive.sample_elites(30)
            assert drawn.keys() == plain.sample_elites(1).keys()
            assert set(drawn["solution"][:, 2]) <= set(elites[mix > 0, 2])
        np.testing.assert_equal(archive.data(), plain.data())

    @pytest.mark.parametrize("box", [str, lambda name: {"hand": name}])
    def test_objects_in_a_categorical_archive(self, box):
        names = ["rock", "paper", "scissors", "nothing"]
        hands = [box(name) for name in names]

        def play(a, b):
            return HANDS[np.ix_(*([hands.index(x) for x in side] for side in (a, b)))]

        inner = CategoricalArchive(
            solution_dim=(), categories=[names], solution_dtype=object
        )
        archive = NashArchive(inner, payoff=play, exploration=0)
        for count in (2, 4):
            solutions = np.array([box(name) for name in names[:count]], dtype=object)
            archive.add(solutions, np.full(count, count), np.c_[names[:count]])
            archive.sample_elites(1)
        assert_allclose(archive.probabilities, [1 / 3, 1 / 3, 1 / 3, 0])
        assert archive.games_played == 16

    def test_evicted_objects_are_released(self):
        class Agent:
            pass

        inner = line(solution_dim=(), solution_dtype=object)
        archive = NashArchive(inner, payoff=lambda a, b: np.zeros((len(a), len(b))))
        alive = []
        for objective in range(3):
            archive.add(np.array([Agent()]), [objective], [[0]])
            alive.append(weakref.ref(archive.sample_elites(1)["solution"][0]))
        gc.collect()
        assert [agent() is not None for agent in alive] == [False, False, True]

    def test_solutions_that_are_matrices(self):
        archive = NashArchive(
            line(solution_dim=(2, 3)),
            payoff=lambda a, b: a[:, 1, 2, None] - b[:, 1, 2],
            exploration=0,
        )
        archive.add(np.arange(12).reshape(2, 2, 3), [1, 0], [[0], [1]])
        assert_array_equal(archive.probabilities, [0, 1])


def crash(payoff):
    raise KeyError("the simulator crashed")


class TestFailures:
    @pytest.mark.parametrize(
        ("fault", "error", "message"),
        [
            (np.transpose, ValueError, r"shape \(5, 2\).*Give shape \(2, 5\)"),
            (np.ravel, ValueError, r"shape \(10,\)"),
            (lambda p: 1.0, ValueError, r"shape \(\)"),
            (lambda p: None, ValueError, "NoneType"),
            (lambda p: p + 1j, ValueError, "real numbers"),
            (lambda p: [["won"]], ValueError, "no table of numbers"),
            (
                lambda p: np.where(p > 0, np.nan, p),
                ValueError,
                "NaN in row 0, column 0",
            ),
            (lambda p: p - np.inf, ValueError, "-inf in row 0"),
            (lambda p: np.ma.masked_equal(p, 0), ValueError, "NaN"),
            (crash, KeyError, "(?s)crashed.*payoff function"),
        ],
    )
    def test_a_bad_answer_loses_nothing(self, fault, error, message):
        def second_call_fails(payoff):
            play.fault = fault
            return payoff

        play = Lookup()
        archive = playing(play, [3, 3, 2])
        archive.sample_elites(1)
        before = put(archive, [0, 1], cells=[3, 4]).data()
        play.fault = second_call_fails
        with pytest.raises(error, match=message):
            archive.sample_elites(1)
        assert archive.games_played == 9 + 6
        np.testing.assert_equal(archive.data(), before)
        play.fault = None
        assert_allclose(by_hand(archive), [1 / 3, 1 / 3, 1 / 3, 0])
        assert archive.games_played == 25

    def test_a_failed_solve_keeps_the_last_distribution(
        self, break_solver, monkeypatch
    ):
        archive = playing(Lookup(), [0, 1, 2, 3])
        archive.sample_elites(1)
        break_solver()
        put(archive, [3, 3], cells=[0, 4], objective=1)
        with pytest.warns(RuntimeWarning, match="last distribution"):
            assert_allclose(archive.probabilities, [0, 0.5, 0.5, 0, 0])
        assert_array_equal(archive.game.players, [-1, 1, 2, 3])
        monkeypatch.undo()
        assert_allclose(by_hand(put(archive, [0], [5])), [1 / 3, 1 / 3, 1 / 3, 0])

    def test_a_failed_first_solve_draws_evenly(self, break_solver):
        break_solver()
        with pytest.warns(RuntimeWarning):
            assert_allclose(playing(Lookup(), [0, 1, 2, 3]).probabilities, 0.25)

    @pytest.mark.parametrize(
        ("options", "error", "message"),
        [
            ({"payoff": HANDS}, TypeError, "Give a function"),
            ({"payoff": Lookup(), "scores": "objective"}, ValueError, "Choose one"),
            ({"tie": 0}, ValueError, "without payoff"),
            ({"payoff": Lookup(), "tie": np.nan}, ValueError, "even game"),
            ({"payoff": Lookup(), "tie": True}, ValueError, "even game"),
            ({"payoff": Lookup(), "exploration": 2}, ValueError, "exploration"),
        ],
    )
    def test_bad_options(self, options, error, message):
        with pytest.raises(error, match=message):
            NashArchive(line(), **options)

    def test_an_archive_without_elites_is_refused(self):
        with pytest.raises(ValueError, match="DensityArchive holds no elites"):
            NashArchive(DensityArchive(measure_dim=1, bandwidth=1), payoff=Lookup())
