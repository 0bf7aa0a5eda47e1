"""Four synthetic epidemics with known truth, and real ILI, RSV and dengue.

ILI by state, RSV and dengue in Laos were set aside while the network and its prior were chosen.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import date
from itertools import compress

import numpy as np
import polars as pl
from scipy.integrate import solve_ivp

import epitide
from benchmarks.common import SHARED
from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.signal import Kind, Signal
from epitide.core.surveillance import Surveillance
from epitide.core.timeline import EPOCH, Timeline

SYNTHETIC = ("SIRS, fixed", "SIRS, varying", "SIR", "SEIRS")
INFECTIOUS_DAYS = {**dict.fromkeys(SYNTHETIC, 35.0), "ILI": 3.5}
ILI_PERIODS = {
    "2021-24": (date(2021, 7, 1), date(2024, 1, 10)),
    "2010-19": (date(2010, 7, 1), date(2019, 2, 28)),
}
RAW = {"repair": False, "nowcast": False}


@dataclass(frozen=True, eq=False)
class DataSet:
    """`truth` is `[series, week]` without the added noise. An origin is a number of weeks seen."""

    name: str
    data: Surveillance
    truth: Floats
    origins: tuple[int, ...]
    horizon: int = 52

    def until(self, origin: int) -> Surveillance:
        return self.data.of_periods(0, origin)

    def after(self, origin: int) -> Floats:
        return self.truth[:, origin : origin + self.horizon]

    def logs(self, values: Floats) -> Floats:
        return np.log(values + (1 if self.data.kind == "count" else 0.01))


def weekly(values: Floats, kind: Kind, first: date = date(2015, 1, 3)) -> Surveillance:
    return Surveillance(
        locations=tuple(f"series {row + 1}" for row in range(len(values))),
        timeline=Timeline((first - EPOCH).days, values.shape[1], Cadence.WEEK),
        signal=Signal("infected", values, kind),
    )


def true_course(name: str, weeks: int) -> dict[str, Floats]:
    """Weekly values by SciPy's solver, under the names of EpiNode's quantities."""

    def rates(week: Floats) -> tuple[Floats, Floats, Floats]:
        wave = np.sin(2 * np.pi * week / 52)
        forced, all_vary = name in ("SIRS, varying", "SEIRS"), name == "SIRS, varying"
        others = 1 + 0.1 * wave * all_vary
        return 0.5 * (1 + 0.3 * wave * forced), 0.2 * others, 0.02 * others * (name != "SIR")

    def slope(week: Floats, state: Floats) -> list[Floats]:
        susceptible, exposed, infected, recovered = state
        transmission, recovery, waning = rates(week)
        infect = transmission * susceptible * infected
        onset = exposed if name == "SEIRS" else infect
        recover, wane = recovery * infected, waning * recovered
        return [wane - infect, infect - onset, onset - recover, recover - wane]

    time = np.arange(weeks, dtype=float)
    solved = solve_ivp(slope, (0, weeks), [0.99, 0, 0.01, 0], t_eval=time, rtol=1e-9, atol=1e-12)
    susceptible, _, infected, recovered = solved.y
    transmission, recovery, waning = rates(time)
    return {
        "transmission_rate": transmission / 7,
        "recovery_rate": recovery / 7,
        "waning_rate": waning / 7,
        "susceptible": susceptible,
        "infected": infected,
        "recovered": recovered,
        "effective_r": transmission * susceptible / recovery,
    }


def synthetic(name: str, copies: int = 5, noise: float = 0.05, seed: int = 1) -> DataSet:
    """Copies of one epidemic with their own noise. Origins start at 70%, or before SIR's peak."""
    weeks, origins = (80, (12, 16)) if name == "SIR" else (260, (182, 195, 208))
    truth = np.tile(true_course(name, weeks)["infected"], (copies, 1))
    values = truth * (1 + noise * np.random.default_rng(seed).normal(size=truth.shape))
    return DataSet(name, weekly(values, "proportion"), truth, origins)


def ili(first_origin: date, last_origin: date, every_weeks: int) -> DataSet:
    """Weighted ILI in percent, from October 2002, when reporting became year-round."""
    table = (
        pl.read_parquet(SHARED / "data/ilinet/ilinet.parquet")
        .filter(pl.col("level") == "hhs", pl.col("date") >= date(2002, 10, 1))
        .pivot("location", index="date", values="weighted_ili")
        .sort("date")
    )
    name = f"ILI by region, {first_origin.year}-{last_origin:%y}"
    return _from_wide(name, table, "percent", (first_origin, last_origin), every_weeks)


def state_ili(every_weeks: int) -> DataSet:
    """ILI in percent, in the states that reported every week. No year ahead holds 2020/21."""
    table = (
        pl.read_parquet(SHARED / "data/ilinet/ilinet.parquet")
        .filter(pl.col("level") == "state")
        .filter((pl.col("total_visits") > 0).sum().over("location") == pl.col("date").n_unique())
        .pivot("location", index="date", values="unweighted_ili")
        .sort("date")
    )
    spans = ((date(2013, 7, 1), date(2019, 2, 28)), (date(2021, 7, 1), date(2024, 7, 20)))
    early, late = (_from_wide("ILI by state", table, "percent", s, every_weeks) for s in spans)
    return replace(early, origins=early.origins + late.origins)


def rsv(every_weeks: int) -> DataSet:
    """Admissions per 100,000 at the RSV-NET sites, from when they reported all year round."""
    table = (
        pl.read_parquet(SHARED / "data/signals/respnet_by_age.parquet")
        .filter(
            pl.col("network") == "RSV-NET", ~pl.col("site").is_in(["Overall", "North Carolina"])
        )
        .pivot("site", index="date", values="rate")
        .sort("date")
        .upsample("date", every="1w")
    )
    span = (date(2022, 1, 1), date(2024, 7, 13))
    return _from_wide("RSV admissions", table, "rate", span, every_weeks)


def flu_admissions() -> list[DataSet]:
    """By state, as revised, 4 weeks ahead from October to April."""
    table = pl.read_parquet(SHARED / "data/flusight/truth.parquet").filter(
        pl.col("location") != "US"
    )
    wide = table.pivot("location", index="date", values="value").sort("date")
    values, dates = wide.drop("date").to_numpy().T, wide["date"]
    data = weekly(values, "count", dates[0])
    origins = [n for n in range(80, len(dates) - 4, 3) if not 5 <= dates[n].month <= 9]
    late = [dates[n] > date(2024, 7, 1) for n in origins]
    return [
        DataSet(f"Flu admissions by state, {name}", data, values, tuple(compress(origins, kept)), 4)
        for name, kept in (("from 2024/25", late), ("2023/24", np.logical_not(late)))
    ]


def _from_wide(
    name: str, table: pl.DataFrame, kind: Kind, span: tuple[date, date], every_weeks: int
) -> DataSet:
    values, dates = table.drop("date").to_numpy().T, table["date"]
    first, last = (int((dates <= day).sum()) for day in span)
    origins = tuple(range(first, last + 1, every_weeks))
    return DataSet(name, weekly(values, kind, dates[0]), values, origins)


def weekly_dengue(horizon: int = 52) -> list[DataSet]:
    """From two years in."""
    files = {"Fortaleza": "infodengue_fortaleza.csv", "Mexico and Nicaragua": "paho_dengue_ytd.csv"}
    sets = []
    for name, file in files.items():
        data = epitide.read(SHARED / "data/layouts" / file, **RAW)
        origins = tuple(range(104, data.timeline.length - horizon, 8))
        sets.append(DataSet(f"Dengue, {name}", data, data.values.clip(0), origins, horizon))
    return sets


def monthly_dengue(country: str, horizon: int, places: int = 15) -> DataSet:
    """Provinces of every size in `LAO` or `THA`, from a third of the way in."""
    table = pl.read_parquet(SHARED / "data/monthly/dengue_provinces.parquet")
    table = table.filter(country=country).select("location", "date", "cases")
    data = epitide.read(table, **RAW)
    by_size = np.argsort(np.nansum(data.values, axis=1))
    data = data.of_locations(by_size[np.linspace(0, len(by_size) - 1, places).astype(int)])
    origins = tuple(range(data.timeline.length // 3, data.timeline.length - horizon, 11))
    return DataSet(f"Dengue by month, {country}", data, data.values, origins, horizon)
