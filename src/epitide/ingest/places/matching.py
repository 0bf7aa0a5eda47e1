"""Which series of another file stands for each series of the main one."""

import numpy as np

from epitide.core.arrays import Ints
from epitide.core.groups import SeriesKey
from epitide.core.surveillance import Surveillance
from epitide.ingest.places.places import WHOLE
from epitide.ingest.places.totals import keys_of, place_name
from epitide.ingest.table.reshape import label_key
from epitide.ingest.text.vocabulary import is_total_label


def matching_rows(other: Surveillance, data: Surveillance, *, or_wider: bool = False) -> Ints:
    """For each series of `data`, the row of `other` with its place and group; -1 if there is none.

    Args:
        or_wider: A place may stand for each of its groups, and a file without places for them all.
    """
    theirs, ours = keys_of(other), keys_of(data)
    rows: dict[tuple[str, ...], int] = {}
    # A code outranks a name that is spelled the same.
    for places in ([place_name(other, key) for key in theirs], [key.place for key in theirs]):
        pairs = enumerate(zip(places, theirs, strict=True))
        rows |= {_spelled(place, key): row for row, (place, key) in pairs if place}
    their_places, our_places = ({key.place for key in keys} for keys in (theirs, ours))
    is_single = len(their_places) == 1 and (or_wider or len(our_places) == 1)
    anywhere = their_places if is_single and WHOLE in their_places | our_places else ()

    def row_of(key: SeriesKey) -> int:
        places = filter(None, (key.place, place_name(data, key), *anywhere))
        spellings = [_spelled(place, key) for place in places]
        spellings += [spelling[:1] for spelling in spellings if or_wider]
        return next((rows[spelling] for spelling in spellings if spelling in rows), -1)

    return np.array([*map(row_of, ours)])


def _spelled(place: str, key: SeriesKey) -> tuple[str, ...]:
    """The total of a place's groups is the place itself."""
    group = () if all(map(is_total_label, key.group)) else key.group
    return tuple(map(label_key, (place, *group)))
