"""k-means against its peers: cost on the public sets, Lloyd's iterations, and many small groups."""

import json
import time

import numpy as np
from harness import (
    Bench,
    Floats,
    Table,
    at_least,
    at_most,
    blobs,
    cost,
    isolated,
    kmeans,
    public_set,
    seconds,
)
from sklearn.cluster import KMeans

NUMERIC_SETS = """
    a1 a3 aggregation arem banknote birch1 chameleon_t4_8k compound dim032 flame glass htru2 iris
    istanbul jain letter magic pendigits s1 s2 s4 shuttle spiral transfusion unbalance wine
"""
QUICK_SETS = "a3 glass pendigits"
UNLABELLED_K = 4
PLAIN = """prune => false, options => '{"balance": 0, "scale": "none"}'"""


def peer_costs(cases: list[tuple[Floats, int]]) -> list[tuple[float, float]]:
    """scikit-learn's cost with its defaults, and as the best of ten runs."""
    return [
        (
            KMeans(k, random_state=0).fit(points).inertia_,
            KMeans(k, n_init=10, random_state=0).fit(points).inertia_,
        )
        for points, k in cases
    ]


def public_costs(bench: Bench) -> None:
    sets = [
        one for name in bench.pick(NUMERIC_SETS, QUICK_SETS).split() if (one := public_set(name))
    ]
    cases = [(one.arrays()[0], one.classes or UNLABELLED_K) for one in sets]
    table = Table(
        "Cost over scikit-learn's best of 10, unscaled, with no pruning and balance 0",
        *("set", "rows", "k", "lshsample, worst of 3 seeds, in %", "scikit-learn's default, in %"),
    )
    peers = isolated(peer_costs, cases) or []
    for one, (points, k), (default, best) in zip(sets, cases, peers, strict=True):
        features = bench.load_public(one)
        call = f"lshsample.fit('{one.name}', {features}, {k}, seed => %s, {PLAIN})"
        worst = max(cost(points, bench.centers(call, seed)) for seed in range(3))
        excess = [round(100 * (figure / best - 1), 2) + 0.0 for figure in (worst, default)]
        table.row(one.name, len(points), k, at_most(excess[0], 1), excess[1])


def every_row(bench: Bench) -> None:
    rows, dims, k, iterations = bench.pick(2_000_000, 200_000), 16, 20, 20
    table = Table(
        f"sampler => 'none' on {rows:,} × {dims} held in memory, k = {k}: "
        f"{iterations} iterations from the same random rows",
        *("clusters", "lshsample", "oneDAL", "speed", "cost against oneDAL"),
    )
    bench.sql("SET maintenance_work_mem = '2GB'")
    for name, sigma in (("apart", 0.02), ("overlapping", 0.2)):
        points = blobs(rows, dims, k, sigma=sigma, seed=2).points
        bench.load("held", points)
        options = json.dumps({"init": points[:k].tolist(), "max_iter": iterations, "scale": "none"})
        call = "lshsample.fit('held', '{x}', sampler => 'none', options => %s)"
        ours = bench.time(f"SELECT {call} IS NULL", options)
        peer = kmeans("oneDAL", points, k, init=points[:k], n_init=1, max_iter=iterations, tol=0)
        if peer is None:
            table.row(name, seconds(ours), seconds(None), "", "")
            continue
        ratio = cost(points, bench.centers(call, options)) / cost(points, peer.centers)
        speed = at_least(peer.seconds / ours, 1, "×")
        table.row(name, seconds(ours), seconds(peer.seconds), speed, f"{ratio:.4f}")
    bench.sql("RESET maintenance_work_mem")


def seconds_per_group(groups: Floats, k: int) -> float:
    KMeans(k).fit(groups[0])
    started = time.perf_counter()
    for group in groups:
        KMeans(k).fit(group)
    return (time.perf_counter() - started) / len(groups)


def small_groups(bench: Bench) -> None:
    count, size, dims, k, timed = bench.pick(10_000, 1000), 100, 4, 3, 500
    table = Table(
        f"kmeans with GROUP BY: {count:,} groups of {size} × {dims}, k = {k}",
        *("clusters", "lshsample", f"scikit-learn, from a loop over {timed} groups", "speed"),
    )
    for name, sigma in (("apart", 0.02), ("overlapping", 0.2)):
        points = blobs(count * size, dims, k, sigma=sigma, seed=3).points
        bench.load("grouped", points, np.arange(count * size) // size)
        models = f"SELECT lshsample.kmeans(x, {k}) AS model FROM grouped GROUP BY label"
        ours = bench.time(f"SELECT count(model) FROM ({models}) AS models")
        each = isolated(seconds_per_group, points.reshape(count, size, dims)[:timed], k)
        if each is not None:
            table.row(
                name, seconds(ours), seconds(each * count), at_least(each * count / ours, 10, "×")
            )


def run(bench: Bench) -> None:
    public_costs(bench)
    every_row(bench)
    small_groups(bench)
