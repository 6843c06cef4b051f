import io

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from ribs.archives import CVTArchive, GridArchive

from ribs_eval import study
from ribs_eval.analysis import read_elites, read_study, write_report
from ribs_eval.analysis._compare._elites import Elites, reference_cells
from ribs_eval.analysis._report._archive_plots import best_in_cells, plot_archives
from ribs_eval.analysis._report._figure import render, style


def elites_of(archive):
    count = archive.measure_dim
    x = np.random.default_rng(0).uniform(-1, 2, (60, count))
    archive.add(np.empty((60, 0)), x.sum(axis=1), x)
    names = [f"m{i}" for i in range(count)]
    empty = Elites(x.sum(axis=1), x, None, np.empty(0), (), None, names)
    cells = reference_cells(archive, [np.zeros((count, 2))], "d")
    return empty._replace(**cells).best_in_each_cell()


def grid(*dims):
    return GridArchive(solution_dim=0, dims=dims, ranges=[(-1, 2)] * len(dims))


def cvt(count):
    centroids = np.random.default_rng(1).uniform(-1, 2, (30, count))
    return CVTArchive(solution_dim=0, centroids=centroids, ranges=[(-1, 2)] * count)


@pytest.mark.parametrize(
    ("dims", "pair"), [([7], (0,)), ([7, 4], (0, 1)), ([7, 4, 3], (0, 2))]
)
def test_a_heatmap_has_the_archives_own_cells(dims, pair):
    archive = grid(*dims)
    elites = elites_of(archive)
    cells = np.full(archive.cells, np.nan)
    cells[archive.data("index")] = archive.data("objective")
    others = tuple({*range(len(dims))} - {*pair})
    expected = np.fmax.reduce(cells.reshape(dims), axis=others)
    np.testing.assert_array_equal(best_in_cells(elites, pair), expected)


@pytest.mark.parametrize(
    "make", [lambda: grid(7, 4), lambda: cvt(2)], ids=["grid", "cvt"]
)
def test_each_place_has_the_colour_of_its_cell(make):
    archive = make()
    with style():
        figure = plot_archives({("a", ""): elites_of(archive)}, "Objective")
        png = render(figure)["png"]
    pixels = matplotlib.image.imread(io.BytesIO(png))[::-1, :, :3]
    (axes,) = figure.axes
    colours = ScalarMappable(Normalize(*axes.child_axes[0].get_ylim()), "viridis")
    places = np.random.default_rng(2).uniform(size=(300, 2))
    shares = (axes.transData - figure.transFigure).transform(3 * places - 1)
    x, y = (shares * pixels.shape[1::-1]).astype(int).T
    filled, found = archive.retrieve(3 * places - 1)
    expected = np.where(
        filled[:, None], colours.to_rgba(found["objective"])[:, :3], 0.933
    )
    # The rest lie on the edges of cells.
    assert np.mean(abs(pixels[y, x] - expected).max(axis=1) < 0.02) > 0.93


@pytest.mark.parametrize(("count", "panels"), [(1, 1), (3, 3), (4, 6), (9, 1)])
def test_every_measure_is_shown_by_name(count, panels):
    with style():
        figure = plot_archives({("a", ""): elites_of(cvt(count))}, "Objective")
        svg = render(figure)["svg"].decode()
    assert len(figure.axes) == panels
    assert all(f">m{i}<" in svg for i in range(count))


def test_a_noisy_studys_archives_and_ccdf(tmp_path):
    def evaluate(x, seeds):
        noise = np.remainder(seeds, 7)
        return x[:, 2] + noise, np.tanh(x[:, :2]) + 0.1 * (noise[:, None] - 3)

    shape = {"solution_dim": 3, "ranges": [(-1, 1)] * 2, "dims": (5, 5)}
    domain = study.Domain(evaluate, stochastic=True, measure_names=["u", "v"], **shape)
    options = {"seeds": 3, "evaluations": 60, "jobs": 1, "progress": False}
    study.run_study(tmp_path, {"d": domain}, ["map_elites"], reevaluations=2, **options)
    result = write_report(tmp_path, tmp_path / "out", curves=[])
    assert result.tables()["settings"]["Repeats"][0] == "2"

    median = read_study(tmp_path).sort_values("corrected_qd_score")["seed"].iloc[1]
    for kind in ["archives", "corrected"]:
        (file,) = tmp_path.glob(f"out/{kind}-*.svg")
        assert all(
            s in file.read_text("utf-8") for s in [f"seed {median}<", ">u<", ">v<"]
        )
    ccdf = pd.read_csv(tmp_path / "out/ccdf-claimed.csv")
    runs = [read_elites(tmp_path, "d", "map_elites", seed) for seed in range(3)]
    objectives = np.concatenate([run["objective"] for run in runs])
    above = (objectives >= ccdf[["objective"]].to_numpy() - 1e-12).sum(axis=1)
    np.testing.assert_allclose(ccdf["coverage"], above / 75)

    corrected = []
    for run in runs:
        archive = GridArchive(solution_dim=3, dims=(5, 5), ranges=shape["ranges"])
        archive.add(run["solution"], run["mean_objective"], run["mean_measures"])
        corrected += archive.data("objective").tolist()
    ccdf = pd.read_csv(tmp_path / "out/ccdf.csv")
    above = (corrected >= ccdf[["objective"]].to_numpy() - 1e-12).sum(axis=1)
    np.testing.assert_allclose(ccdf["coverage"], above / 75)
