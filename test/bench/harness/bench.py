"""Loading rows into PostgreSQL, querying it and timing it."""

import gzip
import struct
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

import numpy as np
import psycopg

from .data import CHUNK_ROWS, Floats, Labels, PublicSet
from .peers import median_seconds

T = TypeVar("T")
Form = Literal["real[]", "float8[]", "real", "float8"]

COPY_HEADER = b"PGCOPY\n\xff\r\n\0" + bytes(8)
COPY_TRAILER = struct.pack(">h", -1)
ELEMENTS = {"real": (">f4", 700), "float8": (">f8", 701)}  # wire format and type oid


def copy_rows(form: Form, first_id: int, points: Floats, labels: Labels) -> bytes:
    """Rows of (id, label, features) in COPY's binary format."""
    count, dims = points.shape
    wire, oid = ELEMENTS[form.removesuffix("[]")]
    element = np.dtype([("length", ">i4"), ("value", wire)])
    # An array's length in bytes, dimensions, NULL flag, element type, size and lower bound.
    header = [20 + dims * element.itemsize, 1, 0, oid, dims, 1] if form.endswith("[]") else []
    rows = np.empty(
        count,
        [
            ("fields", ">i2"),
            ("id_length", ">i4"),
            ("id", ">i8"),
            ("label_length", ">i4"),
            ("label", ">i4"),
            ("header", ">i4", (len(header),)),
            ("elements", element, (dims,)),
        ],
    )
    rows["fields"] = 2 + (1 if header else dims)
    rows["id_length"], rows["id"] = 8, np.arange(first_id, first_id + count)
    rows["label_length"], rows["label"] = 4, labels
    rows["header"] = header
    rows["elements"]["length"], rows["elements"]["value"] = np.dtype(wire).itemsize, points
    return rows.tobytes()


@dataclass
class Bench:
    """A connection to a database of one benchmark's own, which has the extension."""

    connection: psycopg.Connection[tuple[Any, ...]]
    quick: bool

    def pick(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    def sql(self, query: str, *parameters: object) -> list[tuple[Any, ...]]:
        """Run a statement with %s for each parameter, and return its rows."""
        cursor = self.connection.execute(query.encode(), parameters or None, prepare=False)
        return cursor.fetchall() if cursor.description else []

    def value(self, query: str, *parameters: object) -> Any:
        return self.sql(query, *parameters)[0][0]

    def time(self, query: str, *parameters: object) -> float:
        """The median seconds of a few runs, after one that fills the caches."""
        return median_seconds(lambda: self.sql(query, *parameters))

    def cpu_seconds(self) -> float:
        """What the backend has used so far, without its workers and threads.  Needs Linux."""
        return int(self.value("SELECT pg_read_file('/proc/self/schedstat')").split()[0]) / 1e9

    def centers(self, model: str, *parameters: object) -> Floats:
        """The centres of the model that an SQL expression gives."""
        rows = self.sql(f"SELECT center FROM lshsample.centers({model})", *parameters)
        return np.array([center for (center,) in rows])

    def has_extension(self, name: str) -> bool:
        """Create an optional extension, or say that it is absent."""
        if not self.sql("SELECT 1 FROM pg_available_extensions WHERE name = %s", name):
            print(f"\nSkipped what needs the extension {name}, which is not installed.")
            return False
        self.sql(f"CREATE EXTENSION IF NOT EXISTS {name}")
        return True

    def load(
        self,
        table: str,
        points: Floats,
        labels: Labels | None = None,
        *,
        form: Form = "real[]",
        key: bool = False,
    ) -> str:
        """Replace a table with rows of (id, label, x), or for a scalar form (id, label, c1, ...).

        With "key", id is the primary key.  Returns the features argument, as an SQL literal.
        """
        count, dims = points.shape
        names = ["x"] if form.endswith("[]") else [f"c{i + 1}" for i in range(dims)]
        columns = ", ".join(f"{name} {form}" for name in names)
        labels = np.zeros(count, dtype=int) if labels is None else labels
        step = max(1, CHUNK_ROWS * 16 // dims)
        with self.connection.transaction():
            self.sql(f"DROP TABLE IF EXISTS {table} CASCADE")
            self.sql(f"CREATE UNLOGGED TABLE {table} (id bigint NOT NULL, label int, {columns})")
            statement = f"COPY {table} FROM STDIN (FORMAT binary, FREEZE)"
            # A statement for each part: libpq takes quadratic time over a long backlog.
            for first in range(0, count, step):
                part = slice(first, first + step)
                with self.connection.cursor().copy(statement.encode()) as copy:
                    copy.write(COPY_HEADER)
                    copy.write(copy_rows(form, first + 1, points[part], labels[part]))
                    copy.write(COPY_TRAILER)
        if key:
            self.sql(f"ALTER TABLE {table} ADD PRIMARY KEY (id)")
        self.sql(f"ANALYZE {table} (id)")
        return "'{" + ",".join(names) + "}'"

    def load_public(self, public: PublicSet) -> str:
        """Replace the table of the set's name with its own columns.  Returns the features."""
        self.sql(f"DROP TABLE IF EXISTS {public.name} CASCADE")
        self.sql(f"CREATE TABLE {public.name} ({public.columns})")
        statement = f"COPY {public.name} FROM STDIN (FORMAT csv, HEADER)"
        with self.connection.cursor().copy(statement.encode()) as copy:
            copy.write(gzip.decompress(public.path.read_bytes()))
        self.sql(f"VACUUM ANALYZE {public.name}")
        names = [column.split()[0] for column in public.columns.split(",")]
        return "'{" + ",".join(name for name in names if name != "label") + "}'"
