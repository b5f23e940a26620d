"""The experiments of the FCASS paper, and how much stratifying lowers the variance of a mean."""

import json
from statistics import fmean

import numpy as np
from harness import Bench, Floats, Labels, Table, at_most, blobs, kmeans, public_set, seconds

SETS = ("transfusion", "banknote", "htru2", "arem")
RESTARTS = 50  # the best of 10 still stops in a local optimum on arem
PLAIN_KMEANS = json.dumps({"balance": 0})  # with no pruning, the objective of the paper
AGREEMENT = "SELECT accuracy, ari FROM lshsample.evaluate({}, 'points', 'label')"


def compare(
    bench: Bench, table: Table, name: str, points: Floats, labels: Labels, restarts: int
) -> None:
    k = len(np.unique(labels))
    bench.load("points", points, labels)
    best = kmeans("scikit-learn", points, k, timed=False, n_init=restarts)
    default = kmeans("scikit-learn", points, k)
    if best is None or default is None:
        raise TimeoutError("scikit-learn passed its time limit")
    query = AGREEMENT.format("lshsample.from_centers(%s::float8[], %s)")
    accuracy, ari = bench.sql(query, best.centers.tolist(), json.dumps({"features": ["x"]}))[0]
    table.row(name, "k-means on all rows", accuracy, ari, "", seconds(default.seconds))

    common = f"'points', '{{x}}', k => {k}, sampler => 'stratified', seed => %s"
    plain = f", prune => false, options => '{PLAIN_KMEANS}'"
    for method, arguments in (
        ("stratified, as in the paper", plain),
        ("the same, a tenth of the rows", f"{plain}, sample_size => {len(points) // 10}"),
        ("stratified, with pruning", ""),
    ):
        model = f"lshsample.fit({common}{arguments})"
        runs = [bench.sql(AGREEMENT.format(model), seed)[0] for seed in range(bench.pick(10, 2))]
        ours = [fmean(column) for column in zip(*runs, strict=True)]
        gap = at_most(round(max(abs(ours[0] - accuracy), abs(ours[1] - ari)), 4), 0.01)
        table.row("", method, *ours, gap, seconds(bench.time(f"SELECT {model} IS NULL", 0)))


def variance_of_mean(bench: Bench) -> None:
    """Summed over the dimensions, and taken about the true mean so that any bias counts too."""
    runs, size = bench.pick(100, 20), 1000
    title = f"Mean squared error of a mean from {size:,} rows, over {runs} seeds"
    table = Table(title, "data", "uniform", "stratified", "ratio")
    for dims, k, skew in ((5, 8, 0), (16, 20, 2)):
        data = blobs(bench.pick(100_000, 20_000), dims, k, skew=skew, seed=dims)
        bench.load("points", data.points)
        sums = ", ".join(f"sum(sample_weight * (item).x[{i + 1}])" for i in range(dims))
        query = (
            f"SELECT {sums} FROM lshsample.sample(NULL::points, '{{x}}', {size},"
            " sampler => %s, prune => false, seed => %s)"
        )
        errors = []
        for sampler in ("uniform", "stratified"):
            totals = np.array([bench.sql(query, sampler, seed)[0] for seed in range(runs)])
            offsets = totals / len(data.points) - data.points.mean(axis=0, dtype=float)
            errors.append(float((offsets**2).sum()) / runs)
        name = f"{len(data.points):,} × {dims}, k = {k}, skew {skew}"
        table.row(name, *errors, at_most(errors[1] / errors[0], 0.5))


def run(bench: Bench) -> None:
    title = "K-means on all rows is scikit-learn's best of several runs, with the time of one"
    table = Table(title, "data", "method", "accuracy", "ARI", "larger difference", "time")
    for name in SETS:
        if public := public_set(name):
            points, labels = public.arrays()
            compare(bench, table, f"{name}, unscaled", points, labels, RESTARTS)
            standard = points / points.std(axis=0)
            compare(bench, table, f"{name}, standardised", standard, labels, RESTARTS)
    for rows, dims, k in bench.pick([(1_000_000, 3, 5), (1_000_000, 10, 10)], [(100_000, 3, 5)]):
        data = blobs(rows, dims, k, seed=dims)
        compare(bench, table, f"{rows:,} × {dims}, k = {k}", data.points, data.labels, 3)
    variance_of_mean(bench)
