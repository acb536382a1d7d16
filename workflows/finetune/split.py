"""Which documents a text encoder is tuned on, and which are held out."""

from collections.abc import Sequence
from dataclasses import dataclass

from features.finetuning.settings import Settings
from heads.tasks import Task
from storage.document import Document
from storage.errors import PipelineError, warn
from storage.sameness import same_as, without
from workflows.corpus.reading import Source, read
from workflows.splits import hold_out, units_of
from workflows.train.data import learnable, task_to_learn, without_flows_alone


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
    dev_documents = _with_words(dev) if dev else []
    unwanted = read(exclude) if exclude else ()
    banned = same_as(unwanted, among=[*documents, *dev_documents])
    allowed = [document for document in documents if document not in banned]
    excluded = len(documents) - len(allowed)
    units = units_of(allowed)
    if len(set(units)) < 2 and not dev:
        raise PipelineError(
            f"Fine-tuning needs at least 2 videos or documents, one to hold out, but has {len(set(units))}. "
            "Give a larger corpus, or exclude less."
        )
    if unwanted and not excluded:
        warn("Nothing was excluded: no document of the corpus has the video or the words of one in --exclude.")

    if labelled:
        allowed = without_flows_alone(learnable(allowed, banned, "training"), "training")
    if dev and labelled:
        held = without_flows_alone(learnable(dev_documents, banned, "dev"), "dev")
    elif dev:
        held = [document for document in dev_documents if document not in banned]
    elif labelled:
        _, held = hold_out(allowed, fraction=settings.held_out, fold=0)
    else:
        chosen = settings.hold_out(set(units))
        held = [document for document, unit in zip(allowed, units, strict=True) if unit in chosen]
    train = without(allowed, held)
    if not train or not held:
        raise PipelineError(
            f"No document is left to {'train on' if held else 'hold out'}. Check the corpora of --dev and --exclude."
        )

    task = task_to_learn(train, None) if labelled else None
    if task and dev and task_to_learn(held, None) != task:
        raise PipelineError(f"The corpus is annotated with {task.name}, but the dev corpus is not. Give another --dev.")
    return Split(train=train, held_out=held, excluded=excluded, task=task)


def _with_words(source: Source) -> list[Document]:
    documents = [document for document in read(source) if document.words]
    return sorted(documents, key=lambda document: (document.id, document.words))
