"""The linear map from thousands of raw features to the few hundred that the heads work on."""

from __future__ import annotations

import numpy as np
from scipy.linalg import cholesky, qr, solve_triangular

from aga_ros.arrays import Array, rows_by_object
from aga_ros.recognition.colours import HISTOGRAM_BINS

IDENTITY_FEATURES = 384
_SHRINKAGE = 0.15


def scales(raw: Array) -> tuple[Array, Array]:
    """Each raw feature's mean and spread."""
    sample = raw[:: len(raw) // 15000 + 1].astype(np.float32)
    spread = sample.std(axis=0)
    bins = np.sqrt(np.mean(spread[-HISTOGRAM_BINS:] ** 2))  # a rare colour is not a louder one
    spread += 0.3 * np.median(spread[:-HISTOGRAM_BINS])
    spread[-HISTOGRAM_BINS:] = bins + 1e-4
    return sample.mean(axis=0), spread


def telling_directions(standard: Array, names: Array) -> Array:
    """Shrinks the directions in which one object varies, and keeps the strongest that are left."""
    members = rows_by_object(names)
    means = np.array([standard[rows].mean(axis=0) for rows in members])
    within = np.vstack([standard[rows[::2]] - mean for rows, mean in zip(members, means)])
    scatter = within.T @ within / len(within)
    scatter[np.diag_indices_from(scatter)] += _SHRINKAGE * scatter.diagonal().mean()
    root = cholesky(scatter, lower=True)
    between = solve_triangular(root, means.T, lower=True)
    variances, directions = _strongest(between @ between.T / len(means))
    return solve_triangular(root.T, directions / (1 + variances) ** 0.25)


def principal_directions(standard: Array) -> Array:
    """They keep the features' own angles, and learn nothing about objects."""
    sample = standard[::4]
    variances, directions = _strongest(sample.T @ sample / len(sample))
    return directions / np.sqrt(variances.mean())


def _strongest(scatter: Array) -> tuple[Array, Array]:
    """Eigenvalues and eigenvectors, by subspace iteration: a full solution takes minutes."""
    span = np.random.default_rng(0).standard_normal((len(scatter), IDENTITY_FEATURES + 64), "f")
    for _ in range(4):
        span = qr(scatter @ span, mode="economic")[0]
    values, vectors = np.linalg.eigh(span.T @ scatter @ span)
    return values[::-1][:IDENTITY_FEATURES], span @ vectors[:, ::-1][:, :IDENTITY_FEATURES]
