"""The script that draws charts in a page, with the notices that its licences require."""

from importlib.metadata import version
from importlib.resources import files

from epitide.output import cache


def vega_script() -> str:
    """Vega, Vega-Lite and Vega-Embed, for a `<script type="module">`."""
    notices = (files("epitide.output.charts") / "licences.txt").read_text("utf-8")
    return f"/*!\n{notices}*/\n{_bundle()}"


def _bundle() -> str:
    """Bundling takes two seconds, so the result is cached."""
    name = f"vega-{version('vl-convert-python')}.js"
    if cached := cache.recall(name):
        return cached.decode()
    import vl_convert

    script = vl_convert.javascript_bundle()  # pyright: ignore[reportCallIssue]
    cache.keep(name, script.encode())
    return script
