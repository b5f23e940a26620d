"""Clusters of any shape: canopy against HDBSCAN, DBSCAN and absorption alone."""

import time
from dataclasses import dataclass

import numpy as np
from harness import Bench, Floats, Labels, Table, at_least, blobs, isolated, public_set, seconds
from joblib import parallel_config
from sklearn.cluster import DBSCAN, HDBSCAN
from sklearn.metrics import adjusted_rand_score

PUBLIC_SETS = ("aggregation", "spiral", "jain", "flame", "compound", "chameleon_t4_8k")
SEEDS = 5
PEER_LIMIT_SECONDS = 30
WIDTH = 0.06  # the standard deviation across a ring or a moon

# DBSCAN's radius is set to hold about 25 rows on the outer ring.  A wider one is slower.
DBSCAN_RADIUS_AT_ONE_ROW = 8


@dataclass
class Labelled:
    labels: Labels
    seconds: float


def rings_and_moons(rows: int, seed: int) -> tuple[Floats, Labels]:
    """Two rings, one inside the other, and beside them two interlocking moons."""
    random = np.random.default_rng(seed)
    shape = random.integers(4, size=rows)
    centers = np.array([(0, 0), (0, 0), (4, -0.25), (5, 0.25)])
    radius = np.array([1, 2, 1, 1])[shape]
    angle = random.random(rows) * np.pi * np.array([2, 2, 1, -1])[shape]
    arc = np.column_stack([np.cos(angle), np.sin(angle)]) * radius[:, None]
    return centers[shape] + arc + random.normal(0, WIDTH, (rows, 2)), shape + 1


def peer_labels(peer: str, points: Floats) -> Labelled:
    started = time.perf_counter()
    if peer == "DBSCAN":
        model = DBSCAN(DBSCAN_RADIUS_AT_ONE_ROW / np.sqrt(len(points)), n_jobs=-1)
    else:
        model = HDBSCAN(n_jobs=-1, copy=True)
    with parallel_config(backend="threading"):  # an isolated peer may start no processes
        return Labelled(model.fit_predict(points), time.perf_counter() - started)


def fit(table: str, features: str, algorithm: str = "canopy", more: str = "") -> str:
    return f"lshsample.fit('{table}', {features}, algorithm => '{algorithm}'{more})"


def public_sets(bench: Bench) -> None:
    table = Table(
        f"ARI with no options, noise counting as a class: the median and worst of {SEEDS} seeds",
        *("set", "canopy", "worst", "canopy, unscaled", "nnaf", "HDBSCAN"),
    )
    for name in PUBLIC_SETS:
        if (public := public_set(name)) is None:
            continue
        features = bench.load_public(public)

        def scores(model: str, source: str = name) -> list[float]:
            query = (
                f"WITH fitted AS MATERIALIZED (SELECT {model} AS m) "
                "SELECT lshsample.ari(CASE WHEN is_noise THEN 0 ELSE cluster END, label) "
                f"FROM fitted, {source} AS t, lshsample.assign(m, t)"
            )
            return [bench.value(query, seed) for seed in range(SEEDS)]

        seeded = ", seed => %s"
        canopy = scores(fit(name, features, more=seeded))
        unscaled = scores(fit(name, features, more=seeded + """, options => '{"scale": "none"}'"""))
        nnaf = scores(fit(name, features, "nnaf", seeded))
        points, truth = public.arrays()
        table.row(
            *(name, at_least(float(np.median(canopy)), 0.9), min(canopy)),
            *(float(np.median(unscaled)), float(np.median(nnaf))),
            adjusted_rand_score(truth, peer_labels("HDBSCAN", points).labels),
        )


def against_nnaf(bench: Bench) -> None:
    rows = bench.pick(100_000, 20_000)
    table = Table(
        f"Every one of {rows:,} rows (the paper: canopy 2.2× to 6.2× faster)",
        *("data", "algorithm", "clusters", "mean squared error", "time", "against canopy"),
    )
    for name, points in (
        ("rings and moons", rings_and_moons(rows, seed=2)[0]),
        ("20 blobs in 8 dimensions", blobs(rows, 8, 20, seed=2).points),
    ):
        features = bench.load("points", points)
        times = {}
        for algorithm in ("canopy", "nnaf"):
            model = fit("points", features, algorithm, ", sampler => 'none'")
            times[algorithm] = bench.time(f"SELECT {model} IS NULL")
            clusters, error = bench.sql(
                "SELECT count(*), sum(size * radius ^ 2) / sum(size)::float8 "
                f"FROM lshsample.centers({model})"
            )[0]
            ratio = f"{times[algorithm] / times['canopy']:.1f}×"
            table.row(name, algorithm, clusters, error, seconds(times[algorithm]), ratio)


def many_rows(bench: Bench) -> None:
    rows = bench.pick(1_000_000, 50_000)
    points, truth = rings_and_moons(rows, seed=1)
    features = bench.load("points", points, truth, form="float8", key=True)
    table = Table(
        f"{rows:,} rows of rings and moons, labels included", "tool", "ARI", "time", "slower"
    )
    elapsed = bench.time(
        f"SELECT FROM lshsample.cluster('points', {features}, algorithm => 'canopy', output => 'o')"
    )
    agreement = bench.value(
        "SELECT lshsample.ari(CASE WHEN is_noise THEN 0 ELSE cluster END, label) "
        "FROM points JOIN o USING (id)"
    )
    table.row("canopy, written to a keyed table", at_least(agreement, 0.99), seconds(elapsed), "")
    for peer in ("DBSCAN", "HDBSCAN"):
        result = isolated(peer_labels, peer, points, limit=PEER_LIMIT_SECONDS)
        if result is None:
            slower = "over " + at_least(PEER_LIMIT_SECONDS / elapsed, 10, "×")
            table.row(peer, "", f"over {seconds(PEER_LIMIT_SECONDS)}", slower)
        else:
            slower = at_least(result.seconds / elapsed, 10, "×")
            agreement = adjusted_rand_score(truth, result.labels)
            table.row(peer, agreement, seconds(result.seconds), slower)


def run(bench: Bench) -> None:
    public_sets(bench)
    against_nnaf(bench)
    many_rows(bench)
