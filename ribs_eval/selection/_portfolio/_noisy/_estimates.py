"""Combines a solution's own results with what its neighbours predict."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._tuning import ERROR_MEMORY, NOISE_MEMORY, POOLED_RESULTS, SURPRISE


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
        self._bias = np.zeros(columns)  # In nominal deviations.
        self._surprises = 0.1  # The share of predictions that are wrong altogether.

    def estimate(
        self,
        count: NDArray[np.int64],
        mean: Floats,
        squares: Floats,
        predicted: Floats,
        nominal: Floats,
        nearby: Floats,
    ) -> Estimate:
        """Returns the posterior, from running means and predictions.

        ``nearby`` is the noise of each solution's neighbours over the pooled noise.
        """
        count, expected = count[:, None], nearby * self.noise
        noise = (POOLED_RESULTS * expected + squares) / (POOLED_RESULTS + count - 1)
        own = noise / count
        error, usual, unusual, chance = self._errors(mean, own, predicted, nominal)
        pulls = share(own, usual), share(own, unusual)
        pull = (1 - chance) * pulls[0] + chance * pulls[1]
        doubt = chance * (1 - chance) * np.square((pulls[0] - pulls[1]) * error)
        return Estimate(mean - pull * error, (1 - pull) * own + doubt, noise)

    def learn_noise(self, results: Floats, before: Estimate) -> None:
        """Takes repeats, with the estimates that were made without them."""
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
