"""Cosine k-means on word counts, beside scikit-learn on the sparse matrix."""

import time

import numpy as np
from harness import Bench, Labels, Table, at_least, at_most, isolated, public_set, seconds
from scipy.sparse import csr_matrix

TOPIC_WORDS = 2000
TOPIC_SHARE = 0.4  # of a document's words; the others follow one Zipf law for all topics
MEAN_LENGTH = 100
STOP_WORDS = 50  # the commonest, which are left out
COST_MARGIN = 2  # percent
SPEEDUP = 2


def documents(count: int, words: int, topics: int, seed: int) -> csr_matrix:
    """Word counts of documents that each have one topic.  Topics differ in size."""
    random = np.random.default_rng(seed)

    def zipf(size: int, values: int, first: int) -> Labels:
        """From 0 to values - 1, about in proportion to 1 / (first + value)."""
        draws = first * ((values + first) / first) ** random.random(size) - first
        return np.minimum(draws.astype(np.int32), values - 1)

    lengths = 10 + random.gamma(3, (MEAN_LENGTH - 10) / 3, count).astype(int)
    rows = np.repeat(np.arange(count, dtype=np.int32), lengths)
    vocabularies = random.integers(0, words, (topics, TOPIC_WORDS), dtype=np.int32)
    own = vocabularies[zipf(count, topics, 5)[rows], zipf(len(rows), TOPIC_WORDS, 5)]
    common = zipf(len(rows), words, STOP_WORDS)
    columns = np.where(random.random(len(rows)) < TOPIC_SHARE, own, common)
    return csr_matrix((np.ones(len(rows), np.float32), (rows, columns)), shape=(count, words))


def unit_rows(counts: csr_matrix) -> csr_matrix:
    lengths = np.sqrt(counts.multiply(counts).sum(axis=1))
    return csr_matrix(counts.multiply(1 / lengths))


def cosine_cost(counts: csr_matrix, labels: Labels) -> float:
    """The sum of 1 - cos from each true sparse row to the mean direction of its cluster."""
    members = csr_matrix((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    sums = members @ unit_rows(counts)
    return len(labels) - float(np.sqrt(sums.multiply(sums).sum(axis=1)).sum())


def scikit_learn(counts: csr_matrix, k: int, seed: int) -> tuple[float, Labels]:
    from sklearn.cluster import KMeans  # noqa: PLC0415

    rows = unit_rows(counts)
    started = time.perf_counter()
    labels = KMeans(k, random_state=seed).fit(rows).labels_
    return time.perf_counter() - started, labels


def load(bench: Bench, counts: csr_matrix, form: str) -> None:
    """Replace the table documents(id, x)."""
    sparsevec = form == "sparsevec"
    entry, end = ("%d:%d", f"}}/{counts.shape[1]}") if sparsevec else ('"w%d":%d', "}")
    pairs = np.column_stack([counts.indices + 1, counts.data.astype(int)])
    bench.sql("DROP TABLE IF EXISTS documents")
    bench.sql(f"CREATE UNLOGGED TABLE documents (id int, x {form})")
    with bench.connection.cursor().copy("COPY documents FROM STDIN") as copy:
        for row in range(counts.shape[0]):
            own = pairs[counts.indptr[row] : counts.indptr[row + 1]]
            text = ",".join([entry] * len(own)) % tuple(own.ravel().tolist())
            copy.write(f"{row}\t{{{text}{end}\n")
    bench.sql("VACUUM ANALYZE documents (id)")


def compare(bench: Bench, table: Table, name: str, counts: csr_matrix, k: int) -> None:
    peer = isolated(scikit_learn, counts, k, 0)
    if peer is None:
        print(f"\nscikit-learn passed the time limit on {name}.")
        return
    peer_seconds, peer_cost = peer[0], cosine_cost(counts, peer[1])
    fit = f"""lshsample.fit('documents', '{{x}}', {k}, options => '{{"metric": "cosine"}}')"""
    for form in ["jsonb", "sparsevec"] if bench.has_extension("vector") else ["jsonb"]:
        load(bench, counts, form)
        labels = bench.value(
            f"SELECT array_agg(lshsample.predict((SELECT {fit}), x) ORDER BY id) FROM documents"
        )
        excess = 100 * (cosine_cost(counts, np.array(labels)) / peer_cost - 1)
        ours = bench.time(f"SELECT {fit} IS NULL")
        speedup = peer_seconds / ours
        table.row(
            name,
            form,
            k,
            at_most(excess, COST_MARGIN, "%"),
            seconds(ours),
            seconds(peer_seconds),
            f"{speedup:.1f}×" if name == "kos" else at_least(speedup, SPEEDUP, "×"),
        )


def run(bench: Bench) -> None:
    table = Table(
        "Sparse rows: cosine cost on the true rows, and the time of a fit",
        *("data", "column", "k", "cost above scikit-learn", "lshsample", "scikit-learn", "speedup"),
    )
    if (kos := public_set("kos")) is not None:
        document, word, count = np.loadtxt(kos.path, int, delimiter=",", skiprows=1).T
        compare(bench, table, "kos", csr_matrix((count * 1.0, (document - 1, word - 1))), 10)
    rows = bench.pick(300_000, 30_000)
    compare(bench, table, f"{rows:,} documents", documents(rows, 100_000, 20, seed=0), 20)
