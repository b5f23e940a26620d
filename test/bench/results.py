"""Writing results: label against CREATE TABLE AS, PostGIS, nightly reruns and a row trigger."""

import time

import numpy as np
from harness import Bench, Table, at_least, at_most, blobs, cost, seconds
from harness.report import judged

NIGHTS = 30


def once(bench: Bench, *queries: str) -> float:
    """The seconds of one run, for statements too slow to repeat or that change what they time."""
    started = time.perf_counter()
    for query in queries:
        bench.sql(query)
    return time.perf_counter() - started


def labelling(bench: Bench) -> None:
    rows = bench.pick(10_000_000, 300_000)
    bench.load("large", blobs(rows, 16, 20, skew=2, noise=0.05, seed=3).points, key=True)
    bench.sql("CREATE TABLE stored AS SELECT lshsample.fit('large', '{x}', 20) AS model")
    label = "SELECT count(*) FROM lshsample.label((SELECT model FROM stored), 'large', 'labels')"
    plain = once(
        bench,
        "CREATE TABLE plain AS SELECT id, label AS cluster, 0.5::float8 AS cluster_distance,"
        " false AS is_noise FROM large",
        "ALTER TABLE plain ADD PRIMARY KEY (id)",
    )
    bench.sql("DROP TABLE plain")

    table = Table(f"Labelling {rows:,} × 16, k = 20", "statement", "time", "ratio")
    table.row("CREATE TABLE AS, scoring nothing, and a primary key", seconds(plain), "")
    for name in ("label", "label again"):
        taken = once(bench, label)
        table.row(name, seconds(taken), at_most(taken / plain, 1, "×"))
    bench.sql("DROP TABLE large, labels")


def against_postgis(bench: Bench) -> None:
    if not bench.has_extension("postgis"):
        return
    rows, k = bench.pick(1_000_000, 50_000), 50
    title = f"{rows:,} uniform points in 2-D, k = {k}, labels included"
    table = Table(title, "table", "call", "time", "faster by", "cost against PostGIS")
    # Which local optimum each side ends in is luck, so one table would say little.
    for seed in range(4, bench.pick(8, 5)):
        points = np.random.default_rng(seed).random((rows, 2), dtype=np.float32)
        features = bench.load("places", points, form="float8", key=True)
        theirs = once(
            bench,
            "CREATE TABLE gis AS SELECT id,"
            f" ST_ClusterKMeans(ST_MakePoint(c1, c2), {k}) OVER () AS cluster FROM places",
        )
        means = "SELECT avg(c1), avg(c2) FROM gis JOIN places USING (id) GROUP BY cluster"
        their_cost = cost(points, np.array(bench.sql(means)))
        bench.sql("DROP TABLE gis")
        table.row(seed, "ST_ClusterKMeans", seconds(theirs), "", "")
        for passes in (0, 5):
            ours = once(
                bench,
                f"SELECT count(*) FROM lshsample.cluster('places', {features}, {k},"
                f""" output => 'out', options => '{{"refine_passes": {passes}}}')""",
            )
            ratio = cost(points, bench.centers("lshsample.current_model('out')")) / their_cost
            bench.sql("SELECT lshsample.drop_output('out')")
            table.row(
                *(seed, f"cluster, refine_passes = {passes}", seconds(ours)),
                at_least(theirs / ours, 10, "×"),
                judged(f"{ratio:.4f}", ratio < 1 or not passes),
            )


def nightly(bench: Bench) -> None:
    rows, k = bench.pick(200_000, 20_000), 20
    daily = rows // 100
    data = blobs(rows + NIGHTS * daily, 16, k, skew=1, noise=0.05, seed=5)
    bench.load("arriving", data.points, data.labels)
    bench.sql(f"CREATE TABLE growing AS SELECT * FROM arriving WHERE id <= {rows}")
    bench.sql("ALTER TABLE growing ADD PRIMARY KEY (id)")
    bench.sql(f"SELECT lshsample.cluster('growing', '{{x}}', {k}, output => 'nightly')")
    bench.sql("CREATE TABLE first_centers AS TABLE nightly_centers")

    renumbered = 0
    for night in range(1, NIGHTS + 1):
        end = rows + night * daily
        bench.sql(
            f"INSERT INTO growing SELECT * FROM arriving WHERE id > {end - daily} AND id <= {end}"
        )
        bench.sql(f"SELECT lshsample.cluster('growing', seed => {night}, output => 'nightly')")
        renumbered += bench.value(
            "SELECT count(*) FROM first_centers"
            " WHERE cluster <> lshsample.predict(lshsample.current_model('nightly'), center)"
        )
    bench.sql(f"SELECT lshsample.cluster('growing', '{{x}}', {k}, output => 'anew')")
    size = bench.value(
        "SELECT pg_total_relation_size('nightly')::float8 / pg_total_relation_size('anew')"
    )

    table = Table(
        f"{NIGHTS} reruns from {rows:,} rows, each with 1% more and another seed", "figure", "value"
    )
    table.row("clusters that changed number", at_most(renumbered, 0, ""))
    table.row("labels against a fresh table", at_most(size, 1.2, "×"))
    table.row(
        "largest drift, in radii", f"{bench.value('SELECT max(drift) FROM nightly_runs'):.2g}"
    )


def in_a_trigger(bench: Bench) -> None:
    rows = bench.pick(50_000, 5_000)
    bench.load("incoming", blobs(rows, 16, 20, seed=6).points, key=True)
    bench.sql("SELECT lshsample.cluster('incoming', '{x}', 20, output => 'watch')")
    bench.sql("CREATE TABLE models AS SELECT 1 AS id, lshsample.current_model('watch') AS model")
    bench.sql("CREATE UNLOGGED TABLE events (LIKE incoming)")

    def microseconds(body: str) -> float:
        bench.sql(
            "CREATE OR REPLACE FUNCTION on_event() RETURNS trigger LANGUAGE plpgsql AS $$"
            f" DECLARE m lshsample.model; alarm boolean; BEGIN {body} RETURN NULL; END $$"
        )
        bench.sql(
            "CREATE OR REPLACE TRIGGER on_event BEFORE INSERT ON events"
            " FOR EACH ROW EXECUTE FUNCTION on_event()"
        )
        return bench.time("INSERT INTO events TABLE incoming") / rows * 1e6

    select = "SELECT model INTO m FROM models WHERE id = 1;"
    assign = "alarm := (lshsample.assign(m, NEW)).is_noise;"
    empty = microseconds("")
    lookup = microseconds(select) - empty
    added = microseconds(select + assign) - empty - lookup
    current = microseconds("m := lshsample.current_model('watch');" + assign) - empty

    table = Table("A row trigger, 16 dimensions, k = 20", "step", "µs a row", "against the lookup")
    table.row("looking the model up", f"{lookup:.2f}", "")
    table.row("assign", f"{added:.2f}", at_most(added / lookup, 1, "×"))
    table.row("current_model and assign together", f"{current:.2f}", f"{current / lookup:.2g}×")


def run(bench: Bench) -> None:
    labelling(bench)
    against_postgis(bench)
    nightly(bench)
    in_a_trigger(bench)
