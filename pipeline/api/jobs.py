"""Jobs on corpora and caches. They load PyTorch only when they have something to compute with it."""

from pipeline.render.html.report import report as report
from storage.cache.reader import Cache as Cache
from workflows.check.check import check as check
from workflows.export import export as export
from workflows.extract.extract import extract as extract
from workflows.fetch.fetch import fetch as fetch
from workflows.finetune.finetune import finetune_text as finetune_text
from workflows.finetune.finetune import finetune_vision as finetune_vision
from workflows.importing import import_vectors as import_vectors
from workflows.score import score as score
