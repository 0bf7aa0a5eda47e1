"""What a set of labels stands for. A column's cells and a row of heads are judged alike."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from epitide.core.arrays import Ints
from epitide.ingest.roles.evidence import Clue, leaders, weigh
from epitide.ingest.roles.measures import EVENTS, is_key, subject
from epitide.ingest.text import topics
from epitide.ingest.text.cells import Column, group_count
from epitide.ingest.text.vocabulary import Meaning, is_total_label, meaning, spaced

JUDGED_LABELS = 40
COMPASS = r"\b(north|south|east|west|central|nord|sud|sur|norte|ost|ouest|oeste)(ern|east|west)?\b"
# Two or three letters, or figures with any prefix, as in 06, DE-BY and E06000001.
CODE = r"[A-Za-z]{2,3}|[A-Z]{2}(-[A-Z]{1,3})+|[A-Z_.-]{0,6}\d[\dA-Z_.-]*"
OPAQUE_ID = r"(?=.*\d|.*[a-z][A-Z].*[a-z][A-Z])[A-Za-z\d]{11}|[\da-fA-F-]{20,}"


class Role(Enum):
    NOTHING = auto()
    """A remark or a description, which tells no series apart."""
    PLACE = auto()
    PART = auto()
    """Ages, sexes or kinds of case, which add up to the whole."""
    GROUP = auto()
    """Series to keep apart, as nothing shows that they add up."""
    DISEASE = auto()
    INDICATOR = auto()
    """Different things measured, of which one is analysed."""


@dataclass(frozen=True, eq=False)
class Labels:
    """What there is to go by.

    Attributes:
        title: The name of their column; heads have none.
        texts: Some of the labels, less blanks and totals.
        splits: They tell apart rows, or columns, of the same period.
        drifts: They change from period to period, and few come back.
        are_figures: They are numbers, and not the same few in every period.
        beside_places: Something else already says where.
    """

    title: str
    texts: list[str]
    splits: bool = True
    drifts: bool = False
    are_figures: bool = False
    beside_places: bool = False

    def mostly(self, test: Callable[[str], object], share: float = 0.5) -> bool:
        return sum(bool(test(text)) for text in self.texts) > share * len(self.texts)

    @property
    def name(self) -> Meaning:
        return meaning(self.title)

    @property
    def is_named_for_places(self) -> bool:
        return names_places(self.name)


def names_places(name: Meaning) -> bool:
    is_other = name.has("level", "population", "coordinate", "age", "sex", "date", *EVENTS[:5])
    return name.has("place", "location") and not is_other


def plainly_names_places(name: Meaning) -> bool:
    return names_places(name) and not (name.has_other_words or name.has("cases", "admissions"))


def is_code(text: str) -> bool:
    return bool(re.fullmatch(f"{CODE}|{OPAQUE_ID}", text))


def is_code_like(texts: list[str] | tuple[str, ...]) -> bool:
    return sum(map(is_code, texts)) > len(texts) / 2


def _is_proper_name(text: str) -> bool:
    """Capitals but for short words, as in Rio de Janeiro, and not as in INF_A or Viral load."""
    parts = re.split(r"[\s_.,'\u2019()/-]+", text.strip(" ().,"))
    is_capitalised = all(not part[:1].islower() or len(part) <= 3 for part in parts)
    is_identifier = text[:1].islower() or ("_" in text and text.isupper())
    return is_capitalised and all(part.isalpha() for part in parts) and not is_identifier


def _is_placelike(text: str) -> bool:
    return meaning(text).has("place", "location") or bool(re.search(COMPASS, spaced(text)))


def _differ_in_disease_alone(labels: Labels) -> bool:
    named = [
        topics.diseases(t) and (topics.diseases(t), topics.is_subtype(t) and t)
        for t in labels.texts
    ]
    measured = {subject(meaning(topics.without_diseases(text))) for text in labels.texts}
    known = list(filter(None, named))
    return len(set(known)) == len(known) > len(named) / 2 and len(measured - {None}) <= 1


def names_measure(text: str) -> bool:
    return meaning(text).has(*EVENTS, "tests", "rate", "percent", "load")


NOTHING, PLACE, PART, GROUP, DISEASE, INDICATOR = Role
CLUES: list[Clue[Labels, Role]] = [
    Clue("most columns only describe", lambda x: True, {NOTHING: 1}),
    Clue("they tell rows apart", lambda x: x.splits, {GROUP: 2}),
    Clue("they tell nothing apart", lambda x: not x.splits and len(x.texts) > 1, {NOTHING: 4}),
    Clue("they come and go, as remarks do", lambda x: x.drifts, {NOTHING: 6}),
    Clue("they are measurements", lambda x: x.are_figures, {NOTHING: 6}),
    Clue("the name mentions places", lambda x: x.is_named_for_places, {PLACE: 4}),
    Clue(
        "they are spelled as names or codes",
        lambda x: x.mostly(
            lambda t: _is_proper_name(t) or (is_code(t) and (x.title or len(t) > 1))
        ),
        {PLACE: 4},
    ),
    Clue("they have words for places", lambda x: x.mostly(_is_placelike), {PLACE: 4}),
    Clue(
        "the places are given elsewhere",
        lambda x: x.beside_places and not x.is_named_for_places,
        {PLACE: -4},
    ),
    Clue(
        "several are known not to be places",
        lambda x: x.mostly(lambda text: not is_code(text) and topics.is_no_place(text), 0.2),
        {PLACE: -6},
    ),
    Clue(
        "the name says some sort of group",
        lambda x: x.splits and topics.names_groups(x.title) and not x.is_named_for_places,
        {GROUP: 3},
    ),
    Clue("the name says age or sex", lambda x: x.name.has("age", "sex"), {PART: 14}),
    Clue("they are bands of age", lambda x: x.splits and x.mostly(topics.is_age_band), {PART: 7}),
    Clue("they are sexes", lambda x: x.splits and x.mostly(topics.is_sex), {PART: 7}),
    Clue("they are kinds of case", lambda x: x.splits and x.mostly(topics.is_category), {PART: 9}),
    Clue("they are subtypes", lambda x: x.splits and x.mostly(topics.is_subtype), {GROUP: 10}),
    Clue(
        "the name says disease",
        lambda x: x.name.has("pathogen") and not (x.name.has_other_words and not x.splits),
        {DISEASE: 8},
    ),
    Clue("each names another disease", _differ_in_disease_alone, {DISEASE: 15}),
    Clue(
        "the name says indicator",
        lambda x: x.name.has("indicator") and not x.name.has("pathogen"),
        {INDICATOR: 6},
    ),
    Clue(
        "they name things measured",
        lambda x: x.mostly(lambda text: names_measure(text) and not topics.is_category(text)),
        {INDICATOR: 7},
    ),
]


def likeliest(labels: Labels) -> list[Role]:
    """The best role for the labels, and its rivals. A name such as `county` needs no weighing."""
    return [PLACE] if plainly_names_places(labels.name) else leaders(weigh(labels, CLUES))


def judged_texts(texts: list[str]) -> list[str]:
    some = texts[:: len(texts) // JUDGED_LABELS + 1]
    return [text for text in some if text and not is_total_label(text)]


def role_of(column: Column, cell: Ints, days: Ints, *, beside_places: bool) -> Role:
    """`cell` numbers the rows that the columns settled so far leave alike."""
    cells, labels = group_count(cell), len(column.levels)
    is_numeric = column.number_share > 0.5
    is_named = column.meaning.has("age", "sex", "indicator") or names_places(column.meaning)
    found = Labels(
        column.name,
        judged_texts(column.texts),
        splits=group_count(cell, column.index) > cells * (1 if is_named else 1.2),
        drifts=_drifts(column, days) and labels > 2 * np.bincount(cell).max(),
        are_figures=is_numeric and not is_key(column, days),
        beside_places=beside_places,
    )
    return likeliest(found)[0]


def _drifts(column: Column, days: Ints) -> bool:
    periods = group_count(days)
    return periods >= 6 and group_count(days, column.index) < 2 * len(column.levels)


def is_stratum(column: Column) -> bool:
    """Age, sex or kind of case, by the column's name or by its labels."""
    return likeliest(Labels(column.name, judged_texts(column.texts)))[0] is PART
