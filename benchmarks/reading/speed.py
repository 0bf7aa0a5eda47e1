"""Reading time and memory from one outbreak to the US counties, beside a hand-written script.

python -m benchmarks.reading.speed
"""

import sys
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.common import print_table, run_measured

DAYS, RUNS = 1100, 3
OURS = """import sys
from epitide.core.read_options import ReadOptions
from epitide.ingest import read_surveillance
read_surveillance(sys.argv[1], ReadOptions())"""
# The peer is told the layout, and checks nothing.
PANDAS = {
    "long": "t = pd.read_csv(sys.argv[1], parse_dates=['date'], dtype={'fips': str})\n"
    "[t.pivot(index='fips', columns='date', values=v).diff(axis=1) for v in ('cases', 'deaths')]",
    "wide": "t = pd.read_csv(sys.argv[1], index_col=[0, 1, 2])\n"
    "t.columns = pd.to_datetime(t.columns)\nt.diff(axis=1)",
}


def write_counties(path: Path, layout: str, places: int) -> None:
    """Running totals of cases, and in the long layout deaths too."""
    rng = np.random.default_rng(0)
    waves = 1.2 + np.sin(np.arange(DAYS) / 30 + rng.uniform(0, 6, (places, 1)))
    totals = rng.poisson(rng.lognormal(2, 1.5, (places, 1)) * waves).cumsum(axis=1)
    labels = pl.DataFrame(
        {
            "county": [f"County {row % 2000}" for row in range(places)],
            "state": [f"State {row // 66}" for row in range(places)],
            "fips": [f"{row + 1001:05}" for row in range(places)],
        }
    )
    days = pl.Series("date", np.datetime64(date(2020, 1, 22)) + np.arange(DAYS))
    if layout == "wide":
        labels.hstack(pl.from_numpy(totals, schema=days.cast(pl.String).to_list())).write_csv(path)
        return
    period, row = np.indices((DAYS, places)).reshape(2, -1)
    cases = totals[row, period]
    table = labels[row].insert_column(0, days.gather(period))
    table.with_columns(cases=cases, deaths=cases // 90).write_csv(path)


def rows(folder: Path) -> Iterator[list[object]]:
    for layout, places in (("long", 330), ("long", 3300), ("wide", 3300)):
        write_counties(path := folder / "counties.csv", layout, places)
        scripts = (OURS, f"import sys, pandas as pd\n{PANDAS[layout]}")
        runs = [
            [run_measured([sys.executable, "-c", s, path]) for s in scripts] for _ in range(RUNS)
        ]
        ours, peer = (min(own, key=lambda run: run.cpu_s) for own in zip(*runs, strict=True))
        yield [
            f"{places:,} x {DAYS:,}, {layout}",
            path.stat().st_size / 1e6,
            *(ours.wall_s, ours.cpu_s, ours.peak_mb),
            *(peer.wall_s, peer.cpu_s, peer.peak_mb),
        ]


def main() -> None:
    header = ["Places x days", "File, MB", "Seconds", "CPU seconds", "Peak MB"]
    with tempfile.TemporaryDirectory() as folder:
        print_table([*header, "pandas: seconds", "CPU seconds", "Peak MB"], rows(Path(folder)))


if __name__ == "__main__":
    main()
