"""Rows that repeat a case, as against another illness or another person under the same id."""

import numpy as np

from epitide.core.arrays import Bools, Ints
from epitide.core.line_list import UNKNOWN
from epitide.ingest.line_lists.people import tells_people_apart
from epitide.ingest.line_lists.roles import Roles
from epitide.ingest.line_lists.timing import Timing
from epitide.ingest.line_lists.traits import age_column, read_sexes
from epitide.ingest.text.cells import Column, groups
from epitide.ingest.text.spellings import NO_DAY

REINFECTION_DAYS = 90
AGE_SLIP_YEARS = 2
MOST_COMPARED = 10


def duplicates(roles: Roles, identifier: Column | None, timing: Timing, is_usable: Bools) -> Bools:
    """A repeated id, unless it is a later illness. Without ids, a named person's repeated row.

    The row that was known first stands, so that a later one changes no earlier snapshot.
    """
    table, found = roles.table, np.zeros(roles.table.height, bool)
    if identifier:
        rows = np.flatnonzero(is_usable & identifier.filled)
        person = identifier.index[rows]
    elif any(c.meaning.has("person", "name") and tells_people_apart(c) for c in table.fields):
        rows = np.flatnonzero(is_usable)
        person = groups(*(column.index[rows] for column in table.fields))
    else:
        return found
    order = np.lexsort((timing.days[rows] == NO_DAY, timing.known_from[rows], person))
    rows, person = rows[order], person[order]
    for back in range(1, min(np.bincount(person).max(initial=0), MOST_COMPARED + 1)):
        is_same_id = person[back:] == person[:-back]
        earlier, later = rows[:-back][is_same_id], rows[back:][is_same_id]
        found[later[_are_one_case(roles, timing, earlier, later)]] = True
    return found


def _are_one_case(roles: Roles, timing: Timing, earlier: Ints, later: Ints) -> Bools:
    """Clinics may each number their cases from 1. One differing field may be a correction, but two
    of date, age and sex mean another person.
    """
    gap = np.abs(timing.own_days[earlier] - timing.own_days[later])
    differences = (gap > 0).astype(int)
    if age := age_column(roles):
        years = age.pool.with_point[age.codes]
        differences += np.abs(years[earlier] - years[later]) > AGE_SLIP_YEARS
    if sexes := read_sexes(roles):
        first, second = sexes.index[earlier], sexes.index[later]
        differences += (first != second) & (np.maximum(first, second) < sexes.labels.index(UNKNOWN))
    return (gap < REINFECTION_DAYS) & (differences < 2)
