"""Later rows change nothing: a snapshot is the same whether or not the file goes on."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from epitide.core.read_options import ReadOptions
from epitide.ingest import read_surveillance

LENGTH = 45
SLIP = 20
LAYOUTS = (
    *("long", "omits zeros", "running totals", "dates across", "places across", "by age"),
    *("added ages", "diseases", "releases", "triangle", "turns weekly", "by week", "months"),
    *("line list", "restarts", "slipped total"),
)


def made_up(layout, seed, origin):
    """Rows with the day on which each became known, and the reading options.

    After the origin come a new place, a first zero, a new population, and a total that goes astray.
    """
    rng = np.random.default_rng(seed)
    days = [date(2021, 3, 1) + timedelta(days=t) for t in range(LENGTH + 3)]
    if layout == "months":
        days = [date(2015 + t // 12, t % 12 + 1, 1) - timedelta(1) for t in range(LENGTH + 3)]
    is_sparse = layout in ("omits zeros", "line list")
    levels = np.array([[9.0], [1.0], [0.5], [2.0]]) if is_sparse else rng.uniform(30, 300, (4, 1))
    counts = rng.poisson(levels * rng.gamma(4, 0.25, (4, LENGTH)))
    series = dict(zip(("Ash", "Birch", "Cedar", "Aspen"), counts, strict=True))
    if not is_sparse:
        series["Omega"] = counts[:3].sum(axis=0) * np.where(np.arange(LENGTH) > origin, 3, 1)
    rows = []
    for place, own in series.items():
        for t in range(origin + 1 if place == "Aspen" else 0, LENGTH):
            n, row = int(own[t]), {"known": days[t], "date": days[t], "region": place}
            if is_sparse and n == 0 and t <= origin + 3:
                continue
            if layout == "long" and t > 5 and rng.random() < 0.1:
                continue
            rows += _rows(layout, row, n, own[: t + 1], days[t:], t > origin)
    options = {
        "by age": {"by": ("age",)},
        "by week": {"per": "week"},
        "line list": {"location": ("region",)},
    }
    return pl.DataFrame(rows), days[origin], options.get(layout, {})


def _rows(layout, row, n, so_far, coming, is_later):
    half, t = n // 2, len(so_far) - 1
    match layout:
        case "running totals":
            return [row | {"cumulative_cases": int(so_far.sum())}]
        case "by age" | "added ages":
            return [row | {"age": "0-59", "cases": half}, row | {"age": "60+", "cases": n - half}]
        case "diseases":
            names = ("flu", "rsv", "covid")[: 2 + is_later]
            return [row | {"disease": name, "cases": n + k} for k, name in enumerate(names)]
        case "releases":
            return [
                row | {"known": coming[d], "version": coming[d], "cases": v}
                for d, v in ((0, half), (2, n))
            ]
        case "triangle":
            return [row | {"known": coming[d], "delay": d, "cases": n // (1 + d)} for d in range(3)]
        case "turns weekly" if t >= 18:
            return [row | {"cases": int(so_far[-7:].sum())}] * (t % 7 == 3)
        case "restarts":
            return [row | {"cumulative_cases": int(so_far[25 * (t >= 25) :].sum())}]
        case "slipped total":
            return [row | {"cumulative_cases": int(so_far.sum()) // (10 if t == SLIP else 1)}]
        case "line list":
            case = {"date_onset": row["date"], "region": row["region"]}
            late = (coming[k % 3] for k in range(n))
            return [case | {"known": day, "date_report": day} for day in late]
        case "long":
            return [row | {"cases": n, "population": 1000 + 500 * is_later}]
    return [row | {"cases": n}]


def read(rows, layout, **options):
    table = rows.drop("known")
    if layout == "dates across":
        table = table.sort("date").pivot("date", index="region", values="cases")
    if layout == "places across":
        table = table.pivot("region", index="date", values="cases")
    return read_surveillance(table, ReadOptions(**options))


def seen(data):
    """All that a model is given, for the series that have begun."""
    data = data.of_locations(np.flatnonzero(~np.isnan(data.values).all(axis=1)))
    signal, order = data.signal, np.argsort(data.locations)
    deferred = np.zeros(data.values.shape, bool) if signal.deferred is None else signal.deferred
    people = None if data.population is None else data.population[order].tolist()
    facts = sorted(data.locations), data.timeline, data.totals, data.parts, people
    return facts, data.values[order], deferred[order]


def assert_same(first, second):
    (facts, *cells), (other_facts, *other_cells) = seen(first), seen(second)
    assert facts == other_facts
    assert_array_equal(cells, other_cells)


@pytest.mark.parametrize("layout", LAYOUTS)
@settings(max_examples=5, derandomize=True, deadline=None, database=None)
@given(seed=st.integers(0, 10_000), origin=st.integers(14, LENGTH - 6))
def test_later_rows_change_nothing(layout, seed, origin):
    rows, day, options = made_up(layout, seed, origin)
    earlier = rows.filter(pl.col("known") <= day)
    cut = {**options, "as_of": str(day)}
    assert_same(read(earlier, layout, **cut), read(rows, layout, **cut))
    assert_same(
        read(earlier, layout, **options).as_of(day), read(rows, layout, **options).as_of(day)
    )


def test_a_backtest_does_not_know_that_a_fallen_total_will_come_back():
    rows, day, _ = made_up("slipped total", 1, SLIP)
    whole = read(rows, "slipped total")
    assert (whole.values[:, SLIP] < 0).any()
    assert_same(read(rows.filter(pl.col("known") <= day), "long").as_of(day), whole.as_of(day))
