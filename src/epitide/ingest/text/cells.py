"""Cells as integer codes into one pool of distinct texts, so that each text is parsed once."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import polars as pl

from epitide.core.arrays import Bools, Floats, Ints
from epitide.ingest.text.vocabulary import MISSING_MARKS, Meaning, meaning
from epitide.ingest.wording import quoted

BLANK = 0
SAMPLE = 16
LONG_COLUMN = 50_000
# Statistical offices mark provisional, estimated and revised figures with a letter.
FOOTNOTE = r" [bepr]$|[(\[](?:[bepr]|note [0-9]+)[)\]]$"
INTEGER = r"^(0|-?[1-9][0-9]{0,8})$"
COLOUR_CODE = r"\x1b\[[0-9;]*m"
INVISIBLE = r"[\x00-\x08\x0e-\x1f\x7f\u{200b}\u{200e}\u{200f}\u{feff}]"


def _number_pattern(decimal: str, thousands: str) -> str:
    """Groups of three digits, or of two and then three as written in India."""
    grouped = (
        f"[1-9][0-9]{{0,2}}(?:[{thousands} '\u2019][0-9]{{2}})*(?:[{thousands} '\u2019][0-9]{{3}})+"
    )
    return f"^[+-]?(?:{grouped}|[0-9]*)(?:[{decimal}][0-9]*)?(?:[eE][+-]?[0-9]+)?$"


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct cleaned texts, blank first, and each one's value under both decimal marks."""

    texts: pl.Series
    with_point: Floats
    with_comma: Floats
    is_missing: Bools

    @cached_property
    def is_number(self) -> Bools:
        return ~(np.isnan(self.with_point) & np.isnan(self.with_comma))

    @classmethod
    def of(cls, raw: pl.Series) -> tuple[Pool, Ints]:
        """A pool of these texts, and each one's code in it."""
        texts = pl.concat([pl.Series([""]), raw.rename("")])
        worded = np.flatnonzero(texts.str.contains("[^0-9.]").to_numpy())
        cleaned = texts.scatter(
            worded,
            texts.gather(worded)
            .str.replace_all(f"{COLOUR_CODE}|{INVISIBLE}", "")
            .str.normalize("NFC")
            .str.replace_all(r"\s{2,}|[^\S ]", " ")
            .str.strip_chars()
            # Spreadsheets guard a code's leading zeros by writing it as a formula.
            .str.replace(r'^="(.*)"$', "${1}"),
        )
        codes = cleaned.rank("dense").to_numpy().astype(np.int32) - 1
        return cls._parsed(cleaned.gather(first_rows(codes))), codes[1:]

    @classmethod
    def with_integers(cls, raw: pl.Series, integers: Ints) -> tuple[Pool, Ints, Ints]:
        """A pool of texts and distinct integers, which need no parsing; and the codes of both."""
        pool, of_text = cls.of(raw)
        spelled = np.flatnonzero(pool.texts.str.contains(INTEGER).to_numpy())
        known = pool.with_point[spelled].astype(np.int64)
        order = np.argsort(known)
        nearest = np.searchsorted(known, integers, sorter=order)
        is_new = np.append(known[order], 2**40)[nearest] != integers
        of_integer = np.append(spelled[order], 0)[nearest].astype(np.int32)
        new = integers[is_new]
        of_integer[is_new] = len(pool.texts) + np.arange(len(new))
        longer = cls(
            pl.concat([pool.texts, pl.Series(new).cast(pl.String)], rechunk=True),
            np.concatenate([pool.with_point, new.astype(float)]),
            np.concatenate([pool.with_comma, new.astype(float)]),
            np.append(pool.is_missing, np.zeros(len(new), bool)),
        )
        return longer, of_text, of_integer

    @classmethod
    def _parsed(cls, texts: pl.Series) -> Pool:
        with_point = texts.cast(pl.Float64, strict=False).to_numpy().copy()
        with_comma = np.where(texts.str.contains(".", literal=True).to_numpy(), np.nan, with_point)
        maybe_grouped = texts.str.contains(r"^[+-]?[1-9][0-9]{0,2}\.[0-9]{3}$").to_numpy()
        rest = np.flatnonzero(np.isnan(with_point) | maybe_grouped)
        plain = texts.gather(rest).str.normalize("NFKC").str.to_lowercase()
        bare = plain.str.replace("^[\u2212\u2013]", "-").str.replace("^nil$", "0")
        bare = bare.str.replace(FOOTNOTE, "").str.strip_chars_end(" %*\u2020")
        for numbers, decimal, thousands in ((with_point, ".", ","), (with_comma, ",", ".")):
            fits = bare.str.contains(_number_pattern(decimal, thousands)).to_numpy()
            digits = bare.str.replace_all(f"[{thousands} '\u2019]", "").str.replace(",", ".")
            numbers[rest] = np.where(fits, digits.cast(pl.Float64, strict=False).to_numpy(), np.nan)
        is_missing = np.zeros(len(texts), bool)
        is_missing[rest] = plain.is_in(MISSING_MARKS).to_numpy()
        return cls(texts, with_point, with_comma, is_missing)


@dataclass(frozen=True, eq=False)
class Column:
    """A named run of cells. Its *levels* are its distinct codes.

    Attributes:
        origin: What messages call a column that was made by reshaping, and is not in the file.
        cycles: How often the `stored` codes repeat, as they do beside melted columns.
    """

    name: str
    stored: Ints
    pool: Pool
    origin: str | None = None
    cycles: int = 1

    @property
    def title(self) -> str:
        return self.origin or quoted(self.name)

    @classmethod
    def of_texts(cls, name: str, texts: Sequence[str], index: Ints) -> Column:
        pool, codes = Pool.of(pl.Series(texts, dtype=pl.String))
        return cls(name, codes[index], pool)

    @classmethod
    def of_numbers(cls, name: str, numbers: Floats) -> Column:
        found, index = np.unique(numbers, return_inverse=True)
        # An exponent shows that the point is a decimal point, whatever the file's is.
        spelled = ["" if np.isnan(n) else f"{n:.0f}" if n % 1 == 0 else f"{n:.12e}" for n in found]
        return cls.of_texts(name, spelled, index)

    def take(self, rows: Ints | Bools | slice) -> Self:
        is_all = isinstance(rows, slice) and rows == slice(None)
        return self if is_all else replace(self, stored=self.at(rows), cycles=1)

    @cached_property
    def codes(self) -> Ints:
        return self.stored if self.cycles == 1 else np.tile(self.stored, self.cycles)

    def at(self, rows: Ints | Bools | slice) -> Ints:
        """The codes of some rows."""
        if self.cycles == 1 or isinstance(rows, slice) or rows.dtype == bool:
            return self.codes[rows]
        return self.stored[rows % len(self.stored)]

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup.of([self.stored])

    @property
    def levels(self) -> Ints:
        return self._lookup.numbers

    @cached_property
    def index(self) -> Ints:
        """Each row's position in `levels`."""
        return self.by_row(np.arange(len(self.levels), dtype=np.int32))

    def by_row(self, of_level: np.ndarray) -> np.ndarray:
        """For each row, what `of_level` holds for its level."""
        found = self._lookup.mapping(of_level)(self.stored)
        return found if self.cycles == 1 else np.tile(found, self.cycles)

    @cached_property
    def once(self) -> Column:
        """The rows of one cycle."""
        return self if self.cycles == 1 else replace(self, cycles=1)

    @cached_property
    def texts(self) -> list[str]:
        """The text of each level."""
        return self.pool.texts.gather(self.levels).to_list()

    @cached_property
    def meaning(self) -> Meaning:
        return meaning(self.name)

    @cached_property
    def filled(self) -> Bools:
        """The rows that hold neither a blank nor a mark for a missing value."""
        return ~self.pool.is_missing.take(self.codes)

    @cached_property
    def number_share(self) -> float:
        is_number = self.pool.is_number[self.levels]
        if not is_number.any() or (is_number | self.pool.is_missing[self.levels]).all():
            return float(is_number.any())
        return np.count_nonzero(self.pool.is_number.take(self.codes)) / np.count_nonzero(
            self.filled
        )

    @cached_property
    def level_numbers(self) -> Floats:
        """The levels that are numbers, roughly: for telling columns apart, never for values."""
        numbers = np.fmax(self.pool.with_point[self.levels], self.pool.with_comma[self.levels])
        return numbers[np.isfinite(numbers)]

    @cached_property
    def is_whole(self) -> bool:
        return bool((self.level_numbers % 1 == 0).mean() > 0.8) if self.number_share else False

    @property
    def varies(self) -> bool:
        return len(self.levels) > 1

    def where(self, test: Callable[[str], object]) -> Bools:
        """The rows whose text passes a test."""
        return self.by_row(np.array([bool(test(text)) for text in self.texts], bool))

    def cell(self, row: int | np.integer) -> str:
        return self.pool.texts[int(self.stored[row % len(self.stored)])]

    @cached_property
    def sample(self) -> list[str]:
        """The texts of some evenly spaced filled rows."""
        codes, is_missing = self.stored, self.pool.is_missing
        codes = codes[~is_missing[codes]] if is_missing[self.levels].any() else codes
        return [self.pool.texts[code] for code in codes[:: len(codes) // SAMPLE | 1].tolist()]


@dataclass(frozen=True, eq=False)
class Lookup:
    """Sorted distinct integers, found and mapped in linear time where they are dense."""

    numbers: Ints
    low: int | None

    @classmethod
    def of(cls, parts: Sequence[Ints]) -> Lookup:
        room = 8 * sum(part.size for part in parts) + 1024
        if not (parts := [_without_runs(part) for part in parts if part.size]):
            return cls(np.zeros(0, np.int64), None)
        low, high = min(int(p.min()) for p in parts), max(int(p.max()) for p in parts)
        if high - low > room:
            return cls(np.unique(np.concatenate(parts, axis=None)), None)
        low = 0 if 0 <= low <= high <= room else low
        seen = np.zeros(high - low + 1, bool)
        for part in parts:
            seen[part - low if low else part] = True
        if seen.all() and max(-low, high) < 2**30:
            return cls(np.arange(low, high + 1, dtype=np.int32), low)
        return cls(np.flatnonzero(seen) + low, low)

    def mapping(self, values: np.ndarray) -> Callable[[Ints], np.ndarray]:
        """The function that takes each of the numbers to the value at its position."""
        if (low := self.low) is None:
            return lambda numbers: values[np.searchsorted(self.numbers, numbers)]
        table = np.empty(self.numbers[-1] - low + 1, values.dtype)
        table[self.numbers - low] = values

        def mapped(numbers: Ints) -> np.ndarray:
            if (starts := _run_starts(numbers)) is None:
                return table[numbers - low if low else numbers]
            return np.repeat(table[numbers[starts] - low], np.diff(starts, append=len(numbers)))

        return mapped


def _run_starts(numbers: Ints) -> Ints | None:
    """Where each run of equal numbers begins, if runs are long, as they are in a sorted file."""
    if numbers.ndim > 1 or len(numbers) < LONG_COLUMN:
        return None
    if (numbers[1::997] != numbers[:-1:997]).mean() > 0.05:
        return None
    return np.append(0, np.flatnonzero(numbers[1:] != numbers[:-1]) + 1)


def _without_runs(numbers: Ints) -> Ints:
    starts = _run_starts(numbers)
    return numbers if starts is None else numbers[starts]


def distinct(numbers: Ints) -> tuple[Ints, Ints]:
    """Sorted distinct integers, and each one's position among them."""
    found = Lookup.of([numbers])
    if found.low == 0 and found.numbers[-1] == len(found.numbers) - 1:
        return found.numbers, numbers.astype(np.int32, copy=False)
    return found.numbers, found.mapping(np.arange(len(found.numbers), dtype=np.int32))(numbers)


def groups(*keys: Ints) -> Ints:
    """Numbers the distinct combinations of integer keys from 0, in sorted order."""
    joint = keys[0]
    for key in keys[1:] if len(joint) else ():
        (low, span), (key_low, key_span) = _range(joint), _range(key)
        if span * key_span > 8 * len(joint):
            # Renumbering keeps the combined key dense, and far from overflow.
            joint, key = distinct(joint)[1], distinct(key)[1]
            (low, span), (key_low, key_span) = _range(joint), _range(key)
        kind = np.int32 if span * key_span < 2**31 else np.int64
        joint = np.multiply(joint - low if low else joint, key_span, dtype=kind, casting="unsafe")
        joint += key - key_low if key_low else key
    return distinct(joint)[1]


def _range(numbers: Ints) -> tuple[int, int]:
    low = int(numbers.min())
    return low, int(numbers.max()) - low + 1


def group_count(*keys: Ints) -> int:
    return int(groups(*keys).max(initial=-1)) + 1


def combinations(columns: Sequence[Column]) -> Ints:
    """`groups` of the columns' cells, for the rows of one cycle if they share one."""
    is_cyclic = len({column.cycles for column in columns}) == 1
    return groups(*((column.once if is_cyclic else column).index for column in columns))


def first_rows(group: Ints) -> Ints:
    """The first row of each group of `groups`."""
    rows = np.empty(int(group.max(initial=-1)) + 1, np.int64)
    # In a panel, every group has come by the end of the first period.
    if 16 * len(rows) < len(group) and group_count(top := group[: 4 * len(rows)]) == len(rows):
        group = top
    rows[group[::-1]] = np.arange(len(group))[::-1]
    return rows
