"""Markdown tables that set each figure beside its target."""

import os
import platform
from importlib import metadata
from pathlib import Path

import psutil

from .bench import Bench

PACKAGES = ("scikit-learn", "scikit-learn-intelex", "faiss", "numpy")
SETTINGS = ("shared_buffers", "maintenance_work_mem", "max_parallel_workers_per_gather", "jit")


def text(cell: object) -> str:
    if cell is None:
        return "no result"
    if isinstance(cell, float):
        return f"{cell:,.0f}" if abs(cell) >= 1000 else f"{cell:.3g}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)


def seconds(time: float | None) -> str:
    if time is None:
        return "over the time limit"
    return f"{text(time * 1000)} ms" if time < 0.1 else f"{text(time)} s"


def at_most(figure: float, target: float, unit: str = "") -> str:
    """A cell such as "2.1× (≤ 3×)", which stands out if the target is missed."""
    return judged(f"{text(figure)}{unit} (≤ {text(target)}{unit})", figure <= target)


def at_least(figure: float, target: float, unit: str = "") -> str:
    return judged(f"{text(figure)}{unit} (≥ {text(target)}{unit})", figure >= target)


def judged(cell: str, met: bool) -> str:
    return cell if met else f"**{cell} missed**"


class Table:
    """Prints its heading at once and each row as it comes."""

    def __init__(self, title: str, *columns: str) -> None:
        print(f"\n{title}\n")
        self.row(*columns)
        print("|" + "---|" * len(columns))

    def row(self, *cells: object) -> None:
        print("| " + " | ".join(map(text, cells)) + " |", flush=True)


def cpu_name() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def machine(bench: Bench) -> str:
    """The hardware, versions and settings that the figures depend on."""
    simd = bench.value("SELECT current_setting('lshsample.simd', true)")
    installed = {package.name: package.version for package in metadata.distributions()}
    settings = (f"{name} = {bench.value(f'SHOW {name}')}" for name in SETTINGS)
    return (
        f"# Benchmarks{bench.pick('', ' (quick: on small inputs targets need not hold)')}\n\n"
        f"- {cpu_name()}, {os.cpu_count()} cores, {simd}, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GB\n"
        f"- PostgreSQL {bench.value('SHOW server_version')}: {', '.join(settings)}\n"
        f"- {', '.join(f'{name} {installed[name]}' for name in PACKAGES if name in installed)}"
    )
