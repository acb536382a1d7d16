"""Anaphora resolution for instructional videos and dialogues: extract features once, train heads from the cache.

Names load on first use, so that importing this package costs nothing and reading or scoring needs no torch.
"""

import lazy_loader

from pipeline._notebook import display_documents_as_html
from pipeline._shadowing import refuse_shadowed_packages

refuse_shadowed_packages()
display_documents_as_html()

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
