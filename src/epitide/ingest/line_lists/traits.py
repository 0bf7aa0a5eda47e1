"""Each case's age band, sex, classification and outcome, in epitide's own words."""

import re
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from epitide.core.arrays import Floats, Ints
from epitide.core.line_list import UNKNOWN, Categories, Outcome, Trait
from epitide.ingest.line_lists.case_status import (
    CLASSES,
    DENIALS,
    MOST_LABELS,
    YES,
    classifications,
    holds,
)
from epitide.ingest.line_lists.roles import Roles
from epitide.ingest.table.table import Table
from epitide.ingest.text.cells import Column
from epitide.ingest.text.vocabulary import fold, spaced
from epitide.ingest.wording import quoted

AGE_BAND_STARTS = (0, 5, 15, 25, 45, 65)
OLDEST = 120
YEARS_IN = {r"mo|mes|\bm\b": 1 / 12, r"w|sem": 1 / 52, r"\bd|jour|tag": 1 / 365}
SEXES = {
    "Female": r"^(f|w|fem\w*|wom[ae]n|mujer|weiblich|vrouw|girl|ж\w*|女性?)$",
    "Male": r"^(m|h|male|masc\w*|m[ae]n|hom\w+|mannlich|boy|м\w*|男性?)$",
}
OUTCOMES = {
    Outcome.ALIVE: r"alive|living|\bviv|hospitali|\badmitted|treatment|\bactive|\bill\b|\bsick",
    Outcome.RECOVERED: (
        r"(?<!not )(?<!non )\b(recov|cure|gueri|recuper|curad|cura\b|genes|surviv|discharg|alta\b)"
    ),
    Outcome.DIED: (
        r"(?<!not )(?<!no )(?<!non )\b(dead|death|die[ds]?\b|dece|fatal|mort|muert|fallec|defun"
        r"|obito|expired|dcd|(ver|ge)storben)|\b(non ?|not )surviv|умер|死亡"
    ),
}
NO_OUTCOME = r"^no outcome|unk|inconnu|desconoc|ignor|open|ongoing|lost|transfer"
OUTCOME_NAMES = r"status|statut|\bvital|condition|estado|\bissue\b|disposition|\bfinal|\bexit\b"


def read_traits(roles: Roles) -> dict[Trait, Categories]:
    """Those that the file gives for at least a tenth of its rows."""
    found: dict[Trait, Categories] = {}
    graded = [_labelled(column, CLASSES) for column in classifications(roles)]
    if graded:
        found["classification"] = max(graded, key=_known_share)
    if age := age_column(roles):
        found["age"] = age_bands(roles.table, age)
    if sex := read_sexes(roles):
        found["sex"] = sex
    return {trait: groups for trait, groups in found.items() if _known_share(groups) >= 0.1}


def age_column(roles: Roles) -> Column | None:
    def is_age(column: Column) -> bool:
        is_in_years = not column.meaning.has("month", "week", "day")
        is_in_years &= not re.search(r"month|gestat", spaced(column.name))
        has_digits = column.meaning.has("age") and any(map(re.compile(r"\d").search, column.sample))
        return is_in_years and has_digits

    return roles.find("age", is_age)


def age_bands(table: Table, column: Column) -> Categories:
    """The file's own bands if it has them and they do not overlap; otherwise the usual ones."""
    numbers = np.fmin(column.pool.with_point, column.pool.with_comma)[column.levels]
    texts = (t if np.isnan(n) else f"{n:f}" for t, n in zip(column.texts, numbers, strict=True))
    spans = np.array([_age_span(text) for text in texts])
    low, high = spans[column.index].T
    is_exact = low == high
    if is_exact.sum() > (low < high).sum():
        low = high = np.where(is_exact, low * _years_per_unit(table), np.nan)
    bands = np.unique(spans[spans[:, 0] < spans[:, 1]], axis=0)
    if (low == high).any() or any(first[1] >= second[0] for first, second in pairwise(bands)):
        ends = [start - 1 for start in AGE_BAND_STARTS[1:]]
        bands = np.column_stack([AGE_BAND_STARTS, [*ends, OLDEST]])
    index = np.full(table.height, len(bands))
    for position, (first, last) in enumerate(bands):
        index[(low >= first) & (high < last + 1)] = position
    labels = (f"{a:g}+" if b >= OLDEST else f"{a:g}-{b:g}" for a, b in bands)
    return Categories((*labels, UNKNOWN), index)


def read_outcomes(roles: Roles, remarks: list[str]) -> Ints | None:
    """Each row's `Outcome` by its labels; None if no column speaks of death or recovery."""

    def is_named(column: Column) -> bool:
        name = column.meaning
        is_other = re.search(r"cause|place|source|contact|pregnan|mother", spaced(column.name))
        is_status = name.has("outcome", "deaths") or re.search(OUTCOME_NAMES, spaced(column.name))
        return bool(is_status) and not is_other and not roles.role_of(column)

    given = roles.given.get("outcome")
    stated = []
    for column in [given] if given else filter(is_named, roles.table.fields):
        found = _outcomes(column, is_flag=column is given)
        stated += [found] * bool((found >= Outcome.RECOVERED).any())
        is_unread = column.filled & (found == Outcome.BLANK) & ~holds(column, NO_OUTCOME)
        if (column is given or column.meaning.is_only("outcome")) and is_unread.mean() > 0.02:
            remarks.append(
                f"Some outcomes in {quoted(column.name)} are in unknown words or codes, and count "
                "as open. Write them as died, recovered or alive."
            )
    return np.max(stated, axis=0) if stated else None


def _outcomes(column: Column, is_flag: bool) -> Ints:
    found = np.full(len(column.codes), Outcome.BLANK)
    for outcome, pattern in OUTCOMES.items():
        found[holds(column, pattern)] = outcome
    yes, no = holds(column, YES), holds(column, DENIALS)
    # Where a 2 appears, nothing says whether 1 or 2 stands for yes.
    if (is_flag or column.meaning.has("deaths")) and (yes | no)[column.filled].all():
        found[no], found[yes] = Outcome.ALIVE, Outcome.DIED
    return found


def _labelled(column: Column, patterns: Mapping[str, str]) -> Categories:
    index = np.full(len(column.codes), len(patterns))
    for position, pattern in enumerate(patterns.values()):
        index[holds(column, pattern)] = position
    return Categories((*patterns, UNKNOWN), index)


def read_sexes(roles: Roles) -> Categories | None:
    column = roles.find("sex", lambda c: c.meaning.has("sex") and not c.meaning.has("age"))
    if column is None:
        return None
    letters = {fold(text) for text in column.texts[:MOST_LABELS]}
    if {"h", "m"} <= letters and "f" not in letters:
        return _labelled(column, {"Female": "^m", "Male": "^h"})  # Mujer and hombre.
    return _labelled(column, SEXES)


def _known_share(groups: Categories) -> float:
    return float((groups.index < len(groups.labels) - 1).mean())


def _age_span(text: str) -> tuple[float, float]:
    """The least and greatest age in years that a cell allows."""
    text = fold(text).replace(",", ".")
    numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", text)]
    if not numbers or len(numbers) > 2 or text.startswith(("-", "#")):
        return np.nan, np.nan
    unit = re.search(r"[^\W\d]+", re.sub(r"\b(to|a|bis|under|over|above|below|and)\b", "", text))
    years = _unit_years(unit[0] if unit else "")
    low, high = numbers[0] * years, numbers[-1] * years
    if re.search(r"\d ?[^\W\d]+ ?\d", text) and not re.search(r"\d ?(to|a|bis) ?\d", text):
        high = low  # Years and months.
    elif re.search(r"<|under|below", text):
        low, high = 0, max(high - 1, 0.99 * high * (high <= 1))
    elif re.search(r"\+|>|≥|over|above|以上", text):
        high = OLDEST
    elif re.search("代|0s", text):
        high = low + 9
    elif text.endswith(")"):
        high -= 1
    return (low, min(high, OLDEST)) if low <= min(high, OLDEST) else (np.nan, np.nan)


def _unit_years(word: str) -> float:
    return next((years for pattern, years in YEARS_IN.items() if re.match(pattern, word)), 1.0)


def _years_per_unit(table: Table) -> Floats | float:
    for column in table.fields:
        if column.meaning.has("age") and re.search(r"unit|type|tipo", spaced(column.name)):
            return np.array([_unit_years(fold(text)) for text in column.texts])[column.index]
    return 1.0
