"""The default EpiNode on real ILI: error, coverage, the peak, and the next four weeks.

python -m benchmarks.epinode.ili [accuracy] [peaks] [passed] [near_weeks]
"""

import sys
from dataclasses import replace
from datetime import date

import numpy as np

from benchmarks.common import print_table
from benchmarks.epinode import datasets
from benchmarks.epinode.baselines import SIMPLE_RULES
from benchmarks.epinode.datasets import ILI_PERIODS as PERIODS
from benchmarks.epinode.datasets import DataSet
from epitide.core.arrays import Floats
from epitide.core.levels import HUB_LEVELS
from epitide.core.model import ForecastModel
from epitide.core.timeline import EPOCH
from epitide.evaluate.scores import wis
from epitide.models.epinode import EpiNode
from epitide.models.pretrained import Pretrained

HORIZONS = (4, 13, 26, 52)
# No flu circulated in 2020/21.
SEASONS = (*range(2010, 2020), 2021, 2022, 2023)
LEADS = (4, 6, 8)
SAMPLES = 500
# No region passes as plain SIRS, so the test for it would only take time.
MODEL = EpiNode(seasonal_sirs=False)
MEDIAN = len(HUB_LEVELS) // 2


def quantiles(model: ForecastModel, dataset: DataSet) -> Floats:
    """`[level, origin, region, week]`."""
    fits = (model.fit(dataset.until(origin)) for origin in dataset.origins)
    return np.stack([fit.forecast(dataset.horizon, samples=SAMPLES).quantiles() for fit in fits], 1)


def rmse(curves: Floats, truth: Floats, weeks: int) -> float:
    return float(np.sqrt(np.mean((curves - truth)[..., :weeks] ** 2)))


def coverage(bands: Floats, truth: Floats, weeks: int, lower: float = 0.025) -> float:
    row = int(np.argmin(np.abs(HUB_LEVELS - lower)))
    return float(((bands[row] <= truth) & (truth <= bands[-1 - row]))[..., :weeks].mean())


def regions() -> list[DataSet]:
    return [datasets.ili(*span, every_weeks=7) for span in PERIODS.values()]


def accuracy() -> None:
    rows = []
    for dataset in (datasets.state_ili(7), *regions()):
        truth = np.array([dataset.after(origin) for origin in dataset.origins])
        bands = quantiles(MODEL, dataset)
        rules = {
            name: np.array([[rule(row[:n]) for row in dataset.truth] for n in dataset.origins])
            for name, rule in SIMPLE_RULES.items()
        }
        for weeks in HORIZONS:
            ours = rmse(bands[MEDIAN], truth, weeks)
            theirs, best = min((rmse(curves, truth, weeks), name) for name, curves in rules.items())
            covered = [coverage(bands, truth, weeks, lower) for lower in (0.025, 0.25)]
            rows.append(
                [
                    dataset.name,
                    f"1-{weeks}",
                    ours,
                    best,
                    theirs,
                    f"{ours / theirs - 1:+.0%}",
                    *covered,
                ]
            )
    header = [
        "Origins",
        "Weeks",
        "RMSE",
        "Best rule",
        "Its RMSE",
        "Change",
        "95% cover",
        "50% cover",
    ]
    print_table(header, rows)


def peaks() -> None:
    """Seasons run from August to July. Climatology is the last ten seasons' median peak week."""
    data = datasets.ili(*PERIODS["2010-19"], every_weeks=52).data
    days, values = data.timeline.days, data.values
    starts = {y: np.searchsorted(days, (date(y, 8, 1) - EPOCH).days) for y in range(2003, 2024)}
    peak = {year: values[:, n : n + 52].argmax(axis=1) for year, n in starts.items()}
    errors: dict[str, list[tuple[float, float]]] = {
        name: []
        for name in ("median of the paths' peaks", "peak of the median path", "climatology")
    }
    for year in SEASONS:
        start, earlier = starts[year], range(max(year - 10, 2003), year)
        heights = {y: values[:, starts[y] : starts[y] + 52].max(axis=1) for y in (*earlier, year)}
        usual_week = np.median([peak[y] for y in earlier], axis=0)
        usual_height = np.median([heights[y] for y in earlier], axis=0)
        origins = start + peak[year] - np.array(LEADS)[:, None]
        for origin in np.unique(origins):
            fit = MODEL.fit(data.of_periods(0, origin + 1))
            forecast = fit.forecast(start + 51 - origin, samples=SAMPLES)
            middle = replace(forecast, paths=np.median(forecast.paths, axis=0, keepdims=True))
            guesses = [
                (np.median(found.day - days[start], axis=0) / 7, np.median(found.height, axis=0))
                for found in (forecast.peaks(days[start]), middle.peaks(days[start]))
            ] + [(usual_week, usual_height)]
            for row in np.nonzero(origins == origin)[1]:
                for misses, (when, height) in zip(errors.values(), guesses, strict=True):
                    misses.append(
                        (when[row] - peak[year][row], height[row] / heights[year][row] - 1)
                    )
    rows = []
    for name, misses in errors.items():
        timing, height = np.array(misses).T
        sizes = (f"{np.abs(height).mean():.0%}", f"{height.mean():+.0%}")
        rows.append([name, np.abs(timing).mean(), timing.mean(), *sizes])
    print_table(["Peak", "Week, MAE", "Week, bias", "Height, MAE", "Height, bias"], rows)


def passed() -> None:
    """The chance that the season's peak has passed, every third week from November to April."""
    data = datasets.ili(*PERIODS["2010-19"], every_weeks=52).data
    chances, outcomes = [], []
    for year in SEASONS:
        start = int(data.timeline.positions((date(year, 8, 1) - EPOCH).days))
        peak = start + data.values[:, start : start + 52].argmax(axis=1)
        for origin in range(start + 15 + year % 3, start + 38, 3):
            fit = MODEL.fit(data.of_periods(0, origin + 1))
            forecast = fit.forecast(start + 51 - origin, samples=SAMPLES)
            chances += [*forecast.peaks(data.timeline.day_at(start)).p_already_passed]
            outcomes += [*(peak <= origin)]
    said, happened, edges = np.array(chances), np.array(outcomes), (0.1, 0.3, 0.5, 0.7, 0.9)
    bins = [np.digitize(said, edges) == n for n in range(len(edges) + 1)]
    rows = ([int(kept.sum()), said[kept].mean(), happened[kept].mean()] for kept in bins)
    print_table(["Forecasts", "Mean chance given", "Share that had passed"], rows)


def near_weeks() -> None:
    """Log WIS at weeks 1-4 beside `pretrained`, on values as revised."""
    sets = [datasets.state_ili(7), datasets.rsv(3), *datasets.flu_admissions(), *regions()]
    models = (
        EpiNode(seasonal_sirs=False),
        EpiNode(seasonal_sirs=False, coupled=False),
        Pretrained(),
    )
    rows = []
    for dataset in (replace(each, horizon=4) for each in sets):
        truth = dataset.logs(np.array([dataset.after(origin) for origin in dataset.origins]))
        ours, alone, theirs = (
            float(np.nanmean(wis(dataset.logs(quantiles(model, dataset)), truth)))
            for model in models
        )
        rows.append([dataset.name, ours, alone, theirs, f"{ours / theirs - 1:+.0%}"])
    print_table(["Log WIS, weeks 1-4", "epinode", "`coupled=False`", "pretrained", "Change"], rows)


if __name__ == "__main__":
    parts = {"accuracy": accuracy, "peaks": peaks, "passed": passed, "near_weeks": near_weeks}
    for part in sys.argv[1:] or parts:
        parts[part]()
