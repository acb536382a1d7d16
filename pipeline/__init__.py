"""Anaphora resolution for instructional videos and dialogues: extract features once, train heads from the cache.

Names load on first use, so that importing this package costs nothing and reading or scoring needs no torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from pipeline._notebook import display_documents_as_html
from pipeline._shadowing import refuse_shadowed_packages

refuse_shadowed_packages()
display_documents_as_html()

if TYPE_CHECKING:
    from features.language.actions import split_actions as split_actions
    from heads.custom.head import Batch as Batch
    from heads.custom.head import Head as Head
    from heads.custom.head import Sizes as Sizes
    from pipeline.render.html.report import report as report
    from storage.cache.reader import Cache as Cache
    from storage.document import Document as Document
    from storage.document import Link as Link
    from storage.document import Mention as Mention
    from storage.document import Sentence as Sentence
    from storage.errors import PipelineError as PipelineError
    from storage.errors import PipelineWarning as PipelineWarning
    from workflows.ablate.ablate import ablate as ablate
    from workflows.check.check import check as check
    from workflows.corpus.reading import Corpus as Corpus
    from workflows.corpus.reading import read as read
    from workflows.corpus.writing import write as write
    from workflows.export import export as export
    from workflows.extract.extract import extract as extract
    from workflows.fetch.fetch import fetch as fetch
    from workflows.finetune.finetune import finetune_text as finetune_text
    from workflows.finetune.finetune import finetune_vision as finetune_vision
    from workflows.importing.importing import import_vectors as import_vectors
    from workflows.predict.loading import load as load
    from workflows.predict.model import Model as Model
    from workflows.run.run import run as run
    from workflows.score import score as score
    from workflows.train.train import train as train

_HOMES = {
    "Batch": "heads.custom.head",
    "Cache": "storage.cache.reader",
    "Corpus": "workflows.corpus.reading",
    "Document": "storage.document",
    "Head": "heads.custom.head",
    "Link": "storage.document",
    "Mention": "storage.document",
    "Model": "workflows.predict.model",
    "PipelineError": "storage.errors",
    "PipelineWarning": "storage.errors",
    "Sentence": "storage.document",
    "Sizes": "heads.custom.head",
    "ablate": "workflows.ablate.ablate",
    "check": "workflows.check.check",
    "export": "workflows.export",
    "extract": "workflows.extract.extract",
    "fetch": "workflows.fetch.fetch",
    "finetune_text": "workflows.finetune.finetune",
    "finetune_vision": "workflows.finetune.finetune",
    "import_vectors": "workflows.importing.importing",
    "load": "workflows.predict.loading",
    "read": "workflows.corpus.reading",
    "report": "pipeline.render.html.report",
    "run": "workflows.run.run",
    "score": "workflows.score",
    "split_actions": "features.language.actions",
    "train": "workflows.train.train",
    "write": "workflows.corpus.writing",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pipeline' has no attribute '{name}'")
    refuse_shadowed_packages()  # A notebook may have changed its folder since the import.
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
