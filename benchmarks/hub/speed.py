"""Whole-process time and memory of the hub commands.

python -m benchmarks.hub.speed
"""

import sys
import tempfile
from collections.abc import Iterator
from datetime import date
from pathlib import Path

import polars as pl

from benchmarks.common import EPITIDE, SHARED, print_table, run_measured
from benchmarks.hub.layout import DATA, crowded_hub, full_hub, time_series

ROUND = date(2025, 1, 18)
# The same job with the hubverse's Python reader and a scoring library, on the plain scale only.
PEER = """
import sys, hubdata, numpy, polars as pl, scoringrules
rows = pl.DataFrame(hubdata.connect_hub(sys.argv[1]).get_dataset().to_table())
truth = pl.read_csv(sys.argv[1] + "/target-data/time-series.csv", try_parse_dates=True,
                    schema_overrides={"location": pl.String})
rows = rows.with_columns(pl.col("output_type_id").cast(float)).sort("output_type_id")
tasks = rows.group_by("model_id", "location", "target_end_date", "horizon").agg("value")
tasks = tasks.join(truth.drop_nulls(), on=["location", "target_end_date"])
levels = rows["output_type_id"].unique().sort().to_numpy()
observed = tasks["observation"].cast(float).to_numpy()
quantiles = tasks["value"].list.to_array(23).to_numpy()
wis = scoringrules.crps_quantile(observed, quantiles, levels, backend="numpy")
print(tasks.with_columns(wis=wis).group_by("model_id").agg(pl.col("wis").mean()))
"""


def prepare(folder: Path) -> None:
    full_hub(folder / "hub")
    counts = time_series("vintages").filter(pl.col("as_of") <= ROUND)
    visits = pl.read_parquet(SHARED / "data/signals/us.parquet").filter(signal="nssp_flu")
    # The visits have one version, so each week is taken as final when it first appears.
    shares = visits.filter(pl.col("date") < ROUND).select(
        "location",
        as_of=(pl.col("date") + pl.duration(days=7)).clip(counts["as_of"].min()),
        target_end_date="date",
        observation=pl.col("value") / 100,
        target=pl.lit("wk inc flu prop ed visits"),
    )
    pl.concat([counts, shares], how="diagonal_relaxed").write_csv(folder / "time-series.csv")


def jobs(folder: Path) -> Iterator[tuple[str, list[object]]]:
    hub = folder / "hub"
    submit = [*EPITIDE, "hub", "submit", "--hub", hub, "--model-id", "Team-epitide", "--overwrite"]
    submit += ["-o", folder]
    yield (
        "`submit`, one release of admissions",
        [*submit, DATA / "target-hospital-admissions_2025-01-15.csv"],
    )
    job = "`submit`, admissions and visits with their releases"
    yield job, [*submit, folder / "time-series.csv"]
    file = folder / "2025-01-18-Team-epitide.csv"
    rows = len(file.read_bytes().splitlines()) - 1
    yield f"`validate`, {rows:,} rows", [*EPITIDE, "hub", "validate", file, "--hub", hub]
    job = "`score`, eight models' admission quantiles for two seasons"
    yield job, [*EPITIDE, "hub", "score", "--hub", hub]
    yield (
        "hubdata and scoringrules, the same files (plain WIS only)",
        [sys.executable, "-c", PEER, hub],
    )
    combine = [*EPITIDE, "hub", "ensemble", "--model-id", "Team-blend", "--overwrite", "-o", folder]
    combine += ["--reference-date", ROUND]
    crowded = crowded_hub(folder / "crowded", file, with_samples=10)
    size = sum(path.stat().st_size for path in crowded.glob("model-output/*/*")) / 1e9
    job = f"`score`, a season of 50 models in every target, 10 with samples ({size:.1f} GB of CSV)"
    yield job, [*EPITIDE, "hub", "score", "--hub", crowded]
    for flags in ("--method median", "--method linear-pool", "--weights trained"):
        command = [*combine, "--hub", crowded, *flags.split()]
        yield f"`ensemble {flags}`, 48 such members", command


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        prepare(Path(folder))
        runs = ((name, run_measured(command)) for name, command in jobs(Path(folder)))
        rows = ([name, run.wall_s, run.cpu_s, run.peak_mb] for name, run in runs)
        print_table(["Job", "Seconds", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
