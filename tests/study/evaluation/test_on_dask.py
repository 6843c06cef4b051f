import dataclasses
import os
from functools import partial

import numpy as np
import pytest

from ribs_eval import study

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    """One worker under a nanny, which makes it a daemon."""
    with distributed.Client(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        scheduler_port=0,
        dashboard_address="127.0.0.1:0",
        set_as_default=False,
    ) as client:
        yield client


def test_a_run_on_a_cluster_can_have_an_executor(client, run, figures, tmp_path):
    def run_with(name, executor, **options):
        evaluate = study.Evaluator(lambda x: (50 + x[2], x[:2]), executor=executor)
        domain = dataclasses.replace(study.sphere(6, (8, 8)), evaluate=evaluate)
        run(domains={"d": domain}, folder=tmp_path / name, seeds=1, **options)
        return figures(tmp_path / name)

    expected, remote = run_with("here", None), {"jobs": None, "dask": client}
    assert run_with("processes", 2, **remote) == expected
    same = partial(distributed.Client, client.scheduler.address, set_as_default=False)
    with pytest.warns(UserWarning, match="each evaluates its own"):
        assert run_with("same cluster", same, **remote) == expected


def test_a_crash_does_not_reach_the_clusters_worker(client):
    weights = np.ones(100_000)

    def rollout(x):
        return x[0] * weights[0] if x[0] < 0.5 else os._exit(1), x

    evaluate = study.Evaluator(rollout, executor=client)
    cells = {"solution_dim": 1, "ranges": [(0, 1)], "dims": [2]}
    domain = study.Domain(evaluate, **cells, on_failure="skip")
    archive, before = domain.archive(), client.run(os.getpid)
    archive.add([[0.25], [0.75]], [1, 1], [[0.25], [0.75]])
    assert study.reevaluate(archive, domain, 1)["corrected_qd_score"] == 0.25
    assert client.run(os.getpid) == before
