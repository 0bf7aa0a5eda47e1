"""Dengue up to 70 weeks, or 16 months, ahead: `python -m benchmarks.epinode.dengue`.

An outbreak year is a forecast whose next year had over twice the median of the earlier years.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.common import print_table
from benchmarks.epinode import datasets
from benchmarks.epinode.datasets import DataSet
from benchmarks.epinode.ili import quantiles
from epitide.evaluate.scores import wis
from epitide.models.climatology import Climatology
from epitide.models.epinode import EpiNode
from epitide.models.pretrained import Pretrained

MODELS = (EpiNode(seasonal_sirs=False), Pretrained(), Climatology())


def outbreaks(dataset: DataSet) -> np.ndarray:
    """`[origin, place]`."""
    year = round(dataset.data.timeline.periods_per_year)

    def total(stop: int) -> np.ndarray:
        return np.nansum(dataset.truth[:, stop - year : stop], axis=1)

    return np.array(
        [
            total(origin + year)
            > 2 * np.median([total(n) for n in range(origin, year - 1, -year)], 0)
            for origin in dataset.origins
        ]
    )


def rows() -> Iterator[list[object]]:
    monthly = (datasets.monthly_dengue(country, 16) for country in ("LAO", "THA"))
    for dataset in (*monthly, *datasets.weekly_dengue(70)):
        truth = np.array([dataset.after(origin) for origin in dataset.origins])
        bands = [quantiles(model, dataset) for model in MODELS]
        scores = [wis(dataset.logs(each), dataset.logs(truth)) for each in bands]
        covered = np.where(
            np.isnan(truth), np.nan, (bands[0][1] <= truth) & (truth <= bands[0][-2])
        )
        weeks = np.arange(1, dataset.horizon + 1) * dataset.data.timeline.cadence.mean_days / 7
        spans = {
            "1-13": weeks < 13.5,
            "14-52": (weeks > 13.5) & (weeks < 52.5),
            "53-70": weeks > 52.5,
            "1-70, outbreak years": outbreaks(dataset)[..., None],
        }
        for label, span in spans.items():
            kept = np.broadcast_to(span, truth.shape)
            yield [dataset.name, label, *(float(np.nanmean(a[kept])) for a in (*scores, covered))]


if __name__ == "__main__":
    print_table(["Log WIS", "Weeks", *(m.name for m in MODELS), "epinode's 95% cover"], rows())
