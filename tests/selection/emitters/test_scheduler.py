import copy
import pickle

import numpy as np
import pytest
from ribs import archives, emitters
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, NashScheduler, QDScoreAUC, TrackedScheduler

pytestmark = pytest.mark.filterwarnings("error")
X0 = np.zeros(3)


def build(lab, archive=None, result_archive=None, **options):
    archive = lab.archive() if archive is None else archive
    options = {"num_active": 2, "seed": 0} | options
    return NashScheduler(archive, lab.gaussians(archive), result_archive, **options)


class Specialist(emitters.EmitterBase):
    """Improves one cell by ``step`` whenever it runs. Its solutions are (f, x, y)."""

    def __init__(self, archive, place, step=1.0):
        super().__init__(
            archive, solution_dim=3, bounds=None, lower_bounds=None, upper_bounds=None
        )
        self.place, self.step = place, step

    def ask(self):
        occupied, elite = self.archive.retrieve_single(self.place)
        return np.array(
            [[self.step + (elite["objective"] if occupied else 0), *self.place]]
        )


class Patient(Specialist):
    restarts = 0


def read_off(solutions):
    return solutions[:, 0], solutions[:, 1:]


@pytest.mark.parametrize("add_mode", ["batch", "single"])
def test_runs_exactly_num_active_emitters(lab, kind, add_mode):
    archive = lab.archive(kind)
    sizes = np.array([3, 5, 8, 13, 21])
    pool = [lab.gaussians(archive, [0.2 + size / 100], size)[0] for size in sizes]
    scheduler = NashScheduler(archive, pool, num_active=2, add_mode=add_mode, seed=0)
    spent = np.zeros(5)
    for _ in range(12):
        batch = lab.run(scheduler, 1)
        assert scheduler.active.sum() == 2
        assert len(batch) == sizes[scheduler.active].sum()
        spent += sizes * scheduler.active
    np.testing.assert_allclose(scheduler.shares, spent / spent.sum())
    assert scheduler.probabilities.sum() == pytest.approx(1)
    assert scheduler.game.payoff.min() < 0
    assert list(scheduler.emitter_pool) == pool
    assert scheduler.archive is scheduler.result_archive is archive


@pytest.mark.parametrize("add_mode", ["batch", "single"])
def test_with_all_active_it_is_the_stock_scheduler(lab, add_mode):
    def run(make):
        archive, results = (
            lab.archive(learning_rate=0.1, threshold_min=0),
            lab.archive(),
        )
        strategy = emitters.EvolutionStrategyEmitter(
            archive, x0=X0, sigma0=0.2, batch_size=6, seed=0
        )
        pool = [strategy, *lab.gaussians(archive)]
        asked = lab.run(make(archive, pool, results, add_mode=add_mode), 10)
        return asked, results.data("objective")

    ours = run(lambda *args, **options: NashScheduler(*args, num_active=5, **options))
    np.testing.assert_equal(ours, run(Scheduler))


def test_every_emitter_is_tried_before_any_runs_twice(lab):
    archive = lab.archive()
    pool = lab.gaussians(archive, np.geomspace(0.01, 0.4, 12))
    scheduler = NashScheduler(archive, pool, num_active=3, seed=0)
    lab.run(scheduler, 4)
    np.testing.assert_allclose(scheduler.shares, 1 / 12)


@pytest.mark.parametrize("copies", [1, 20])
def test_copies_of_an_emitter_share_its_part(lab, copies):
    """Regrets in two regions are (0, -1) and (-3, 0), so the mix is 3/4 and 1/4."""
    archive = lab.archive()
    pool = [Specialist(archive, [-0.9, -0.9], 3)]
    pool += [Specialist(archive, [0.9, 0.9]) for _ in range(copies)]
    pool += [Specialist(archive, [0.9, 0.9], 0.5)]
    scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
    lab.run(scheduler, 1000, read_off)
    assert scheduler.game.weights[0] == pytest.approx(0.75, abs=0.01)
    assert scheduler.game.weights[-1] == 0
    assert scheduler.shares[0] == pytest.approx(0.75, abs=0.07)


def test_the_luckiest_of_many_copies_gains_nothing(lab):
    def share(copies, seed):
        archive = lab.archive(dims=[100, 100])
        pool = lab.gaussians(archive, [0.3] + [0.004] * copies)
        scheduler = NashScheduler(archive, pool, num_active=1, seed=seed)
        lab.run(scheduler, 100)
        weights = scheduler.probabilities[1:]
        np.testing.assert_allclose(weights, weights[0])
        return scheduler.shares[1:].sum()

    one, many = (np.mean([share(n, seed) for seed in range(4)]) for n in [1, 40])
    assert many == pytest.approx(one, abs=0.15)


@pytest.mark.parametrize("spread", [1e-6, 0.1])
def test_near_copies_gain_no_share(lab, spread):
    def share(copies, seed):
        archive = lab.archive(dims=[100, 100])
        sigmas = 0.004 * np.linspace(1 - spread, 1 + spread, copies)
        pool = lab.gaussians(archive, [0.3, *sigmas])
        scheduler = NashScheduler(archive, pool, num_active=1, seed=seed)
        lab.run(scheduler, 100)
        return scheduler.shares[1:].sum()

    one, many = (np.mean([share(n, seed) for seed in range(3)]) for n in [1, 20])
    assert many <= 1.5 * one


def test_a_fine_ladder_of_steps_is_not_one_emitter(lab):
    archive = lab.archive()
    pool = lab.gaussians(archive, 0.01 * 1.2 ** np.arange(20))
    scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
    lab.run(scheduler, 10)
    np.testing.assert_allclose(scheduler.shares, [0.1, 0] * 10)


def test_copies_have_one_trial_between_them(lab):
    archive = lab.archive()
    pool = lab.gaussians(archive, [0.1] * 30 + [0.2, 0.3])
    scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
    lab.run(scheduler, 3)
    np.testing.assert_allclose(scheduler.shares[-2:], 1 / 3)


@pytest.mark.parametrize("seed", range(3))
def test_an_emitter_that_never_restarts_cannot_shut_the_others_out(lab, seed):
    archive = lab.archive()
    pool = [Patient(archive, [x, 0], step) for x, step in [(-0.9, 0), (0, 0), (0.9, 1)]]
    scheduler = NashScheduler(archive, pool, num_active=1, seed=seed)
    lab.run(scheduler, 400, read_off)
    assert scheduler.shares.all()
    assert scheduler.shares[2] > 0.6


def test_what_the_user_adds_is_no_emitters_gain(lab):
    archive = lab.archive()
    pool = [Specialist(archive, [x, 0], step) for x, step in [(-0.9, 0), (0.9, 1)]]
    scheduler = NashScheduler(archive, pool, num_active=1, exploration=0, seed=0)
    for i in range(1, 30):
        archive.add_single(X0, 1000 * i, [-0.9, 0])
        lab.run(scheduler, 1, read_off)
    assert list(scheduler.probabilities) == [0, 1]


def test_tell_dqd_takes_empty_lists_when_no_dqd_emitter_is_active(lab):
    scheduler = build(lab)
    first = lab.run(scheduler, 1)
    assert not len(scheduler.ask_dqd())
    scheduler.tell_dqd([], [], [])
    asked = np.concatenate([first, lab.run(scheduler, 3)])
    np.testing.assert_array_equal(asked, lab.run(build(lab), 4))


def test_the_choice_is_an_equilibrium_of_the_game_on_show(lab):
    scheduler = build(lab, exploration=0)
    lab.run(scheduler, 9)
    game = scheduler.game
    guaranteed = (scheduler.probabilities @ game.payoff).min()
    assert guaranteed < 0
    assert (game.payoff @ game.opponent_weights).max() == pytest.approx(guaranteed)


@pytest.mark.parametrize(("rule", "first"), [("uniform", 0.5), ("greedy", 1)])
def test_ablations(lab, rule, first):
    archive = lab.archive()
    pool = [Specialist(archive, [-0.9, -0.9], 3), Specialist(archive, [0.9, 0.9])]
    scheduler = NashScheduler(archive, pool, num_active=1, exploration=0, rule=rule)
    lab.run(scheduler, 10, read_off)
    assert scheduler.probabilities[0] == first


def test_useless_emitters_get_little(lab, kind):
    results = lab.archive(dims=[60, 60]) if kind in ["dns", "sliding"] else None
    options = {"dims": [60, 60]} if kind in ["grid", "float32"] else {}
    archive = lab.archive(kind, **options)
    pool = lab.gaussians(archive, [0] * 9 + [0.3])
    scheduler = NashScheduler(archive, pool, results, num_active=1, seed=0)
    lab.run(scheduler, 50)
    assert scheduler.shares[-1] > 0.5  # An even share is 0.1.


def test_gain_is_that_of_the_result_archive(lab):
    """The main archive keeps accepting an emitter that repeats one solution."""
    archive, results = lab.archive(learning_rate=0.01, threshold_min=0), lab.archive()
    repeater = Specialist(lab.archive(), [-0.9, -0.9], 100)
    pool = [repeater, Specialist(results, [0.9, 0.9], 50)]
    scheduler = NashScheduler(archive, pool, results, num_active=1, seed=0)
    lab.run(scheduler, 150, read_off)
    assert scheduler.shares[1] > 0.8


@pytest.mark.parametrize(
    ("reselect", "keeps_place"),
    [("terminated", True), ("stalled", False), ("all", False)],
)
def test_when_an_emitter_loses_its_place(lab, reselect, keeps_place):
    archive = lab.archive()
    pool = [Specialist(archive, [x, 0.9]) for x in [-0.9, 0.9]]
    pool.append(Patient(archive, [0, 0], step=0))
    scheduler = NashScheduler(
        archive, pool, num_active=2, reselect=reselect, exploration=0, seed=0
    )
    lab.run(scheduler, 30, read_off)
    assert scheduler.active[2] == keeps_place
    pool[2].restarts += 1
    lab.run(scheduler, 1, read_off)
    assert list(scheduler.active) == [True, True, False]


@pytest.mark.parametrize(("step", "stalls"), [(0, True), (0.005, True), (0.05, False)])
def test_a_strategy_has_time_to_adapt_and_is_paused_only_if_stalled(lab, step, stalls):
    archive = lab.archive()
    pool = [Specialist(archive, [x, 0.9]) for x in [-0.9, 0.9]]
    pool.append(Patient(archive, [0, 0], step=step))
    scheduler = NashScheduler(archive, pool, num_active=2, exploration=0, seed=0)
    ran = []
    for _ in range(45):
        lab.run(scheduler, 1, read_off)
        ran.append(scheduler.active[2])
    since_drawn = ran[ran.index(True) :]
    assert all(since_drawn[:25])
    assert all(since_drawn) != stalls


@pytest.mark.parametrize(("worth", "length"), [(2.0**-40, 2.0**30), (2.0**40, 2.0**-8)])
def test_units_do_not_matter(lab, worth, length):
    def run(worth, length):
        def evaluate(x):
            objective, measures = lab.evaluate(x)
            return worth * objective, measures * [length, 1]

        grid = lab.archive(ranges=[(-length, length), (-1, 1)], epsilon=0)
        return lab.run(build(lab, grid), 30, evaluate)

    np.testing.assert_array_equal(run(worth, length), run(1, 1))


@pytest.mark.parametrize("measure_dim", [1, 2, 6])
@pytest.mark.parametrize("objective", [-5.0, 0.0])
def test_filling_a_cell_counts_where_the_offset_is_unset(lab, measure_dim, objective):
    archive = archives.GridArchive(
        solution_dim=3,
        dims=[round(50_000 ** (1 / measure_dim))] * measure_dim,
        ranges=[(-3, 3)] * measure_dim,
        seed=0,
    )
    pool = lab.gaussians(archive, [0, 0, 0, 1])
    scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
    mixing = np.random.default_rng(0).normal(size=(3, measure_dim))
    lab.run(scheduler, 40, lambda x: (np.full(len(x), objective), x @ mixing))
    assert scheduler.shares[-1] > 0.7


def test_runs_without_objectives(lab):
    archive = lab.archive("proximity")
    pool = lab.gaussians(archive, [0, 0, 0.3])
    scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
    lab.run(scheduler, 30, lambda x: (None, x[:, :2]))
    assert scheduler.shares[-1] > 2 / 3


def test_a_run_without_gain_keeps_trying_every_emitter(lab):
    archive = lab.archive(learning_rate=0.5, threshold_min=100)
    scheduler = build(lab, archive, num_active=1)
    with pytest.warns(UserWarning, match="still empty"):
        lab.run(scheduler, 200)
    assert archive.empty
    assert scheduler.shares.min() > 0.15


def test_a_run_that_stopped_improving_keeps_trying_every_emitter(lab):
    scheduler = build(lab, num_active=1)
    lab.run(scheduler, 10)
    used = np.zeros(4)
    for _ in range(200):
        lab.run(scheduler, 1, lambda x: (np.zeros(len(x)), np.zeros((len(x), 2))))
        used += scheduler.active
    assert used.all()


def test_dqd_emitters_share_a_pool_with_others(lab):
    archive = lab.archive()
    options = {"x0": X0, "sigma0": 0.3, "lr": 0.1, "batch_size": 6}
    pool = [
        emitters.GradientArborescenceEmitter(archive, seed=s, **options) for s in [0, 1]
    ]
    pool += lab.gaussians(archive, [0.1, 0.3])
    auc = QDScoreAUC()
    scheduler = TrackedScheduler(
        NashScheduler(archive, pool, num_active=2, reselect="all", seed=0), [auc]
    )
    spent = np.zeros(4)
    for _ in range(25):
        centres = scheduler.ask_dqd()
        active = scheduler.active
        assert len(centres) == active[:2].sum()
        jacobian = np.tile(np.eye(3)[[2, 0, 1]], (len(centres), 1, 1))
        scheduler.tell_dqd(*lab.evaluate(centres), jacobian)
        lab.run(scheduler, 1)
        np.testing.assert_array_equal(scheduler.active, active)
        spent += active * [7, 7, 8, 8]
    assert spent.min() > 0
    assert auc.evaluations == spent.sum()
    np.testing.assert_allclose(scheduler.shares, spent / spent.sum())


def test_extra_fields_reach_the_archive(lab):
    scheduler = build(lab, lab.archive(extra_fields={"last": ((), float)}))
    x = scheduler.ask()
    scheduler.tell(*lab.evaluate(x), last=x[:, 2])
    data = scheduler.archive.data()
    np.testing.assert_array_equal(data["last"], data["solution"][:, 2])


def test_a_density_archive_needs_a_result_archive(lab):
    density = archives.DensityArchive(measure_dim=2, bandwidth=0.3, seed=0)
    options = {"x0": X0, "sigma0": 0.3, "batch_size": 6, "ranker": "density"}
    options |= {"selection_rule": "mu", "restart_rule": "basic"}
    results = lab.archive()
    pool = [emitters.EvolutionStrategyEmitter(results, **options) for _ in range(2)]
    with pytest.raises(ValueError, match="DensityArchive holds no elites"):
        NashScheduler(density, pool, num_active=1)
    lab.run(NashScheduler(density, pool, results, num_active=1), 4)
    assert len(results) > 1


@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_like_the_original(lab, kind, clone):
    scheduler = build(lab, NashArchive(lab.archive(kind), seed=0))
    lab.run(scheduler, 7)
    resumed = clone(scheduler)
    np.testing.assert_array_equal(lab.run(resumed, 7), lab.run(scheduler, 7))


def test_the_seed_decides(lab):
    first, again, other = (lab.run(build(lab, seed=s), 10) for s in [1, 1, 2])
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_calls_out_of_order_change_nothing(lab):
    scheduler = build(lab)
    with pytest.raises(RuntimeError):
        scheduler.tell([1], [[0, 0]])
    first = scheduler.ask()
    with pytest.raises(RuntimeError):
        scheduler.ask()
    scheduler.tell(*lab.evaluate(first))
    asked = np.concatenate([first, lab.run(scheduler, 5)])
    np.testing.assert_array_equal(asked, lab.run(build(lab), 6))


@pytest.mark.parametrize("objective", [[np.nan] * 16, [1.0] * 3])
def test_goes_on_after_a_bad_batch(lab, objective):
    scheduler = build(lab)
    x = scheduler.ask()
    with pytest.raises(ValueError, match="objective"):
        scheduler.tell(objective, x[:, :2])
    assert scheduler.archive.empty and not scheduler.shares.any()
    lab.run(scheduler, 3)
    assert scheduler.shares.sum() == pytest.approx(1)


def test_a_failed_solve_keeps_the_last_distribution(lab, break_solver):
    scheduler = build(lab)
    lab.run(scheduler, 10)
    before = scheduler.probabilities
    break_solver()
    with pytest.warns(RuntimeWarning, match="the solver broke"):
        lab.run(scheduler, 10)
    np.testing.assert_array_equal(scheduler.probabilities, before)


def test_zeta_is_accepted_with_a_warning(lab):
    with pytest.warns(UserWarning, match="zeta has no effect"):
        scheduler = build(lab, zeta=0.5)
    np.testing.assert_array_equal(lab.run(scheduler, 8), lab.run(build(lab), 8))


@pytest.mark.parametrize(
    "options",
    [
        {"num_active": 0},
        {"num_active": 5},
        {"reselect": "never"},
        {"add_mode": "both"},
        {"exploration": 2},
        {"rule": "best"},
    ],
)
def test_refuses_wrong_options(lab, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        build(lab, **options)


def test_refuses_wrong_pools_and_archives(lab):
    archive = lab.archive()
    emitter = lab.gaussians(archive)[0]
    with pytest.raises(TypeError, match="list of emitters"):
        NashScheduler(archive, emitter, num_active=1)
    with pytest.raises(ValueError, match="same emitter object twice"):
        NashScheduler(archive, [emitter] * 2, num_active=1)
    with pytest.raises(ValueError, match="same archive"):
        NashScheduler(NashArchive(archive), [emitter], archive, num_active=1)
    named = archives.CategoricalArchive(solution_dim=3, categories=[["a"]] * 2)
    with pytest.raises(ValueError, match="no numeric measures"):
        build(lab, named)


def test_initial_solutions_are_credited_to_nobody(lab):
    archive = lab.archive()
    first = np.random.default_rng(0).uniform(-1, 1, (50, 3))
    pool = [
        emitters.GaussianEmitter(
            archive, sigma=s, initial_solutions=first, batch_size=8, seed=0
        )
        for s in [0.0, 0.3]
    ]
    scheduler = NashScheduler(archive, pool, num_active=1, seed=0)
    assert len(lab.run(scheduler, 1)) == 50
    assert not scheduler.shares.any()
    lab.run(scheduler, 2)
    assert scheduler.shares.tolist() == [0.5, 0.5]  # Each still gets its trial.
    lab.run(scheduler, 30)
    assert scheduler.shares[1] > 0.8
