"""The `predict` job: read the inputs, choose a model, resolve them, and write the result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from heads.tasks import TASKS, Task
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.formats.writer import Writer
from workflows.bundled import MODELS
from workflows.corpus.corpus import Corpus
from workflows.corpus.given import InputFiles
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
    formats: Sequence[Writer],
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

    # Without a model, the input chooses a bundled one. With one, the model says how the input is to be read.
    corpus = bundled = None
    if model is None:
        inputs = InputFiles(paths, format, encoding)
        bundled = _choose_bundled(inputs, output_format)
        corpus = inputs.corpus(bundled)
        model = MODELS / bundled

    # These load torch, which takes seconds, so all that can be refused without a model comes first.
    from workflows.model import expected_text, load
    from workflows.resolving.batches import lacks_video

    loaded = load(model, preset=preset, device=device)
    if corpus is None:
        expected = expected_text(loaded)
        corpus = InputFiles(paths, format, encoding, expected).corpus(expected)
    if destination:
        destination.require_room(corpus)
        output_format = destination.format_for(corpus)
    if output_format:
        check_count(out, output_format, len(corpus))
        _require_suited(output_format, TASKS[loaded.record.origin.task], out)

    prediction = Prediction(corpus, chose_dialogue_model=bundled == "dialogue")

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


def _can_hold(output_format: Writer | None, annotation: str) -> bool:
    return output_format is None or output_format.holds is None or annotation in output_format.holds


def _require_suited(output_format: Writer, task: Task, out: Path | None) -> None:
    """Refuse, before the work, a format that would keep nothing of what the model predicts."""
    if _can_hold(output_format, task.name):
        return
    asked = f"{out}: {output_format.extensions[0]} files" if out else f"--to {output_format.name}"
    raise PipelineError(f"{asked} cannot hold {task.name}. Give a .jsonl file.")


def _choose_bundled(inputs: InputFiles, output_format: Writer | None) -> Literal["recipe", "dialogue"]:
    """The dialogue model, if it suits most of the documents and the output can hold what it predicts."""
    outlines = inputs.outlines()
    others = [outline.id for outline in outlines if not outline.is_dialogue]
    if len(others) >= len(outlines) / 2 or not _can_hold(output_format, "clusters"):
        return "recipe"
    if others:
        warn(f"Resolved as dialogues like the rest, although they have no two speakers: {name_some(others)}.")
    return "dialogue"
