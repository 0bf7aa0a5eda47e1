"""What EpiNode adds to `pretrained` at each horizon.

python -m benchmarks.epinode.member [WEIGHT]
"""

import sys
from collections.abc import Iterator

import numpy as np

from benchmarks.common import print_table
from benchmarks.epinode import datasets
from benchmarks.epinode.ili import MODEL, quantiles, regions
from epitide.evaluate.combine import Combination, Member
from epitide.evaluate.scores import wis
from epitide.models.pretrained import Pretrained

LAST_WEEKS = (4, 13, 52)


def rows(weight: float) -> Iterator[list[object]]:
    both = Combination("both", (Member(Pretrained()), Member(MODEL, {0: weight})))
    set_aside = (datasets.state_ili(13), datasets.rsv(3), datasets.monthly_dengue("LAO", 12))
    seen = (*regions(), *datasets.flu_admissions(), *datasets.weekly_dengue())
    for dataset in (*set_aside, *seen, datasets.monthly_dengue("THA", 12)):
        truth = dataset.logs(np.array([dataset.after(origin) for origin in dataset.origins]))
        alone, blended = (
            np.nanmean(wis(dataset.logs(quantiles(model, dataset)), truth), axis=(0, 1))
            for model in (Pretrained(), both)
        )
        weeks = np.arange(1, dataset.horizon + 1) * dataset.data.timeline.cadence.mean_days // 7
        span = np.searchsorted(LAST_WEEKS, weeks)
        changes = (blended[span == n].sum() / alone[span == n].sum() - 1 for n in np.unique(span))
        cells = [f"{change:+.1%}" for change in changes]
        yield [dataset.name, *cells, *[""] * (len(LAST_WEEKS) - len(cells))]


if __name__ == "__main__":
    header = ["Change in log WIS", "Weeks 1-4", "5-13", "14-52"]
    print_table(header, rows(float(sys.argv[1]) if sys.argv[1:] else 0.3))
