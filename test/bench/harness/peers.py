"""Other tools, each in a process of its own: their thread pools can hang when they share one."""

import multiprocessing
import pickle
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, cast

import numpy as np

from .data import Floats

T = TypeVar("T")

PEERS = ("scikit-learn", "oneDAL", "faiss")
LIMIT_SECONDS = 180
LONG_SECONDS = 5  # a run this long is not repeated, since warming up no longer matters
ENOUGH_SECONDS = 0.3  # short runs are repeated until they add up to this
MIN_RUNS = 3
MAX_RUNS = 31


@dataclass
class Fit:
    seconds: float
    centers: Floats


def median_seconds(work: Callable[[], object]) -> float:
    """The median wall time of a few calls, after one that is not counted."""

    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    if (first := once()) > LONG_SECONDS:
        return first
    times: list[float] = []
    while len(times) < MIN_RUNS or (sum(times) < ENOUGH_SECONDS and len(times) < MAX_RUNS):
        times.append(once())
    return statistics.median(times)


def call_saved(path: Path) -> object:
    function, arguments = pickle.loads(path.read_bytes())
    return function(*arguments)


def isolated(
    function: Callable[..., T], *arguments: object, limit: float = LIMIT_SECONDS
) -> T | None:
    """Call a module's top-level function in a new process.  None if it passes the time limit."""
    # Through a file: a pipe is slow for gigabytes, and a pool that is stopped mid-write hangs.
    with TemporaryDirectory() as folder, multiprocessing.get_context("spawn").Pool(1) as pool:
        path = Path(folder) / "call"
        path.write_bytes(pickle.dumps((function, arguments), pickle.HIGHEST_PROTOCOL))
        try:
            return cast("T", pool.apply_async(call_saved, [path]).get(limit))
        except multiprocessing.TimeoutError:
            return None


def fit_here(peer: str, points: Floats, k: int, seed: int, timed: bool, settings: Any) -> Fit:
    if peer == "faiss":
        import faiss  # noqa: PLC0415

        points = np.ascontiguousarray(points, dtype=np.float32)

        def train() -> Any:
            model = faiss.Kmeans(points.shape[1], k, seed=seed, **settings)
            model.train(points)
            return model.centroids
    else:
        package = {"scikit-learn": "sklearn.cluster", "oneDAL": "sklearnex.cluster"}[peer]
        estimator = __import__(package, fromlist=["KMeans"]).KMeans

        def train() -> Any:
            return estimator(k, random_state=seed, **settings).fit(points).cluster_centers_

    if not timed:
        return Fit(float("nan"), train())
    results: list[Floats] = []
    return Fit(median_seconds(lambda: results.append(train())), results[-1])


def kmeans(
    peer: str, points: Floats, k: int, *, seed: int = 0, timed: bool = True, **settings: object
) -> Fit | None:
    """One of PEERS on all cores, with its defaults but for "settings" and the rows in memory."""
    return isolated(fit_here, peer, points, k, seed, timed, settings)
