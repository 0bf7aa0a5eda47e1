"""Every verb and model, through the command line and the API, on three sizes; then the peers.

    python -m benchmarks.speed [--peer-python PYTHON] [--release SRC] [--only verbs peers ...]

PYTHON has statsforecast (forecast/peers.txt). EpiEstim is timed if Rscript is on the PATH.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

import epitide
from benchmarks.common import EPITIDE, SHARED, Measured, print_table, run_measured
from benchmarks.delays.outbreaks import DISEASES, growing_list
from benchmarks.hub.layout import empty_hub, time_series
from benchmarks.rt.speed import MEAN_DAYS, SD_DAYS, epiestim, write_waves

REPEATS = 3
SIZES = {"50 x 400": (50, 400), "500 x 400": (500, 400), "50 x 4,000": (50, 4000)}
INTERVAL = {"generation_mean": MEAN_DAYS, "generation_sd": SD_DAYS}
GENERATION = ("--generation-mean", MEAN_DAYS, "--generation-sd", SD_DAYS)
FLUSIGHT = SHARED / "data/flusight/target-hospital-admissions_2025-01-15.csv"
FORECASTERS = ("ensemble", "pretrained", "baseline", "climatology", "renewal", "epinode", "sird")
JOBS: list[tuple[str, Mapping[str, object]]] = [
    ("inspect", {}),
    ("nowcast", {}),
    *(("rt", {"model": model} | INTERVAL) for model in ("cirl", "cori")),
    *(("forecast", {"model": model} | INTERVAL) for model in FORECASTERS),
    *(("rates", {"model": model} | INTERVAL) for model in ("epinode", "sird")),
    ("fit", INTERVAL),
    ("scenario", {"change": -20} | INTERVAL),
    ("backtest", {"origins": 4} | INTERVAL),
    ("report", INTERVAL),
]
ROUND, HUB_MODELS = "2025-01-18", ("Hub-baseline", "Team-a", "Team-b", "Team-c")
COMPARED = ["Job", "Seconds", "MB", "Peer", "Its time", "Its MB", "Times as fast"]
OUTPUTS = {"backtest": "", "report": "", "fit": "fit.safetensors"}
API_CALL = """
import json, sys, time, epitide
from operator import attrgetter
verb, (sources, options) = attrgetter(sys.argv[1])(epitide), json.loads(sys.argv[2])
wall, cpu = time.perf_counter(), time.process_time()
verb(*sources, **options)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


@dataclass(frozen=True)
class Timer:
    scratch: Path
    by_cpu: bool

    def cell(
        self, verb: str, sources: list[Path], options: Mapping[str, object], output: str | None
    ) -> str:
        """The command's seconds, those of the call in Python, and the command's memory."""
        flags = [word for k, v in options.items() for word in (f"--{k.replace('_', '-')}", v)]
        flags += [] if output is None else ["-o", self.scratch / "out" / output]
        run = run_measured([*EPITIDE, *verb.split(), *sources, *flags])
        shutil.rmtree(self.scratch / "out", ignore_errors=True)
        name = "read" if verb == "inspect" else verb.replace(" ", ".")
        if verb.startswith("hub") and output is not None:
            options = {**options, "output": self.scratch / "api" / verb}  # Or it writes to the hub.
        call = [name, json.dumps([sources, options], default=str)]
        api = run_measured([sys.executable, "-c", API_CALL, *call]).stdout.split()[self.by_cpu - 2]
        shutil.rmtree(self.scratch / "api", ignore_errors=True)
        seconds = run.cpu_s if self.by_cpu else run.wall_s
        return f"{seconds:.1f} / {float(api):.2f} s, {run.peak_mb:.0f} MB"


def second_run(command: list[object], scratch: Path) -> Measured:
    run_measured(command)
    shutil.rmtree(scratch / "out", ignore_errors=True)
    return run_measured(command)


def verbs(timer: Timer) -> Iterator[list[object]]:
    files = [
        write_waves(timer.scratch / f"{n}.csv", *size) for n, size in enumerate(SIZES.values())
    ]
    for verb, options in JOBS:
        name = ", ".join(f"`{word}`" for word in (verb, options.get("model")) if word)
        output = OUTPUTS.get(verb, "table.parquet")
        yield [name, *(timer.cell(verb, [path], options, output) for path in files)]
    sizes = ({"model": "sirs", "locations": n, "days": days} for n, days in SIZES.values())
    yield ["`simulate`", *(timer.cell("simulate", [], size, "table.parquet") for size in sizes)]


def lists_and_hubs(timer: Timer) -> Iterator[list[object]]:
    lists = [write_line_list(timer.scratch, cases) for cases in (3000, 30_000)]
    for verb, options, output in (
        ("delays", {}, "table.csv"),
        ("report", {"location": "district", "disease": "ebola"}, ""),
    ):
        cells = (timer.cell(verb, [path], options, output) for path in lists)
        yield [f"`{verb}`, 3,000 cases in 15 districts", *cells]
    hubs = [write_hub(timer.scratch, places) for places in (50, 500)]
    for verb in ("submit", "validate", "score", "ensemble"):
        cells = []
        for hub, submission in hubs:
            sources = {"submit": [hub / "target-data/time-series.csv"], "validate": [submission]}
            is_writing = verb in ("submit", "ensemble")
            own = {"model_id": "Team-new", "reference_date": ROUND} if is_writing else {}
            output = "" if is_writing else None
            cells.append(
                timer.cell(f"hub {verb}", sources.get(verb, []), {"hub": hub} | own, output)
            )
        yield [f"`hub {verb}`, one round of 50 places", *cells]


def write_line_list(scratch: Path, count: int) -> Path:
    rng = np.random.default_rng(0)
    cases = growing_list(DISEASES["slow and severe"], rng, count)
    districts = rng.integers(0, count // 200, cases.height)
    named = pl.Series("district", [f"District {number}" for number in districts])
    cases.with_columns(named).write_csv(path := scratch / f"list-{count}.csv")
    return path


def write_hub(scratch: Path, places: int) -> tuple[Path, Path]:
    """FluSight's rules for other places, with four models' files for one round; and one file."""
    hub = empty_hub(scratch / f"hub-{places}")
    codes = [f"P{number}" for number in range(places)]
    rules = json.loads((path := hub / "hub-config/tasks.json").read_text())
    for task in (task for each in rules["rounds"] for task in each["model_tasks"]):
        task["task_ids"]["location"] = {"required": None, "optional": codes}
    path.write_text(json.dumps(rules))
    people = pl.DataFrame({"location": codes, "location_name": codes, "population": 5_000_000})
    people.write_csv(hub / "auxiliary-data/locations.csv")
    states = time_series("truth").remove(location="US").partition_by("location")
    copies = (states[n % len(states)].with_columns(location=pl.lit(c)) for n, c in enumerate(codes))
    (hub / "target-data").mkdir()
    pl.concat(copies).write_csv(source := hub / "target-data/time-series.csv")
    files = [hub / f"model-output/{model}/{ROUND}-{model}.csv" for model in HUB_MODELS]
    epitide.hub.submit(
        source, hub=hub, model_id=HUB_MODELS[0], reference_date=ROUND, output=files[0].parent
    )
    for copy in files[1:]:
        copy.parent.mkdir()
        copy.hardlink_to(files[0])
    return hub, files[0]


def peers(scratch: Path, python: str | None) -> Iterator[list[object]]:
    def row(job: str, ours: list[object], name: str, peer: Measured) -> list[object]:
        command = [*EPITIDE, *ours, "-o", scratch / "out/table.csv"]
        warm = _middle([second_run(command, scratch) for _ in range(REPEATS)])
        times = [warm.wall_s, warm.peak_mb, name, peer.wall_s, peer.peak_mb]
        return [job, *times, peer.wall_s / warm.wall_s]

    for series in (1, 1000) if shutil.which("Rscript") else ():
        path = write_waves(scratch / "rt.csv", series, 120)
        yield row(
            f"rt, {series:,} x 120 days", ["rt", path, *GENERATION], "EpiEstim", epiestim(path)
        )
    if python:
        path = FLUSIGHT
        command = [python, Path(__file__).parent / "forecast/peers.py", "round", path]
        peer = _middle([run_measured(command) for _ in range(REPEATS)])
        yield row("forecast, a FluSight round", ["forecast", path], "AutoARIMA", peer)


def _middle(runs: list[Measured]) -> Measured:
    return sorted(runs, key=lambda run: run.wall_s)[len(runs) // 2]


def counties(scratch: Path) -> Iterator[list[object]]:
    path = write_waves(scratch / "counties.csv", 3300, 1100)
    for verb, output in (("rt", "t.parquet"), ("forecast", "t.parquet"), ("report", "report")):
        command = [*EPITIDE, verb, path, *GENERATION, "-o", scratch / output]
        run = _middle([run_measured(command) for _ in range(REPEATS)])
        yield [f"`{verb}`", run.wall_s, run.peak_mb]


def against_release(scratch: Path, source: Path) -> Iterator[list[object]]:
    """The same commands with another checkout's `src` on the path."""

    def weekly(places: int, weeks: int) -> Path:
        path = scratch / f"weekly-{weeks}.csv"
        simulation = epitide.simulate("sirs", locations=places, days=7 * weeks, weekly=True, seed=7)
        simulation.to_frame().write_csv(path)
        return path

    jobs = {
        "A weekly round of 53 places": ["forecast", FLUSIGHT],
        "A forecast on 12 years of weeks, 50 places": ["forecast", weekly(50, 626)],
        "A default backtest of 50 places x 520 weeks": ["backtest", weekly(50, 520)],
        "The FluSight report": ["report", FLUSIGHT, "--disease", "influenza"],
        "A report of 50 places x 1,500 weeks": ["report", weekly(50, 1500), *GENERATION],
    }
    for name, words in jobs.items():
        runs = []
        # The first round of each fills the caches that an installation has after its first use.
        for env in ({}, {"PYTHONPATH": str(source)}) * (1 + REPEATS if FLUSIGHT in words else 1):
            shutil.rmtree(scratch / "out", ignore_errors=True)
            output = scratch / "out" / ("table.csv" if words[0] == "forecast" else "")
            runs.append(run_measured([*EPITIDE, *words, "-o", output], env))
        ours, theirs = (_middle(runs[side::2][-REPEATS:]) for side in (0, 1))
        yield [
            name,
            ours.wall_s,
            ours.peak_mb,
            "epitide 0.1.0",
            theirs.wall_s,
            theirs.peak_mb,
            theirs.wall_s / ours.wall_s,
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python")
    parser.add_argument("--release", type=Path, help="the src folder of an earlier release")
    parser.add_argument(
        "--only", nargs="+", default=["verbs", "others", "peers", "counties", "release"]
    )
    parser.add_argument("--cpu", action="store_true", help="time verbs by CPU, on a busy computer")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        timer = Timer(scratch, arguments.cpu)
        tables = {
            "verbs": (["Verb and model", *SIZES], verbs(timer)),
            "others": (["Verb and input", "That input", "Ten times it"], lists_and_hubs(timer)),
            "peers": (
                COMPARED,
                peers(scratch, arguments.peer_python),
            ),
            "counties": (["3,300 places x 1,100 days", "Seconds", "MB"], counties(scratch)),
            "release": (
                COMPARED,
                against_release(scratch, arguments.release) if arguments.release else [],
            ),
        }
        for name in arguments.only:
            print_table(*tables[name])


if __name__ == "__main__":
    main()
