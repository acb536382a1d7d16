"""Let documents show themselves in a notebook. The templates load only when the first one is shown."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from storage.document import Document


def display_documents_as_html() -> None:
    from storage import display

    display.register(_render)


def _render(document: "Document") -> str:
    from pipeline.render.html.rendering import render_fragment

    return render_fragment(document)
