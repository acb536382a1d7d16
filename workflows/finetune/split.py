"""Which documents a text encoder is tuned on, and which are held out."""

from collections.abc import Sequence
from dataclasses import dataclass

from features.finetuning.settings import Settings
from heads.tasks import Task
from storage.document import Document
from storage.errors import PipelineError, warn
from workflows.corpus.reading import Source, read
from workflows.splits import hold_out
from workflows.train.corpus import read_annotated, task_to_learn


@dataclass(frozen=True, kw_only=True)
class Split:
    """`task` is None where the labels are not read. `excluded` counts documents."""

    train: Sequence[Document]
    held_out: Sequence[Document]
    excluded: int
    task: Task | None


def split_corpus(corpus: Source, *, dev: Source, exclude: Source, settings: Settings, labelled: bool) -> Split:
    """A `labelled` corpus is split as `train` splits it, so that the heads' dev data stays new to the encoder."""
    documents = _with_words(corpus)
    banned = {document.group for document in read(exclude)} if exclude else set()
    allowed = [document for document in documents if document.group not in banned]
    excluded = len(documents) - len(allowed)
    groups = {document.group for document in allowed}
    if len(groups) < 2 and not dev:
        raise PipelineError(
            f"Fine-tuning needs at least 2 videos or documents, one to hold out, but has {len(groups)}. "
            "Give a larger corpus, or exclude less."
        )
    if banned and not excluded:
        warn("Nothing was excluded: the two corpora share no video or document id.")
    if labelled:
        allowed = read_annotated(allowed, banned, "training")

    if dev:
        held = (
            read_annotated(dev, banned, "dev") if labelled else [d for d in _with_words(dev) if d.group not in banned]
        )
    elif labelled:
        _, held = hold_out(allowed, fraction=settings.held_out, fold=0)
    else:
        chosen = settings.hold_out(groups)
        held = [document for document in allowed if document.group in chosen]
    aside = {document.group for document in held}
    train = [document for document in allowed if document.group not in aside]
    if not train or not held:
        raise PipelineError(
            f"No document is left to {'train on' if held else 'hold out'}. Check the corpora of --dev and --exclude."
        )
    task = task_to_learn(train, None) if labelled else None
    if task and dev and task_to_learn(held, None) != task:
        raise PipelineError(
            f"The corpus is annotated with {task.annotation}, but the dev corpus is not. Give another --dev."
        )
    return Split(train=train, held_out=held, excluded=excluded, task=task)


def _with_words(source: Source) -> list[Document]:
    return sorted((document for document in read(source) if document.words), key=lambda d: (d.id, d.words))
