"""The study in study_v3, whose script the tests run again on a copy of it."""

import sys

import numpy as np
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import study


def rollout(x, seed):
    noise = (seed % 11 - 5) / 10 if seed % 7 else np.nan
    return 10 - np.abs(x).mean() + noise, x[:2] + noise / 2, {"seed": seed}


def gaussian(domain, seed):
    archive = domain.archive(seed)
    emitter = GaussianEmitter(archive, x0=domain.x0, sigma=1, batch_size=10, seed=seed)
    return Scheduler(archive, [emitter])


def run(folder, **options):
    domain = study.Domain(
        study.Evaluator(rollout),
        solution_dim=3,
        ranges=[(-2, 2)] * 2,
        dims=[3, 3],
        stochastic=True,
        on_failure="skip",
    )
    defaults = {"evaluations": 40, "reevaluations": 3, "corrected_points": 2}
    return study.run_study(
        folder,
        {"grid": domain},
        [gaussian],
        seeds=2,
        corrected_by="median",
        jobs=1,
        progress=False,
        **defaults | options,
    )


if __name__ == "__main__":
    run(sys.argv[1])
