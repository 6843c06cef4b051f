import pytest

from ribs_eval import analysis, study


@pytest.fixture
def run(tmp_path):
    """Runs a tiny study, in this process and into tmp_path unless told otherwise."""

    def run(algorithms=("map_elites",), domains=None, folder=tmp_path, **options):
        defaults = {"seeds": 2, "evaluations": 1200, "jobs": 1, "progress": False}
        domains = domains or {"small": study.sphere(6, (8, 8))}
        return study.run_study(folder, domains, algorithms, **defaults | options)

    return run


@pytest.fixture
def figures():
    """Reads everything of a study that must not depend on how it was run."""

    def figures(folder):
        curves = analysis.read_study(folder, curves=True).astype(str)
        return sorted(curves.itertuples(index=False, name=None))

    return figures
