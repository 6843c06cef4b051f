"""The surrogate's model and its expected gain, against independent answers."""

import numpy as np
import pytest
from ribs.archives import CVTArchive, GridArchive
from scipy.optimize import approx_fprime
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.gaussian_process.kernels import Matern

from ribs_eval.selection._portfolio._cells import CellFinder
from ribs_eval.selection._portfolio._normal import improvement, normal_draws
from ribs_eval.selection._portfolio._parameters import ParameterSpace
from ribs_eval.selection._portfolio._surrogate._calibration import Calibration
from ribs_eval.selection._portfolio._surrogate._candidates import gradient_steps
from ribs_eval.selection._portfolio._surrogate._expected_gain import (
    ExpectedGain,
)
from ribs_eval.selection._portfolio._surrogate._gaussian_process import (
    GaussianProcess,
    Posterior,
)
from ribs_eval.selection._portfolio._surrogate._model import Forecast, Model, inputs_of
from ribs_eval.selection._portfolio._surrogate._tuning import FINAL_DRAWS, FITTED

KERNEL = np.array([0.2, -1.0, -1.5, -3.0, 0.8, 0.3, -0.2, 0.1])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def data(rng):
    x = rng.normal(2, 3, (40, 3))
    return x, np.c_[np.sin(x[:, 0]) + x[:, 1], 5 + x[:, 2] ** 2]


def covariance(kernel, x, a, b):
    """The kernel without noise, by scikit-learn, in the units that x gives."""
    unit = np.sqrt(x.var(axis=0).sum())
    x, a, b = ((points - x.mean(axis=0)) / unit for points in (x, a, b))
    qa, qb = (points**2 - np.mean(x**2, axis=0) for points in (a, b))
    lengths, share = np.exp(kernel[0] + kernel[5:]), expit(kernel[4])
    smooth, rough = Matern(lengths, nu=1.5), Matern(lengths / np.sqrt(3), nu=0.5)
    matern = share * smooth(a, b) + (1 - share) * rough(a, b)
    return (
        matern + 1 + np.exp(kernel[1]) * a @ b.T + np.exp(kernel[2]) * 1.5 * qa @ qb.T
    )


def noisy_covariance(kernel, x):
    return covariance(kernel, x, x, x) + np.exp(kernel[3]) * np.eye(len(x))


def test_the_mean_is_that_of_the_formula(data, rng):
    x, y = data
    new = rng.normal(2, 3, (9, 3))
    weights = np.linalg.solve(noisy_covariance(KERNEL, x), y - y.mean(axis=0))
    expected = y.mean(axis=0) + covariance(KERNEL, x, new, x) @ weights
    assert Posterior(KERNEL, x, y).predict(new)[0] == pytest.approx(expected, abs=1e-3)


def test_the_likelihood_gradient_matches_differences(data):
    x, y = data

    def likelihood(kernel):
        matrix, total = noisy_covariance(kernel, x), 0.0
        for column in (y - y.mean(axis=0)).T:
            amplitude = column @ np.linalg.solve(matrix, column) / len(x)
            total += multivariate_normal(cov=amplitude * matrix).logpdf(column)
        return total

    assert Posterior(KERNEL, x, y).likelihood_gradient() == pytest.approx(
        approx_fprime(KERNEL, likelihood, 1e-5), rel=1e-2, abs=1e-2
    )


def test_the_jacobian_matches_differences(data):
    posterior, point = Posterior(KERNEL, *data), np.array([1.0, 2.5, 0.5])
    ahead, behind = (posterior.predict(point + h * np.eye(3))[0] for h in (0.02, -0.02))
    assert posterior.jacobian(point[None])[0] == pytest.approx(
        (ahead - behind).T / 0.04, abs=5e-3
    )


def tuned(x, y):
    process = GaussianProcess(x.shape[1])
    return [process.fit(x, y, 100) for _ in range(6)][-1]


def test_it_finds_the_inputs_that_matter(rng):
    x, new = rng.uniform(-1, 1, (2, 100, 12))
    mean, deviation = tuned(x, np.sin(5 * x[:, :1])).predict(new)
    errors = np.abs(mean - np.sin(5 * new[:, :1]))
    assert errors.mean() < 0.1
    assert np.mean(errors < 3 * deviation) > 0.9


def test_it_learns_noise_from_equal_points(rng):
    x = np.repeat(rng.uniform(-1, 1, (15, 2)), 8, axis=0)
    mean, deviation = tuned(x, x[:, :1] + rng.normal(0, 0.2, (120, 1))).predict(x)
    assert np.abs(mean - x[:, :1]).mean() < 0.07
    assert deviation.mean() == pytest.approx(0.2, rel=0.25)


def test_every_level_of_a_category_has_its_own_inputs():
    space = ParameterSpace((2,), float, [3, 0], [302, 2], "category")
    points = np.c_[3 + np.arange(300), np.zeros(300)]
    inputs = inputs_of(points, space, space.steps)
    assert len(np.unique(inputs, axis=0)) == 300
    assert inputs.shape[1] < 40


def test_the_model_forecasts_failure_and_stays_bounded(rng):
    model = Model(ParameterSpace((2,), float, -1, 1), 1)
    points = rng.uniform(-1, 1, (3 * FITTED, 2))
    model.learn(points, np.where(points[:, :1] > 0, np.nan, 2 + points))
    assert len(model) == FITTED
    fit = model.fit(np.zeros((0, 2)), np.zeros((0, 2)), 0.0, 10)
    forecast = fit.forecast(np.array([[-0.5, 0.2], [0.5, 0.2]]))
    assert forecast.success == pytest.approx([1, 0], abs=0.05)
    assert forecast.mean[0] == pytest.approx([1.5, 2.2], abs=0.02)


def test_gradient_steps_raise_the_objective_on_average(rng):
    jacobian = np.tile(rng.normal(size=(3, 20)), (500, 1, 1))
    changes = gradient_steps(jacobian, 1.0, rng) @ jacobian[0].T
    assert np.mean(changes[:, 0] > 0) > 0.9
    assert changes[:, 1:].mean(axis=0) == pytest.approx(0, abs=0.02)


def test_improvement_matches_a_sample(rng):
    sample = rng.normal(1, 2, 400_000)
    gain, chance = improvement(np.array([1.0, 3, 1]), np.array([2.0, 0, 0]), 2.0)
    assert gain == pytest.approx([np.maximum(sample - 2, 0).mean(), 1, 0], abs=0.01)
    assert chance == pytest.approx([np.mean(sample > 2), 1, 0], abs=0.01)


@pytest.mark.parametrize("measures", [2, 8])
@pytest.mark.parametrize("cvt", [False, True])
def test_draws_land_where_the_archive_puts_them(measures, cvt, rng):
    size = np.geomspace(1, 5, measures)
    options = {"solution_dim": 1, "ranges": [(3, 3 + s) for s in size]}
    if cvt:
        archive = CVTArchive(
            centroids=3 + size * rng.random((200, measures)), **options
        )
    else:
        archive = GridArchive(dims=[4] * measures, **options)
    mean, draws = 3 + size * rng.random((50, measures)), normal_draws(16, measures, rng)
    deviation = np.tile(0.04 * size, (50, 1))
    drawn = (mean[:, None] + deviation[:, None] * draws).reshape(-1, measures)
    found = CellFinder(archive).landings(mean, deviation, draws)
    assert np.mean(found.ravel() == archive.index_of(drawn)) > 0.99


def certain(objectives, cells, distance=1.0):
    count = len(cells)
    mean = np.c_[objectives, cells].astype(float)
    ones = np.ones(count)
    forecast = Forecast(mean, mean, 0 * mean, ones, distance * ones)
    return forecast, np.repeat(np.array(cells)[:, None], FINAL_DRAWS, axis=1)


def test_a_batch_spreads_over_cells():
    gain = ExpectedGain(np.array([0.0, 0, 7]), Calibration(3, np.ones(1)))
    rows, tickets = gain.choose(*certain([9, 10, 5, 9], [0, 0, 1, 2]), 3)
    assert rows == [1, 2, 3]
    assert tickets["gains"].sum(axis=1) == pytest.approx([10, 5, 2])


def test_forecasts_that_fail_count_less_in_their_cell_and_at_their_distance():
    calibration = Calibration(3, np.ones(1))

    def chosen(cell, distance):
        gain = ExpectedGain(np.zeros(3), calibration)
        return gain.choose(*certain([1], [cell], distance), 1)[1]

    def value(cell, distance):
        return ExpectedGain(np.zeros(3), calibration).of(
            *certain([1], [cell], distance)
        )

    for _ in range(20):
        calibration.learn(chosen(0, 8.0), np.array([2]), np.zeros(1))
        calibration.learn(chosen(1, 1.0), np.array([1]), np.ones(1))
        calibration.forgive(np.array([1]))
    assert value(0, 1.0) < 0.2 * value(1, 1.0)
    assert value(1, 8.0) < value(1, 1.0)
