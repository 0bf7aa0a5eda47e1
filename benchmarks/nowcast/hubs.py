"""The nowcast on the German hubs' own tasks, beside their teams.

python -m benchmarks.nowcast.hubs [holidays] [covid] [sari] [influenza]
"""

import argparse
import sys
import tempfile
from datetime import date, timedelta
from pathlib import Path

import polars as pl
from polars import col

import epitide
from benchmarks.common import SHARED, print_table, run_measured

FIRST_LATE_DATE = date(2022, 2, 1)
SEASON = date(2024, 10, 17), date(2025, 3, 27)
HOLIDAYS = [date(2024, 12, 26), date(2025, 1, 2)]
# Ascension, Whit Monday, Corpus Christi and All Saints' Day, outside the hub's study.
PUBLIC_HOLIDAYS = {
    "2021": [date(2021, 5, 24), date(2021, 6, 3), date(2021, 11, 1)],
    "2022": [date(2022, 5, 26), date(2022, 6, 6), date(2022, 6, 16)],
}
SERIES = ["location", "age_group"]
LEVELS = [0.025, 0.1, 0.25, 0.5, 0.75, 0.9, 0.975]
# The hub's target is the fifth Thursday's release, 32 days after a week's Sunday.
RESPINOW_SETTLES = 32


def nowcasts(
    triangle: pl.DataFrame, days: list[date], target: str, window: int, settled_after: int | None
) -> pl.DataFrame:
    tables = []
    columns = triangle.select("location", "age_group", "date", "release", "value")
    data = epitide.read(columns, version_column="release", by="age_group", nowcast=False)
    for day in days:
        result = epitide.nowcast(data.as_of(day), window=window, settled_after=settled_after)
        tables.append(result.to_frame().with_columns(target=pl.lit(target), forecast_date=day))
    return pl.concat(tables)


def score(title: str, hub: Path, table: pl.DataFrame) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table.write_parquet(path := Path(folder, "nowcasts.parquet"))
        scorer = SHARED / "bench/score_nowcast.py"
        print(f"\n{title}\n{run_measured([sys.executable, scorer, hub, path]).stdout}", flush=True)


def forecast_dates(hub: Path, target: str) -> list[date]:
    peers = pl.read_parquet(hub / "peers.parquet").filter(model="frozen-baseline", target=target)
    return peers["forecast_date"].unique().sort().to_list()


def covid() -> None:
    hub = SHARED / "data/nowcast"
    triangle, days = pl.read_parquet(hub / "triangle.parquet"), forecast_dates(hub, "day40")
    table = nowcasts(triangle, days, "day40", 7, 40)
    score("From February", hub, table.filter(col("forecast_date") >= FIRST_LATE_DATE))
    score("All dates", hub, table)
    score("Final counts, every fifth date", hub, nowcasts(triangle, days[::5], "final", 7, None))


def after_holidays(title: str, holidays: list[date]) -> None:
    """The hub's task on the four releases after each of three holidays."""
    triangle = pl.read_parquet(SHARED / "data/nowcast/triangle.parquet")
    days = [day + timedelta(later) for day in holidays for later in range(1, 5)]
    table = nowcasts(triangle, days, "day40", 7, 40).filter(
        col("forecast_date") - col("date") <= timedelta(28), col("quantile").round(3).is_in(LEVELS)
    )
    truth = pl.concat(_sum_at_day_40(triangle, day) for day in table["date"].unique())
    error, level = col("value") - col("truth"), col("quantile")
    tasks = (
        table.join(truth, [*SERIES, "date"])
        .group_by(*SERIES, "date", "forecast_date")
        .agg(
            wis=2 * (((error > 0) - level) * error).mean(),
            inside=(error.min() <= 0) & (error.max() >= 0),
        )
    )
    parts = {
        "Nation": (col("location") == "DE") & (col("age_group") == "00+"),
        "Age groups": col("age_group") != "00+",
        "States": col("location") != "DE",
    }
    means = (tasks.filter(part).select("wis", "inside").mean().row(0) for part in parts.values())
    rows = ((name, *mean) for name, mean in zip(parts, means, strict=True))
    print_table((f"After holidays of {title}", "WIS", "95% cover"), rows)


def _sum_at_day_40(triangle: pl.DataFrame, day: date) -> pl.DataFrame:
    week = triangle.filter(
        col("date").is_between(day - timedelta(6), day), col("release") <= day + timedelta(40)
    )
    known = week.sort("release").unique([*SERIES, "date"], keep="last")
    return known.group_by(SERIES).agg(truth=col("value").sum()).with_columns(date=day)


def respinow(target: str) -> None:
    hub = SHARED / "data/respinow"
    triangle = pl.read_parquet(hub / "triangle.parquet").filter(target=target)
    days = [d for d in forecast_dates(hub, target) if SEASON[0] <= d <= SEASON[1]]
    days = [day for day in days if day not in HOLIDAYS]
    score(target, hub, nowcasts(triangle, days, target, 1, RESPINOW_SETTLES))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=["holidays", "covid", "sari", "influenza"])
    for target in parser.parse_args().targets:
        if target == "covid":
            covid()
        elif target == "holidays":
            for title, holidays in PUBLIC_HOLIDAYS.items():
                after_holidays(title, holidays)
        else:
            respinow(target)


if __name__ == "__main__":
    main()
