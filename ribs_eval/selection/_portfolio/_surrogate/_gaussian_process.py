"""Gaussian process regression, fast enough to fit again for every batch.

The kernel is a Matérn with a length scale for each input, plus a constant, a linear and
a quadratic trend, plus noise. It learns how smooth the function is: a smooth kernel
would take a rare behaviour for noise, though close offspring inherit it. scikit-learn's
takes seconds to tune, as it keeps a matrix for each length scale and starts anew.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack
from scipy.special import expit

from ribs_eval._stored import Stored
from ribs_eval.selection._geometry import Floats

from ._tuning import (
    KERNEL_LIMITS,
    KERNEL_MEANS,
    KERNEL_STEPS,
    KERNEL_WIDTHS,
    KERNEL_WORK,
    LENGTH_LIMITS,
    LENGTH_TAILS,
    LENGTH_WIDTH,
    MOST_KERNEL_STEPS,
)

_SHARED = len(KERNEL_MEANS)  # The kernel's parameters that belong to no one input.


def squared_distances(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Returns those between all rows, by one product. Both should lie around 0."""
    left = np.column_stack([a, np.einsum("ij,ij->i", a, a), np.ones(len(a), a.dtype)])
    right = np.column_stack(
        [-2 * b, np.ones(len(b), b.dtype), np.einsum("ij,ij->i", b, b)]
    )
    squares = left @ right.T
    return np.abs(squares, out=squares)


def _matern(r: NDArray[Any], smoothness: float) -> NDArray[Any]:
    """Returns a mixture of Matérn 1/2 and 3/2, with this share of the second."""
    covariance = smoothness * r
    covariance += 1
    covariance *= np.exp(-r)
    return covariance


def _decline(r: Floats, smoothness: float) -> Floats:
    """Returns minus its derivative, over r. Equal points pull in no direction."""
    return np.exp(-r) * (smoothness + (1 - smoothness) * (r > 1e-6) / (r + 1e-6))


class Posterior:
    """The fit of one kernel to ``(n, inputs)`` x and ``(n, outputs)`` y.

    Each output has its own mean and amplitude.

    Attributes:
        error: ``(outputs,)`` the mean leave-one-out error, in standard deviations.
    """

    def __init__(self, kernel: Floats, x: Floats, y: Floats) -> None:
        self._centre = x.mean(axis=0)
        self._unit = np.sqrt(x.var(axis=0).sum()) or 1.0
        self._mean, self._spread = y.mean(axis=0), y.std(axis=0)
        y = (y - self._mean) / np.where(self._spread > 0, self._spread, 1)
        z = (x - self._centre) / self._unit
        self._squares = np.square(z).mean(axis=0)
        self._rates = np.sqrt(3) * np.exp(-kernel[0] - kernel[_SHARED:])
        self._linear, self._quadratic = np.exp(kernel[1:3] / 2)
        self._quadratic *= np.sqrt(x.shape[1] / 2)
        self._smoothness = float(expit(kernel[4]))
        self._scaled, self._trends = self._features(x)

        self._distances = np.sqrt(squared_distances(self._scaled, self._scaled))
        covariance = _matern(self._distances, self._smoothness)
        covariance += self._trends @ self._trends.T
        # The floor keeps the matrix positive definite, even if points are equal.
        self._noise = np.exp(kernel[3]) + 1e-7 * covariance.diagonal().max()
        covariance.flat[:: len(x) + 1] += self._noise
        factor, _ = lapack.dpotrf(covariance.T, lower=True, overwrite_a=True)
        self._whitener, _ = lapack.dtrtri(factor, lower=True, overwrite_c=True)
        white = self._whitener @ y
        self._weights = self._whitener.T @ white
        self._amplitude = np.square(white).mean(axis=0) + 1e-12
        self._slopes = self._trends.T @ self._weights

        precision = np.einsum("ij,ij->j", self._whitener, self._whitener)[:, None]
        self.error = np.abs(self._weights / precision).mean(axis=0)
        errors = np.square(self._weights) / (precision * self._amplitude)
        self._errors = np.column_stack([errors, np.ones(len(x))]).astype(np.float32)
        self._single = [
            array.astype(np.float32)
            for array in (self._scaled, self._trends, self._whitener)
        ]

    def predict(self, x: Floats) -> tuple[Floats, Floats]:
        """Returns the mean and the standard deviation of each output.

        The variance is scaled by the leave-one-out errors of the nearest data, since
        few functions are equally rough everywhere. It is at most that of the data, or
        the most remote points would always promise most.
        """
        scaled, trends = self._features(x)
        known_scaled, known_trends, whitener = self._single
        squares = squared_distances(scaled.astype(np.float32), known_scaled)
        squares += 1e-9
        nearness = squares.min(axis=1, keepdims=True) / squares
        np.maximum(nearness, 1e-4, out=nearness)  # Subnormal numbers are slow.
        nearness *= nearness
        nearness *= nearness
        sums = nearness @ self._errors + 1
        roughness = sums[:, :-1] / sums[:, -1:]

        covariance = _matern(np.sqrt(np.minimum(squares, 900)), self._smoothness)
        mean = covariance @ self._weights + trends @ self._slopes
        covariance += trends.astype(np.float32) @ known_trends.T
        white = blas.strmm(1.0, whitener, covariance.T, lower=True, overwrite_b=True)
        unknown = (
            1 + np.square(trends).sum(axis=1) - np.einsum("ij,ij->j", white, white)
        )
        variance = (np.maximum(unknown, 0) + self._noise)[:, None] * self._amplitude
        deviation = np.sqrt(np.minimum(variance * roughness, 1))
        return self._mean + self._spread * mean, self._spread * deviation

    def jacobian(self, x: Floats) -> Floats:
        """Returns ``(n, outputs, inputs)`` gradients of the mean."""
        scaled, _ = self._features(x)
        r = np.sqrt(squared_distances(scaled, self._scaled))
        pulls = _decline(r, self._smoothness)[:, None] * self._weights.T
        towards = np.tensordot(pulls, self._scaled, 1)
        local = towards - pulls.sum(axis=2, keepdims=True) * scaled[:, None]
        linear, quadratic = np.split(self._slopes[1:].T, 2, axis=1)
        z = (x - self._centre)[:, None] / self._unit
        trend = self._linear * linear + 2 * self._quadratic * quadratic * z
        return (local * self._rates + trend) * self._spread[:, None] / self._unit

    def likelihood_gradient(self) -> Floats:
        """Returns that of the log marginal likelihood, by the kernel's parameters."""
        lower, _ = lapack.dlauum(self._whitener, lower=True)
        inverse = lower + lower.T
        inverse.flat[:: len(inverse) + 1] /= 2
        # Each derivative is half the sum of this times the covariance's derivative.
        slack = (self._weights / self._amplitude) @ self._weights.T
        slack -= np.count_nonzero(self._spread) * inverse
        trends = np.sum(self._trends * (slack @ self._trends), axis=0)[1:] / 2
        trends = trends.reshape(2, -1).sum(axis=1)
        noise = self._noise * np.trace(slack) / 2
        r, u, share = self._distances, self._scaled, self._smoothness
        smoothness = share * (1 - share) * np.vdot(slack, r * np.exp(-r)) / 2
        slack *= _decline(r, share)
        lengths = slack.sum(axis=1) @ np.square(u) - np.sum(u * (slack @ u), axis=0)
        return np.r_[lengths.sum(), trends, noise, smoothness, lengths]

    def _features(self, x: Floats) -> tuple[Floats, Floats]:
        """Returns inputs in units of their length scales, and the trends' terms."""
        z = (x - self._centre) / self._unit
        quadratic = self._quadratic * (np.square(z) - self._squares)
        trends = np.column_stack([np.ones(len(z)), self._linear * z, quadratic])
        return z * self._rates, trends


class GaussianProcess(Stored):
    """Keeps a kernel's parameters, and improves them a little with each fit.

    The steps are those of Rprop, which uses only the signs of the gradient.
    """

    def __init__(self, inputs: int) -> None:
        self._kernel = np.r_[KERNEL_MEANS, np.zeros(inputs)]
        self._steps = np.full(len(self._kernel), KERNEL_STEPS[1])
        self._signs = np.zeros(len(self._kernel))
        self._steps_due = 0.0

    def fit(self, x: Floats, y: Floats, proposed: int) -> Posterior:
        """Returns a fit, with an effort that suits so many proposed solutions."""
        earned = proposed * KERNEL_WORK / len(x) ** 2
        steps, self._steps_due = divmod(self._steps_due + earned, 1)
        posterior = Posterior(self._kernel, x, y)
        for step in range(min(int(steps), MOST_KERNEL_STEPS)):
            if step:  # The last step waits for the next fit, which saves one.
                posterior = Posterior(self._kernel, x, y)
            self._climb(posterior.likelihood_gradient())
        return posterior

    def _climb(self, gradient: Floats) -> None:
        shared, lengths = np.split(self._kernel, [_SHARED])
        prior = np.r_[
            (KERNEL_MEANS - shared) / np.square(KERNEL_WIDTHS),
            -lengths / (LENGTH_WIDTH**2 + LENGTH_TAILS * np.square(lengths)),
        ]
        signs = np.sign(gradient + prior)
        turns = signs * self._signs
        self._steps *= np.select([turns > 0, turns < 0], [1.2, 0.5], 1.0)
        self._steps = np.clip(self._steps, KERNEL_STEPS[0], KERNEL_STEPS[2])
        self._kernel += signs * self._steps
        self._kernel[:_SHARED] = np.clip(self._kernel[:_SHARED], *KERNEL_LIMITS)
        self._kernel[_SHARED:] = np.clip(self._kernel[_SHARED:], *LENGTH_LIMITS)
        self._signs = signs
