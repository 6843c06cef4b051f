"""Combines a solution's own results with what its neighbours predict."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._tuning import CAUTION, ERROR_MEMORY, NOISE_MEMORY, POOLINGS, SURPRISE


class Sample(NamedTuple):
    """Solutions' results so far. Each array has a row for each solution.

    Attributes:
        count: ``(solutions, 1)`` their evaluations.
        mean: The running means of the objective and the measures.
        squares: The sums of squared deviations from them.
        near_squares: The same, summed over each solution's neighbours.
        near_freedom: ``(solutions, 1)`` the repeats among those neighbours.
    """

    count: NDArray[np.int64]  # type: ignore[assignment]
    mean: Floats
    squares: Floats
    near_squares: Floats
    near_freedom: Floats


class Estimate(NamedTuple):
    """Arrays of ``(solutions, columns)``: the objective, and then the measures.

    Attributes:
        mean: The estimate of the true mean.
        variance: That of its error.
        noise: The variance of a single result.
    """

    mean: Floats
    variance: Floats
    noise: Floats


def share(part: Floats, rest: Floats) -> Floats:
    """Returns ``part / (part + rest)``, or 0 where both are 0."""
    total = part + rest
    return part / np.where(total > 0, total, 1.0)


def _log_student(x: Floats, scale: Floats, freedom: Floats) -> Floats:
    """Returns the logarithm of a Student's t density."""
    half = (freedom + 1) / 2
    height = gammaln(half) - gammaln(half - 0.5) - np.log(scale * np.sqrt(freedom))
    return height - half * np.log1p(np.square(x / scale) / freedom)


class ErrorModel(Stored):
    """Learns the noise from repeats, and the predictions' errors from first results.

    A prediction comes with a nominal variance, which is infinite if there is none.

    Attributes:
        noise: ``(columns,)`` the variance of a result, pooled over all solutions.
        scale: ``(columns,)`` the true variance of predictions over the nominal one.
        repeats: How many repeats it has seen.
    """

    def __init__(self, columns: int) -> None:
        self.noise = np.zeros(columns)
        self.scale = np.ones(columns)
        self.repeats = 0
        self._fits = np.zeros(len(POOLINGS))  # Recent log-likelihoods.
        self._bias = np.zeros(columns)  # In nominal deviations.
        self._surprises = 0.1  # The share of predictions that are wrong altogether.

    def estimate(self, sample: Sample, predicted: Floats, nominal: Floats) -> Estimate:
        """Returns the posterior, from solutions' own results and their predictions."""
        count, mean = sample.count, sample.mean
        noise = self._noise_of(sample, *POOLINGS[int(self._fits.argmax())])
        own = noise / count
        error, usual, unusual, chance = self._errors(
            mean, own, predicted, CAUTION * nominal
        )
        pulls = share(own, usual), share(own, unusual)
        pull = (1 - chance) * pulls[0] + chance * pulls[1]
        doubt = chance * (1 - chance) * np.square((pulls[0] - pulls[1]) * error)
        return Estimate(mean - pull * error, (1 - pull) * own + doubt, noise)

    def learn_noise(self, results: Floats, sample: Sample, before: Estimate) -> None:
        """Takes repeats, with what was known and estimated without them."""
        self._judge_poolings(results, sample)
        # Measured from the estimate, as the mean of one that was chosen is lucky.
        part = 1 - share(before.variance, before.noise)
        part = np.where(before.noise > 0, part, 0.5)
        self.repeats += len(results)
        rate = min(len(results) / min(self.repeats, NOISE_MEMORY), 1.0)
        seen = (part * np.square(results - before.mean)).mean(axis=0)
        self.noise = self.noise + rate * (seen - self.noise)

    def learn_errors(self, results: Floats, predicted: Floats, nominal: Floats) -> None:
        """Takes first results, and makes a damped step of Fisher scoring."""
        noise = np.broadcast_to(self.noise, results.shape)
        error, usual, _, chance = self._errors(results, noise, predicted, nominal)
        known = np.isfinite(usual) & (usual > 0)
        if not known.any():
            return
        usual = np.where(known, usual, 0.0)
        signal = share(usual, noise)
        standard = error / np.sqrt(np.where(known, usual + noise, np.inf))
        weights = (1 - chance) * signal
        information = (weights * signal).sum(axis=0) + ERROR_MEMORY / 5
        excess = (weights * (np.minimum(standard**2, 25) - 1)).sum(axis=0)
        self.scale = np.clip(self.scale * np.exp(excess / information), 0.1, 100)
        pull = ((1 - chance) * np.sqrt(signal) * standard.clip(-5, 5)).sum(axis=0)
        self._bias += np.sqrt(self.scale) * pull / (weights.sum(axis=0) + ERROR_MEMORY)
        rate = len(results) / (len(results) + 5 * ERROR_MEMORY)
        surprises = self._surprises + rate * (chance.mean() - self._surprises)
        self._surprises = float(np.clip(surprises, 0.005, 0.5))

    def _noise_of(self, sample: Sample, own_pull: float, near_pull: float) -> Floats:
        """Returns each solution's noise, shrunk to its neighbours', and that to all."""
        nearby = near_pull * self.noise + sample.near_squares
        nearby /= near_pull + sample.near_freedom
        return (own_pull * nearby + sample.squares) / (own_pull + sample.count - 1)

    def _judge_poolings(self, results: Floats, sample: Sample) -> None:
        """Scores each way to pool noise by the likelihood of these repeats."""
        noisy = self.noise > 0
        steps = (results - sample.mean) * np.sqrt(sample.count / (sample.count + 1))
        self._fits *= np.exp(-len(results) / NOISE_MEMORY)
        for i, pooling in enumerate(POOLINGS):
            deviation = np.sqrt(self._noise_of(sample, *pooling))[:, noisy]
            freedom = pooling[0] + sample.count + 1
            self._fits[i] += _log_student(steps[:, noisy], deviation, freedom).sum()

    def _errors(
        self, mean: Floats, own: Floats, predicted: Floats, nominal: Floats
    ) -> tuple[Floats, Floats, Floats, Floats]:
        """Returns the errors, their two prior variances, and the second's chance."""
        known = np.isfinite(nominal)
        bias = self._bias * np.sqrt(np.where(known, nominal, 0.0))
        error = np.where(known, mean - predicted - bias, 0.0)
        usual = self.scale * nominal
        unusual = SURPRISE * (usual + self.noise)
        telling = known & (usual + own > 0)
        near, far = (np.where(telling, v + own, 1.0) for v in [usual, unusual])
        far = np.maximum(far, near)
        evidence = np.square(error) * (1 / near - 1 / far) + np.log(near / far)
        odds = np.log(self._surprises / (1 - self._surprises))
        chance = expit(odds + evidence.sum(axis=1, keepdims=True) / 2)
        return error, usual, unusual, chance
