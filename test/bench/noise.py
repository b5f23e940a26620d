"""Clusters found and noise flagged under skew and noise, beside the peers; and the k chosen."""

from dataclasses import replace

import numpy as np
from harness import PEERS, Bench, Table, at_least, at_most, blobs, kmeans, public_set
from harness.data import Blobs

PUBLIC = (
    "pendigits shuttle magic letter transfusion banknote htru2 iris wine glass istanbul arem s1 s2 "
    "s4 a1 a3 unbalance birch1 dim032 aggregation spiral jain flame compound chameleon_t4_8k"
)
# The true k, and how far from it the choice may be.
CHOSEN = {
    "s1": (15, 0),
    "s2": (15, 0),
    "unbalance": (8, 0),
    "dim032": (16, 0),
    "s4": (15, 1),
    "a1": (20, 1),
    "a3": (50, 1),
}
K_WITHOUT_CLASSES = 5
SEEDS = 3


def keep_model(bench: Bench, source: str, features: str, k: int | None, seed: int = 0) -> None:
    bench.sql("DROP TABLE IF EXISTS kept")
    bench.sql(
        "CREATE TABLE kept AS "
        f"SELECT lshsample.fit('{source}', {features}, {k or 'NULL'}, seed => {seed}) AS model"
    )


def chosen_k(bench: Bench, source: str, features: str, seed: int = 0) -> int:
    return len(bench.centers(f"lshsample.fit('{source}', {features}, seed => {seed})"))


def widened(data: Blobs, label: int, factor: float) -> Blobs:
    points, center = data.points.copy(), data.centers[label - 1]
    points[data.labels == label] = center + factor * (points[data.labels == label] - center)
    return replace(data, points=points)


def generated_row(bench: Bench, table: Table, name: str, data: Blobs, *, target: bool) -> None:
    """The worst of a few seeds for lshsample, and one run of each peer if the row has a target."""
    k = len(data.centers)
    features = bench.load("generated", data.points, data.labels)
    found, noise, others = k, 100.0, 0.0
    for seed in range(bench.pick(SEEDS, 1)):
        keep_model(bench, "generated", features, k, seed)
        found = min(found, data.found(bench.centers("(SELECT model FROM kept)")))
        ((noise_share, other_share),) = bench.sql(
            "SELECT 100 * avg(is_noise::int) FILTER (WHERE label = 0)::float8,"
            "       100 * avg(is_noise::int) FILTER (WHERE label > 0)::float8"
            "  FROM generated, kept, lshsample.assign(model, x)"
        )
        noise, others = min(noise, noise_share or noise), max(others, other_share)
    chosen = chosen_k(bench, "generated", features)
    if not target:
        table.row(name, f"{found} of {k}", f"{noise:.3g}%", f"{others:.2g}%", chosen)
        return
    fits = [kmeans(peer, data.points, k, timed=False) for peer in PEERS]
    table.row(
        name,
        at_least(found, k),
        at_least(noise, 90, "%") if 0 in data.labels else "none",
        at_most(others, 0.1, "%"),
        chosen,
        *(fit and data.found(fit.centers) for fit in fits),
    )


def generated(bench: Bench) -> None:
    rows = bench.pick(400_000, 60_000)
    columns = ("data", "found", "noise flagged", "other rows flagged", "k chosen")
    table = Table(f"Clusters found of 20 in {rows:,} rows", *columns, *PEERS)
    for name, dims, skew, noise, shuffle in (
        ("skew 2", 16, 2, 0, True),
        ("skew 2, 5% noise", 16, 2, 0.05, True),
        ("the same, sorted", 16, 2, 0.05, False),
        ("the same, 5 dimensions", 5, 2, 0.05, True),
        ("the same, 64 dimensions", 64, 2, 0.05, True),
        ("skew 2, 20% noise", 16, 2, 0.2, True),
        ("skew 2.5, 5% noise", 16, 2.5, 0.05, True),
    )[:: bench.pick(1, 3)]:
        data = blobs(rows, dims, 20, skew=skew, noise=noise, seed=dims, shuffle=shuffle)
        generated_row(bench, table, name, data, target=True)

    many = bench.pick(4_000_000, 400_000)
    data = blobs(many, 16, 10, noise=0.05, shares=[0.1899] * 5 + [0.0001] * 5)
    generated_row(bench, table, f"10 clusters, five of 0.01%, {many:,} rows", data, target=True)

    table = Table(f"Harder data, {rows:,} rows", *columns)
    for name, data in {
        "60% noise": blobs(rows, 16, 20, skew=1, noise=0.6),
        "80% noise": blobs(rows, 16, 20, skew=1, noise=0.8),
        "one cluster 8× as wide": widened(blobs(rows, 16, 10, skew=2, noise=0.05), 3, 8),
        "3 dimensions": blobs(rows, 3, 20, skew=2, noise=0.05),
        "2 dimensions": blobs(rows, 2, 10, skew=2, noise=0.05),
    }.items():
        generated_row(bench, table, name, data, target=False)


def public(bench: Bench) -> None:
    table = Table("Public sets with default arguments", "set", "k", "flagged", "ARI", "k chosen")
    for name in bench.pick(PUBLIC.split(), list(CHOSEN)):
        if (found := public_set(name)) is None:
            return
        features, k = bench.load_public(found), found.classes or K_WITHOUT_CLASSES
        keep_model(bench, name, features, k)
        flagged, ari = bench.sql(
            "SELECT 100 * avg(is_noise::int)::float8,"
            f"      {'lshsample.ari(cluster, label)' if found.classes else repr('no classes')}"
            f" FROM {name} AS r, kept, lshsample.assign(model, r)"
        )[0]
        chosen = [chosen_k(bench, name, features, seed) for seed in range(bench.pick(SEEDS, 1))]
        cell = ", ".join(map(str, chosen))
        if name in CHOSEN:
            true_k, slack = CHOSEN[name]
            cell += "; off by " + at_most(max(abs(each - true_k) for each in chosen), slack)
        table.row(
            name,
            k,
            at_most(flagged, 5, "%"),
            at_least(ari, 1) if name == "unbalance" else ari,
            cell,
        )


def one_gaussian(bench: Bench) -> None:
    table = Table("k chosen on one Gaussian of 50,000 rows", "dimensions", "round", "slanted")
    random = np.random.default_rng(0)
    for dims in (1, 2, 16, 64):
        points = random.standard_normal((50_000, dims))
        shapes = (points, points @ random.standard_normal((dims, dims)))
        chosen = (chosen_k(bench, "gaussian", bench.load("gaussian", each)) for each in shapes)
        table.row(dims, *(at_most(k, 1) for k in chosen))


def run(bench: Bench) -> None:
    generated(bench)
    public(bench)
    one_gaussian(bench)
