"""Fill the templates. Every value is escaped, and its control characters are spelt out.

A task is shown by the template that is named as its annotation, which has the macros `legend` and `show`.
"""

import base64
import hashlib
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from heads.metrics.catalogue import listed
from pipeline.render import score_tables
from pipeline.render.html import figure
from pipeline.render.html.sheet import Sheet, class_key, unjudged
from pipeline.render.html.transcript import write_transcript
from pipeline.render.terminal.messages import plain
from storage.document import Document
from workflows.score import ScoreReport

if TYPE_CHECKING:
    from workflows.thumbnails import Thumbnails

_TEMPLATES = Path(__file__).with_name("templates")


def render_page(
    title: str,
    sheets: Sequence[Sheet],
    *,
    scores: ScoreReport | None,
    thumbnails: "Thumbnails",
    warnings: Sequence[str],
    failures: Sequence[str],
) -> str:
    script = _asset("page.js")
    return (
        _environment()
        .get_template("page.html")
        .render(
            title=title,
            sheets=sheets,
            scores=scores,
            labels=_labels(sheets),
            thumbnails=thumbnails,
            warnings=warnings,
            failures=failures,
            style=_asset("document.css") + _asset("page.css"),
            script=script,
            script_digest=_base64(hashlib.sha256(script.encode()).digest()),
        )
    )


def render_fragment(document: Document) -> str:
    """For a notebook: no script, no ids, and no style that applies outside it."""
    template = _environment().get_template("fragment.html")
    sheet = unjudged(document)
    return template.render(sheet=sheet, labels=_labels([sheet]), style=_asset("document.css"))


def _labels(sheets: Sequence[Sheet]) -> dict[str, int]:
    """The number of each label on the page, which decides its colour and its arrowhead."""
    documents = [document for sheet in sheets for document in (sheet.text, sheet.predicted)]
    return {label: index for index, label in enumerate(listed(x.relation for each in documents for x in each.links))}


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_finish,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"base64": _base64, "clock": _clock}
    environment.globals |= {
        "drawing": figure,
        "tables": score_tables,
        "write_transcript": write_transcript,
        "class_key": class_key,
    }
    return environment


def _asset(name: str) -> Markup:
    return Markup((_TEMPLATES / name).read_text(encoding="utf-8"))


def _finish(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.1f}".removesuffix(".0")
    is_doubtful = isinstance(value, str) and not isinstance(value, Markup) and not value.isprintable()
    return plain(str(value)).plain if is_doubtful else value


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _clock(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(int(seconds), 60)) if 0 <= seconds < math.inf else f"{seconds:g}"
