"""What the calendar adds: the same snapshots, with day numbers in place of dates.

python -m benchmarks.forecast.undated
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import epitide
from benchmarks.common import SHARED, print_table
from benchmarks.forecast.breadth_sets import SETS
from benchmarks.forecast.compare import outcomes
from epitide import Surveillance
from epitide.evaluate.scores import quantile_scores
from epitide.repair import repair

HORIZON, PLACES, ORIGINS = 4, 10, 40


def cost(truth: Surveillance, snapshots: list[Surveillance]) -> list[str]:
    """The change in WIS and log WIS. Both runs share one repair, made with the dates."""
    observed, dated = outcomes(truth, snapshots, HORIZON), [*map(repair, snapshots)]
    undated = [replace(data, timeline=replace(data.timeline, dated=False)) for data in dated]
    forecasts = (
        np.stack([epitide.forecast(data, HORIZON).quantiles() for data in each], axis=1)
        for each in (dated, undated)
    )
    with_dates, without = (quantile_scores(quantiles, observed) for quantiles in forecasts)
    return [
        f"{np.nansum(without[score]) / np.nansum(with_dates[score]) - 1:+.1%}"
        for score in ("wis", "wis_log")
    ]


def rows() -> Iterator[list[str]]:
    folder = SHARED / "data/flusight"
    known = epitide.read(folder / "vintages.parquet", version_column="reference_date", repair=False)
    known = known.of_locations([n for n, code in enumerate(known.locations) if code != "US"])
    assert known.signal.releases is not None
    snapshots = [known.as_of_day(int(day)) for day in known.signal.releases.days]
    truth = epitide.read(folder / "truth.parquet", repair=False)
    yield ["FluSight, both seasons", *cost(truth, snapshots)]
    for name in ("ILINet states", "Dengue, Mexico and Nicaragua"):
        data = SETS[name].data(PLACES)
        yield [name, *cost(data, [data.as_of(day) for day in SETS[name].origins(data, ORIGINS)])]


if __name__ == "__main__":
    print_table(["Without dates", "WIS", "Log WIS"], rows())
