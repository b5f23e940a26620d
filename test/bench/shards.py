"""What crosses the network from a shard, stored sketches, and the memory of many groups."""

import contextlib
import selectors
import socket
import tempfile
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Bench, Blobs, Table, at_least, at_most, blobs, seconds
from headline import peak_megabytes

DIMS = 16
K = 20
SKETCHES = 30
REUSES = 3  # each generated row stands for this many, to keep the table in memory
CHUNK_BYTES = 1 << 20


def add_server(bench: Bench, name: str, host: str) -> None:
    """A foreign server that is this very database, with its tables in schema "name"."""
    info = bench.connection.info
    bench.sql(
        f"CREATE SERVER {name} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '{host}',"
        f" port '{info.port}', dbname '{info.dbname}', extensions 'lshsample', fetch_size '10000');"
        f"CREATE USER MAPPING FOR CURRENT_USER SERVER {name}; CREATE SCHEMA {name}"
    )
    bench.sql(f"IMPORT FOREIGN SCHEMA public FROM SERVER {name} INTO {name}")


class Relay:
    """Passes one connection on to the server's socket, and counts the bytes that come back."""

    def __init__(self, listener: socket.socket, target: str) -> None:
        self.received = 0
        threading.Thread(target=self.serve, args=[listener, target], daemon=True).start()

    def serve(self, listener: socket.socket, target: str) -> None:
        client = listener.accept()[0]
        with client, socket.socket(socket.AF_UNIX) as server, selectors.DefaultSelector() as ends:
            server.connect(target)
            ends.register(client, selectors.EVENT_READ, (client, server))
            ends.register(server, selectors.EVENT_READ, (server, client))
            while True:
                for key, _ in ends.select():
                    sender, receiver = key.data
                    if not (data := sender.recv(CHUNK_BYTES)):
                        return
                    self.received += len(data) if sender is server else 0
                    receiver.sendall(data)

    def megabytes(self, bench: Bench, query: str) -> float:
        before = self.received
        bench.sql(query)
        return (self.received - before) / 2**20


@contextlib.contextmanager
def counted_server(bench: Bench) -> Iterator[Relay]:
    name = f".s.PGSQL.{bench.connection.info.port}"
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        listener.bind(f"{folder}/{name}")
        listener.listen()
        # The server may run as another user.  It can enter the folder only until it has connected.
        Path(folder, name).chmod(0o666)
        Path(folder).chmod(0o711)
        relay = Relay(listener, f"{bench.connection.info.host}/{name}")
        add_server(bench, "counted", folder)
        Path(folder).chmod(0o700)
        yield relay
        bench.sql("SELECT postgres_fdw_disconnect('counted')")


def one_shard(bench: Bench, data: Blobs) -> None:
    if not bench.connection.info.host.startswith("/"):
        print("\nSkipped the shard, which needs a server on a Unix socket.")
        return
    if not bench.has_extension("postgres_fdw"):
        return
    bench.load("tenth", data.points[::10])
    add_server(bench, "shard", bench.connection.info.host)
    fit = f"SELECT lshsample.fit('{{}}', ARRAY['x'], {K}) IS NULL"
    pull = "SELECT count(x) FROM (SELECT x FROM {} OFFSET 0) AS pulled"
    table = Table(
        f"One shard behind postgres_fdw on a local socket, {DIMS} dimensions, k = {K}",
        *("rows", "sent for fit", "fit", "only pulling the rows", "speed"),
    )
    with counted_server(bench) as relay:
        for name, rows in (("tenth", len(data.points) // 10), ("large", len(data.points))):
            sent = relay.megabytes(bench, fit.format(f"counted.{name}"))
            ours, pulled = (bench.time(query.format(f"shard.{name}")) for query in (fit, pull))
            speed = at_least(pulled / ours, 4, "×")
            table.row(rows, f"{sent:.2f} MB", seconds(ours), seconds(pulled), speed)


def store_sketches(bench: Bench, slices: int, template: str) -> None:
    """Sketch consecutive slices of the rows, going round with a new seed until there are enough."""
    blocks = bench.value("SELECT pg_relation_size('large') / current_setting('block_size')::int")
    bench.sql("DROP TABLE IF EXISTS stored; CREATE TABLE stored (sketch lshsample.sketch)")
    for number in range(SKETCHES):
        seed, part = divmod(number, slices)
        bench.sql(
            f"""INSERT INTO stored SELECT lshsample.sketch(x, '{{"seed": {seed}}}'{template})
            FROM large WHERE ctid >= '({blocks * part // slices},0)'
            AND ctid < '({blocks * (part + 1) // slices},0)'"""
        )


def stored_sketches(bench: Bench, data: Blobs) -> None:
    rows = len(data.points)
    scan = REUSES * bench.time("SELECT count(x) FROM large")
    model = f"(SELECT lshsample.fit_sketch(lshsample.merge(sketch), {K}) FROM stored)"
    bench.load("earlier", data.points[::100])
    bench.sql(f"CREATE TABLE template AS SELECT lshsample.fit('earlier', '{{x}}', {K}) AS model")
    table = Table(
        f"fit_sketch over {SKETCHES} stored sketches of {REUSES * rows // SKETCHES:,} sorted rows"
        f" each, skew 2, 5% noise.  They are {rows:,} rows sketched with {REUSES} seeds, and the"
        f" scan is {REUSES} times count(x) over those",
        *("sketches", f"found of {K}", "merge and fit", "scan", "share of the scan"),
    )
    for name, template in (("with a template", ", (SELECT model FROM template)"), ("uniform", "")):
        store_sketches(bench, SKETCHES // REUSES, template)
        found = data.found(bench.centers(model))
        time = bench.time(f"SELECT {model} IS NULL")
        table.row(
            name,
            at_least(found, K) if template else found,
            *(seconds(time), seconds(scan), at_most(time / scan, 0.1)),
        )


def memory_of_groups(bench: Bench) -> None:
    """The time of this query, against scikit-learn, is in centers.py."""
    count, size = bench.pick(10_000, 2_000), 100
    bench.load("grouped", blobs(count * size, 4, 3).points, np.arange(count * size) % count)
    bench.sql("ANALYZE grouped")
    table = Table(
        f"Peak private memory of a process, {count:,} groups of {size} × 4,"
        f" work_mem = {bench.value('SHOW work_mem')}",
        *("aggregate", "memory"),
    )
    for call in ("array_agg(x)", "lshsample.kmeans(x, 3)"):
        query = f"SELECT count(result) FROM (SELECT {call} AS result FROM grouped GROUP BY label) g"
        table.row(call, f"{peak_megabytes(bench, query):.1f} MB")


def run(bench: Bench) -> None:
    rows = bench.pick(10_000_000, 400_000)
    data = blobs(rows, DIMS, K, skew=2, noise=0.05, seed=3, shuffle=False)
    bench.load("large", data.points)
    one_shard(bench, data)
    stored_sketches(bench, data)
    memory_of_groups(bench)
