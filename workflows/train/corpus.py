"""The documents of a corpus that can be learned from, and the task that their annotation is for."""

from collections import Counter
from collections.abc import Sequence

from heads.presets import Preset
from heads.tasks import TASKS, Task
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from workflows.corpus.reading import Source, read


def has_annotation(document: Document) -> bool:
    return any(mention.kind != "step" for mention in document.mentions)


def read_annotated(source: Source, excluded: set[str], role: str) -> list[Document]:
    """In the order of their ids, so that the order of files and arguments does not change the model."""
    documents = [document for document in read(source) if document.group not in excluded]
    if not documents:
        raise PipelineError(f"No {role} document is left{' after --exclude' if excluded else ''}. Check the corpora.")
    annotated = [document for document in documents if has_annotation(document)]
    if not annotated:
        raise PipelineError(f"The {role} corpus has no mentions to learn from. Give an annotated corpus.")
    if len(annotated) < len(documents):
        warn(f"{len(documents) - len(annotated)} {role} documents have no annotation, and are left out.")
    if repeated := [name for name, count in Counter(document.id for document in annotated).items() if count > 1]:
        warn(f"{len(repeated)} {role} ids occur more than once ({name_some(repeated)}), and every copy is used.")
    if predicted := [document.id for document in annotated if "model" in document.source]:
        warn(f"{len(predicted)} {role} documents ({name_some(predicted)}) hold a model's predictions, not gold labels.")
    return sorted(annotated, key=lambda document: document.id)


def task_to_learn(documents: Sequence[Document], preset: Preset | None) -> Task:
    """A preset chooses where the same documents are annotated for several tasks."""
    annotated = {task: ids for task in TASKS.values() if (ids := [d.id for d in documents if task.annotates(d)])}
    wanted = preset.task if preset else None
    if len(annotated) > 1 and (wanted is None or len(set(map(frozenset, annotated.values()))) > 1):
        mixed = " and ".join(f"{task.annotation} ({ids[0]})" for task, ids in annotated.items())
        raise PipelineError(f"The corpus mixes {mixed}. Train a model for each.")
    if not annotated:
        raise PipelineError("The corpus has neither links nor clusters to learn from. Give an annotated corpus.")
    found = next(iter(annotated))
    if preset and wanted and wanted not in annotated:
        raise PipelineError(
            f"The preset {preset.name} is for {wanted.name}, but the corpus has {found.annotation}. "
            f"Choose one for {found.annotation}, such as {found.default_preset}."
        )
    return wanted or found
