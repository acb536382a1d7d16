"""Fill the templates. Every value is escaped, and its control characters are spelt out.

A task is shown by the template of its name, which has the macros `legend` and `show`.
"""

import base64
import hashlib
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from heads.metrics.catalogue import listed
from pipeline.render import score_tables
from pipeline.render.html import figure
from pipeline.render.html.transcript import write_transcript
from pipeline.render.terminal.messages import plain
from pipeline.render.views.svg import to_svg
from storage.document import Document
from workflows.flow.graph import trace_flow
from workflows.report.sheets import Sheet, unjudged

if TYPE_CHECKING:  # A notebook that shows one document needs no video library.
    from workflows.report.content import ReportContent

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(
    title: str, content: "ReportContent", *, failures: Sequence[str], players: Mapping[str, str] | None = None
) -> str:
    """`failures` has a line for each video that lacks frames, and `players` the address of each that is to play."""
    template = _environment().get_template("page.html")
    script = _asset("page.js")
    return template.render(
        title=title,
        sheets=content.sheets,
        scores=content.scores,
        differences=content.differences,
        seen=content.seen,
        labels=_label_numbers(content.sheets),
        thumbnails=content.thumbnails,
        warnings=content.warnings,
        failures=failures,
        players=players or {},
        style=_asset("document.css") + _asset("page.css"),
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
    )


def render_fragment(document: Document) -> str:
    """For a notebook: no script, no ids, and no style that applies outside it."""
    template = _environment().get_template("fragment.html")
    sheet = unjudged(document)
    return template.render(sheet=sheet, labels=_label_numbers([sheet]), style=_asset("document.css"))


def _label_numbers(sheets: Sequence[Sheet]) -> dict[str, int]:
    """The number of each label on the page, which decides its colour and its arrowhead."""
    labels = []
    for sheet in sheets:
        labels += [link.relation for link in sheet.text.links + sheet.predicted.links]
    return {label: number for number, label in enumerate(listed(labels))}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_as_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "clock": _clock}
    environment.globals |= {
        "drawing": figure,
        "tables": score_tables,
        "write_transcript": write_transcript,
        "draw_flow": _draw_flow,
        "class_key": _class_key,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _as_shown(value: object) -> object:
    """Every value of a template passes through here. A tenth of a pixel is exact enough."""
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0")
    if isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable():
        return plain(value).plain
    return value


def _draw_flow(document: Document) -> Markup | None:
    """The flow graph as SVG, if the links are a recipe's."""
    has_steps = any(mention.kind == "step" for mention in document.mentions)
    if not (has_steps and document.links):
        return None
    return Markup(to_svg(trace_flow(document, longest_history=0), inline=True))


def _class_key(facet: str, name: str) -> str:
    """One word, whatever the label, since the page's script reads a link's classes from a list parted by spaces."""
    return f"{facet}:{quote(name, safe='+', errors='surrogatepass')}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _clock(seconds: float) -> str:
    if not 0 <= seconds < math.inf:
        return f"{seconds:g}"
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"
