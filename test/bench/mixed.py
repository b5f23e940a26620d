"""A large table of numbers and text, against a scan that reads the same columns."""

from harness import Bench, Table, at_most, blobs, seconds

NUMBERS = 8
K = 10
LEVELS = (3, 10, 40, 2000)  # of each text column; the first two follow the clusters


def run(bench: Bench) -> None:
    rows = bench.pick(10_000_000, 200_000)
    data = blobs(rows, NUMBERS, K, skew=1, seed=1)
    numbers = bench.load("numbers", data.points, data.labels, form="float8").strip("'{}")
    texts = ", ".join(
        f"'level ' || {'label' if levels <= K else 'id'} % {levels} AS t{levels}"
        for levels in LEVELS
    )
    bench.sql(f"CREATE UNLOGGED TABLE mixed AS SELECT {numbers}, {texts} FROM numbers")
    bench.sql("DROP TABLE numbers")
    bench.sql("VACUUM (FREEZE, ANALYZE) mixed")

    names = [*numbers.split(","), *(f"t{levels}" for levels in LEVELS)]
    scan = bench.time(f"SELECT {', '.join(f'count({name})' for name in names)} FROM mixed")
    call = f"lshsample.fit('mixed', '{{{','.join(names)}}}', {K})"
    ours = bench.time(f"SELECT {call} IS NULL")
    table = Table(
        f"{rows:,} rows of {NUMBERS} numbers and {len(LEVELS)} text columns",
        *("counting each column", "fit", "ratio", f"found of {K}"),
    )
    found = data.found(bench.centers(call))
    table.row(seconds(scan), seconds(ours), at_most(ours / scan, 3, "×"), found)
