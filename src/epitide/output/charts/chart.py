"""One place's chart as plain data: its parts, and the frame that shows them best."""

from __future__ import annotations

from bisect import bisect_left
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, Literal, Self

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.cadence import Cadence
from epitide.core.timeline import Timeline
from epitide.output.charts.keys import Key

# How far a wide range or an outlier may stretch the scale, as a share of what the rest spans.
MOST_STRETCH = 0.8
SIGNIFICANT_DIGITS = 4

Rounding = Literal["count", "ratio", "plain"]


@dataclass(frozen=True, eq=False)
class Part:
    """Values on some days, in order; a band, stack or whisker runs from `y` up to `y2`.

    Attributes:
        y: NaN leaves a gap.
        label: Stands in for the key's own.
    """

    key: Key
    days: Ints
    y: Floats
    y2: Floats | None = None
    label: str | None = None

    @cached_property
    def _known(self) -> list[int]:
        return np.isfinite(self.y).nonzero()[0].tolist()

    def since(self, day: int) -> Part | None:
        """From the first known value on or after `day` to the last; None if there is none."""
        first = bisect_left(self._known, self.days.searchsorted(day))
        if first == len(self._known):
            return None
        span = slice(self._known[first], self._known[-1] + 1)
        y2 = None if self.y2 is None else self.y2[span]
        return Part(self.key, self.days[span], self.y[span], y2, self.label)


@dataclass(frozen=True, eq=False)
class Chart:
    """Parts over `timeline`, which sets the left and right edges.

    Attributes:
        title: What is shown. It has a line of its own, so that a long `place` cannot hide it.
        reference: A level to draw a line at, such as 1 for Rt. Without one the scale starts at 0.
        rounding: How values are read out, to match the report's tables.
        bar_days: The days that a value covers, if they are not one period of the timeline.
    """

    title: str
    place: str
    y_title: str
    timeline: Timeline
    parts: tuple[Part, ...]
    reference: float | None = None
    rounding: Rounding = "plain"
    bar_days: int | None = None

    def since(self, day: int | None) -> Self:
        """The chart from a day on, or whole, without the parts that have nothing to show there."""
        timeline = self.timeline
        if day is not None:
            timeline = timeline.window(timeline.periods_until(day - 1), timeline.length)
        parts = (part.since(timeline.first_day) for part in self.parts)
        return replace(self, timeline=timeline, parts=tuple(filter(None, parts)))

    def rows(self) -> list[dict[str, Any]]:
        """One compact row a part, as `spec.drawing` reads them. Call it on a result of `since`."""
        cadence, rows, runs = self.timeline.cadence, [], []
        for index, part in enumerate(self.parts):
            days, y, y2 = part.days, part.y, part.y2
            if part.key.mark not in ("band", "line", "dashed"):
                known = np.isfinite(y)
                if 2 * np.count_nonzero(known) < len(y):
                    days, y, y2 = days[known], y[known], None if y2 is None else y2[known]
            row: dict[str, Any] = {"part": index, "key": part.key.name}
            if cadence is not Cadence.MONTH and (days[1:] - days[:-1] == cadence.days).all():
                row["first"] = int(days[0])
            else:
                row["days"] = days.tolist()
            runs += [(row, "y", y)] if y2 is None else [(row, "y", y), (row, "y2", y2)]
            rows.append(row)
        numbers = iter(_short_numbers(np.concatenate([[], *(values for *_, values in runs)])))
        for row, name, values in runs:
            row[name] = list(islice(numbers, len(values)))
        return rows

    def view(self) -> dict[str, Any]:
        """The titles, edges and legend. Call it on a result of `since`."""
        firm = [0.0 if self.reference is None else self.reference]
        loose, banded = [], []
        for part in self.parts:
            if part.key.mark != "rule":
                high = part.y if part.y2 is None else np.fmax(part.y2, part.y)
                ends = (float(np.fmin.reduce(part.y)), float(np.fmax.reduce(high)))
                (loose if part.key.may_overflow else firm).extend(ends)
                banded.extend(ends if part.key.mark in ("band", "whisker") else ())
        low, high = min(firm), max(firm)
        stretch = MOST_STRETCH * (high - low) or np.inf
        low = 0.0 if self.reference is None else max(min(firm + loose), low - stretch)
        high = min(max(firm + loose), high + stretch)
        margin = 0.04 * (high - low) or 1.0
        bottom, top = _short_numbers(np.array([low - margin if low else 0, high + margin]))
        keys = {part.key for part in self.parts}
        cadence = self.timeline.cadence
        span = self.bar_days or cadence.days
        # A week is drawn on its last day, but anything longer over the days that it covers.
        covering = self.bar_days is not None or cadence is Cadence.MONTH
        return {
            "title": self.title,
            "subtitle": [self.place],
            "y_title": self.y_title,
            "since": self.timeline.first_day,
            "until": self.timeline.last_day,
            "span": span,
            "lead": (span - 1) / 2 if covering else 0,
            "bottom": bottom,
            "top": top,
            "reference": self.reference,
            "rounding": self.rounding,
            "cut_off": any(not low - margin <= end <= high + margin for end in banded),
            "keys": [key.name for key in Key if key in keys],
            "labels": {part.key.name: part.label for part in self.parts if part.label},
        }


def _short_numbers(values: Floats) -> list[float | None]:
    """Numbers that are brief in JSON, with their whole parts exact.

    They are cut and not rounded, since rounding twice could disagree with a table's digits.
    """
    values = np.where(np.isfinite(values), values.astype(float), np.nan)
    magnitude = np.floor(np.log10(np.fmax(np.abs(values), 1e-12)))
    scale = 10 ** np.maximum(SIGNIFICANT_DIGITS - 1 - magnitude, 0)
    # The nudge keeps a stored 2.27, which is really 2.26999, from losing its last digit.
    cut = np.trunc(values * scale + np.copysign(1e-3, values)) / scale
    numbers, is_whole = cut.astype(object), (cut == np.floor(cut)) & (np.abs(cut) < 2**53)
    numbers[is_whole], numbers[np.isnan(cut)] = cut[is_whole].astype(np.int64), None
    return numbers.tolist()
