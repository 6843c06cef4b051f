"""NashArchive with its default game."""

import copy
import pickle
import warnings

import numpy as np
import pytest
from ribs import archives
from ribs.emitters import EvolutionStrategyEmitter, IsoLineEmitter
from ribs.schedulers import BanditScheduler, Scheduler
from scipy import stats

from ribs_eval import NashArchive, QDScoreAUC, TrackedArchive, study

pytestmark = pytest.mark.filterwarnings("error")


def loop(lab, archive, **options):
    return Scheduler(archive, lab.gaussians(archive), **options)


def line(places, objective=None, **options):
    """Returns a NashArchive with an elite at each place between 0 and 1000."""
    grid = archives.GridArchive(solution_dim=1, dims=[1000], ranges=[(0, 1000)])
    archive = NashArchive(grid, seed=0, **options)
    places = np.reshape(places, (-1, 1)) + 0.5
    archive.add(
        places, np.ones(len(places)) if objective is None else objective, places
    )
    return archive


@pytest.mark.parametrize("add_mode", ["batch", "single"])
def test_parents_are_current_elites_with_every_field(lab, kind, add_mode):
    archive = NashArchive(lab.archive(kind), seed=0)
    scheduler = loop(lab, archive, add_mode=add_mode)
    for _ in range(8):
        lab.run(scheduler, 1)
        data, parents = archive.data(), archive.sample_elites(20)
        assert parents.keys() == archive.unwrapped.sample_elites(1).keys()
        rows = [list(data["index"]).index(index) for index in parents["index"]]
        for name, values in parents.items():
            assert values.dtype == data[name].dtype
            np.testing.assert_array_equal(values, data[name][rows])


def test_draws_follow_the_probabilities(lab, kind):
    archive = NashArchive(lab.archive(kind), seed=0)
    lab.run(loop(lab, archive), 6)
    chance, index = archive.probabilities, archive.data("index")
    drawn = archive.sample_elites(20_000)["index"]
    counts = (drawn[:, None] == index).sum(axis=0)
    assert stats.chisquare(counts, 20_000 * chance).pvalue > 1e-4
    assert stats.chisquare(counts).pvalue < 1e-9
    assert chance.min() >= 0.3 / len(chance) - 1e-15


def test_the_choice_is_an_equilibrium_of_the_game_on_show(lab, kind):
    archive = NashArchive(lab.archive(kind), exploration=0, seed=0)
    lab.run(loop(lab, archive), 6)
    drawn = archive.sample_elites(500)["index"]
    game = archive.game
    guaranteed = (game.weights @ game.payoff).min()
    assert (game.payoff @ game.opponent_weights).max() == pytest.approx(guaranteed)
    assert set(drawn) <= set(game.players[game.weights > 0])


def test_a_crowd_gets_no_more_than_two_loners():
    for crowd in [3, 30]:
        archive = line([*range(crowd), 500, 999], exploration=0)
        chance = archive.probabilities
        assert chance[:crowd].sum() < 0.55 and chance[crowd:].min() > 0.15


def test_copies_of_an_elite_share_its_chance():
    def chances(copies):
        inner = archives.ProximityArchive(
            solution_dim=2, measure_dim=2, k_neighbors=1, novelty_threshold=0
        )
        places = np.random.default_rng(1).uniform(size=(12, 2))
        places = np.concatenate([places, np.repeat(places[:1], copies, axis=0)])
        archive = NashArchive(inner, exploration=0, seed=0)
        archive.add(places, 1 + places[:, 0], places)
        assert len(archive) == 12 + copies
        chance = archive.probabilities
        return [chance[0] + chance[12:].sum(), *chance[1:12]]

    assert chances(0)[0] > 0
    np.testing.assert_allclose(chances(40), chances(0), atol=1e-9)


def test_an_elite_that_beats_its_neighbours_is_favoured():
    objective = np.ones(1000)
    objective[400] = 2
    assert line(range(1000), objective).probabilities.argmax() == 400


@pytest.mark.parametrize(("worth", "length"), [(2.0**-40, 2.0**30), (2.0**40, 2.0**-8)])
def test_units_do_not_matter(lab, worth, length):
    def run(worth, length):
        def evaluate(x):
            objective, measures = lab.evaluate(x)
            return worth * objective, measures * [length, 1]

        grid = lab.archive(ranges=[(-length, length), (-1, 1)], epsilon=0)
        return lab.run(loop(lab, NashArchive(grid, seed=0)), 15, evaluate)

    np.testing.assert_array_equal(run(worth, length), run(1, 1))


@pytest.mark.parametrize("shift", [0, -1000])
@pytest.mark.parametrize("measure_dim", [1, 2, 5])
def test_beats_uniform_parents_at_filling_cells(shift, measure_dim):
    """With the shift, objectives are negative and the offset is left unset."""

    def elites(wrap):
        side = round(100_000 ** (1 / measure_dim))
        reach = side * 0.2  # A cell is two mutations wide.
        archive = wrap(
            archives.GridArchive(
                solution_dim=6,
                dims=[side] * measure_dim,
                ranges=[(-reach, reach)] * measure_dim,
                seed=0,
            )
        )
        emitter = IsoLineEmitter(
            archive, x0=np.zeros(6), iso_sigma=0.2, line_sigma=0, batch_size=30, seed=0
        )
        scheduler = Scheduler(archive, [emitter])
        for _ in range(40):
            x = scheduler.ask()
            scheduler.tell(shift + 100 - np.abs(x[:, 5]), x[:, :measure_dim])
        return len(archive)

    assert elites(lambda grid: NashArchive(grid, seed=0)) > elites(lambda grid: grid)


def test_runs_without_objectives(lab):
    archive = NashArchive(lab.archive("proximity"), seed=0)
    lab.run(loop(lab, archive), 10, lambda x: (None, x[:, :2]))
    assert np.count_nonzero(archive.game.weights) > 5


def test_a_stalled_run_spreads_its_draws():
    archive = line(range(1000), exploration=0)  # Full, and flat.
    seen = set()
    for _ in range(30):
        seen |= set(archive.sample_elites(20)["index"])
        archive.add([[0.5]], [-1], [[0.5]])
    assert len(seen) > 150  # A game has at most 32 players.


def test_an_empty_archive(lab):
    archive = NashArchive(lab.archive(), seed=0)
    assert archive.game is None
    for _ in range(2):
        assert archive.empty
        assert archive.probabilities.shape == (0,)
        with pytest.raises(IndexError):
            archive.sample_elites(1)
        archive.add_single([1, 2, 3], 1, [0, 0])
        assert archive.sample_elites(2)["solution"].tolist() == [[1, 2, 3]] * 2
        assert archive.sample_elites(0)["solution"].shape == (0, 3)
        archive.clear()


def test_drawing_without_replacement():
    archive = line(range(0, 1000, 5), exploration=0)
    assert len(set(archive.sample_elites(200, replace=False)["index"])) == 200
    with pytest.raises(ValueError, match="201 parents from 200"):
        archive.sample_elites(201, replace=False)


def test_extra_fields_pass_through(lab):
    archive = NashArchive(lab.archive(extra_fields={"note": ((), object)}), seed=0)
    archive.add(np.zeros((1, 3)), [1], [[0, 0]], note=["first"])
    archive.add_single(np.zeros(3), 2, [0, 0], note="second")
    assert list(archive.sample_elites(2)["note"]) == ["second"] * 2


@pytest.mark.parametrize("change", ["retessellate", "refill"])
def test_changes_behind_the_wrapper_are_seen(change):
    grid = archives.GridArchive(
        solution_dim=2, dims=[50, 50], ranges=[(0, 1)] * 2, learning_rate=None
    )
    archive = NashArchive(grid, seed=0)
    rng = np.random.default_rng(0)
    places = rng.uniform(size=(5000, 2))
    archive.add(places, 1 + places[:, 0], places)
    archive.sample_elites(5)
    if change == "retessellate":
        archive.retessellate([70, 70])
    else:
        grid.clear()
        places = rng.uniform(size=(5500, 2))
        grid.add(places, 1 + places[:, 1], places)
    parents = archive.sample_elites(300)
    occupied, elites = grid.retrieve(parents["measures"])
    assert occupied.all()
    np.testing.assert_array_equal(parents["solution"], elites["solution"])
    assert archive.probabilities.sum() == pytest.approx(1)


def test_reading_the_state_does_not_change_the_run(lab):
    def run(peek):
        archive = NashArchive(lab.archive(), seed=0)
        scheduler = loop(lab, archive)
        for _ in range(8):
            lab.run(scheduler, 1)
            if peek:
                assert len(archive.probabilities) == len(archive)
        return lab.run(scheduler, 1)

    np.testing.assert_array_equal(run(True), run(False))


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_like_the_original(lab, kind, clone):
    scheduler = loop(lab, NashArchive(lab.archive(kind), seed=0))
    lab.run(scheduler, 4)
    resumed = clone(scheduler)
    np.testing.assert_array_equal(lab.run(resumed, 4), lab.run(scheduler, 4))


def test_the_seed_decides():
    def draw(seed):
        grid = line(range(0, 1000, 7)).unwrapped
        return NashArchive(grid, seed=seed).sample_elites(30)["index"].tolist()

    assert draw(1) == draw(1) != draw(2)


def test_nests_with_tracking_in_either_order(lab):
    inside, outside = QDScoreAUC(), QDScoreAUC()
    runs = [
        lab.run(loop(lab, archive), 6)
        for archive in [
            NashArchive(lab.archive(), seed=0),
            NashArchive(TrackedArchive(lab.archive(), [inside]), seed=0),
            TrackedArchive(NashArchive(lab.archive(), seed=0), [outside]),
        ]
    ]
    assert np.array_equal(runs[0], runs[1]) and np.array_equal(runs[0], runs[2])
    assert inside.value == outside.value > 0


def test_serves_restarts_under_a_bandit_with_a_result_archive(lab):
    archive = NashArchive(lab.archive(learning_rate=0.1, threshold_min=0), seed=0)
    pool = [
        EvolutionStrategyEmitter(
            archive, x0=np.zeros(3), sigma0=0.3, restart_rule=2, batch_size=6, seed=s
        )
        for s in range(3)
    ]
    lab.run(BanditScheduler(archive, pool, lab.archive(), num_active=2), 6)
    assert archive.game is not None


def test_a_failed_solve_keeps_the_last_distribution(break_solver):
    archive = line([0, 1, 2, 500, 999], exploration=0)
    before = archive.probabilities
    archive.sample_elites(1)
    break_solver()
    archive.add([[700.5]], [1], [[700.5]])
    with pytest.warns(RuntimeWarning, match="the solver broke"):
        assert 700 not in archive.sample_elites(100)["index"]
    np.testing.assert_allclose(archive.probabilities, [*before, 0])


def test_a_failed_first_solve_draws_uniformly(break_solver):
    break_solver()
    with pytest.warns(RuntimeWarning):
        np.testing.assert_allclose(line([0, 1, 2, 999]).probabilities, 0.25)


def test_ablations_play_the_same_game():
    games = {}
    for rule in ["nash", "uniform", "greedy"]:
        archive = line([0, 1, 2, 3, 500, 999], rule=rule)
        archive.sample_elites(1)
        games[rule] = archive.game
        np.testing.assert_array_equal(games[rule].payoff, games["nash"].payoff)
    np.testing.assert_allclose(games["uniform"].weights, 1 / 6)
    assert games["greedy"].weights[games["nash"].payoff.mean(axis=1).argmax()] > 0.49


def test_warns_of_an_emitter_on_the_inner_archive(lab):
    grid = lab.archive()
    scheduler = Scheduler(NashArchive(grid), lab.gaussians(grid))
    with pytest.warns(UserWarning, match="Build emitters on the NashArchive"):
        lab.run(scheduler, 2)
    with warnings.catch_warnings(action="error"):
        lab.run(scheduler, 1)


@pytest.mark.parametrize(
    "options", [{"exploration": -0.1}, {"exploration": np.nan}, {"rule": "best"}]
)
def test_refuses_wrong_options(lab, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NashArchive(lab.archive(), **options)


def test_refuses_archives_that_cannot_play():
    with pytest.raises(ValueError, match="DensityArchive holds no elites"):
        NashArchive(archives.DensityArchive(measure_dim=2, bandwidth=1))
    with pytest.raises(ValueError, match="CategoricalArchive has no numeric measures"):
        NashArchive(archives.CategoricalArchive(solution_dim=1, categories=[["a"]]))


def test_more_auc_than_uniform_parents_on_the_sphere(lab):
    domain = study.sphere(30, dims=(40, 40))

    def auc(algorithm):
        scheduler, total = algorithm(domain, 0), 0
        for _ in range(60):
            lab.run(scheduler, 1, domain.evaluate)
            total += scheduler.archive.stats.qd_score
        return total

    assert auc(study.nash_parents) > 1.2 * auc(study.map_elites)


def test_warns_of_emitters_built_on_the_inner_archive_after_seeding(lab):
    inner = lab.archive()
    archive = NashArchive(inner)
    archive.add_single(np.zeros(3), 1, [0, 0])
    scheduler = Scheduler(archive, lab.gaussians(inner))
    with pytest.warns(UserWarning, match="drawn uniformly") as caught:
        lab.run(scheduler, 10)
    assert len(caught) == 1


def test_probabilities_follow_a_remap_of_a_large_archive(lab):
    inner = lab.archive(
        "sliding", dims=[45, 45], remap_frequency=3000, buffer_capacity=3000
    )
    archive = NashArchive(inner, exploration=0, seed=0)
    x = np.random.default_rng(0).uniform(-1, 1, (3000, 3))
    archive.add(x[:-1], *lab.evaluate(x[:-1]))
    archive.sample_elites(1)
    archive.add(x[-1:], *lab.evaluate(x[-1:]))
    possible = archive.data("index")[archive.probabilities > 0]
    assert np.isin(archive.sample_elites(200)["index"], possible).all()


def test_both_halves_of_a_sample_are_drawn_alike(lab):
    """An emitter may take the first half as parents and the second as mates."""
    archive = NashArchive(lab.archive(), exploration=0.5, seed=0)
    x = np.random.default_rng(0).uniform(-1, 1, (500, 3))
    archive.add(x, *lab.evaluate(x))
    drawn = archive.sample_elites(4000)["index"]
    favoured = np.isin(drawn, archive.game.players[archive.game.weights > 0])
    assert favoured[:2000].mean() == pytest.approx(favoured[2000:].mean(), abs=0.05)
