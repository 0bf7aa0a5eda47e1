"""How fast SIRD is. Run `python -m benchmarks.sird.speed [--dynasir PYTHON]`."""

import argparse
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.common import EPITIDE, print_table, run_measured
from benchmarks.sird.countries import CASES, DEATHS, HORIZON, POPULATIONS, both_signals, countries
from benchmarks.sird.rolling import run_dynasir
from epitide.core.signal import Signal
from epitide.core.surveillance import Surveillance
from epitide.models.sird import Sird, published
from epitide.repair import repair

REPEATS = 15


def cpu_ms(work: Callable[..., object], *arguments: object) -> float:
    times = []
    for _ in range(REPEATS):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return 1000 * float(np.median(times))


def forecast(model: Sird, data: Surveillance) -> None:
    model.fit(repair(data)).forecast(HORIZON)


def repeated(data: Surveillance, times: int) -> Surveillance:
    cases, deaths = np.tile(both_signals(data), times)
    return replace(
        data,
        timeline=replace(data.timeline, length=cases.shape[1]),
        signal=Signal("cases", cases),
        companions={"deaths": Signal("deaths", deaths)},
        population=None,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dynasir", metavar="PYTHON")
    peer = parser.parse_args().dynasir
    world = countries().of_locations([0])
    times = {
        "`sird`": cpu_ms(forecast, Sird(), repair(world)),
        "`sird`, with repair of both signals": cpu_ms(forecast, Sird(), world),
        "`sird-paper`": cpu_ms(forecast, published(), repair(world)),
    }
    if peer:
        seconds = run_dynasir(peer, world, np.full(REPEATS, world.timeline.length))["seconds"]
        times["dynasir"] = 1000 * float(np.median(seconds))
    print_table(
        ("Fit and forecast the world, 1,143 days", "CPU ms", "Times faster than dynasir"),
        ((name, ms, times["dynasir"] / ms if peer else "") for name, ms in times.items()),
    )

    def everything(data: Surveillance) -> None:
        fitted = Sird().fit(repair(data))
        fitted.estimate()
        fitted.forecast(HORIZON)

    longer = [repeated(world, times) for times in (1, 4, 16)]
    print_table(
        ("Days", "Repair, rates and forecast, CPU ms"),
        ((data.timeline.length, cpu_ms(everything, data)) for data in longer),
    )
    files = (CASES, "--deaths", DEATHS, "--population", POPULATIONS, "--model", "sird")
    with tempfile.TemporaryDirectory() as folder:
        output = ("-o", Path(folder) / "result.parquet")
        runs = {
            "forecast": run_measured([*EPITIDE, "forecast", *files, "--horizon", HORIZON, *output]),
            "rates": run_measured([*EPITIDE, "rates", *files, *output]),
        }
    print_table(
        ("All 289 series, whole command", "Seconds", "Peak MB"),
        ((f"`epitide {verb}`", run.wall_s, run.peak_mb) for verb, run in runs.items()),
    )


if __name__ == "__main__":
    main()
