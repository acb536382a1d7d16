"""Anaphora resolution for instructional videos and dialogues: extract features once, train heads from the cache.

Names load on first use, so that importing this package costs nothing and reading or scoring needs no torch.
"""

import lazy_loader

from pipeline._shadowing import refuse_shadowed_packages


def _show_documents_in_notebooks() -> None:
    """`storage` knows nothing of HTML, so its `Document` gets the method here. The templates load on first use."""
    from storage.document import Document  # Only now is it sure that `storage` is ours.

    def as_html(document: Document) -> str:
        from pipeline.render.html.rendering import render_fragment

        return render_fragment(document)

    Document._repr_html_ = as_html  # type: ignore[attr-defined]


refuse_shadowed_packages()
_show_documents_in_notebooks()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
