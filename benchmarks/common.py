"""What the benchmarks share: where the data lie, timing a process, and printing a table."""

import os
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

SHARED = Path(os.environ.get("EPITIDE_SHARED", Path(__file__).resolve().parents[2] / "shared"))
EPITIDE = (sys.executable, "-m", "epitide")
# Installed code is compiled once. Without this, some shells would compile it in every run.
AS_INSTALLED = {"PYTHONDONTWRITEBYTECODE": ""}


@dataclass(frozen=True)
class Measured:
    wall_s: float
    cpu_s: float
    peak_mb: float
    stdout: str


# A child's peak memory counts its parent's at the fork, so a small launcher stands between.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
print("\\n", wall, cpu, usage.ru_maxrss / 1024, file=sys.stderr)
sys.exit(status != 0)
"""


def run_measured(command: Sequence[object], env: Mapping[str, str] | None = None) -> Measured:
    """Run a whole process, which must succeed. Needs Linux, for the child's own resource use."""
    done = subprocess.run(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | AS_INSTALLED | (env or {}),
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    wall, cpu, peak = map(float, done.stderr.split()[-3:])
    return Measured(wall, cpu, peak, done.stdout)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, printed as its rows arrive."""

    def cell(value: object) -> str:
        if not isinstance(value, float):
            return str(value)
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"

    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(cell, row))} |", flush=True)
