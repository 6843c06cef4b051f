"""Parent selectors from the literature, for grid archives and one emitter."""

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler

from ribs_eval import study

BATCH = 540


class Bookkeeper(GridArchive):
    """Counts, for each elite, its offspring and those that entered the archive.

    ``choose`` picks the parents.
    """

    def __init__(self, domain, choose, seed):
        super().__init__(
            solution_dim=domain.solution_dim,
            dims=domain.dims,
            ranges=domain.ranges,
            qd_score_offset=domain.qd_score_offset,
            seed=seed,
        )
        self.choose = choose
        self.random = np.random.default_rng(study.spawn_seeds(seed, 1, "wrap")[0])
        self.picks = np.zeros(self.cells)
        self.survivors = np.zeros(self.cells)
        self.all_picks = 0
        self.parents = None

    def sample_elites(self, n, replace=True):
        cells, measures = self.data(["index", "measures"], "tuple")
        rows = self.choose(
            self.survivors[cells], self.picks[cells], self.all_picks, self.random
        )
        self.parents = cells[rows]
        return self.retrieve(measures[rows])[1]

    def add(self, solution, objective, measures):
        info = super().add(solution, objective, measures)
        cells = self.index_of(measures)
        survived = (info["status"] > 0) & (
            self.retrieve(measures)[1]["objective"] == objective
        )
        if self.parents is not None:
            parents = self.parents[: len(cells)]
            np.add.at(self.picks, parents, 1)
            np.add.at(self.survivors, parents, survived)
            self.all_picks += len(parents)
        self.picks[cells[survived]] = self.survivors[cells[survived]] = 0
        return info


def _top(score, rng):
    """Returns the best BATCH rows, ties at random, repeated if there are too few."""
    order = rng.permutation(len(score))
    return np.resize(order[np.argsort(-score[order], kind="stable")], BATCH)


def monte_carlo(survivors, picks, all_picks, rng):
    """Monte Carlo Elites (Sfikas, Liapis and Yannakakis, 2021)."""
    n = np.maximum(picks, 1)
    bound = survivors / n + np.sqrt(np.log(max(all_picks, 1)) / n / 2)
    return _top(np.where(picks == 0, np.inf, bound), rng)


def least_picked(survivors, picks, all_picks, rng):
    return _top(-picks, rng)


def curiosity(survivors, picks, all_picks, rng):
    """Curiosity (Cully and Demiris, 2018), shifted so that every elite has a chance."""
    score = survivors - 0.5 * (picks - survivors)
    weights = score - score.min() + 0.5
    return rng.choice(len(score), BATCH, p=weights / weights.sum())


def map_elites(domain, seed, *, choose):
    """Returns ``study.map_elites`` with other parents."""
    archive = Bookkeeper(domain, choose, seed)
    emitter = GaussianEmitter(
        archive,
        x0=domain.x0,
        sigma=domain.sigma,
        batch_size=BATCH,
        seed=study.spawn_seeds(seed, 1)[0],
    )
    return Scheduler(archive, [emitter])
