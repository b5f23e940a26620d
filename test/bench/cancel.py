"""How long a cancelled call takes to stop, at several moments of its work."""

import time
from contextlib import suppress

import psycopg
from harness import Bench, Table, at_most, blobs

TARGET_MILLISECONDS = 100
MOMENTS = 6

CALLS = {
    "fit": "lshsample.fit('narrow', '{x}', 20)",
    "fit, choosing k": "lshsample.fit('narrow', '{x}')",
    "fit, every row": "lshsample.fit('narrow', '{x}', 20, sampler => 'none')",
    "fit, 384 dimensions": "lshsample.fit('wide', '{x}', 256)",
    "hdma": "lshsample.fit('narrow', '{x}', algorithm => 'hdma')",
    "affinity": "lshsample.fit('narrow', '{x}', algorithm => 'affinity')",
    "canopy": "lshsample.fit('narrow', '{x}', algorithm => 'canopy')",
    "nnaf": "lshsample.fit('narrow', '{x}', algorithm => 'nnaf')",
    "sample": "count(*) FROM lshsample.sample(NULL::narrow, '{x}', 200000)",
    "kmeans": "lshsample.kmeans(x, 200) FROM narrow",
    "evaluate": "lshsample.evaluate(lshsample.fit('narrow', '{x}', 20), 'narrow', 'label')",
    "cluster": "count(*) FROM lshsample.cluster('narrow', '{x}', 20)",
}


def run_for(bench: Bench, query: str, milliseconds: int) -> float:
    """The milliseconds that the query ran for under this timeout, or under none if it is 0."""
    bench.sql(f"SET statement_timeout = {milliseconds}")
    started = time.perf_counter()
    with suppress(psycopg.errors.QueryCanceled):
        bench.sql(query)
    elapsed = (time.perf_counter() - started) * 1000
    bench.sql("RESET statement_timeout")
    return elapsed


def run(bench: Bench) -> None:
    narrow = blobs(bench.pick(1_000_000, 50_000), 16, 20, skew=2, noise=0.05, seed=1)
    bench.load("narrow", narrow.points, narrow.labels, key=True)
    bench.load("wide", blobs(bench.pick(70_000, 5_000), 384, 100, seed=2).points)

    table = Table("Cancelling", "call", "runs for, ms", "longest delay")
    for name, call in CALLS.items():
        whole = run_for(bench, f"SELECT {call}", 0)
        timeouts = [max(1, round(whole * (i + 0.5) / MOMENTS)) for i in range(MOMENTS)]
        delay = max(run_for(bench, f"SELECT {call}", timeout) - timeout for timeout in timeouts)
        table.row(name, round(whole), at_most(delay, TARGET_MILLISECONDS, " ms"))
