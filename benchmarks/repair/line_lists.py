"""Next week's cases in each place of a line list, against what came.

python -m benchmarks.repair.line_lists
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

import epitide
from benchmarks.common import SHARED, print_table
from epitide.core.surveillance import Surveillance

FIRST_CASES, WILD_FACTOR = 10, 3


def dated(file: str, onset: str, report: str, **options: Any) -> Surveillance:
    """Only cases with both dates are used, since the others' truth is unknown."""
    cases = pl.read_csv(SHARED / "data/line-lists" / file, null_values="NA", try_parse_dates=True)
    cases = cases.drop_nulls([onset, report])
    return epitide.read(
        cases, line_list=True, date=onset, report_date=report, nowcast=False, **options
    )


def next_weeks(data: Surveillance, every: int, unsettled: int) -> tuple[object, ...]:
    """From the tenth report on, for the places known by then. The last days are not yet truth."""
    rows = []
    for period in range(0, data.timeline.length - 7 - unsettled, every):
        day, releases = data.timeline.day_at(period), data.signal.releases
        assert releases
        if np.nansum(releases.until(day).latest(data.values.shape)) < FIRST_CASES:
            continue
        result = epitide.forecast(data.as_of_day(day), 7)
        places = [data.locations.index(name) for name in result.data.locations]
        came = data.values[places, period + 1 : period + 8].sum(axis=1)
        rows.append([came, *np.quantile(result.paths.sum(axis=2), [0.025, 0.5, 0.975], axis=0)])
    logs = np.log1p(np.concatenate(rows, axis=1))
    came, low, median, high = logs[:, np.isfinite(logs).all(axis=0)]
    inside, error = (low <= came) & (came <= high), np.abs(median - came)
    far = error > np.log(WILD_FACTOR)
    return (
        len(came),
        inside.mean(),
        error.mean(),
        f"{far.mean():.1%}",
        f"{(far & ~inside).mean():.1%}",
    )


def lists() -> Iterator[tuple[object, ...]]:
    h7n9 = ("h7n9_china_2013.csv", "date_of_onset", "date_of_hospitalisation")
    by_province = dated(*h7n9, location="province")
    yield "H7N9 in China, by province", *next_weeks(by_province, 3, 60)
    yield "MERS in Korea", *next_weeks(dated("mers_korea_2015.csv", "dt_onset", "dt_report"), 1, 0)
    ebola = SHARED / "data/layouts/ebola_simulated_linelist.xlsx"
    by_hospital = epitide.read(ebola, location="hospital", disease="ebola", nowcast=False)
    yield "Simulated Ebola, by hospital", *next_weeks(by_hospital, 4, 14)


if __name__ == "__main__":
    header = ("Line list", "Forecasts", "In the 95% range", "Log error", "Over 3 times off", "Wild")
    print_table(header, lists())
