"""A line list's descriptive tables, with small counts already hidden."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from epitide.core.arrays import Bools
from epitide.core.surveillance import Note, Surveillance

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True, eq=False)
class ShownCurves:
    """Each series as it may be published.

    Attributes:
        data: With NaN for each hidden period, and a week's mean in place of its small days.
        hidden: `[location, period]`.
        altered: The periods that are hidden or averaged.
    """

    data: Surveillance
    hidden: Bools
    altered: Bools


@dataclass(frozen=True, eq=False)
class CaseTables:
    """`cases` is null where a count is hidden. A table is None if the list lacks its columns.

    Attributes:
        cases: How many cases the tables describe, those without a date of their own included.
        totals: `trait, value, cases`, for the traits `classification` and `outcome`.
        age_sex: `age, sex, cases`, with the margins under `All`. Without one of the two, the other
            stands beside `All` alone.
        attack_rates: `location, cases, population, per_100k`, with any group columns.
        curves: By trait, `date, group, cases`, where `date` is the last of `curve_days` days. The
            group `Not shown` holds each bar's hidden cases, so that no count is null.
        shown: The main curves, where they are of places or groups and so must hide counts too.
    """

    cases: int
    smallest_cell: int
    totals: pl.DataFrame | None
    age_sex: pl.DataFrame | None
    attack_rates: pl.DataFrame | None
    curves: Mapping[str, pl.DataFrame]
    curve_days: int
    shown: ShownCurves | None = None
    notes: tuple[Note, ...] = ()
