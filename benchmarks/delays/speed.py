"""Whole commands on line lists of growing size: `python -m benchmarks.delays.speed`."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import EPITIDE, print_table, run_measured
from benchmarks.delays.outbreaks import DISEASES, growing_list


def rows(folder: Path) -> Iterator[tuple[object, ...]]:
    rng = np.random.default_rng(0)
    for size in (300, 30_000, 500_000):
        cases = growing_list(DISEASES["slow and severe"], rng, size)
        traits = {
            "age": rng.integers(0, 90, cases.height),
            "sex": rng.choice(["F", "M"], cases.height),
        }
        path = folder / f"{size}.csv"
        cases.with_columns(pl.Series(name, values) for name, values in traits.items()).write_csv(
            path
        )
        run = run_measured([*EPITIDE, "delays", path])
        yield f"{cases.height:,}", run.cpu_s, run.peak_mb


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(("Cases", "CPU seconds", "Peak MB"), rows(Path(scratch)))
