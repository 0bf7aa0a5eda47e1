"""What is slow to make and the same for every report, kept in the user's cache folder."""

from contextlib import suppress
from pathlib import Path

import platformdirs

from epitide.core.errors import InputError
from epitide.core.files import atomic_path


def recall(name: str) -> bytes | None:
    with suppress(OSError):
        return _path(name).read_bytes()


def keep(name: str, contents: bytes) -> None:
    """A folder that cannot be written costs only time."""
    with suppress(OSError, InputError), atomic_path(_path(name)) as scratch:
        scratch.write_bytes(contents)


def _path(name: str) -> Path:
    return Path(platformdirs.user_cache_dir("epitide")) / name
