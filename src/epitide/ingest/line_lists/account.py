"""The fate of every row of the file: counted, placed by its report, or left out for a reason."""

import re
from dataclasses import dataclass

import numpy as np

from epitide.core.arrays import Bools
from epitide.core.line_list import Categories, LeftOut
from epitide.core.read_options import ReadOptions
from epitide.core.wording import counted, listed
from epitide.ingest.line_lists.case_status import ruled_out
from epitide.ingest.line_lists.duplicates import duplicates
from epitide.ingest.line_lists.people import case_identifier
from epitide.ingest.line_lists.roles import Roles
from epitide.ingest.line_lists.timing import Timing
from epitide.ingest.table.table import Table
from epitide.ingest.text.spellings import NO_DAY
from epitide.ingest.text.vocabulary import spaced
from epitide.ingest.time import cadence
from epitide.ingest.wording import Notes, quoted

ALARMING_SHARE = 0.1
NO_ONSET = r"^(as[iy]m?p?n?t|no sym|unk|ukn|inconnu|desconoc|ignor|unbekannt|not known)"


@dataclass(frozen=True)
class Fate:
    """A reason to leave rows out. Someone could mend a `fault`, so the note gives its lines."""

    words: str
    rows: Bools
    fault: bool = False


def account(
    roles: Roles,
    timing: Timing,
    wanted: Bools,
    further: Bools,
    options: ReadOptions,
    notes: Notes,
) -> tuple[Bools, LeftOut]:
    """The rows that are cases, and the rest with the first reason that fits each.

    Args:
        wanted: The rows that --where keeps.
        further: The rows that only continue an earlier row's record.
    """
    table, event = roles.table, timing.event
    first, last = cadence.day_range(options, timing.periods.dated)
    identifier = roles.given.get("id") or case_identifier(table)
    keys = {event, *filter(None, [identifier]), *(c for cs in roles.dates.values() for c in cs)}
    is_empty = ~np.any([column.filled for column in keys], axis=0) & (len(keys) > 1)
    is_dated = timing.days > NO_DAY
    is_blank = ~event.filled | event.where(lambda text: re.search(NO_ONSET, spaced(text)))
    is_ruled_out = np.zeros(table.height, bool)
    in_view = wanted & (timing.known_from <= last) & ~further
    if not (timing.days[in_view] >= max(first, NO_DAY + 1)).any():
        raise cadence.nothing_left(table, options)
    is_ruled_out[in_view] = ruled_out(roles, in_view, options, notes)
    fates = [
        Fate("continuing an earlier row's record", further),
        Fate("with no case in them", is_empty, fault=True),
        Fate("not picked by --where", ~wanted),
        Fate("after --as-of", ~in_view),
        Fate("ruled out", is_ruled_out),
        Fate("with no date", is_blank & (timing.own_days == NO_DAY), fault=True),
        Fate("with an unreadable date", ~is_dated & ~is_blank, fault=True),
        Fate(_inversion(roles, timing), timing.is_inverted, fault=True),
        Fate("with a stray date", timing.is_stray, fault=True),
    ]
    is_usable = ~np.any([fate.rows for fate in fates], axis=0)
    fates += [
        Fate("before --since", timing.own_days < first),
        Fate("duplicating another", duplicates(roles, identifier, timing, is_usable), fault=True),
    ]
    fits = np.array([fate.rows for fate in fates])
    is_case, reason = fits.sum(axis=0) == 0, fits.argmax(axis=0)
    if not (is_case & is_dated).any():
        raise cadence.nothing_left(table, options)
    reasons = Categories(tuple(fate.words for fate in fates), reason[~is_case])
    left_out = LeftOut(table.lines[~is_case], reasons)
    faults = np.array([fate.fault for fate in fates])[reasons.index].sum()
    is_alarming = faults > ALARMING_SHARE * (faults + is_case.sum())
    text = _summary(table, timing, is_case, fates, left_out)
    (notes.warning if is_alarming else notes.inferred)(text)
    return is_case, left_out


def _inversion(roles: Roles, timing: Timing) -> str:
    event = "onset" if roles.role_of(timing.event) == "onset" else "a date"
    role = (timing.report and roles.role_of(timing.report)) or "report"
    return (
        f"with {event} after the report"
        if role == "report"
        else f"with {event} long after the {role}"
    )


def _summary(
    table: Table, timing: Timing, is_case: Bools, fates: list[Fate], left_out: LeftOut
) -> str:
    unplaced = int((is_case & (timing.days == NO_DAY)).sum())
    text = f"Of {counted(table.height, 'row')}, {is_case.sum() - unplaced:,} are counted"
    if unplaced and timing.report:
        text += (
            f", {unplaced:,} with no {quoted(timing.event.name)} "
            f"{'is' if unplaced == 1 else 'are'} placed by "
            f"{quoted(timing.report.name)}"
        )
    parts = []
    for position, fate in enumerate(fates):
        if len(lines := left_out.lines[left_out.reasons.index == position]):
            where = f" ({table.line_word} {listed(lines, 5)})" if fate.fault else ""
            parts.append(f"{len(lines):,} {fate.words}{where}")
    if not parts:
        return f"{text}."
    return f"{text}; {len(left_out.lines):,} left out: {'; '.join(parts)}."
