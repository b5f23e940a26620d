"""What a benchmark needs: data, a database, peers and tables.

A benchmark is a file beside this package that defines ``run(bench: Bench) -> None``.
"""

from .bench import Bench
from .data import Blobs, Floats, Labels, PublicSet, blobs, cost, public_set, ssec
from .peers import PEERS, Fit, isolated, kmeans, median_seconds
from .report import Table, at_least, at_most, seconds

__all__ = [
    "PEERS",
    "Bench",
    "Blobs",
    "Fit",
    "Floats",
    "Labels",
    "PublicSet",
    "Table",
    "at_least",
    "at_most",
    "blobs",
    "cost",
    "isolated",
    "kmeans",
    "median_seconds",
    "public_set",
    "seconds",
    "ssec",
]
