import copy
import pickle

import numpy as np
import pytest
from ribs import archives
from ribs.schedulers import Scheduler

from ribs_eval import NashArchive, study
from ribs_eval.selection import nash_portfolio

pytestmark = pytest.mark.filterwarnings("error")
CELLS = ["grid", "float32", "cvt", "sliding"]
SPHERE = study.sphere(20, (30, 30))


def build(archive, **options):
    defaults = {"x0": 0, "sigma": 0.2, "batch_size": 30, "seed": 0}
    return nash_portfolio(archive, **defaults | options)


def mean_score(scheduler, domain, iterations):
    total = 0
    for _ in range(iterations):
        scheduler.tell(*domain.evaluate(scheduler.ask()))
        total += scheduler.result_archive.stats.qd_score
    return total / iterations


@pytest.mark.parametrize("kind", CELLS)
def test_fills_any_archive_of_cells(lab, kind):
    archive = lab.archive(kind, **{"remap_frequency": 500} if kind == "sliding" else {})
    scheduler = build(archive)
    asked = lab.run(scheduler, 40)
    assert isinstance(scheduler, Scheduler)
    assert scheduler.archive is scheduler.result_archive is archive
    assert asked.dtype == archive.dtypes["solution"]
    assert archive.stats.coverage > 0.8
    assert archive.stats.obj_max > 9.5
    assert sum(scheduler.shares.values()) == pytest.approx(1)


def test_fills_a_categorical_archive(lab):
    names = np.array(list("abcdef"), dtype=object)
    archive = archives.CategoricalArchive(
        solution_dim=3, categories=[list(names)] * 2, seed=0
    )

    def evaluate(x):
        return lab.evaluate(x)[0], names[np.digitize(x[:, :2], np.arange(-2, 3))]

    lab.run(build(archive), 60, evaluate)
    assert len(archive) == 36


@pytest.mark.parametrize("batch_size", [1, 2, 3, 7, 37, 541])
def test_every_batch_has_the_size_asked_for_and_all_parts_get_some(lab, batch_size):
    scheduler = build(lab.archive(), batch_size=batch_size)
    for _ in range(4 + 400 // batch_size):
        assert lab.run(scheduler, 1).shape == (batch_size, 3)
    assert min(scheduler.shares.values()) > 0
    assert scheduler.archive.stats.coverage > 0.5


@pytest.mark.parametrize("shape", [1, 2, (2, 3), 3000])
def test_takes_solutions_of_any_shape(lab, shape):
    def evaluate(x):
        x = x.reshape(len(x), -1)
        return 1 / (1 + np.mean(x**2, axis=1)), x[:, :1]

    archive = archives.GridArchive(
        solution_dim=shape, dims=[10], ranges=[(-1, 1)], seed=0
    )
    asked = lab.run(build(archive, lower_bounds=np.full(shape, -1.0)), 25, evaluate)
    assert asked.shape[1:] == np.zeros(shape).shape
    assert asked.min() >= -1
    assert len(archive) == 10


@pytest.mark.parametrize("sigma", [0.2, 100])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_stays_within_bounds_from_a_corner_in_many_dimensions(lab, sigma, dtype):
    """pyribs' own strategies resample until they are inside, which never ends here."""
    bounds = [(0, 0.7)] * 97 + [(0, 0), (None, 0), None]
    archive = archives.GridArchive(
        solution_dim=100, dims=[9, 9], ranges=[(0, 0.7)] * 2, dtype=dtype, seed=0
    )
    asked = lab.run(build(archive, bounds=bounds, sigma=sigma), 30)
    assert asked[:, :97].min() >= 0 and asked[:, :97].max() <= dtype(0.7)
    assert not asked[:, 97].any() and asked[:, 98].max() <= 0
    assert asked[:, 99].min() < 0 < asked[:, 99].max()
    assert archive.stats.coverage > 0.8


@pytest.mark.parametrize("top", [0.7, np.array(0.7)])
def test_bounds_may_be_one_number_with_x0_on_them(lab, top):
    scheduler = build(lab.archive("float32"), x0=top, lower_bounds=0, upper_bounds=top)
    asked = lab.run(scheduler, 20)
    assert (asked.min(), asked.max()) == (0, np.float32(0.7))


def test_the_operator_that_gains_gets_the_batch(lab):
    """An offspring scores only if it differs from x0 in few of 60 parameters."""

    def evaluate(x):
        return np.sum(x == 0, axis=1) ** 4.0, np.tanh(x @ mixing)

    mixing = np.random.default_rng(0).normal(size=(60, 2))
    archive = archives.GridArchive(
        solution_dim=60, dims=[99, 99], ranges=[(-1, 1)] * 2, qd_score_offset=-1, seed=0
    )
    scheduler = build(archive, sigma=0.05, batch_size=200)
    lab.run(scheduler, 25, evaluate)
    shares = scheduler.shares
    assert 0.5 <= shares.pop("CMA-ES") < 0.6
    assert shares.pop("sparse Gaussian") > sum(shares.values())


@pytest.mark.parametrize("unit", [2.0**-60, 2.0**60])
def test_units_do_not_matter(lab, unit):
    """Neither those of the objective, nor of one measure, nor of one parameter."""

    def run(unit):
        def evaluate(x):
            objective, measures = lab.evaluate(x / [1, 1, unit])
            return unit * objective, measures * [unit, 1]

        grid = lab.archive(ranges=[(-unit, unit), (-1, 1)], epsilon=0)
        scheduler = build(grid, sigma=np.array([1, 1, unit]) / 4)
        return lab.run(scheduler, 30, evaluate) / [1, 1, unit]

    np.testing.assert_array_equal(run(unit), run(1))


@pytest.mark.parametrize(("shift", "offset"), [(-1000, -1000), (-1000, 0), (1e6, 0)])
def test_explores_and_optimises_whatever_the_offset(lab, shift, offset):
    def evaluate(x):
        objective, measures = lab.evaluate(x)
        return objective + shift, measures

    archive = lab.archive(qd_score_offset=offset)
    lab.run(build(archive, sigma=0.05), 60, evaluate)
    assert archive.stats.coverage > 0.9
    assert archive.stats.obj_max > 9.8 + shift


@pytest.mark.parametrize("objective", [0.0, 1.0, -1.0])
def test_a_search_with_nothing_to_gain_stays_finite(lab, objective):
    def evaluate(x):
        return np.full(len(x), objective), np.zeros((len(x), 2))

    assert np.abs(lab.run(build(lab.archive()), 60, evaluate)).max() < 1e3


def test_an_objective_without_limit_leaves_solutions_finite(lab):
    def evaluate(x):
        return np.log1p(np.abs(x[:, 2].astype(float))), np.tanh(x[:, :2])

    assert np.isfinite(lab.run(build(lab.archive("float32")), 400, evaluate)).all()


@pytest.mark.parametrize(("factor", "least"), [(1, 1.1), (0.1, 1), (10, 1)])
def test_beats_the_best_of_pyribs_on_a_small_sphere(factor, least):
    rivals = [study.line_map_elites, study.me_map_elites, study.cma_mae]
    best = max(mean_score(r(SPHERE, 0, batch_size=72), SPHERE, 100) for r in rivals)
    ours = build(SPHERE.archive(0), sigma=factor * SPHERE.sigma, batch_size=72)
    assert mean_score(ours, SPHERE, 100) > least * best


def test_goes_on_from_the_elites_that_the_archive_holds(lab):
    archive = lab.archive()
    archive.add_single([50, 50, 50], 1, [0, 0])
    assert np.median(build(archive).ask()) == pytest.approx(50, abs=1)


def test_extra_fields_and_wrappers_work(lab):
    archive = NashArchive(lab.archive(extra_fields={"last": ((), float)}), seed=0)
    scheduler = build(archive)
    for _ in range(5):
        x = scheduler.ask()
        scheduler.tell(*lab.evaluate(x), last=x[:, 2])
    np.testing.assert_array_equal(archive.data("last"), archive.data("solution")[:, 2])


@pytest.mark.parametrize("batch_size", [5, 60])
@pytest.mark.parametrize(
    "clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_goes_on_like_the_original(lab, clone, batch_size):
    scheduler = build(lab.archive(), batch_size=batch_size)
    lab.run(scheduler, 7)
    told = lab.evaluate(scheduler.ask())
    resumed = clone(scheduler)
    for each in [scheduler, resumed]:
        each.tell(*told)
    np.testing.assert_array_equal(lab.run(resumed, 9), lab.run(scheduler, 9))


def test_the_seed_decides_and_none_is_random(lab):
    runs = [lab.run(build(lab.archive(), seed=s), 5) for s in [1, 1, 2, None, None]]
    np.testing.assert_array_equal(runs[0], runs[1])
    assert len({run.tobytes() for run in runs}) == 4


@pytest.mark.parametrize("batch_size", [4, 60])
def test_a_refused_batch_is_not_asked_for_again(lab, batch_size):
    scheduler = build(lab.archive(), batch_size=batch_size)
    lab.run(scheduler, 3)
    refused = scheduler.ask()
    with pytest.raises(ValueError, match="objective"):
        scheduler.tell(np.full(batch_size, np.nan), refused[:, :2])
    later = lab.run(scheduler, 5)
    assert not {row.tobytes() for row in refused} & {row.tobytes() for row in later}


def test_goes_on_after_the_archive_is_cleared_or_retessellated(lab):
    archive = lab.archive()
    scheduler = build(archive)
    lab.run(scheduler, 10)
    archive.clear()
    lab.run(scheduler, 10)
    archive.retessellate([20, 20])
    lab.run(scheduler, 40)
    assert len(archive) > 250


def test_a_failed_solve_does_not_end_the_run(lab, break_solver):
    scheduler = build(lab.archive(), batch_size=200)
    break_solver()
    with pytest.warns(RuntimeWarning, match="the solver broke"):
        lab.run(scheduler, 8)
    assert scheduler.archive.stats.coverage > 0.8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size"),
        ({"batch_size": 2.5}, "batch_size"),
        ({"sigma": 0}, "sigma must be positive"),
        ({"sigma": np.nan}, "sigma must be finite"),
        ({"x0": [0, 0]}, r"x0 has shape \(2,\)"),
        ({"bounds": [(1, 2)] * 3}, "outside the bounds"),
        ({"bounds": [(1, -1)] * 3}, "above its upper bound"),
        ({"bounds": [(-1, 1)] * 2}, "bounds"),
        ({"rule": "best"}, "rule"),
    ],
)
def test_refuses_wrong_options(lab, options, message):
    with pytest.raises(ValueError, match=message):
        build(lab.archive(), **options)


def test_refuses_archives_that_it_cannot_search(lab):
    with pytest.raises(ValueError, match="ProximityArchive has no cells"):
        build(lab.archive("proximity"))
    with pytest.raises(ValueError, match="DensityArchive has no cells"):
        build(archives.DensityArchive(measure_dim=2, bandwidth=1))
    with pytest.raises(ValueError, match="describe numbers"):
        build(lab.archive(solution_dtype=object))
    with pytest.raises(ValueError, match="qd_score_offset must be finite"):
        build(lab.archive(qd_score_offset=-np.inf))


def test_warns_of_an_archive_that_forgets_its_best(lab):
    with pytest.warns(UserWarning, match="learning_rate"):
        build(lab.archive(learning_rate=0.1, threshold_min=0))
