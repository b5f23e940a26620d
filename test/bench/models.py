"""predict and assign, by where the model comes from."""

from harness import Bench, Table, at_most, blobs, seconds

TENANTS = 100
PREDICT = "SELECT sum(lshsample.predict({model}, x)) FROM points {join}"
TRIGGER = """
CREATE OR REPLACE FUNCTION on_insert() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    stored lshsample.model;
BEGIN
    {body}
    RETURN NEW;
END $$"""
LOOKUP = "SELECT model INTO stored FROM models WHERE tenant = NEW.label;"
ASSIGN = "NEW.is_noise := (lshsample.assign(stored, NEW.x)).is_noise;"
INSERT_EACH = """
DO $$
DECLARE
    point points;
BEGIN
    FOR point IN SELECT * FROM points LIMIT {rows} LOOP
        INSERT INTO arrivals VALUES (point.label, point.x);
        COMMIT;
    END LOOP;
END $$"""


def load(bench: Bench, rows: int, dims: int) -> None:
    """A table of points whose tenants take turns, and a model for each tenant."""
    data = blobs(rows, dims, 10, seed=1)
    bench.load("points", data.points, data.labels.argsort() % TENANTS)
    bench.load("few", data.points[:2000])
    bench.sql("DROP TABLE IF EXISTS models")
    bench.sql("CREATE TABLE models (tenant int PRIMARY KEY, model lshsample.model)")
    bench.sql(
        "INSERT INTO models SELECT i, lshsample.fit('few', '{x}', 10, seed => i)"
        f" FROM generate_series(0, {TENANTS - 1}) AS i"
    )
    bench.sql("ANALYZE points, models")


def predict(bench: Bench, rows: int, dims: int) -> None:
    table = Table(f"predict, k = 10, {rows:,} × {dims}", "model from", "time", "of the same query")
    first = "(SELECT model FROM models WHERE tenant = 0)"
    constant = bench.value(f"SELECT quote_literal({first}::text)")
    for name, model, join in [
        ("a constant", constant, ""),
        ("a subquery", first, ""),
        ("a join", "model", "JOIN models ON tenant = 0"),
        (f"a join, {TENANTS} in turn", "model", "JOIN models ON tenant = label"),
    ]:
        scan = bench.time(f"SELECT sum(x[1]) FROM points {join}")
        time = bench.time(PREDICT.format(model=model, join=join))
        table.row(name, seconds(time), at_most(time / scan, 1.5, "× sum(x[1])"))


def trigger(bench: Bench, rows: int) -> None:
    table = Table("assign in a row trigger, per row", "rows", "lookup", "assign", "added")
    bench.sql("CREATE UNLOGGED TABLE arrivals (label int, x real[], is_noise boolean)")
    bench.sql(TRIGGER.format(body=""))
    bench.sql(
        "CREATE TRIGGER alarm BEFORE INSERT ON arrivals FOR EACH ROW EXECUTE FUNCTION on_insert()"
    )
    for name, insert in [
        ("in one statement", f"INSERT INTO arrivals SELECT label, x FROM points LIMIT {rows}"),
        ("a transaction each", INSERT_EACH.format(rows=rows)),
    ]:
        times = []
        for body in ("", LOOKUP, LOOKUP + ASSIGN):
            bench.sql(TRIGGER.format(body=body))
            bench.sql("TRUNCATE arrivals")
            times.append(bench.time(insert) / rows * 1e6)
        lookup, assign = times[1] - times[0], times[2] - times[1]
        table.row(
            name, f"{lookup:.2f} µs", f"{assign:.2f} µs", at_most(assign / lookup, 1, "× lookup")
        )


def run(bench: Bench) -> None:
    rows, dims = bench.pick(4_000_000, 200_000), 16
    load(bench, rows, dims)
    predict(bench, rows, dims)
    trigger(bench, bench.pick(50_000, 10_000))
