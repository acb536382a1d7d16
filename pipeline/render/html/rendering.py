"""Fill the templates. Every value is escaped, and its control characters are spelt out."""

import base64
import hashlib
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from pipeline.render.html import recipe
from pipeline.render.html.dialogue import write_dialogue
from pipeline.render.html.sheet import Sheet, unjudged
from pipeline.render.terminal.breakdown import FACET_TITLES
from pipeline.render.terminal.messages import plain
from pipeline.render.terminal.scores import score_notes, score_table
from storage.document import RELATIONS, Document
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
            score_table=scores and score_table(scores),
            score_notes=list(score_notes(scores)) if scores else [],
            facet_titles=FACET_TITLES,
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
    return template.render(sheet=unjudged(document), style=_asset("document.css"))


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
    environment.filters |= {"base64": _base64, "clock": _clock, "percent": lambda ratio: f"{100 * ratio:.2f}"}
    environment.globals |= {"recipe": recipe, "write_dialogue": write_dialogue, "relations": RELATIONS}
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
