"""Send models, sketches and points through psycopg in both formats, and print TAP."""

import json
from typing import Any

import psycopg
from psycopg.abc import Buffer
from psycopg.adapt import Dumper
from psycopg.pq import Format
from psycopg.types.json import Jsonb

VALUES = {
    "model": "SELECT lshsample.fit('points', '{x,site}', 3) AS value",
    "sketch": "SELECT lshsample.sketch(ROW(x, site)) AS value FROM points",
}
results: list[tuple[bool, str]] = []


class Stored(bytes):
    """A value's binary form, to be sent as it came."""


class StoredDumper(Dumper):
    """Leaves the type for the server to infer, which then calls its receive function."""

    format = Format.BINARY

    def dump(self, obj: Any) -> Buffer:
        return bytes(obj)


def one(db: psycopg.Connection[Any], query: str, *values: Any, binary: bool = False) -> Any:
    return db.execute(query.encode(), values or None, binary=binary).fetchall()[0][0]


def check_round_trips(db: psycopg.Connection[Any], kind: str) -> None:
    db.execute(f"CREATE TABLE {kind} AS {VALUES[kind]}".encode())
    text = one(db, f"TABLE {kind}")
    binary = Stored(one(db, f"TABLE {kind}", binary=True))
    cast = f"SELECT %s::lshsample.{kind}"

    results.append(
        (one(db, cast, text, binary=True) == binary, f"a {kind} goes from text to binary")
    )
    results.append((one(db, cast, binary) == text, f"a {kind} goes from binary to text"))
    try:
        one(db, cast, Stored(binary[:-1]))
        refused = False
    except psycopg.DataError:
        refused = True
    results.append((refused, f"a {kind} that is cut short is refused"))

    for form in ("text", "csv", "binary"):
        with db.cursor().copy(f"COPY {kind} TO STDOUT (FORMAT {form})".encode()) as source:
            data = b"".join(bytes(block) for block in source)
        db.execute(f"TRUNCATE {kind}".encode())
        with db.cursor().copy(f"COPY {kind} FROM STDIN (FORMAT {form})".encode()) as target:
            target.write(data)
        results.append((one(db, f"TABLE {kind}") == text, f"a {kind} survives COPY as {form}"))

    db.execute("SET client_encoding = 'LATIN1'")
    sent = Stored(one(db, f"TABLE {kind}", binary=True))
    same = one(db, cast, sent) == text and one(db, cast, text) == text
    results.append((same, f"a {kind} keeps its categories under another client encoding"))
    db.execute("RESET client_encoding")


def check_points(db: psycopg.Connection[Any]) -> None:
    model = one(db, "SELECT lshsample.from_centers(%s)", [[0.0, 0.0], [10.0, 10.0]])
    for mark, form in (("%t", "text"), ("%b", "binary")):
        for point in ([9.5, 9.0], [9, 9]):
            label = one(db, f"SELECT lshsample.predict(%s, {mark})", model, point)
            results.append((label == 2, f"{point} sent as {form} is a point"))
    centre = one(db, "SELECT center FROM lshsample.centers(%s) OFFSET 1", model, binary=True)
    results.append((centre == [10.0, 10.0], "a centre arrives as a list"))

    through_python = Jsonb(json.loads(one(db, "TABLE model")))
    same = one(db, "SELECT %s::lshsample.model", through_python) == one(db, "TABLE model")
    results.append((same, "a model survives Python's json module"))

    options = Jsonb({"scale": "none"})
    k = one(
        db,
        "SELECT count(*) FROM lshsample.centers(lshsample.fit(%s, %s, k => %s, options => %s))",
        *("points", ["x"], 3, options),
    )
    results.append((k == 3, "fit takes its arguments as parameters"))


def main() -> None:
    with psycopg.connect(autocommit=True) as db:
        db.adapters.register_dumper(Stored, StoredDumper)
        db.execute("SELECT fixtures.generate('points', 500, dims => 2, k => 3)")
        db.execute("ALTER TABLE points ADD site text")
        db.execute("""UPDATE points SET site = (ARRAY['Köln', 'a"b\\', NULL])[truth]""")
        for kind in VALUES:
            check_round_trips(db, kind)
        check_points(db)
    print(f"1..{len(results)}")
    for number, (passed, claim) in enumerate(results, 1):
        print(f"{'ok' if passed else 'not ok'} {number} - {claim}")


if __name__ == "__main__":
    main()
