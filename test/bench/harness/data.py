"""Seeded and public data, and measures of a clustering that need no database."""

import csv
import gzip
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

Floats = NDArray[np.floating[Any]]
Labels = NDArray[np.integer[Any]]

SIGMA = 0.02
SEPARATION = 10  # between generated centres, in sigmas
CROWDED = 1000  # failed draws after which the separation is relaxed
CHUNK_ROWS = 65536  # bounds temporary arrays


@dataclass
class Blobs:
    """Gaussian clusters.  Labels count from 1, largest first; 0 is noise."""

    points: Floats
    labels: Labels
    centers: Floats
    sigma: float

    def found(self, centers: Floats) -> int:
        """How many true centres have one of these within sigma times the root of the dimensions."""
        reach = self.sigma * np.sqrt(self.centers.shape[1])
        return int((cdist(self.centers, centers).min(axis=1) <= reach).sum())


def spaced_centers(random: np.random.Generator, k: int, dims: int, gap: float) -> Floats:
    """Uniform in (0.1, 0.9) and "gap" apart, or as far apart as so many will go."""
    centers = np.empty((k, dims))
    placed = failures = 0
    while placed < k:
        centers[placed] = random.uniform(0.1, 0.9, dims)
        if (np.linalg.norm(centers[:placed] - centers[placed], axis=1) >= gap).all():
            placed, failures = placed + 1, 0
        elif (failures := failures + 1) == CROWDED:
            gap, failures = gap * 0.9, 0
    return centers


def blobs(
    rows: int,
    dims: int,
    k: int,
    *,
    skew: float = 0,
    noise: float = 0,
    seed: int = 0,
    sigma: float = SIGMA,
    shares: list[float] | None = None,
    shuffle: bool = True,
) -> Blobs:
    """Cluster i has a share in proportion to i ** -skew; noise is uniform in the unit box."""
    random = np.random.default_rng(seed)
    centers = spaced_centers(random, k, dims, SEPARATION * sigma)
    weights = np.array(shares) if shares else np.arange(1.0, k + 1) ** -skew
    bounds = np.cumsum([noise, *(1 - noise) * weights / weights.sum()])
    sizes = np.diff(np.rint(rows * bounds).astype(int), prepend=0)
    labels = np.repeat(np.arange(k + 1, dtype=np.int32), sizes)
    if shuffle:
        random.shuffle(labels)
    points = random.standard_normal((rows, dims), dtype=np.float32)
    for first in range(0, rows, CHUNK_ROWS):
        part, own = points[first : first + CHUNK_ROWS], labels[first : first + CHUNK_ROWS]
        part[:] = part * sigma + centers[own - 1]
        part[own == 0] = random.random((int((own == 0).sum()), dims))
    return Blobs(points, labels, centers, sigma)


@dataclass
class PublicSet:
    name: str
    path: Path
    columns: str  # as in CREATE TABLE
    classes: int

    def arrays(self) -> tuple[Floats, Labels]:
        """The features of a numeric set, and its classes numbered from 1 (all 1 if it has none)."""
        with gzip.open(self.path, "rt", encoding="utf-8") as file:
            header, *rows = csv.reader(file)
        cells = np.array(rows)
        if header[-1] != "label":
            return cells.astype(float), np.ones(len(cells), dtype=int)
        return cells[:, :-1].astype(float), np.unique(cells[:, -1], return_inverse=True)[1] + 1


def public_set(name: str) -> PublicSet | None:
    """A set from the directory LSHSAMPLE_DATA.  Says so and returns None if it is absent."""
    folder = Path(os.environ.get("LSHSAMPLE_DATA") or Path(__file__).parents[4] / "shared/data")
    path = folder / f"{name}.csv.gz"
    if not path.exists():
        print(f"\nSkipped {name}: set LSHSAMPLE_DATA to the directory of the public sets.")
        return None
    with (folder / "index.csv").open(encoding="utf-8") as file:
        entry = next(row for row in csv.DictReader(file) if row["name"] == name)
    return PublicSet(name, path, entry["columns"], int(entry["classes"]))


def cost(points: Floats, centers: Floats) -> float:
    """The sum of squared distances to the nearest centre, in float64."""
    origin = centers.mean(axis=0, dtype=np.float64)
    shifted = centers - origin
    total = 0.0
    for first in range(0, len(points), CHUNK_ROWS // 8):
        part = points[first : first + CHUNK_ROWS // 8] - origin
        nearest = ((shifted**2).sum(axis=1) - 2 * part @ shifted.T).argmin(axis=1)
        total += float(((part - shifted[nearest]) ** 2).sum())
    return total


def ssec(centers: Floats, true_centers: Floats) -> float:
    """The sum of squared distances between centres, over the best one-to-one matching."""
    squares = cdist(centers, true_centers, "sqeuclidean")
    return float(squares[linear_sum_assignment(squares)].sum())
