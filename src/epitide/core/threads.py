"""Keeping linear algebra on one thread."""

import sys
from collections.abc import Generator
from contextlib import contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController


@contextmanager
def one_thread() -> Generator[None]:
    """A block, or a decorator. Our matrices are small, so further threads only wait for each other:
    ten times as long on a busy computer. How a product rounds also depends on their number.
    """
    with _libraries(len(sys.modules)).limit(limits=1, user_api="blas"):
        yield


@lru_cache(maxsize=1)
def _libraries(module_count: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import can add one."""
    return ThreadpoolController()
