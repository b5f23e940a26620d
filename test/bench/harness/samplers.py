"""The three samplers that the LSH-GD paper compares itself with, each followed by k-means.

The paper names them without their settings, so the constants here are ours.
"""

import time
import warnings
from collections.abc import Callable

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from threadpoolctl import threadpool_limits

from .data import Floats, Labels
from .peers import Fit

EXPONENT = 0.5  # a row is drawn in proportion to its cell's count to the minus this
GRID_BINS = 4  # for each dimension of the hashed grid
HASH_SLOTS = 2**16
FINE_BINS = 16  # for each dimension of the variable grid, before merging
SIMILAR = 0.5  # neighbouring bins merge if the emptier holds this share of the fuller
RESTARTS = 10  # of k-means, so that the sampler is measured and not an unlucky start

Sample = tuple[Labels, Floats]  # rows and their weights
Sampler = Callable[[np.random.Generator, Floats, int, int], Sample]


def multi_layer(random: np.random.Generator, points: Floats, k: int, size: int) -> Sample:
    """Half the rows at random; then the rest from each of their k-means cells, in proportion."""
    order = random.permutation(len(points))
    first, rest = order[: size // 2], order[size // 2 :]
    centers = KMeans(k, random_state=random.integers(2**31)).fit(points[first]).cluster_centers_
    by_cell = rest[np.argsort(pairwise_distances_argmin(points[rest], centers), kind="stable")]
    wanted = size - len(first)
    second = by_cell[((np.arange(wanted) + random.random()) * len(rest) / wanted).astype(int)]
    return np.concatenate([first, second]), np.ones(size)


def binned(points: Floats, bins: int) -> Labels:
    low, extent = points.min(axis=0), np.ptp(points, axis=0)
    scaled: Floats = (points - low) * (bins / np.where(extent > 0, extent, 1))
    return np.minimum(scaled.astype(np.int64), bins - 1)


def cell_hashes(random: np.random.Generator, cells: Labels) -> Labels:
    return (cells @ random.integers(2**63, size=cells.shape[1])) >> 16


def density_biased(random: np.random.Generator, cells: Labels, size: int) -> Sample:
    """Priority sampling, which gives exactly "size" rows and unbiased weights."""
    crowding = np.bincount(cells)[cells] ** EXPONENT
    priority = random.random(len(cells)) * crowding
    order = np.argpartition(priority, size)
    return order[:size], np.maximum(1, crowding[order[:size]] / priority[order[size]])


def hashed_grid(random: np.random.Generator, points: Floats, k: int, size: int) -> Sample:
    """Palmer and Faloutsos: equal cells, counted in a hash table that ignores collisions."""
    slots = cell_hashes(random, binned(points, GRID_BINS)) % HASH_SLOTS
    return density_biased(random, slots, size)


def variable_grid(random: np.random.Generator, points: Floats, k: int, size: int) -> Sample:
    """Each dimension is cut where its density changes, and the cells are counted exactly."""
    cells = binned(points, FINE_BINS)
    for column in cells.T:
        counts = np.bincount(column, minlength=FINE_BINS)
        cut = np.minimum(counts[:-1], counts[1:]) < SIMILAR * np.maximum(counts[:-1], counts[1:])
        column[:] = np.cumsum([0, *cut])[column]
    numbered = np.unique(cell_hashes(random, cells), return_inverse=True)[1]
    return density_biased(random, numbered, size)


SAMPLERS: dict[str, Sampler] = {
    "multi-layer random": multi_layer,
    "hashed grid": hashed_grid,
    "variable grid": variable_grid,
}


def fit_once(sampler: Sampler, points: Floats, k: int, size: int, seed: int) -> Fit:
    started = time.process_time()
    rows, weights = sampler(np.random.default_rng(seed), points, k, size)
    model = KMeans(k, n_init=RESTARTS, random_state=seed).fit(points[rows], sample_weight=weights)
    return Fit(time.process_time() - started, model.cluster_centers_)


def fit_all(cases: list[tuple[Floats, int, int]], runs: int) -> list[dict[str, list[Fit]]]:
    """For each case of (points, k, sample size), every sampler's runs, with their CPU time."""
    warnings.simplefilter("ignore")  # small samples may hold fewer distinct rows than k
    with threadpool_limits(1):
        return [
            {
                name: [fit_once(sampler, *case, seed) for seed in range(runs)]
                for name, sampler in SAMPLERS.items()
            }
            for case in cases
        ]
