import math

import numpy as np
import pytest
from ribs.archives import GridArchive
from ribs.emitters import GaussianEmitter
from ribs.schedulers import Scheduler


class Kit:
    """Small real pyribs set-ups, and a QD score that owes nothing to ``stats``."""

    @staticmethod
    def grid(dims=(6, 6), **options):
        ranges = [(-1, 1)] * len(dims)
        return GridArchive(solution_dim=3, dims=dims, ranges=ranges, seed=0, **options)

    @staticmethod
    def gaussian(archive, seed=0, batch_size=8):
        return GaussianEmitter(
            archive, sigma=0.3, x0=np.zeros(3), batch_size=batch_size, seed=seed
        )

    def scheduler(self, archive=None, result_archive=None, seed=0, **options):
        archive = self.grid() if archive is None else archive
        emitters = [self.gaussian(archive, seed)]
        return Scheduler(archive, emitters, result_archive, **options)

    @staticmethod
    def evaluate(solutions):
        return 10 / (1 + np.sum((solutions - 0.3) ** 2, axis=1)), solutions[:, :2]

    def run(self, scheduler, iterations=1):
        """Returns every solution that was asked for."""
        asked = []
        for _ in range(iterations):
            asked.append(scheduler.ask())
            scheduler.tell(*self.evaluate(asked[-1]))
        return np.concatenate(asked)

    @staticmethod
    def score(archive, offset=None):
        offset = float(archive.qd_score_offset) if offset is None else offset
        return math.fsum(float(elite["objective"]) - offset for elite in archive)

    @staticmethod
    def put(archive, objective, position):
        """Adds a batch at the given first measures."""
        measures = np.zeros((len(objective), archive.measure_dim))
        measures[:, 0] = position
        return archive.add(np.zeros((len(objective), 3)), objective, measures)


@pytest.fixture(scope="session")
def kit():
    return Kit()
