"""A backtest's folder. Its manifest says what the backtest was, and which files are its own."""

import hashlib
import json
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import polars as pl

from epitide.core.backtest import Backtest
from epitide.core.errors import InputError
from epitide.core.files import SCRATCH_SUFFIX, atomic_path
from epitide.evaluate.checkpoints import ORIGINS, Checkpoints
from epitide.output.tables import write_table

FORMAT_VERSION = 2
MANIFEST = "backtest.json"
LOCK = ".backtest.lock"
EARLIER = "earlier-release"
FILES = (
    "forecasts.parquet",
    "reference_forecasts.parquet",
    "scores.csv",
    "summary.csv",
    "summary_by_horizon.csv",
    "summary_by_location.csv",
    "failures.csv",
)
WEEK_FILE = "summary_by_week.csv"
ALL_FILES = (*FILES, WEEK_FILE)


@dataclass(frozen=True)
class BacktestFolder:
    path: Path

    @property
    def checkpoints(self) -> Checkpoints:
        return Checkpoints(self.path)

    @contextmanager
    def locked(self) -> Generator[None]:
        """Keep other backtests out. The system frees the lock even if the process is killed."""
        from filelock import FileLock, Timeout

        with ExitStack() as stack:
            try:
                self.path.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(self.path / LOCK, timeout=0))
            except Timeout:
                raise InputError(
                    f"Another backtest is writing to {self.path}. Wait for it, or give another "
                    "folder."
                ) from None
            except (FileExistsError, NotADirectoryError, PermissionError) as error:
                raise InputError(
                    f"Cannot write to {self.path}: {error.strerror}. Give another folder."
                ) from None
            # A process that is killed cannot remove the file it was writing.
            for folder in (self.path, self.path / ORIGINS):
                for leftover in folder.glob(f".*{SCRATCH_SUFFIX}*"):
                    leftover.unlink()
            yield

    def manifest(self) -> dict[str, Any]:
        """What the folder says of itself; nothing if no backtest has used it."""
        path = self.path / MANIFEST
        if not path.exists() and not self.checkpoints.saved():
            return {}
        try:
            stored = json.loads(path.read_text(encoding="utf-8"))
            version = stored["format_version"]
        except (OSError, ValueError, KeyError, TypeError):
            raise InputError(
                f"{path} is missing, damaged or not epitide's. Give another folder."
            ) from None
        if version not in (1, FORMAT_VERSION):
            raise InputError(f"{path} has format version {version}. Upgrade epitide to use it.")
        return stored

    def refuse_another(self, identity: Mapping[str, Any]) -> None:
        """Raise if the folder holds results of a backtest that differs in any of these."""
        stored = self.manifest()
        differing = [name for name, value in identity.items() if stored.get(name) != value]
        if differing and (stored.get("files") or self.checkpoints.saved()):
            raise InputError(
                f"{self.path} holds a backtest with different {' and '.join(differing)}, and "
                "results are never mixed. Give another folder, or delete this one."
            )

    def claim(self, identity: Mapping[str, Any]) -> None:
        """Start the folder, or check that what it holds came from the same data and settings."""
        self.refuse_another(identity)
        self._refuse_foreign_files()
        files = self.manifest().get("files", {})
        self._record({"format_version": FORMAT_VERSION, **identity, "files": files})

    def has_tables_of(self, backtest: Backtest) -> bool:
        if not all((self.path / name).is_file() for name in FILES):
            return False
        try:
            stored = pl.read_parquet(self.path / FILES[1], columns=["reference_date"], glob=False)
        except pl.exceptions.PolarsError:
            return False
        ours = backtest.tables.quantiles.filter(model=backtest.reference_model)
        return set(stored.to_series().unique()) == set(ours["reference_date"].unique())

    def set_aside(self) -> Path:
        """Move a backtest of format 1, whole, to a new folder inside this one."""
        names = (EARLIER if n == 1 else f"{EARLIER}-{n}" for n in count(1))
        aside = next(self.path / name for name in names if not (self.path / name).exists())
        aside.mkdir()
        # The manifest goes last, so that whatever a stop leaves behind is still known as old.
        for name in (*FILES, ORIGINS, MANIFEST):
            if (self.path / name).exists():
                (self.path / name).rename(aside / name)
        return aside

    def write(self, backtest: Backtest) -> None:
        self._refuse_foreign_files()
        manifest, drafts = self.manifest(), {}
        try:
            for name, table in _tables(backtest).items():
                drafts[name] = self.path / f".draft{SCRATCH_SUFFIX}.{name}"
                write_table(table, drafts[name])
            # Old and new both count as ours until all are in place, so a stop disowns neither.
            new = {name: [_digest(draft)] for name, draft in drafts.items()}
            both = {name: own + manifest["files"].get(name, []) for name, own in new.items()}
            self._record(manifest | {"files": both})
            for name, draft in drafts.items():
                draft.replace(self.path / name)
            self._record(manifest | {"files": new})
        finally:
            for draft in drafts.values():
                draft.unlink(missing_ok=True)

    def _refuse_foreign_files(self) -> None:
        ours = self.manifest().get("files", {})
        for name in ALL_FILES:
            path = self.path / name
            if path.exists() and not (path.is_file() and _digest(path) in ours.get(name, ())):
                raise InputError(
                    f"{path} is not as a backtest left it, and would be replaced. Move it, or "
                    "give another folder."
                )

    def _record(self, manifest: Mapping[str, Any]) -> None:
        with atomic_path(self.path / MANIFEST) as scratch:
            scratch.write_text(json.dumps(manifest, indent=2), encoding="utf-8")


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _tables(backtest: Backtest) -> dict[str, pl.DataFrame]:
    # Kept apart, so that the forecasts of one tested model can go straight into another scorer.
    is_reference = pl.col("model") == backtest.reference_model
    forecasts, failures = backtest.forecasts, backtest.failures
    tested, reference = forecasts.filter(~is_reference), forecasts.filter(is_reference)
    only_reference = tested.is_empty() and failures.filter(~is_reference).is_empty()
    tables = (
        reference if only_reference else tested,
        reference,
        backtest.scores,
        backtest.summary(),
        backtest.summary("horizon"),
        backtest.summary("location"),
        failures,
    )
    named: dict[str, pl.DataFrame] = dict(zip(FILES, tables, strict=True))
    if backtest.tables.week_scores is not None:
        named[WEEK_FILE] = backtest.by_week().summary("horizon").rename({"horizon": "week"})
    return named
