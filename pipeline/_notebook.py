"""Let documents show themselves in a notebook. The templates load only when the first one is shown."""

from typing import Any


def display_documents_as_html() -> None:
    """`storage` knows nothing of HTML, so its `Document` gets the method from here."""
    from storage.document import Document

    Document._repr_html_ = _render  # type: ignore[attr-defined]


def _render(document: Any) -> str:
    from pipeline.render.html.rendering import render_fragment

    return render_fragment(document)
