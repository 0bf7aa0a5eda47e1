"""Telling a stock, such as the people in hospital on each date, from new events."""

from pathlib import PurePath

import numpy as np

from epitide.core.arrays import Floats
from epitide.core.cadence import Cadence
from epitide.core.errors import InputError
from epitide.core.read_options import ReadOptions
from epitide.core.signal import Kind
from epitide.ingest.roles.measures import EVENTS
from epitide.ingest.text.cells import Column
from epitide.ingest.text.topics import diseases, is_flow, is_stock, may_be_stock, window_days
from epitide.ingest.text.vocabulary import meaning
from epitide.ingest.values.rows import Rows
from epitide.ingest.wording import Notes

JUDGED_SERIES = 50
SIZEABLE_COUNT, FEWEST_JUDGED = 20, 28
POISSON_ROUGHNESS, SMOOTHER_THAN_CHANCE = 1.65, 0.9


def is_level(
    source: str, column: Column, name: str, kind: Kind, options: ReadOptions, notes: Notes
) -> bool:
    """Whether values that are no running totals are a stock. `name` includes any indicator's."""
    if options.stock is not None:
        return options.stock
    if is_stock(name):
        notes.inferred(
            f"The values in {column.title} are a level, such as the people in hospital, and not "
            "new events, so they have no Rt; --no-stock overrules."
        )
    elif kind == "count" and may_be_stock(name):
        raise InputError(
            f"{source}: the values in {column.title} could be the people in hospital or in care on "
            "each date, or those newly admitted. Pass --stock for the first, or --no-stock for the "
            "second."
        )
    return is_stock(name)


def refuse_hidden_stock(rows: Rows, counts: Floats) -> None:
    """Asks, where the column's name leaves it open and something else points to a stock."""
    source, column, name = rows.table.name, rows.value, rows.name_of(rows.value)
    says = meaning(name)
    # The name of a disease or of a subtype, over a column, stands for its cases.
    is_of_disease = diseases(name) or (column.origin and rows.places.grouping)
    if says.has(*EVENTS, "new", "incidence") or is_flow(name) or window_days(name):
        return
    title = PurePath(source).stem
    if says.has("person") and says.is_only("person", "denominator", "count", "total"):
        reason = "the name does not say which"
    elif is_stock(title) or may_be_stock(title):
        reason = "the file's name suggests a level"
    elif not is_of_disease and _moves_as_a_stock(_sampled(counts), rows.timeline.cadence):
        reason = "each lies closer to the one before than new counts do"
    else:
        return
    raise InputError(
        f"{source}: the values in {column.title} could be a level, such as the people in hospital "
        f"on each date, or new events; {reason}. Pass --stock for the first, or --no-stock for "
        "the second."
    )


def warn_if_smooth(daily: Floats, column: Column, name: str, notes: Notes) -> None:
    if not window_days(name) and _roughness(_sampled(daily)) < SMOOTHER_THAN_CHANCE:
        notes.warning(
            f"The values in {column.title} are smoother than new counts can be, as a rolling "
            "figure, a stock or a model's output is. If they are a level, such as the people in "
            "hospital, pass --stock."
        )


def _sampled(counts: Floats) -> Floats:
    """Some of the series, without the counts that are too small to judge."""
    counts = counts[:: max(len(counts) // JUDGED_SERIES, 1)]
    return np.where(counts >= SIZEABLE_COUNT, counts, np.nan)


def _roughness(counts: Floats, order: int = 2, allowance: float = 0) -> float:
    """The usual difference of that order, over the root of the level. NaN if there are few."""
    changes = (np.abs(np.diff(counts, order)) - allowance) / np.sqrt(counts[:, order:])
    changes = changes[~np.isnan(changes)]
    return float(np.median(changes)) if len(changes) >= FEWEST_JUDGED else np.nan


def _moves_as_a_stock(counts: Floats, cadence: Cadence) -> bool:
    """A stock's noise lasts, while a high count of new events is mostly followed by a lower one."""
    # A model's curve has no noise beyond its rounding, and so shows nothing either way.
    if not _roughness(counts, order=3, allowance=2) > 0.05:
        return False
    roughness = _roughness(counts)
    if roughness < SMOOTHER_THAN_CHANCE:
        return True
    if cadence is not Cadence.DAY or abs(roughness / POISSON_ROUGHNESS - 1) < 0.2:
        return False
    growth = np.diff(np.log(counts))
    surprise = growth[:, 7:] - growth[:, :-7]
    agrees = np.sign(surprise[:, 1:] * surprise[:, :-1])
    agrees = agrees[~np.isnan(agrees)]
    # The mean is -1/3 for independent noise, and 0 or more for a random walk.
    return len(agrees) >= 2 * FEWEST_JUDGED and bool(agrees.mean() > -0.05)
