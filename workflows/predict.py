"""The `predict` job: read the inputs, choose a model, resolve them, and write the result."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

from heads.tasks import TASKS, Task
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.formats.format import Format
from storage.formats.limits import FILE_BYTES
from storage.formats.textfile import Expected
from workflows.bundled import MODELS
from workflows.corpus.corpus import Corpus, join
from workflows.corpus.given import read_paths, read_stream
from workflows.corpus.writing import as_text, check_count, choose_destination, printed_format


@dataclass
class Prediction:
    """What the job did. The resolved documents went to a file, or are in `text`, or else in `documents`."""

    corpus: Corpus
    """The input, with the account of what it skipped."""
    chose_dialogue_model: bool
    lacking_video: list[str] = field(default_factory=list)
    """The ids of the documents of which some steps had to be resolved without their video."""
    text: str | None = None
    documents: list[Document] = field(default_factory=list)


def predict_files(
    paths: Sequence[Path],
    *,
    out: Path | None,
    to: str | None,
    formats: Sequence[Format],
    overwrite: bool,
    model: Path | None,
    preset: str | None,
    device: str,
    format: str | None,
    encoding: str | None,
    **options: Any,
) -> Prediction:
    """`to` names one of `formats`, and the path `-` is standard input. `options` are those of `Model.predict`."""
    destination = output_format = None
    if out:
        destination = choose_destination(out, to, predictions=True, overwrite=overwrite, inputs=paths, formats=formats)
        output_format = destination.format_for(())
    elif to:
        output_format = printed_format(to, formats)

    read = _reader(paths, format, encoding)
    corpus, chose_dialogue_model = None, False
    if model is None and _can_hold(output_format, "clusters"):
        chose_dialogue_model, corpus = _choose_bundled(read)
        model = MODELS / ("dialogue" if chose_dialogue_model else "recipe")

    # These load torch, which takes seconds, so all that can be refused without a model comes first.
    from workflows.model import expected_text, load
    from workflows.resolving.batches import lacks_video

    loaded = load(model, preset=preset, device=device)
    corpus = corpus or read(expected_text(loaded))
    if destination:
        destination.require_room(corpus)
        output_format = destination.format_for(corpus)
    if output_format:
        check_count(out, output_format, len(corpus))
        _require_suited(output_format, TASKS[loaded.record.origin.task], out)

    prediction = Prediction(corpus, chose_dialogue_model)

    def noting_missing_video(documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            if lacks_video(document) and options.get("visual_features") != "none":
                prediction.lacking_video.append(document.id)
            yield document

    resolved = noting_missing_video(loaded.stream(corpus, **options))
    if destination:
        destination.write(resolved)
    elif output_format:
        prediction.text = as_text(list(resolved), output_format)
    else:
        prediction.documents = list(resolved)
    return prediction


def _can_hold(output_format: Format | None, annotation: str) -> bool:
    return output_format is None or output_format.holds is None or annotation in output_format.holds


def _require_suited(output_format: Format, task: Task, out: Path | None) -> None:
    """Refuse, before the work, a format that would keep nothing of what the model predicts."""
    if _can_hold(output_format, task.annotation):
        return
    asked = f"{out}: {output_format.extensions[0]} files" if out else f"--to {output_format.name}"
    raise PipelineError(f"{asked} cannot hold {task.annotation}. Give a .jsonl file.")


def _reader(paths: Sequence[Path], format: str | None, encoding: str | None) -> Callable[[Expected], Corpus]:
    """It may be called twice, although standard input can be read only once."""
    piped = cache(lambda: sys.stdin.buffer.read(FILE_BYTES + 1))
    return lambda expected: join(
        read_stream(BytesIO(piped()), expected, format, encoding)
        if is_stream
        else read_paths(list(run), expected, format, encoding)
        for is_stream, run in groupby(dict.fromkeys(paths), key=lambda path: str(path) == "-")
    )


def _choose_bundled(read: Callable[[Expected], Corpus]) -> tuple[bool, Corpus]:
    """Whether the dialogue model suits, and the input as that model expects it. Only that reading gives warnings."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        as_recipes = read("recipe")
    others = [document.id for document in as_recipes if not _is_dialogue(document)]
    if len(others) < len(as_recipes) / 2:
        if others:
            warn(f"Resolved as dialogues like the rest, although they have no two speakers: {name_some(others)}.")
        return True, read("dialogue")
    for warning in caught:
        warnings.warn(warning.message, stacklevel=2)
    return False, as_recipes


def _is_dialogue(document: Document) -> bool:
    speakers = {sentence.speaker for sentence in document.sentences} - {None}
    return not document.links and (bool(document.clusters) or len(speakers) > 1)
