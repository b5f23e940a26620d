"""k-prototypes on the mixed public sets against kmodes, with the same scaling and weight."""

import json
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
from harness import Bench, Floats, Labels, PublicSet, Table, at_least, isolated, public_set, seconds
from harness.report import judged

SETS = ("heart_cleveland", "crx", "seismic_bumps", "abalone", "adult")
MISMATCH = 0.5  # what kmodes chooses for standardised numbers
ROUNDING = 1e-6  # of the cost, when both find the same optimum

# One run of kmodes takes many seconds on the larger sets, so they get fewer than the usual ten.
RUNS = {"abalone": 1, "adult": 1}
USUAL_RUNS = 10


@dataclass
class Mixed:
    numbers: Floats  # standardised
    categories: Labels
    classes: Labels


def read(public: PublicSet) -> Mixed:
    """The rows that have all their numbers."""
    types = dict(column.split() for column in public.columns.split(","))
    texts = [name for name, kind in types.items() if kind == "text"]
    frame = pd.read_csv(public.path, dtype=dict.fromkeys(texts, str))
    frame = frame.dropna(subset=[name for name in types if name not in texts])
    numbers = frame.drop(columns=texts).to_numpy(float)
    spread = numbers.std(axis=0)
    codes = np.column_stack([pd.factorize(frame[name], use_na_sentinel=False)[0] for name in texts])
    standard = (numbers - numbers.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return Mixed(standard, codes[:, :-1], codes[:, -1])


def run_kmodes(data: Mixed, k: int, runs: int) -> tuple[float, float]:
    """The least cost, and the seconds of one run."""
    from kmodes.kprototypes import KPrototypes  # noqa: PLC0415

    rows = np.hstack([data.numbers, data.categories])
    categorical = list(range(data.numbers.shape[1], rows.shape[1]))
    started = time.perf_counter()
    try:
        model = KPrototypes(k, gamma=MISMATCH, n_init=runs, random_state=0)
        least = model.fit(rows, categorical=categorical).cost_
    except ValueError:  # its own seeding gives up when k is large for the categories
        started, least = time.perf_counter(), np.inf
        for seed in range(runs):
            first = np.random.default_rng(seed).choice(len(rows), k, replace=False)
            init = [data.numbers[first], data.categories[first]]
            model = KPrototypes(k, gamma=MISMATCH, n_init=1, init=init)
            least = min(least, model.fit(rows, categorical=categorical).cost_)
    return least, (time.perf_counter() - started) / runs


def load(bench: Bench, data: Mixed) -> list[str]:
    numbers = [f"n{i}" for i in range(data.numbers.shape[1])]
    categories = [f"c{i}" for i in range(data.categories.shape[1])]
    columns = [f"{name} float8" for name in numbers] + [f"{name} text" for name in categories]
    bench.sql(f"DROP TABLE IF EXISTS mixed; CREATE TABLE mixed ({', '.join(columns)}, class int)")
    with bench.connection.cursor().copy("COPY mixed FROM STDIN") as copy:
        for values, codes, label in zip(data.numbers, data.categories, data.classes, strict=True):
            copy.write_row([*values.tolist(), *(f"level {code}" for code in codes), int(label)])
    bench.sql("VACUUM ANALYZE mixed")
    return numbers + categories


def run(bench: Bench) -> None:
    table = Table(
        f"Standardised numbers, a mismatch weighing {MISMATCH}, no pruning, balance 0, every row",
        *("set", "k", "runs of kmodes", "cost over their best", "accuracy", "F-measure"),
        *("lshsample", "one run of kmodes", "speed"),
    )
    options = json.dumps({"scale": "none", "balance": 0, "category_weight": MISMATCH})
    for public in filter(None, map(public_set, bench.pick(SETS, SETS[:1]))):
        data, k, runs = read(public), public.classes, RUNS.get(public.name, USUAL_RUNS)
        call = f"lshsample.fit('mixed', %s, {k}, sampler => 'none', options => %s)"
        arguments = (load(bench, data), options)
        ours = bench.time(f"SELECT {call} IS NULL", *arguments)
        [(accuracy, f_measure)] = bench.sql(
            f"SELECT accuracy, f_measure FROM lshsample.evaluate({call}, 'mixed', 'class')",
            *arguments,
        )
        # evaluate's cost would leave out the rows that are flagged as noise.
        cost = bench.value(
            f"SELECT sum((lshsample.assign(model, mixed)).distance ^ 2) FROM mixed, {call} model",
            *arguments,
        )
        if (peer := isolated(run_kmodes, data, k, runs)) is None:
            table.row(
                public.name, k, runs, "", accuracy, f_measure, seconds(ours), seconds(None), ""
            )
            continue
        ratio, speed = cost / peer[0], peer[1] / ours
        table.row(
            *(public.name, k, runs, judged(f"{ratio:.4f} (≤ 1)", ratio <= 1 + ROUNDING)),
            *(accuracy, f_measure, seconds(ours), seconds(peer[1])),
            at_least(speed, 100, "×") if public.name == "adult" else f"{speed:.0f}×",
        )
