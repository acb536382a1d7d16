"""The `predict` job: read the inputs, choose a model, resolve them, and write the result."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from storage.document import TAKEN_FOR, Document
from storage.errors import PipelineError, name_some, warn
from storage.formats.textfile import EITHER, Expected
from storage.formats.writer import Writer
from workflows.choosing import choose_models, warn_of_how_tos, warn_of_talk
from workflows.corpus.corpus import Corpus
from workflows.corpus.given import read_inputs
from workflows.corpus.writing import Destination, as_text, check_count, choose_destination, printed_format
from workflows.speech.hearing import Hearing

if TYPE_CHECKING:
    from workflows.model import Model


@dataclass
class Prediction:
    """What the job did. The resolved documents went to a file, or are in `text`, or else in `documents`."""

    corpus: Corpus
    """The input, with the account of what it skipped."""
    chosen: Counter[str] = field(default_factory=Counter)
    """For each bundled model, the number of documents that got it since the user named none."""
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
    model: str | None,
    preset: str | None,
    device: str,
    format: str | None,
    encoding: str | None,
    speech_model: str | None,
    **options: Any,
) -> Prediction:
    """`to` names one of `formats`, and the path `-` is standard input. `options` are those of `Model.predict`."""
    destination = printed = None
    if out:
        destination = choose_destination(out, to, predictions=True, overwrite=overwrite, inputs=paths, formats=formats)
    elif to:
        printed = printed_format(to, formats)

    # Loading a model takes seconds, so without one to say how the input is read, all that can be refused comes first.
    if model is None:
        loaded = None
        hearing = Hearing.for_model(None, device, speech_model=speech_model, **options)
        corpus = read_inputs(paths, EITHER, format, encoding, hearing)
        choices = choose_models(corpus)
        prediction = Prediction(corpus, Counter(choice.model for choice in choices))
        tasks = [choice.task for choice in choices]
    else:
        loaded, expected = _load(model, preset, device)
        hearing = Hearing.for_model(loaded.record, device, speech_model=speech_model, **options)
        corpus = read_inputs(paths, expected, format, encoding, hearing)
        prediction = Prediction(corpus)
        if model == "recipe" and not Path(model).is_dir():
            warn_of_how_tos(corpus)
            warn_of_talk(corpus)
        tasks = [loaded.record.origin.task] * len(corpus)

    if destination:
        destination = _with_room_for(destination, corpus, tasks)
    elif printed:
        _require_suited(printed, corpus, tasks, None)
        check_count(None, printed, len(corpus))
    if loaded is None:
        loaded, _ = _load(None, preset, device)

    from workflows.resolving.batches import lacks_video

    def noting_missing_video(documents: Iterable[Document]) -> Iterator[Document]:
        for document in documents:
            if lacks_video(document) and options.get("visual_features") != "none":
                prediction.lacking_video.append(document.id)
            yield document

    resolved = noting_missing_video(loaded.stream(corpus, **options))
    if destination:
        destination.write(resolved)
    elif printed:
        prediction.text = as_text(list(resolved), printed)
    else:
        prediction.documents = list(resolved)
    return prediction


def _load(model: str | None, preset: str | None, device: str) -> tuple["Model", Expected]:
    from workflows.model import expected_text, load  # It loads torch.

    loaded = load(model, preset=preset, device=device)
    return loaded, expected_text(loaded)


def _with_room_for(destination: Destination, corpus: Corpus, tasks: Sequence[str]) -> Destination:
    """`tasks` has that of each document. A folder gets as JSON Lines what its format cannot hold."""
    output_format = destination.format_for(corpus)
    unsuited = [place for place, task in enumerate(tasks) if not output_format.can_hold(task)]
    if not destination.is_folder:
        _require_suited(output_format, corpus, tasks, destination.path)
    destination = replace(destination, in_jsonl=frozenset(unsuited))
    destination.require_room(corpus)
    if unsuited and destination.format is not None:
        ids = name_some([corpus[place].id for place in unsuited])
        warn(f"Written as .jsonl, since {output_format.name} cannot hold their {tasks[unsuited[0]]}: {ids}.")
    return destination


def _require_suited(output_format: Writer, corpus: Corpus, tasks: Sequence[str], out: Path | None) -> None:
    """Refuse, before the work, a format that would keep nothing of what is predicted for some document."""
    unsuited = [place for place, task in enumerate(tasks) if not output_format.can_hold(task)]
    if not unsuited:
        return
    asked = f"{out}: {output_format.extensions[0]} files" if out else f"--to {output_format.name}"
    names = name_some([_with_genre(corpus[place]) for place in unsuited])
    advice = "Give a .jsonl file or a folder as --out, and no --to"
    if TAKEN_FOR in corpus[unsuited[0]].meta:
        advice += ". Or choose another model with --model"
    raise PipelineError(f"{asked} cannot hold {tasks[unsuited[0]]}, which are predicted for {names}. {advice}.")


def _with_genre(document: Document) -> str:
    genre = document.meta.get(TAKEN_FOR)
    return f"{document.id} (taken for {genre})" if genre else document.id
