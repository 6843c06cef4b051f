"""The study in study_v2_interrupted: a portfolio in mid-run, and object solutions."""

import os
import sys
from functools import partial

import numpy as np
from ribs.archives import GridArchive

from ribs_eval import study

HEIGHT = 2.0


def bump(x):
    return HEIGHT * np.exp(-np.mean(x**2, axis=1)), x[:, :2]


def letters(words):
    measures = [[word.count("a"), word.count("b")] for word in words]
    return np.array([len(set(word)) for word in words], float), np.array(measures)


class Words:
    def __init__(self, domain, seed):
        self.result_archive = GridArchive(
            solution_dim=(),
            dims=domain.dims,
            ranges=domain.ranges,
            solution_dtype=object,
        )
        self.rng = np.random.default_rng(seed)

    def step(self, evaluate):
        words = ["".join(self.rng.choice([*"abcd"], 4)) for _ in range(5)]
        words = np.array(words, dtype=object)
        self.result_archive.add(words, *evaluate(words))


def interrupt(domain, algorithm, seed):
    def callback(event):
        stop = algorithm == "portfolio" and seed == 1 and event.evaluations > 120
        if stop and os.environ.get("INTERRUPT"):
            raise KeyboardInterrupt

    return [callback]


def run_words(folder, **options):
    domain = study.Domain(letters, solution_dim=1, ranges=[(0, 4)] * 2, dims=[4, 4])
    defaults = {"seeds": 1, "evaluations": 20, "jobs": 1, "progress": False}
    return study.run_study(folder, {"words": domain}, [Words], **defaults | options)


def run(folder, **options):
    domain = study.Domain(bump, solution_dim=3, ranges=[(-2, 2)] * 2, dims=[4, 4])
    algorithms = {
        "map_elites": "map_elites",
        "portfolio": partial(study.nash_portfolio, batch_size=20),
    }
    return study.run_study(
        folder,
        {"bump": domain},
        algorithms,
        metrics={"spent": lambda event: event.evaluations},
        callbacks=interrupt,
        checkpoint_seconds=0,
        jobs=1,
        progress=False,
        **{"seeds": 2, "evaluations": 200} | options,
    )


if __name__ == "__main__":  # With INTERRUPT=1.
    run_words(sys.argv[1])
    run(sys.argv[1])
