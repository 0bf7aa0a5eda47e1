"""Each format as a grid of coded cells. The contents decide which, since extensions mislead."""

import re

from epitide.core.errors import InputError
from epitide.ingest.formats.delimited import delimited_grid
from epitide.ingest.formats.frames import as_polars, frame_grid, parquet_grid
from epitide.ingest.formats.grid import Grid
from epitide.ingest.formats.records import json_grid
from epitide.ingest.formats.workbooks import is_workbook, sheet_grids
from epitide.ingest.wording import Notes, quoted

__all__ = ["Grid", "as_polars", "file_grid", "frame_grid", "is_workbook", "sheet_grids"]

# With cp1251 among them, a lone accented letter in cp1252 is often taken for Cyrillic.
ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252", "cp932", "cp949", "gb18030"]


def file_grid(name: str, data: bytes, encoding: str | None, notes: Notes) -> Grid:
    """Any file but a workbook."""
    if data.startswith(b"PAR1"):
        return parquet_grid(name, data)
    text = _as_utf8(name, data, encoding, notes)
    start = text[:1024].decode(errors="ignore").lstrip()
    if not start and not text.strip():
        raise InputError(f"{name} is empty. Export or download it again.")
    if re.match(r"<[!?a-zA-Z]|%PDF", start):
        raise InputError(
            f"{name} is a web page, XML or PDF, not a table. Download the data as CSV or Excel."
        )
    if re.match(r'\{\s*"|\[\s*[{\]]', start):
        return json_grid(name, text.decode())
    return delimited_grid(name, text)


def _as_utf8(name: str, data: bytes, asked: str | None, notes: Notes) -> bytes:
    if not asked and data.isascii() and b"\0" not in data:
        return data
    # Imported here, since it takes longer to load than most files take to read.
    import chardet

    judged = len(data) + 1
    encoding = (
        asked or chardet.detect(data, max_bytes=judged, include_encodings=ENCODINGS)["encoding"]
    )
    if encoding is None:
        raise InputError(
            f"{name} is not a table in a known format or text encoding. Save it as CSV (UTF-8), "
            "Excel or Parquet, or pass --encoding, such as --encoding cp1251."
        )
    if not (asked or encoding.lower().startswith(("ascii", "utf"))):
        notes.inferred(f"The text is read as {encoding}. If names look wrong, pass --encoding.")
    try:
        return data.decode(encoding).removeprefix("\ufeff").encode()
    except (LookupError, UnicodeError):
        raise InputError(
            f"{name} cannot be read as {quoted(encoding)}. Pass another --encoding."
        ) from None
