"""Every call on every form of input, as a multiple of a scan that reads the same values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from harness import Bench, Table, at_least, at_most, blobs, kmeans, seconds
from harness.bench import Form
from harness.data import SIGMA

K = 10
MAX_TARGET_DIMS = 64  # past this the solve is the cost, not the scan
MIN_TARGET_ROWS = 100_000  # and below this, the fixed cost of a call
PARTITIONS = 8

FIT = "SELECT lshsample.fit('{table}', {features}, k => {k}, sampler => '%s') IS NULL"
SCANS = {
    "fit": FIT % "density",
    "stratified": FIT % "stratified",
    "uniform": FIT % "uniform",
    "kmeans": "SELECT lshsample.kmeans({point}, {k}) IS NULL FROM {table} t",
    "sketch": "SELECT lshsample.sketch({point}) IS NULL FROM {table} t",
    "sample": "SELECT count(*) FROM lshsample.sample(NULL::{table}, {features}, 5000)",
}
PER_ROW = {
    "predict": "SELECT sum(lshsample.predict(m.model, {point})) FROM {table} t, models m",
    "predict, subquery": "SELECT sum(lshsample.predict((TABLE models), {point})) FROM {table} t",
    "bucket": "SELECT max(lshsample.bucket({point}, 0.5)) FROM {table} t",
}
JOIN = "SELECT {touch}, count(m.model) FROM {table} t, models m"


@dataclass
class Input:
    name: str
    rows: int
    dims: int
    table: str = "points"
    features: str = "'{x}'"
    point: str = "x"
    scan: str = "count(x)"  # the cheapest aggregate that reads the values
    touch: str = "sum(x[1])"  # one that also computes something from each row

    def sql(self, template: str, k: int = K) -> str:
        return template.format(k=k, **vars(self))


def load(bench: Bench, name: str, rows: int, dims: int, form: Form = "real[]") -> Input:
    features = bench.load("points", blobs(rows, dims, K, skew=1, seed=dims).points, form=form)
    if form.endswith("[]"):
        # count(x) would not fetch a value that is stored out of line.
        toasted = dims > 500
        return Input(name, rows, dims, scan="sum(x[1])" if toasted else "count(x)")
    point = f"ROW({features.strip("'{}")})"
    return Input(name, rows, dims, "points", features, point, f"count(c{dims})", f"sum(c{dims})")


def derive(bench: Bench, definition: str) -> None:
    bench.sql("DROP TABLE IF EXISTS derived")
    bench.sql(f"CREATE UNLOGGED TABLE derived AS {definition}")
    bench.sql("VACUUM (FREEZE, ANALYZE) derived")


def array_inputs(bench: Bench, rows: int) -> Iterator[Input]:
    yield load(bench, "real[]", rows, 16)
    widest = bench.value("SHOW lshsample.simd")
    paths = bench.value("SELECT enumvals FROM pg_settings WHERE name = 'lshsample.simd'")
    for path in reversed(paths[: paths.index(widest)]):
        bench.sql(f"SET lshsample.simd = {path}")
        yield Input(f"real[], {path}", rows, 16)
    bench.sql("RESET lshsample.simd")

    bench.sql("CREATE VIEW filtered AS SELECT x FROM points WHERE id > 0")
    yield Input("view", rows, 16, "filtered")
    bench.sql("CREATE TABLE parted (LIKE points) PARTITION BY HASH (id)")
    for part in range(PARTITIONS):
        bounds = f"FOR VALUES WITH (MODULUS {PARTITIONS}, REMAINDER {part})"
        bench.sql(f"CREATE UNLOGGED TABLE part{part} PARTITION OF parted {bounds}")
    bench.sql("INSERT INTO parted SELECT * FROM points")
    bench.sql("VACUUM (FREEZE, ANALYZE) parted")
    yield Input("partitioned", rows, 16, "parted")
    bench.sql("DROP TABLE parted")
    if bench.value("SELECT to_regtype('halfvec') IS NOT NULL"):
        for kind in ("vector", "halfvec"):
            derive(bench, f"SELECT x::{kind} FROM points")
            yield Input(kind, rows, 16, "derived", touch="sum(vector_dims(x))")

    ordered = blobs(rows, 16, K, skew=1, shuffle=False).points
    bench.load("points", ordered)
    yield Input("sorted by cluster", rows, 16)
    random = np.random.default_rng(0)
    bench.load("points", random.choice(random.choice(ordered, 100), rows))
    yield Input("100 distinct rows", rows, 16)
    yield load(bench, "float8[]", rows, 16, "float8[]")


def column_inputs(bench: Bench, rows: int) -> Iterator[Input]:
    columns = load(bench, "float8 columns", rows, 16, "float8")
    yield columns
    names = columns.features.strip("'{}").split(",")
    derive(bench, f"SELECT {', '.join(names)} FROM points")
    yield replace(columns, name="whole rows", table="derived", point="t")
    derive(bench, f"SELECT {', '.join(f'{name}::numeric(9, 6)' for name in names)} FROM points")
    # Reading a numeric means decoding it.
    touch = f"sum({' + '.join(names)})"
    yield replace(columns, name="numeric columns", table="derived", scan=touch, touch=touch)
    bench.sql("DROP TABLE derived")


def sized_inputs(bench: Bench, rows: int) -> Iterator[Input]:
    for count in (100, 10_000):
        yield load(bench, "real[]", count, 16)
    yield load(bench, "real[]", rows, 2)
    yield load(bench, "real[]", rows // 2, 64)
    yield load(bench, "real[]", rows * 3, 64)
    yield load(bench, "float8 columns", rows // 2, 64, "float8")
    yield load(bench, "real[]", rows * 15, 8)
    yield load(bench, "real[], toasted", rows // 100, 1536)
    bench.load("points", blobs(rows // 100, 1536, K, skew=1).points.round(1))
    yield Input("real[], compressed", rows // 100, 1536, scan="sum(x[1])")


def measure(bench: Bench, table: Table, case: Input) -> None:
    scan = bench.time(f"SELECT {case.scan} FROM {case.table}")
    touch = bench.time(f"SELECT {case.touch} FROM {case.table}")
    bench.sql("TRUNCATE models")
    bench.sql(case.sql("INSERT INTO models SELECT lshsample.fit('{table}', {features}, k => {k})"))
    bench.sql("ANALYZE models")
    has_target = case.dims <= MAX_TARGET_DIMS and case.rows >= MIN_TARGET_ROWS
    cells = []
    for queries, floor, target in ((SCANS, scan, 3.0), (PER_ROW, touch, 1.5)):
        for query in queries.values():
            ratio = bench.time(case.sql(query)) / floor
            cells.append(f"**{ratio:.1f}**" if has_target and ratio > target else f"{ratio:.1f}")
    # What PostgreSQL itself takes to build the point, and to join the model.
    cells.append(f"{bench.time(case.sql('SELECT count({point}) FROM {table} t')) / scan:.1f}")
    cells.append(f"{bench.time(case.sql(JOIN)) / touch:.1f}")
    table.row(case.name, f"{case.rows:,} × {case.dims}", seconds(scan), seconds(touch), *cells)


def scaling(bench: Bench, rows: int) -> None:
    @cache
    def fit_seconds(count: int, dims: int, k: int) -> float:
        sigma = min(SIGMA, 0.05 / k ** (1 / dims))  # so that all can stand apart
        bench.load("points", blobs(count, dims, k, seed=1, sigma=sigma).points)
        return bench.time(Input("", count, dims).sql(SCANS["fit"], k))

    table = Table("Ten times the work", "from rows, dimensions, k", "time", "to", "time", "ratio")
    for before, after in (
        ((rows, 8, K), (10 * rows, 8, K)),
        ((rows, 8, K), (rows, 80, K)),
        ((rows // 5, 154, K), (rows // 5, 1536, K)),
        ((rows, 8, 2), (rows, 8, 20)),
        ((rows, 8, 41), (rows, 8, 410)),
        ((rows, 8, 410), (rows, 8, 4096)),
        ((2 * rows, 2, 410), (2 * rows, 2, 4096)),
    ):
        first, second = fit_seconds(*before), fit_seconds(*after)
        table.row(before, seconds(first), after, seconds(second), at_most(second / first, 10, "×"))


def small_table(bench: Bench) -> None:
    points = blobs(1000, 8, 5, seed=1).points
    bench.load("points", points)
    ours = bench.time(Input("", 1000, 8).sql(SCANS["fit"], 5))
    table = Table("1,000 × 8, k = 5", "fit", "scikit-learn", "ratio")
    if peer := kmeans("scikit-learn", points, 5):
        table.row(seconds(ours), seconds(peer.seconds), at_least(peer.seconds / ours, 2, "×"))


def run(bench: Bench) -> None:
    rows = bench.pick(2_000_000, 100_000)
    bench.has_extension("vector")
    bench.sql("CREATE TABLE models (model lshsample.model)")
    table = Table(
        f"Time as a multiple of a scan, k = {K}.  Targets, up to {MAX_TARGET_DIMS} dimensions and"
        f" from {MIN_TARGET_ROWS:,} rows: 3, and for predict and bucket 1.5 times a sum."
        "  Misses are bold",
        *("input", "size", "scan", "sum", *SCANS, *PER_ROW, "the point alone", "the join alone"),
    )
    for inputs in (array_inputs, column_inputs, sized_inputs):
        for case in inputs(bench, rows):
            measure(bench, table, case)
    scaling(bench, rows // 4)
    small_table(bench)
