"""MADlib's k-means++ on the same table.

No package has MADlib, so MADLIB_SQL names a script that installs your own build in schema madlib.
"""

import os
import subprocess
import time

import numpy as np
from harness import Bench, Table, at_least, blobs, seconds

K = 20


def run(bench: Bench) -> None:
    script = os.environ.get("MADLIB_SQL")
    if not script:
        print("\nSkipped, since MADLIB_SQL is not set.")
        return
    database = bench.connection.info.dbname
    subprocess.run(["psql", "-Xq", "-d", database, "-f", script], check=True, capture_output=True)

    rows = bench.pick(500_000, 20_000)
    data = blobs(rows, 16, K, skew=2, noise=0.05, seed=1)
    bench.load("points", data.points, form="float8[]")
    fit = f"lshsample.fit('points', '{{x}}', k => {K})"
    ours = bench.time(f"SELECT {fit} IS NULL")
    started = time.perf_counter()
    centers = np.array(bench.value(f"SELECT centroids FROM madlib.kmeanspp('points', 'x', {K})"))
    theirs = time.perf_counter() - started

    table = Table(f"{rows:,} × 16, k = {K}, skew 2, 5% noise", "", "time", "found", "ratio")
    table.row("fit", seconds(ours), data.found(bench.centers(fit)), "")
    table.row("kmeanspp", seconds(theirs), data.found(centers), at_least(theirs / ours, 100, "×"))
