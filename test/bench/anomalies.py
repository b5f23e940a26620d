"""How well and how fast scores rank anomalies, and how closely contamination is met."""

from dataclasses import dataclass

import numpy as np
from harness import (
    Bench,
    Floats,
    Labels,
    Table,
    at_least,
    isolated,
    median_seconds,
    public_set,
    seconds,
)
from harness.report import judged
from joblib import parallel_config
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

AUC_MARGIN = 0.02
CONTAMINATION = 0.01
LEVELS = 5  # of each generated category
USUAL_SHARE = 0.9  # of a regime's rows that have its own category
LONE_SHARE = 0.01
BURSTS = 3
BURST_SHARE = 0.005


@dataclass
class Rows:
    """Numbers, categories as small integers, and 1 for each anomaly."""

    numbers: Floats
    categories: Labels
    anomalous: Labels

    def part(self, rows: slice) -> "Rows":
        return Rows(self.numbers[rows], self.categories[rows], self.anomalous[rows])

    def one_hot(self) -> Floats:
        return np.hstack([self.numbers, *(np.eye(LEVELS)[column] for column in self.categories.T)])


def mixed(count: int, dims: int, columns: int, regimes: int, seed: int) -> Rows:
    """Regimes of unequal size, lone rows anywhere, and bursts that are tighter than a regime."""
    random = np.random.default_rng(seed)
    sizes = random.uniform(1, 3, regimes)
    ordinary = 1 - LONE_SHARE - BURSTS * BURST_SHARE
    shares = [*ordinary * sizes / sizes.sum(), *[BURST_SHARE] * BURSTS, LONE_SHARE]
    group = random.choice(len(shares), count, p=shares)
    sigma = np.where(group < regimes, 0.03, 0.005)[:, None]
    numbers = random.uniform(0.1, 0.9, (len(shares), dims))[group]
    numbers += sigma * random.standard_normal((count, dims))
    categories = random.integers(LEVELS, size=(len(shares), columns))[group]
    lone = group == len(shares) - 1
    numbers[lone] = random.random((int(lone.sum()), dims))
    stray = (random.random((count, columns)) > USUAL_SHARE) | lone[:, None]
    categories[stray] = random.integers(LEVELS, size=int(stray.sum()))
    return Rows(numbers, categories, (group >= regimes).astype(int))


def public(bench: Bench, name: str, normal: str, left_out: str = "") -> Rows | None:
    if (found := public_set(name)) is None:
        return None
    columns = bench.load_public(found).strip("'{}")
    query = f"SELECT {columns}, (label <> %s)::int FROM {name} WHERE label <> %s"
    cells = np.array(bench.sql(query, normal, left_out))
    return Rows(cells[:, :-1], np.empty((len(cells), 0), dtype=int), cells[:, -1].astype(int))


def load(bench: Bench, table: str, rows: Rows) -> str:
    """Returns the features, as an SQL literal."""
    dims, columns = rows.numbers.shape[1], rows.categories.shape[1]
    bench.load("staged", np.hstack([rows.numbers, rows.categories]), rows.anomalous, form="float8")
    names = [f"c{i + 1}" for i in range(dims + columns)]
    values = [*names[:dims], *(f"'level ' || {name} AS {name}" for name in names[dims:])]
    bench.sql(f"DROP TABLE IF EXISTS {table}")
    bench.sql(f"CREATE TABLE {table} AS SELECT label, {', '.join(values)} FROM staged")
    bench.sql(f"VACUUM ANALYZE {table}")
    return "'{" + ",".join(names) + "}'"


def forest(rows: Rows) -> tuple[float, float]:
    """Isolation Forest's AUC, and its seconds to fit and score on one core or all, if faster."""
    points = rows.one_hot()

    def scores(jobs: int) -> Floats:
        with parallel_config("threading", n_jobs=jobs):
            model = IsolationForest(random_state=0, n_jobs=jobs).fit(points)
            result: Floats = np.negative(model.score_samples(points))
            return result

    time = min(median_seconds(lambda: scores(1)), median_seconds(lambda: scores(-1)))
    return float(roc_auc_score(rows.anomalous, scores(1))), time


def assigned(table: str, model: str) -> str:
    return f"FROM {table} AS t, lshsample.assign((SELECT {model}), t) AS a"


def auc(bench: Bench, model: str) -> float:
    labels, scores = zip(*bench.sql(f"SELECT label, score {assigned('known', model)}"), strict=True)
    return float(roc_auc_score(labels, scores))


def rank(bench: Bench, sets: dict[str, Rows]) -> None:
    table = Table(
        "Ranking anomalies, with no k",
        *("data", "AUC of hdma", "of kmeans", "of Isolation Forest"),
        *("hdma, fit and scores", "Isolation Forest", "faster"),
    )
    for name, rows in sets.items():
        features = load(bench, "known", rows)
        hdma = f"lshsample.fit('known', {features}, algorithm => 'hdma')"
        time = bench.time(f"SELECT max(score) {assigned('known', hdma)}")
        if (peer := isolated(forest, rows)) is None:
            table.row(name, auc(bench, hdma), "", None, seconds(time), seconds(None), "")
            continue
        table.row(
            name,
            at_least(auc(bench, hdma), peer[0] - AUC_MARGIN),
            auc(bench, f"lshsample.fit('known', {features})"),
            peer[0],
            seconds(time),
            seconds(peer[1]),
            at_least(peer[1] / time, 2, "×"),
        )


def flag(bench: Bench, sets: dict[str, Rows]) -> None:
    algorithms = ("kmeans", "hdma", "affinity", "canopy")
    table = Table(f"New rows flagged under a contamination of {CONTAMINATION}", "data", *algorithms)
    options = f"""options => '{{"contamination": {CONTAMINATION}}}'"""
    for name, rows in sets.items():
        features = load(bench, "known", rows.part(slice(0, None, 2)))
        load(bench, "new", rows.part(slice(1, None, 2)))
        cells = []
        for algorithm in algorithms:
            model = f"lshsample.fit('known', {features}, algorithm => '{algorithm}', {options})"
            share = bench.value(f"SELECT avg(is_noise::int)::float8 {assigned('new', model)}")
            cells.append(judged(f"{share:.2%} (0.8% to 1.2%)", 0.008 <= share <= 0.012))
        table.row(name, *cells)


def run(bench: Bench) -> None:
    count = bench.pick(200_000, 40_000)
    candidates = {
        "shuttle without High": public(bench, "shuttle", "Rad.Flow", left_out="High"),
        "htru2": public(bench, "htru2", "0"),
        f"{count:,} × 6 numbers and 3 categories": mixed(count, 6, 3, 5, seed=1),
        f"{count:,} × 12 numbers and 2 categories": mixed(count, 12, 2, 12, seed=2),
    }
    sets = {name: rows for name, rows in candidates.items() if rows is not None}
    rank(bench, sets)
    flag(bench, sets)
