"""Which documents a model learns from, which are held out as dev data, and the task that their annotation is for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from heads.metrics.flow import has_flow_alone
from heads.presets import Preset
from heads.tasks import TASKS, Task
from storage.digests import digest_json
from storage.document import ENTITY_TYPE, Document
from storage.errors import PipelineError, name_some, warn
from storage.sameness import Seen, VideoContents, fingerprint_of, same_as
from workflows.splits import hold_out


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """No document of `train` or `pretrain` is the same as one of `dev`.

    `left_out` has those that were offered for learning and are not used, since the user named them as dev data too.
    """

    train: Sequence[Document]
    dev: Sequence[Document]
    pretrain: Sequence[Document] = ()
    left_out: Sequence[Document] = ()

    @property
    def documents(self) -> list[Document]:
        return [*self.pretrain, *self.train, *self.dev]


def split_off_dev(
    train: Sequence[Document],
    dev: Sequence[Document],
    pretrain: Sequence[Document],
    *,
    fraction: float,
    fold: int,
    contents: VideoContents,
) -> TrainingData:
    """Without `dev`, the share `fraction` of `train` becomes the dev data."""
    if not dev:
        train, dev = hold_out(train, fraction=fraction, fold=fold, contents=contents)
    held = same_as(dev, among=[*train, *pretrain], contents=contents)
    kept = [document for document in train if document not in held]
    if not kept:
        raise PipelineError(
            "Every training document has the words or the video of a dev document, so none is left to learn from. "
            "Give other documents as --dev, or none to have some held out."
        )
    left_out = [document for document in (*train, *pretrain) if document in held]
    if left_out:
        warn(
            f"{len(left_out)} documents ({name_some([document.id for document in left_out])}) have the words or the "
            "video of a dev document, and are left out of training."
        )
    extra = [document for document in pretrain if document not in held]
    return TrainingData(train=kept, dev=dev, pretrain=extra, left_out=left_out)


def has_annotation(document: Document) -> bool:
    return bool(document.flow) or any(mention.kind != "step" for mention in document.mentions)


def without_flows_alone(documents: Sequence[Document], role: str) -> list[Document]:
    """For a model that learns no flow, and so nothing from a document that has only that."""
    kept = [document for document in documents if not has_flow_alone(document)]
    if documents and not kept:
        raise PipelineError(f"The {role} corpus has only a flow, which this model does not learn. Give one with links.")
    if len(kept) < len(documents):
        count = len(documents) - len(kept)
        warn(f"{count} {role} documents have only a flow, which this model does not learn, and are left out.")
    return kept


def require_links_beside_flows(documents: Sequence[Document], role: str) -> None:
    if documents and all(map(has_flow_alone, documents)):
        raise PipelineError(
            f"The {role} documents have a flow, but no links. A model finds the flow with the help of its links, so "
            "it must learn both. Add a corpus with links, such as Chop and Change."
        )


def learnable(offered: Sequence[Document], excluded: Seen, role: str) -> list[Document]:
    """The annotated documents that are not excluded. `role` names them in messages, as "training" or "dev".

    They are in the order of their ids, so that the order of files and arguments does not change the model.
    """
    documents = [document for document in offered if document not in excluded]
    if not documents:
        raise PipelineError(f"No {role} document is left{' after --exclude' if offered else ''}. Check the corpora.")
    annotated = [document for document in documents if has_annotation(document)]
    if not annotated:
        raise PipelineError(f"The {role} corpus has no mentions to learn from. Give an annotated corpus.")
    if len(annotated) < len(documents):
        warn(f"{len(documents) - len(annotated)} {role} documents have no annotation, and are left out.")

    annotated = without_predicted_twins(annotated, role)
    repeated = [name for name, count in Counter(document.id for document in annotated).items() if count > 1]
    if repeated:
        warn(f"{len(repeated)} {role} ids occur more than once ({name_some(repeated)}), and every copy is used.")
    predicted = [document.id for document in annotated if _is_predicted(document)]
    if predicted:
        warn(
            f"{len(predicted)} {role} documents ({name_some(predicted)}) began as a model's predictions. "
            "Make sure that they were corrected."
        )
    return sorted(annotated, key=lambda document: document.id)


def without_predicted_twins(documents: Sequence[Document], role: str) -> list[Document]:
    """Where a model's prediction lies beside people's labels for the same words, only the people's are kept."""
    if not any(map(_is_predicted, documents)):
        return list(documents)
    gold_words = {fingerprint_of(document) for document in documents if not _is_predicted(document)}
    kept, twins = [], []
    for document in documents:
        if _is_predicted(document) and fingerprint_of(document) in gold_words:
            twins.append(document.id)
        else:
            kept.append(document)
    if twins:
        warn(
            f"{len(twins)} {role} documents ({name_some(twins)}) are a model's predictions for words that have gold "
            "labels too, and are left out."
        )
    return kept


def _is_predicted(document: Document) -> bool:
    return "model" in document.source


def task_to_learn(documents: Sequence[Document], preset: Preset | None) -> Task:
    """A preset chooses where the same documents are annotated for several tasks."""
    annotated: dict[Task, list[str]] = {}
    for task in TASKS.values():
        ids = [document.id for document in documents if task.annotates(document)]
        if ids:
            annotated[task] = ids
    if not annotated:
        raise PipelineError("The corpus has neither links nor clusters to learn from. Give an annotated corpus.")

    wanted = preset.task if preset else None
    on_the_same_documents = len({frozenset(ids) for ids in annotated.values()}) == 1
    if len(annotated) > 1 and not (wanted and on_the_same_documents):
        mixed = " and ".join(f"{task.name} ({ids[0]})" for task, ids in annotated.items())
        raise PipelineError(f"The corpus mixes {mixed}. Train a model for each.")
    found = next(iter(annotated))
    if preset and wanted and wanted not in annotated:
        raise PipelineError(
            f"The preset {preset.name} is for {wanted.name}, but the corpus has {found.name}. "
            f"Choose one for {found.name}, such as {found.default_preset}."
        )
    return wanted or found


def labels_digest(documents: Sequence[Document]) -> str:
    """Covers all of the documents that a head or a score reads, and nothing that only a writer needs."""
    return digest_json([digest_json(_labels(document)) for document in documents])


def _labels(document: Document) -> list[object]:
    labels: list[object] = [
        document.words,
        [(sentence.end, sentence.speaker) for sentence in document.sentences],
        [(mention.start, mention.end, mention.kind, mention.parts, mention.referring) for mention in document.mentions],
        [(link.anaphor, link.antecedent, link.relation) for link in document.links],
        document.clusters,
        document.split_antecedents,
    ]
    if document.flow or document.actions:  # Other documents keep the digests that saved models and grids record.
        labels.append([(transfer.step, transfer.to) for transfer in document.flow])
        labels.append([(action.word, action.successors) for action in document.actions])
    types = [mention.meta.get(ENTITY_TYPE) for mention in document.mentions]
    if any(types):
        labels.append(types)
    if document.has_talk:
        labels.append([sentence.instruction for sentence in document.sentences])
    return labels
