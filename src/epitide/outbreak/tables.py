"""Who fell ill, where and when: a line list's descriptive tables."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from epitide.core.arrays import Bools, Ints
from epitide.core.errors import InputError
from epitide.core.line_list import UNKNOWN, Categories, LineList, Outcome
from epitide.core.line_list_tables import CaseTables
from epitide.core.surveillance import Note, Surveillance
from epitide.outbreak.curves import shown_curves
from epitide.outbreak.suppression import hidden_cells, merged

SMALLEST_CELL = 5
ALL = "All"
NOT_SHOWN = "Not shown"
DIED = "Died"
MOST_BARS = 60
SHOWN_SHARE = 0.75


@dataclass(frozen=True, eq=False)
class _Split:
    """A trait whose categories are joined until each total can be shown."""

    labels: list[str]
    index: Ints

    @property
    def is_unknown(self) -> Bools:
        return np.array(self.labels) == UNKNOWN

    @property
    def totals(self) -> Ints:
        return np.bincount(self.index, minlength=len(self.labels))


def describe(
    data: Surveillance, smallest_cell: int = SMALLEST_CELL, *, is_filtered: bool = False
) -> CaseTables | None:
    """None unless the data are a line list's. Counts under `smallest_cell` are hidden.

    The tables share nothing but totals, which are all shown, so none undoes another's hiding.
    The curve of a whole list says only when, and is shown in full. That of a place, of a group, or
    of a list that `is_filtered` also says who.
    """
    if smallest_cell < 1:
        raise InputError(f"The smallest cell is {smallest_cell}. Give 1 to show all, or more.")
    if not (cases := data.line_list):
        return None
    traits = {**cases.traits, **_outcome(cases)} if len(cases) >= smallest_cell else {}
    splits = {name: _split(name, groups, smallest_cell) for name, groups in traits.items()}
    informative = {name: split for name, split in splits.items() if len(split.labels) > 1}
    # Age by date, sex by date and age by sex would together narrow a cell down.
    stacked = {n: s for n, s in informative.items() if n != "age" or "sex" not in informative}
    bar_ends = _bar_ends(data, cases, list(stacked.values()), smallest_cell)
    says_who = smallest_cell > 1 and (is_filtered or len(data.locations) > 1)
    text = (
        f"Counts under {smallest_cell} are hidden or joined to a neighbour, and so are others that "
        "would give them away." + " The curve of all cases is shown in full." * (not says_who)
    )
    return CaseTables(
        cases=len(cases),
        smallest_cell=smallest_cell,
        totals=_totals({n: splits[n] for n in ("classification", "outcome") if n in splits}),
        age_sex=_age_sex(informative.get("age"), informative.get("sex"), smallest_cell),
        attack_rates=_attack_rates(data, cases, smallest_cell),
        curves={n: _curve(data, cases, s, bar_ends, smallest_cell) for n, s in stacked.items()},
        curve_days=int(bar_ends[1] - bar_ends[0]),
        shown=shown_curves(data, smallest_cell) if says_who else None,
        notes=(Note("assumed", text),) * (smallest_cell > 1),
    )


def _outcome(cases: LineList) -> dict[str, Categories]:
    if cases.outcome is None:
        return {}
    is_over = cases.outcome >= Outcome.RECOVERED
    rest = (
        "No outcome yet" if (cases.outcome == Outcome.RECOVERED).any() else "Not known to have died"
    )
    index = np.where(is_over, Outcome.DIED - cases.outcome, 2)
    return {"outcome": Categories((DIED, "Recovered", rest), index)}


def _split(name: str, groups: Categories, smallest: int) -> _Split:
    counts = np.bincount(groups.index, minlength=len(groups.labels))
    # The fatality ratio gives the deaths away, so they must not shelter a small count.
    apart = groups.labels.index(DIED) if DIED in groups.labels else -1
    blocks = merged(counts, smallest, ordered=name == "age", apart=apart)
    position = np.zeros(len(counts), int)
    for number, block in enumerate(blocks):
        position[block] = number
    labels = [_joined([groups.labels[member] for member in block]) for block in blocks]
    return _Split(labels, position[groups.index])


def _joined(labels: list[str]) -> str:
    bands = [label for label in labels if label[0].isdigit()]
    if len(bands) > 1:
        start, end = re.split(r"[-+]", bands[0])[0], re.sub(r"^[\d.]+", "", bands[-1])
        labels = [start + end, *[UNKNOWN] * (UNKNOWN in labels)]
    return " or ".join([labels[0], *map(str.lower, labels[1:])])


def _totals(splits: dict[str, _Split]) -> pl.DataFrame | None:
    rows = [
        (name, label, int(count))
        for name, split in splits.items()
        for label, count in zip(split.labels, split.totals, strict=True)
    ]
    return pl.DataFrame(rows, ["trait", "value", "cases"], orient="row") if rows else None


def _crossed(rows: Ints, height: int, split: _Split) -> Ints:
    width = len(split.labels)
    return np.bincount(rows * width + split.index, minlength=height * width).reshape(height, width)


def _age_sex(age: _Split | None, sex: _Split | None, smallest: int) -> pl.DataFrame | None:
    rows: list[tuple[str, str, int | None]] = []
    if age and sex:
        counts = _crossed(age.index, len(age.labels), sex)
        hidden = hidden_cells(counts, smallest, age.is_unknown[:, None] | sex.is_unknown)
        rows += [
            (age.labels[row], sex.labels[column], None if hidden[row, column] else int(count))
            for (row, column), count in np.ndenumerate(counts)
        ]
    if age:
        rows += [(label, ALL, int(n)) for label, n in zip(age.labels, age.totals, strict=True)]
    if sex:
        rows += [(ALL, label, int(n)) for label, n in zip(sex.labels, sex.totals, strict=True)]
    if not (either := age or sex):
        return None
    schema = {"age": pl.String, "sex": pl.String, "cases": pl.Int64}
    return pl.DataFrame([*rows, (ALL, ALL, len(either.index))], schema, orient="row")


def _attack_rates(data: Surveillance, cases: LineList, smallest: int) -> pl.DataFrame | None:
    if data.population is None:
        return None
    people = dict(zip(data.locations, data.population, strict=True))
    counts = np.bincount(cases.location, minlength=len(cases.locations))
    population = np.array([people.get(label, np.nan) for label in cases.locations])
    hidden = counts < smallest if smallest > 1 else np.zeros(len(counts), bool)
    for block in merged(counts, smallest):
        hidden[block] |= len(block) > 1
    shown = np.where(hidden, np.nan, counts)
    frame = pl.DataFrame(
        {
            "location": cases.locations,
            "cases": shown,
            "population": population,
            "per_100k": 1e5 * shown / population,
        },
        nan_to_null=True,
    )
    frame = frame.drop_nulls("population").with_columns(pl.col("cases").cast(pl.Int64))
    return data.keyed(frame) if frame.height else None


def _bar_ends(data: Surveillance, cases: LineList, splits: list[_Split], smallest: int) -> Ints:
    """The last day of each bar, after that of the one before: as narrow as hiding allows."""
    timeline = data.timeline
    first, last = timeline.day_at(-1), timeline.last_day
    is_dated = ~np.isnan(cases.day)
    widths = [1] * (timeline.cadence.days == 1) + [7 * 2**doubling for doubling in range(12)]
    for width in widths:
        ends = np.arange(last, first - width, -width)[::-1]
        bars = _bars(cases, ends)
        tables = [_crossed(bars, len(ends), split)[:-1] for split in splits]
        is_clear = all(t[t >= smallest].sum() >= SHOWN_SHARE * is_dated.sum() for t in tables)
        if len(ends) <= 7 or (len(ends) <= MOST_BARS + 1 and is_clear):
            return ends
    return np.array([first, last])


def _bars(cases: LineList, ends: Ints) -> Ints:
    """Each case's bar; those without a day come after the last."""
    bars = (np.searchsorted(ends, cases.day) - 1).clip(0, len(ends) - 2)
    return np.where(np.isnan(cases.day), len(ends) - 1, bars)


def _curve(
    data: Surveillance, cases: LineList, split: _Split, ends: Ints, smallest: int
) -> pl.DataFrame:
    counts = _crossed(_bars(cases, ends), len(ends), split)
    hidden = hidden_cells(counts, smallest, split.is_unknown)[:-1]
    shown = np.where(hidden, 0, counts[:-1])
    stacks = np.column_stack([shown, counts[:-1].sum(axis=1) - shown.sum(axis=1)])
    bar, group = np.nonzero(stacks)
    groups = pl.Series("group", [*split.labels, NOT_SHOWN]).gather(group)
    return pl.DataFrame(
        [data.timeline.column(ends[1:][bar]), groups, pl.Series("cases", stacks[bar, group])]
    )
