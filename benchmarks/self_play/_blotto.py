"""Colonel Blotto with 5 fields and 20 coins, small enough to try every reply."""

from itertools import combinations

import numpy as np
from ribs.archives import GridArchive
from ribs.emitters import EmitterBase

FIELDS, COINS = 5, 20

_bars = np.array(list(combinations(range(COINS + FIELDS - 1), FIELDS - 1)))
STRATEGIES = np.float32(np.diff(_bars, prepend=-1, append=COINS + FIELDS - 1) - 1)


def play(armies, opponents):
    """Returns 1 where an army takes more fields than its opponent, -1 where fewer."""
    fields = (np.sign(armies[:, [f]] - opponents[:, f]) for f in range(FIELDS))
    return np.sign(sum(fields))


def exploitability(armies, weights):
    """Returns what the best of all strategies wins against a mix."""
    return float((play(STRATEGIES, armies[weights > 0]) @ weights[weights > 0]).max())


def grid(seed):
    """Returns an archive with a cell for each way to fill the first two fields."""
    return GridArchive(
        solution_dim=FIELDS,
        dims=[COINS + 1] * 2,
        ranges=[(-0.5, COINS + 0.5)] * 2,
        solution_dtype=np.float32,
        qd_score_offset=-1,
        seed=seed,
    )


def measures(armies):
    return armies[:, :2]


def move_coins(armies, rng):
    """Moves part of one field of each army to a random field, in place."""
    rows = np.arange(len(armies))
    sources = (rng.random(armies.shape) * (armies > 0)).argmax(axis=1)
    coins = rng.integers(1, armies[rows, sources] + 1)
    armies[rows, sources] -= coins
    armies[rows, rng.integers(FIELDS, size=len(armies))] += coins
    return armies


class CoinMover(EmitterBase):
    """Moves coins of its parents. The first batch is of random strategies."""

    def __init__(self, archive, batch_size, seed):
        super().__init__(
            archive,
            solution_dim=FIELDS,
            bounds=None,
            lower_bounds=None,
            upper_bounds=None,
        )
        self._batch_size = batch_size
        self._rng = np.random.default_rng(seed)

    def ask(self):
        if self.archive.empty:
            return self._rng.choice(STRATEGIES, self._batch_size)
        return move_coins(
            self.archive.sample_elites(self._batch_size)["solution"], self._rng
        )
