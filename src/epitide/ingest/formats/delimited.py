"""Text whose fields are separated by commas, semicolons, tabs, bars or spaces."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, zip_longest

import numpy as np
import polars as pl

from epitide.core.errors import InputError
from epitide.ingest.formats.grid import TABLE_ERRORS, Grid, coded
from epitide.ingest.limits import check_limit
from epitide.ingest.text.cells import INTEGER

SEPARATORS = "\t;,|"
SAMPLE_BYTES = 1 << 18
SAMPLE_ROWS = 200
HEAD_BYTES = 1 << 15
# A block fits the processor's cache, but gives each column enough work to be worth setting up.
BLOCK_BYTES, COLUMN_BYTES = 1 << 22, 1 << 12
TYPED_ROWS = 24
NEXT_ROW = re.compile(rb"\n(?=[^\n])")


def delimited_grid(name: str, text: bytes) -> Grid:
    """`text` is UTF-8."""
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    rows = _line_count(text)
    check_limit(name, "rows", rows)
    head = text[: text.find(b"\n", SAMPLE_BYTES) + 1 or None].decode()
    separator, widths = _separator(head)
    check_limit(name, "columns", max(widths, default=0))
    # The spare column shows up a longer row further down.
    width = max(widths, default=0) + 1
    check_limit(name, "cells", rows * width)
    if separator == " ":
        text = re.sub(rb"(?m)^ +| +$|(?<= ) +", b"", text)
    elif f'{separator} "' in head or f'" {separator}' in head or '" \n' in head:
        edge = re.escape(separator)
        text = re.sub(f'(?m)(^|{edge}) *("(?:[^"]|"")*") *(?={edge}|$)'.encode(), rb"\1\2", text)
    # A quote that never opens a field is an inch mark or a typing slip.
    openings = (f'{separator}"'.encode(), b'\n"')
    is_quoted = b'"' in text and (text.startswith(b'"') or any(mark in text for mark in openings))
    try:
        grid = coded(_parsed(text, separator, width, is_quoted), width, rows)
    except TABLE_ERRORS:
        lines = enumerate(io.BytesIO(text), 1)
        line = next((f", line {n:,}" for n, line in lines if line.count(b'"') % 2), "")
        raise InputError(
            f"{name}{line}: a quotation mark is unclosed or out of place, so the file is cut off "
            "or damaged. Correct it, or download the file again."
        ) from None
    _refuse_cut_line(name, text[text.rfind(b"\n") + 1 :].decode(), separator, widths, rows)
    return replace(grid, separator=separator, widths=widths)


def _line_count(text: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    blocks = np.array_split(np.frombuffer(text, np.uint8), len(text) // BLOCK_BYTES + 1)
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks) + 1


def _parsed(text: bytes, separator: str, width: int, is_quoted: bool) -> Iterator[pl.DataFrame]:
    """Blocks of rows. Below a long file's head, counts are read as integers, which is faster."""
    parse = partial(
        pl.read_csv,
        has_header=False,
        separator=separator,
        quote_char='"' if is_quoted else None,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )
    as_text = dict.fromkeys(map(str, range(width)), pl.String)
    if len(text) < 16 * HEAD_BYTES:
        yield parse(text, schema=as_text)
        return
    with_counts = as_text | dict.fromkeys(
        map(str, _count_columns(text, separator, width)), pl.Int32
    )
    blocks = _blocks(text, max(BLOCK_BYTES, COLUMN_BYTES * width), is_quoted)
    yield parse(next(blocks), schema=as_text)
    for block in blocks:
        try:
            yield parse(block, schema=with_counts)
        except TABLE_ERRORS:
            yield parse(block, schema=as_text)


def _blocks(text: bytes, block_bytes: int, is_quoted: bool) -> Iterator[bytes]:
    """The head and then longer pieces, each opening with a row that is not blank."""
    start, size = 0, HEAD_BYTES
    while start < len(text):
        found = NEXT_ROW.search(text, start + size)
        block = text[start : found.end() if found else None]
        if found and is_quoted and block.count(b'"') % 2:
            size = 2 * len(block)
        else:
            yield block
            start, size = start + len(block), block_bytes


def _count_columns(text: bytes, separator: str, width: int) -> list[int]:
    offsets = range(HEAD_BYTES, len(text) - HEAD_BYTES, len(text) // TYPED_ROWS)
    starts = [text.find(b"\n", offset) + 1 for offset in offsets]
    lines = b"\n".join(text[start : text.find(b"\n", start)] for start in starts)
    columns = zip_longest(*_split(lines.decode(errors="ignore"), separator), fillvalue="")
    return [number for number, cells in enumerate(islice(columns, width)) if _are_counts(cells)]


def _are_counts(cells: Sequence[str]) -> bool:
    """Figures of one length may be codes, which would lose any leading zeros."""
    filled = list(filter(None, cells))
    lengths = set(map(len, filled))
    return (len(lengths) > 1 or lengths == {1}) and all(map(re.compile(INTEGER).match, filled))


def _split(text: str, separator: str) -> list[list[str]]:
    rows = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    try:
        return list(islice(rows, SAMPLE_ROWS))
    except csv.Error:
        return []


def _separator(head: str) -> tuple[str, list[int]]:
    """The separator that leaves the most fields that are whole numbers or dates."""

    def merit(rows: list[list[str]]) -> tuple[int, int]:
        sample = [cell for row in rows[:: max(len(rows) // 20, 1)] for cell in row[:40]]
        clean = sum(bool(re.fullmatch(r"[-+]?\d[\d.,/ :TW-]*", cell)) for cell in sample)
        return clean, sum(len(row) > 1 for row in rows)

    splits = {mark: _split(head, mark) for mark in SEPARATORS if mark in head}
    if not splits and not re.search(r"\d:\d\d", head):
        spaced = _split(re.sub(r"(?m) +$", "", head), " ")
        if len({len(row) for row in spaced[:-1] if row}) == 1:
            splits[" "] = spaced
    splits = splits or {",": _split(head, ",")}
    best = max(splits, key=lambda mark: merit(splits[mark]))
    return best, [len(row) for row in splits[best]]


def _refuse_cut_line(name: str, last: str, separator: str, widths: list[int], line: int) -> None:
    usual = set(widths[len(widths) // 2 : len(widths) - (line <= SAMPLE_ROWS)]) - {0}
    fields = [len(row) for row in _split(last, separator)]
    if len(usual) != 1 or not fields or fields[0] >= min(usual) or last.count('"') % 2:
        return
    if (fields[0] > 1 and re.search(r"\d", last)) or re.fullmatch(r"[\d/.-]+", last):
        is_footnote = re.match(r"[^\d\"]+:|[*#]", last)
        if not is_footnote:
            raise InputError(
                f"{name}, line {line:,}: the last line has {fields[0]} of {min(usual)} fields, so "
                "the file looks cut off. Download it again, or delete that line."
            )
