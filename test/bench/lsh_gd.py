"""The LSH-GD paper's experiments: SSEC and CPU time at a 1% sample, against its three peers."""

import json
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from harness import Bench, Fit, Floats, Labels, Table, at_most, blobs, isolated, public_set, ssec
from harness.data import SIGMA
from harness.samplers import SAMPLERS, fit_all

# Rows, dimensions and clusters, from the paper's first table.
SHAPES = (
    [(rows * 1000, 5, 3) for rows in (20, 40, 60, 80, 120, 220)]
    + [(40_000, dims, 3) for dims in (10, 15, 20, 40)]
    + [(40_000, 5, k) for k in (6, 9, 12, 27)]
)
# The set, how many of its last rows, and k.  The paper's Shuttle is the test part of its Statlog.
UCI_SETS = (
    ("pendigits", 10_992, 10),
    ("shuttle", 14_500, 7),
    ("magic", 19_020, 2),
    ("letter", 20_000, 26),
    ("shuttle", 58_000, 5),
)
OURS = ("density", "stratified", "uniform")
METHODS = (*SAMPLERS, *OURS)


@dataclass
class Case:
    name: str
    table: str
    points: Floats
    labels: Labels
    truth: Floats

    @property
    def size(self) -> int:
        return len(self.points) // 100


@dataclass
class Result:
    ssec: float
    milliseconds: float


def class_means(points: Floats, labels: Labels, k: int) -> Floats:
    """Of the k largest classes."""
    largest = np.argsort(-np.bincount(labels), kind="stable")[:k]
    return np.array([points[labels == label].mean(axis=0, dtype=float) for label in largest])


def generated(table: str, rows: int, dims: int, k: int, skew: float = 0, noise: float = 0) -> Case:
    data = blobs(rows, dims, k, skew=skew, noise=noise, seed=rows + 100 * dims + k)
    name = f"{rows:,} × {dims}, k = {k}" + (f", skew {skew}" if skew else "")
    name += f", {noise:.0%} noise" if noise else ""
    return Case(name, table, data.points, data.labels, data.centers)


def uci_cases() -> list[Case]:
    cases = []
    for name, rows, k in UCI_SETS:
        if public := public_set(name):
            points, labels = public.arrays()
            points, labels = points[-rows:], labels[-rows:]
            truth = class_means(points, labels, k)
            cases.append(Case(f"{name}, {rows:,} rows", f"{name}{rows}", points, labels, truth))
    return cases


def fit(bench: Bench, case: Case, sampler: str, seed: int, **options: int) -> Fit:
    started = bench.cpu_seconds()
    centers = bench.centers(
        "lshsample.fit(%s, '{x}', k => %s, sampler => %s, sample_size => %s, seed => %s,"
        " options => %s)",
        *(case.table, len(case.truth), sampler, case.size, seed, json.dumps(options)),
    )
    return Fit(bench.cpu_seconds() - started, centers)


def mean_ssec(bench: Bench, case: Case, sampler: str, runs: int, **options: int) -> float:
    fits = (fit(bench, case, sampler, seed, **options) for seed in range(runs))
    return fmean(ssec(one.centers, case.truth) for one in fits)


def compare(bench: Bench, title: str, cases: list[Case], runs: int) -> list[dict[str, Result]]:
    """Load the cases, run every method on each, and print a row for each."""
    theirs = isolated(fit_all, [(case.points, len(case.truth), case.size) for case in cases], runs)
    if theirs is None:
        raise TimeoutError("the comparison samplers passed their time limit")
    table = Table(f"{title}: SSEC and (CPU ms), mean of {runs} runs", "data", *METHODS)
    results = []
    for case, fits in zip(cases, theirs, strict=True):
        bench.load(case.table, case.points)
        fits |= {name: [fit(bench, case, name, seed) for seed in range(runs)] for name in OURS}
        row = {
            name: Result(
                fmean(ssec(one.centers, case.truth) for one in fits[name]),
                fmean(one.seconds for one in fits[name]) * 1000,
            )
            for name in METHODS
        }
        table.row(case.name, *(f"{it.ssec:.3g} ({it.milliseconds:.1f})" for it in row.values()))
        results.append(row)
    return results


def against_theory(
    bench: Bench, cases: list[Case], results: list[dict[str, Result]], runs: int
) -> None:
    table = Table(
        "Means over the shapes",
        "method",
        "SSEC / (k²dσ²/M)",
        "density's SSEC is lower by",
        "and its time by",
        "SSEC with one refine pass / k-means on all rows",
    )
    bounds = [len(case.truth) * case.truth.size * SIGMA**2 / case.size for case in cases]
    # Clusters this far apart have their class means as the k-means optimum.
    optima = [ssec(class_means(c.points, c.labels, len(c.truth)), c.truth) for c in cases]
    for name in METHODS:
        ratio = fmean(row[name].ssec / bound for row, bound in zip(results, bounds, strict=True))
        error = fmean(1 - row["density"].ssec / row[name].ssec for row in results)
        cost = fmean(1 - row["density"].milliseconds / row[name].milliseconds for row in results)
        if name not in ("density", "stratified"):
            table.row(name, ratio, f"{error:.0%}", f"{cost:.0%}", "")
            continue
        refined = fmean(
            mean_ssec(bench, case, name, runs, refine_passes=1) / optimum
            for case, optimum in zip(cases, optima, strict=True)
        )
        table.row(name, at_most(ratio, 1.5), "", "", at_most(refined, 1.05))


def cascades(bench: Bench, cases: list[Case]) -> None:
    """The paper's second table: each set's SSEC brought to 0..1 over the grid, and summed."""
    counts = bench.pick(list(range(1, 11)), [1, 6, 10])
    total = np.zeros((len(counts), len(counts)))
    for number, case in enumerate(cases):
        grid = np.array(
            [
                [
                    ssec(
                        fit(bench, case, "density", number, hashes=a, tables=o).centers, case.truth
                    )
                    for o in counts
                ]
                for a in counts
            ]
        )
        total += (grid - grid.min()) / (np.ptp(grid) or 1)
    title = f"Normalised SSEC summed over {len(cases)} sets, by AND and OR counts"
    table = Table(title, "AND", *(f"OR {count}" for count in counts))
    for count, row in zip(counts, total, strict=True):
        table.row(count, *(f"{cell:.1f}" for cell in row))


def skew_and_noise(bench: Bench, runs: int) -> None:
    rows = bench.pick(200_000, 100_000)
    hard = [generated(f"hard{dims}", rows, dims, 20, 2, 0.05) for dims in bench.pick([5, 16], [5])]
    milder = [generated("skewed", rows, 5, 20, skew=2), generated("noisy", rows, 5, 20, noise=0.05)]
    results = compare(bench, "Skew and noise", hard + milder, runs)
    table = Table("SSEC over that of the best comparison sampler", "data", "density", "stratified")
    for case, row in zip(hard, results, strict=False):
        best = min(row[name].ssec for name in SAMPLERS)
        table.row(
            case.name, at_most(row["density"].ssec / best, 0.5), row["stratified"].ssec / best
        )


def run(bench: Bench) -> None:
    runs = bench.pick(10, 2)
    bench.sql("SET max_parallel_workers_per_gather = 0")
    shapes = [generated(f"shape{i}", *shape) for i, shape in enumerate(SHAPES)]
    against_theory(bench, shapes, compare(bench, f"The 14 shapes, σ = {SIGMA}", shapes, runs), runs)
    uci = uci_cases()
    compare(bench, "UCI sets, unscaled, against their class means", uci, runs)
    cascades(bench, shapes + uci)
    skew_and_noise(bench, runs)
