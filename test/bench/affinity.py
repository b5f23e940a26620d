"""LSH affinity propagation against the exact algorithm, its paper, and a million rows."""

import json
import time
import warnings
from dataclasses import dataclass

import numpy as np
from harness import (
    Bench,
    Floats,
    Labels,
    Table,
    at_least,
    at_most,
    blobs,
    isolated,
    public_set,
    seconds,
)
from scipy.spatial.distance import cdist
from sklearn.cluster import AffinityPropagation
from sklearn.metrics import adjusted_rand_score

PAPER_ACCURACY = {"iris": 0.95, "wine": 0.87, "glass": 0.79}
PEER_LIMIT_SECONDS = 60
TIMED_ROWS = 5000

# At its default damping of 0.5, exact affinity propagation oscillates on thousands of rows.
LARGE_ROWS = 1000
LARGE_DAMPING = 0.9


@dataclass
class Exact:
    labels: Labels
    iterations: int
    seconds: float


def exact(points: Floats, preference: float, damping: float) -> Exact:
    warnings.simplefilter("ignore")  # the count of iterations shows a run that did not converge
    started = time.perf_counter()
    model = AffinityPropagation(damping=damping, preference=preference, random_state=0).fit(points)
    return Exact(model.labels_, model.n_iter_, time.perf_counter() - started)


def standardised(points: Floats) -> Floats:
    result: Floats = (points - points.mean(axis=0)) / points.std(axis=0)
    return result


def against_exact(bench: Bench) -> None:
    table = Table(
        "Against exact affinity propagation: standardised columns, the median preference",
        *("set", "clusters", "exact", "iterations", "exact", "ARI", "exact", "difference"),
        *("time", "exact", "faster"),
    )
    small = ["iris", "wine", "glass", "istanbul"]
    for name in bench.pick([*small, "a1", "s1"], small):
        if (public := public_set(name)) is None:
            continue
        points, truth = public.arrays()
        points = standardised(points)
        preference = -float(np.median(cdist(points, points, "sqeuclidean")))
        damping = LARGE_DAMPING if len(points) > LARGE_ROWS else 0.5
        if (peer := isolated(exact, points, preference, damping, limit=PEER_LIMIT_SECONDS)) is None:
            print(f"\nSkipped {name}: the exact algorithm passed its time limit.")
            continue
        bench.load("points", points, form="float8[]")
        fit = (
            "lshsample.fit('points', '{x}', algorithm => 'affinity', prune => false, "
            f"options => '{json.dumps({'preference': preference, 'damping': damping})}')"
        )
        elapsed = bench.time(f"SELECT {fit} IS NULL")
        labels, iterations = bench.sql(
            f"WITH fitted AS MATERIALIZED (SELECT {fit} AS m) SELECT "
            "ARRAY(SELECT lshsample.predict(m, x) FROM points ORDER BY id), "
            "(m::jsonb->>'iterations')::int FROM fitted"
        )[0]
        ours, theirs = adjusted_rand_score(truth, labels), adjusted_rand_score(truth, peer.labels)
        faster = peer.seconds / elapsed
        table.row(
            *(name, len(set(labels)), len(set(peer.labels)), iterations, peer.iterations),
            *((ours, theirs, at_most(abs(ours - theirs), 0.02)) if public.classes else [""] * 3),
            *(seconds(elapsed), seconds(peer.seconds)),
            at_least(faster, 20, "×") if len(points) >= TIMED_ROWS else f"{faster:.0f}×",
        )


def against_paper(bench: Bench) -> None:
    table = Table("Accuracy with k as the classes", "set", "scaled", "unscaled", "the paper")
    for name, published in PAPER_ACCURACY.items():
        if (public := public_set(name)) is None:
            continue
        features = bench.load_public(public)
        query = (
            f"SELECT accuracy FROM lshsample.evaluate(lshsample.fit('{name}', {features}, "
            f"{public.classes}, 'affinity', options => %s::jsonb), '{name}', 'label')"
        )
        accuracies = [bench.value(query, json.dumps({"scale": s})) for s in ("auto", "none")]
        table.row(name, *accuracies, published)


def many_rows(bench: Bench) -> None:
    rows = bench.pick(1_000_000, 100_000)
    table = Table(f"{rows:,} rows in 25 clusters, no options", "data", "found", "reported", "time")
    for dims, skew, noise in ((16, 0, 0), (16, 2, 0.05), (3, 1, 0)):
        data = blobs(rows, dims, 25, skew=skew, noise=noise, seed=dims + skew)
        bench.load("points", data.points)
        fit = "lshsample.fit('points', '{x}', algorithm => 'affinity')"
        centers = bench.centers(fit)
        table.row(
            f"{dims} dimensions, skew {skew}, {noise:.0%} noise",
            at_least(data.found(centers), 25),
            at_most(len(centers), 27),
            seconds(bench.time(f"SELECT {fit} IS NULL")),
        )


def run(bench: Bench) -> None:
    against_exact(bench)
    against_paper(bench)
    many_rows(bench)
