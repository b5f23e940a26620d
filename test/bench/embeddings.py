"""Long vectors: fit against faiss and oneDAL, in time and in cost over all the rows."""

import gzip
from pathlib import Path

import numpy as np
from harness import Bench, Fit, Floats, Table, at_least, cost, isolated, seconds
from harness.data import CHUNK_ROWS
from harness.peers import fit_here
from harness.report import judged

FASHION = Path("/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz")
FASHION_HEADER = 16
FASHION_PIXELS = 784

TOPICS_PER_CENTER = 1.5
TOPIC_SPREAD = 0.6  # against 1 for the rows of a topic
TOPIC_SKEW = 0.5
SPECTRUM_DECAY = 0.25  # learned vectors vary more in some directions than in others

LIMIT = 900  # seconds; faiss takes minutes for a thousand centres
STARTUP_SECONDS = 10
RUNS_TO_TIME = 4


def topics(rows: int, dims: int, k: int, seed: int) -> Floats:
    """Vectors of length 1 around overlapping topics of unequal sizes."""
    random = np.random.default_rng(seed)
    shares = np.arange(1.0, k * TOPICS_PER_CENTER + 1) ** -TOPIC_SKEW
    centers = TOPIC_SPREAD * random.standard_normal((len(shares), dims), dtype=np.float32)
    spectrum = np.arange(1, dims + 1, dtype=np.float32) ** -SPECTRUM_DECAY
    points = random.standard_normal((rows, dims), dtype=np.float32)
    for first in range(0, rows, CHUNK_ROWS):
        part = points[first : first + CHUNK_ROWS]
        part += centers[random.choice(len(shares), len(part), p=shares / shares.sum())]
        part *= spectrum
        part /= np.linalg.norm(part, axis=1, keepdims=True)
    return points


def fashion() -> Floats | None:
    if not FASHION.exists():
        print("\nSkipped Fashion-MNIST, which Debian's dataset-fashion-mnist provides.")
        return None
    pixels = np.frombuffer(gzip.decompress(FASHION.read_bytes()), np.uint8, offset=FASHION_HEADER)
    return pixels.reshape(-1, FASHION_PIXELS).astype(np.float32)


def one_dal(points: Floats, k: int, faiss_seconds: float) -> Fit | None:
    """It matters only where it is the faster peer, so it is stopped once it cannot be."""
    runs = RUNS_TO_TIME if faiss_seconds < STARTUP_SECONDS else 1
    limit = STARTUP_SECONDS + runs * faiss_seconds
    return isolated(fit_here, "oneDAL", points, k, 0, True, {}, limit=limit)


def compare(bench: Bench, table: Table, name: str, points: Floats, ks: list[int]) -> None:
    bench.load("vectors", points)
    read = bench.time("SELECT sum(x[1]) FROM vectors")
    for k in ks:
        call = f"lshsample.fit('vectors', '{{x}}', {k})"
        ours = bench.time(f"SELECT {call} IS NULL")
        shape = f"{name}, {len(points):,} × {points.shape[1]}"
        if (faiss := isolated(fit_here, "faiss", points, k, 0, True, {}, limit=LIMIT)) is None:
            table.row(shape, k, seconds(read), seconds(ours), seconds(None), "", "", "")
            continue
        dal = one_dal(points, k, faiss.seconds)
        fastest = min(faiss.seconds, dal.seconds) if dal else faiss.seconds
        ratio = cost(points, bench.centers(call)) / cost(points, faiss.centers)
        table.row(
            *(shape, k, seconds(read), seconds(ours), seconds(faiss.seconds)),
            seconds(dal.seconds) if dal else "stopped, slower than faiss",
            at_least(fastest / ours, 2, "×"),
            judged(f"{ratio:.4f} (≤ 1)", ratio <= 1),
        )


def run(bench: Bench) -> None:
    table = Table(
        "fit with default arguments on a real[] column",
        *("data", "k", "reading the vectors", "lshsample", "faiss", "oneDAL"),
        *("speed over the faster", "cost over faiss"),
    )
    shapes = bench.pick([(300_000, 384, 256), (500_000, 768, 1024)], [(50_000, 384, 64)])
    for rows, dims, k in shapes:
        compare(bench, table, "topics", topics(rows, dims, k, seed=1), [k])
    if (images := fashion()) is not None:
        compare(bench, table, "Fashion-MNIST", images[: bench.pick(None, 10_000)], [10, 100])
