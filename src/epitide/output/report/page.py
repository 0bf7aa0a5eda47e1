"""The report as one HTML file that needs nothing else."""

from collections import defaultdict
from functools import partial
from importlib.resources import files
from typing import Any

import jinja2
from jinja2.bccache import Bucket

from epitide import __version__
from epitide.core.progress import track
from epitide.core.timeline import Timeline
from epitide.core.wording import counted, listed
from epitide.output import cache
from epitide.output.charts.keys import Key
from epitide.output.charts.library import vega_script
from epitide.output.charts.spec import CONFIG, drawing
from epitide.output.labels import name_of, signal_name, source_lines, week_or_month
from epitide.output.outlook import adds_up
from epitide.output.report import methods, sparkline, story, verdicts, wording
from epitide.output.report.digest import Digest
from epitide.output.report.findings import Findings
from epitide.output.report.page_charts import chart_ranges, drawing_name, report_charts, shown_rates
from epitide.output.report.places import places

WORDING_FILTERS = (
    *("when", "number", "ratio", "chance", "chances", "share", "signed"),
    *("doubling_time", "skill_words", "spoken_dates"),
)
# They share one scope, in this order.
SCRIPTS = ("common.js", "charts.js", "readout.js", "table.js", "navigation.js")


def render_page(digest: Digest, downloads: dict[str, str]) -> str:
    """`downloads` describes the CSV files that will lie beside the page, by name."""
    findings, voice = digest.findings, digest.voice
    data, timeline = findings.data, findings.data.timeline
    assets = files(__package__ or __name__) / "templates"
    weekly = digest.weekly_forecast
    environment = _environment()
    environment.filters |= {
        name: getattr(voice, name) for name in ("amount", "observed", "change", "period", "during")
    }
    # As globals they reach the macros too.
    environment.globals |= _trust(digest) | {
        "findings": findings,
        "data": data,
        "timeline": timeline,
        "voice": voice,
        "name_of": partial(name_of, data),
        "signal": signal_name(data),
        "unit": week_or_month(timeline)[0],
        "adds_up": adds_up(data),
        "rt_name": "Local Rt" if findings.case_trend else "Rt",
        "noun": "place" if data.grouping is None else "group",
        "places": list(track(places(digest), "Charts", len(data.locations))),
        "last_week_ahead": weekly and timeline.label(weekly.timeline.last_day),
        "has_threshold": digest.exceedance is not None,
        "changes": digest.changes,
        "rates": [(rates, shown_rates(rates)) for rates in findings.rates],
        "notes": findings.all_notes(),
        "failed": _failed(findings),
        "methods": methods,
        "ranges": chart_ranges(findings),
        "report_charts": report_charts(findings),
        "downloads": downloads,
        "settings": {
            "drawings": _drawings(findings),
            "keyLabels": {key.name: key.label for key in Key},
            "source": source_lines(data),
        },
        "style": (assets / "page.css").read_text("utf-8"),
        "script": "\n".join((assets / name).read_text("utf-8") for name in SCRIPTS),
        "vega": vega_script(),
    }
    return environment.get_template("page.html").render()


def _trust(digest: Digest) -> dict[str, Any]:
    skill, backtest = next(digest.skill().iter_rows(named=True), None), digest.backtest
    ahead = sorted(digest.skill("horizon").iter_rows(named=True), key=lambda row: row["horizon"])
    return {
        "skill": skill,
        "doubt": skill
        and wording.doubt(skill["relative_wis"], skill["coverage_95"], skill["tasks"]),
        "skill_ahead": ahead,
        "origins": sorted(set(backtest.scores["reference_date"])) if backtest else [],
    }


def _failed(findings: Findings) -> dict[tuple[str, str], list[str]]:
    """The names of the places that lack a part, by that part and the reason."""
    data = findings.data
    failed: dict[tuple[str, str], list[str]] = defaultdict(list)
    for location, part, reason in findings.failures():
        failed[part, reason].append(name_of(data, location))
    return failed


def _drawings(findings: Findings) -> dict[str, Any]:
    timeline = findings.data.timeline
    timelines = [timeline]
    if findings.cases is not None:
        # Stacked curves go by the day whatever the cadence, and delays by numbered days.
        timelines += [Timeline(0, 1, dated=timeline.dated), Timeline(0, 1, dated=False)]
    return {drawing_name(each): drawing(each) | {"config": CONFIG} for each in timelines}


class _CompiledTemplates(jinja2.BytecodeCache):
    """Compiling takes longer than rendering 50 places. Jinja notices a changed source."""

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(cache.recall(self._name(bucket)) or b"")

    def dump_bytecode(self, bucket: Bucket) -> None:
        cache.keep(self._name(bucket), bucket.bytecode_to_string())

    def _name(self, bucket: Bucket) -> str:
        return f"templates/{__version__}-{bucket.key}"


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("epitide.output.report"),
        bytecode_cache=_CompiledTemplates(),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    environment.filters |= {name: getattr(wording, name) for name in WORDING_FILTERS}
    environment.filters |= {"counted": counted, "listed": listed}
    environment.filters["sort_key"] = lambda value: "" if value is None else f"{value:.6g}"
    environment.globals |= {
        "wording": wording,
        "verdicts": verdicts,
        "story": story,
        "sparkline": sparkline,
        "version": __version__,
    }
    return environment
