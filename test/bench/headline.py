"""A large skewed table with noise: time against a scan and the peers, and memory against rows."""

import threading
import time

import psutil
import psycopg
from harness import PEERS, Bench, Table, at_least, at_most, blobs, kmeans, seconds

DIMS = 16
K = 20
POLL_SECONDS = 0.002


def copy_out_seconds(bench: Bench) -> float:
    """The server's share of an export.  A client that parses the rows takes longer still."""
    return bench.time("COPY (SELECT x FROM large) TO '/dev/null' (FORMAT binary)")


def private_megabytes(pid: int) -> float:
    """Resident memory other than shared buffers and mapped files."""
    try:
        memory = psutil.Process(pid).memory_info()
    except psutil.NoSuchProcess:
        return 0
    return float(memory.rss - getattr(memory, "shared", 0)) / 2**20


def peak_megabytes(bench: Bench, query: str) -> float:
    """The most that a new backend or any one of its workers holds while it runs the query."""
    with psycopg.connect(dbname=bench.connection.info.dbname) as connection:
        backend = connection.info.backend_pid
        running = threading.Thread(target=connection.execute, args=[query])
        running.start()
        peak = 0.0
        while running.is_alive():
            workers = bench.sql("SELECT pid FROM pg_stat_activity WHERE leader_pid = %s", backend)
            for pid in [backend, *(pid for (pid,) in workers)]:
                peak = max(peak, private_megabytes(pid))
            time.sleep(POLL_SECONDS)
    return peak


def fit(table: str, arguments: str = f"k => {K}") -> str:
    return f"lshsample.fit('{table}', '{{x}}', {arguments})"


def run(bench: Bench) -> None:
    rows = bench.pick(10_000_000, 500_000)
    data = blobs(rows, DIMS, K, skew=2, noise=0.05, seed=1)
    bench.load("large", data.points)
    bench.load("tenth", data.points[: rows // 10])
    scan = bench.time("SELECT count(x) FROM large")
    shape = f"{rows:,} × {DIMS}, k = {K}, skew 2, 5% noise"

    table = Table(shape, "call", "time", f"found of {K}", "time against", "ratio")
    table.row("count(x)", seconds(scan), "", "", "")
    times: dict[str, float] = {}
    for name, arguments, against in (
        ("fit", f"k => {K}", "count(x)"),
        ("fit, stratified", f"k => {K}, sampler => 'stratified'", "count(x)"),
        ("fit, choosing k up to 50", """options => '{"max_k": 50}'""", "fit"),
    ):
        times[name] = bench.time(f"SELECT {fit('large', arguments)} IS NULL")
        found = data.found(bench.centers(fit("large", arguments)))
        ratio = at_most(times[name] / times.get(against, scan), 3, "×")
        table.row(name, seconds(times[name]), found, against, ratio)
    table.row("copying the rows out, for any peer", seconds(copy_out_seconds(bench)), "", "", "")
    for peer in PEERS:
        if (result := kmeans(peer, data.points, K)) is None:
            table.row(peer, seconds(None), "", "", "")
            continue
        slower = result.seconds / times["fit"]
        # faiss reads only 256 rows for each centre, so it sets no target for time.
        ratio = f"{slower:.2g}×" if peer == "faiss" else at_least(slower, 10, "×")
        table.row(peer, seconds(result.seconds), data.found(result.centers), "fit", ratio)

    limit = bench.value("SELECT pg_size_bytes(current_setting('maintenance_work_mem')) / 2^20")
    table = Table("Peak private memory of a process in fit", "rows", "lshsample", "the rows alone")
    for name, count in (("tenth", rows // 10), ("large", rows)):
        peak = peak_megabytes(bench, f"SELECT {fit(name)} IS NULL")
        table.row(
            count, at_most(peak, limit, " MB"), f"{data.points[:count].nbytes / 2**20:.0f} MB"
        )
