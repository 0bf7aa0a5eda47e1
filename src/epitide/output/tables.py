"""Tables on disk: exact for programs, or made safe for a spreadsheet."""

from functools import partial
from pathlib import Path

import polars as pl

from epitide.core.errors import InputError
from epitide.core.files import atomic_path

FORMATS = (".csv", ".parquet", ".json")
# A spreadsheet runs a cell that starts with one of these signs, also after blanks.
_FORMULA_START = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001


def table_format(path: str | Path) -> str:
    """The extension of `path` if it is one of `FORMATS`. Call it before long work."""
    extension = Path(path).suffix.lower()
    if extension not in FORMATS:
        raise InputError(
            f"Cannot tell how to write {path}. End the name with .csv, .parquet or .json."
        )
    return extension


def write_table(frame: pl.DataFrame, path: str | Path) -> None:
    """Write CSV, Parquet or JSON (a list of rows) by extension: all of it, or nothing."""
    # Estimates hardly compress, so higher levels only take longer.
    parquet = partial(frame.write_parquet, compression="zstd", compression_level=1)
    writers = {".csv": frame.write_csv, ".parquet": parquet, ".json": frame.write_json}
    write = writers[table_format(path)]
    with atomic_path(Path(path)) as scratch:
        try:
            write(scratch)
        except pl.exceptions.ComputeError as error:
            # This is how polars reports a full disk when it writes Parquet.
            if "os error" not in str(error):
                raise
            raise OSError(f"Cannot write {path}: {error}") from None


def write_spreadsheet_csv(frame: pl.DataFrame, path: Path) -> None:
    """Write a CSV for people to open: text that looks like a formula gets a leading apostrophe.

    The byte-order mark makes Excel read accents as UTF-8.
    """
    texts = (column for column in frame if column.dtype == pl.String)
    # Names repeat on many rows, and hardly any needs the guard.
    risky = [c.name for c in texts if c.unique().str.contains(_FORMULA_START).any()]
    text = pl.selectors.by_name(risky).str.replace(_FORMULA_START, "'${1}")
    with atomic_path(path) as scratch:
        frame.with_columns(text).write_csv(scratch, include_bom=True)
