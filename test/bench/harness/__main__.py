"""Run benchmarks, each in a fresh database, and print their tables as Markdown."""

import argparse
import importlib
import os
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from .bench import Bench
from .report import machine

# These would hold a peer to fewer cores or to an older CPU's instructions.
PEER_HANDICAPS = (
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
)


@contextmanager
def fresh_database(quick: bool) -> Iterator[Bench]:
    name = f"lshsample_bench_{os.getpid()}"
    with psycopg.connect(autocommit=True) as admin:
        admin.execute(f"CREATE DATABASE {name} TEMPLATE template0".encode())
        try:
            with psycopg.connect(dbname=name, autocommit=True) as connection:
                connection.execute("CREATE EXTENSION lshsample")
                yield Bench(connection, quick)
        finally:
            admin.execute(f"DROP DATABASE {name} WITH (FORCE)".encode())


def main() -> int:
    modules = sorted(path.stem for path in Path(__file__).parents[1].glob("*.py"))
    parser = argparse.ArgumentParser(prog="test/bench/run", description=__doc__)
    parser.add_argument("--quick", action="store_true", help="small inputs and few repeats")
    parser.add_argument("module", nargs="*", help=f"any of {', '.join(modules)}; by default all")
    arguments = parser.parse_args()
    if unknown := set(arguments.module) - set(modules):
        parser.error(f"no benchmark {', '.join(sorted(unknown))}; there are {', '.join(modules)}")
    for variable in PEER_HANDICAPS:
        os.environ.pop(variable, None)

    with fresh_database(arguments.quick) as bench:
        print(machine(bench))
    failed = False
    for name in arguments.module or modules:
        print(f"\n## {name}", flush=True)
        started = time.perf_counter()
        try:
            with fresh_database(arguments.quick) as bench:
                importlib.import_module(name).run(bench)
        except Exception:  # the other benchmarks still run
            traceback.print_exc()
            failed = True
        print(f"\n{name} took {time.perf_counter() - started:.0f} s", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
