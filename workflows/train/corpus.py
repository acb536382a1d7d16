"""The documents of a corpus that can be learned from, and the task that their annotation is for."""

from collections import Counter
from collections.abc import Sequence

from heads.presets import PRESETS
from heads.settings import CoreferenceSettings
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.model_folder import Task
from workflows.corpus.reading import Source, read


def read_annotated(source: Source, excluded: set[str], role: str) -> list[Document]:
    """In the order of their ids, so that the order of files and arguments does not change the model."""
    documents = [document for document in read(source) if document.group not in excluded]
    if not documents:
        raise PipelineError(f"No {role} document is left{' after --exclude' if excluded else ''}. Check the corpora.")
    annotated = [document for document in documents if any(mention.kind != "step" for mention in document.mentions)]
    if not annotated:
        raise PipelineError(f"The {role} corpus has no mentions to learn from. Give an annotated corpus.")
    if len(annotated) < len(documents):
        warn(f"{len(documents) - len(annotated)} {role} documents have no annotation, and are left out.")
    if repeated := [name for name, count in Counter(document.id for document in annotated).items() if count > 1]:
        warn(f"{len(repeated)} {role} ids occur more than once ({name_some(repeated)}), and every copy is used.")
    if predicted := [document.id for document in annotated if "model" in document.source]:
        warn(f"{len(predicted)} {role} documents ({name_some(predicted)}) hold a model's predictions, not gold labels.")
    return sorted(annotated, key=lambda document: document.id)


def task_of(documents: Sequence[Document], preset: str | None) -> Task:
    recipes = [document.id for document in documents if document.links]
    dialogues = [document.id for document in documents if document.clusters]
    if recipes and dialogues and (preset is None or set(recipes) != set(dialogues)):
        raise PipelineError(
            f"The corpus mixes links ({recipes[0]}) and coreference clusters ({dialogues[0]}). Train a model for each."
        )
    if not recipes and not dialogues:
        raise PipelineError("The corpus has neither links nor clusters to learn from. Give an annotated corpus.")
    if preset not in PRESETS:
        return "recipes" if recipes else "coreference"
    task: Task = "coreference" if isinstance(PRESETS[preset], CoreferenceSettings) else "recipes"
    if not (recipes if task == "recipes" else dialogues):
        has, other = ("links", "recipes") if recipes else ("clusters", "coreference")
        raise PipelineError(
            f"The preset {preset} is for {task}, but the corpus has {has}. Choose a preset for {other}."
        )
    return task
