import sys
from collections.abc import Callable
from functools import cache
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import pipeline
from pipeline.cli import _options as shared
from pipeline.cli._corpus import skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress
from pipeline.render.terminal.skipped import show_skipped

if TYPE_CHECKING:
    from storage.formats.textfile import Expected


def predict(
    corpus: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Recipes, saved pages, captions, transcripts or any corpora; - reads standard input.",
            show_default=False,
        ),
    ],
    model: Annotated[
        Path | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A folder made by `pipeline train`, or recipe or dialogue; by default, as the input suits.",
        ),
    ] = None,
    preset: Annotated[
        str | None, typer.Option(metavar="P", help="The head of your own that the model was trained with.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A file, whose extension chooses the format, or a folder for a file a document; by default, print.",
        ),
    ] = None,
    to: Annotated[
        str | None,
        typer.Option("--to", metavar="FORMAT", help="text, csv, dot, svg, history, or a corpus format such as jsonl."),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="Keep the links of at least this probability; by default, the model's own."),
    ] = None,
    cache: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="Read features here, and add what is missing.")
    ] = None,
    videos: shared.Videos = None,
    gold_mentions: Annotated[
        bool, typer.Option("--gold-mentions", help="Take the ranges and kinds of the mentions from the corpus.")
    ] = False,
    text_features: shared.TextFeatures = None,
    visual_features: shared.VisualFeatures = None,
    text_model: Annotated[
        str | None, typer.Option(metavar="M", help="Where the model's text encoder is, if it has moved.")
    ] = None,
    vision_model: Annotated[
        str | None, typer.Option(metavar="M", help="Where the model's image encoder is, if it has moved.")
    ] = None,
    frame_rate: shared.FrameRate = None,
    device: shared.Device = "auto",
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Resolve in this many processes; by default, in this one.")
    ] = None,
    scheduler: shared.Scheduler = None,
    format: shared.CorpusFormat = None,
    encoding: shared.Encoding = None,
    as_json: shared.Json = False,
) -> None:
    """Resolve a recipe, a dialogue or a corpus, encoding whatever the cache lacks."""
    from heads.tasks import TASKS
    from workflows.corpus import writing
    from workflows.corpus.writing import check_count, folder_format, target_format, write_as_they_come
    from workflows.predict.choosing import choose_bundled

    printed = writing.printed_format(to) if to and not out else None
    if printed and as_json:
        raise typer.BadParameter("it cannot print beside --json. Give --out.", param_hint="--to")
    if out:  # A place that cannot be written is refused before the work, not after it.
        _check_target(corpus, out, to or folder_format(out, ()))
    asked = target_format(out, to or folder_format(out, ())) if out else printed
    read = _reader(corpus, format, encoding)
    with show_progress() as progress:
        chosen = None
        if model is None and (not asked or asked.holds is None or "clusters" in asked.holds):
            model, chosen = choose_bundled(read)
            if model.name == "dialogue":
                messages.note("The input has speakers or clusters, so the bundled dialogue model is used. See --model.")
        loaded = pipeline.load(model, preset=preset, device=device)
        task = TASKS[loaded.record.origin.task]
        documents = chosen or read(task.plain_text(loaded.record.origin.scheme))
        if target := target_format(out, to or folder_format(out, documents)) if out else printed:
            check_count(out, target, len(documents))
            if (target.render_one or target.is_view) and task.annotation not in (target.holds or [task.annotation]):
                files = f"{out}: {target.extensions[0]} files" if out and not target.is_view else f"--to {target.name}"
                raise pipeline.PipelineError(f"{files} cannot hold {task.annotation}. Give a .jsonl file.")
        predicted = loaded.stream(
            documents,
            cache=cache,
            videos=videos,
            gold_mentions=gold_mentions,
            threshold=threshold,
            text_features=text_features,
            visual_features=visual_features,
            text_model=text_model,
            vision_model=vision_model,
            frame_rate=frame_rate,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )
        from workflows.resolving.batches import lacks_video

        lacking: list[str] = []

        def noted(document: pipeline.Document) -> pipeline.Document:
            if visual_features != "none" and lacks_video(document):
                lacking.append(document.id)
            return document

        if out and target and (to or not folder_format(out, ())):
            write_as_they_come(map(noted, predicted), out, target)
        else:
            kept = list(map(noted, predicted))
            if out:
                pipeline.write(kept, out, format=folder_format(out, kept))
    show_skipped(documents.skipped)
    account = {"lacking_video": lacking} | skipped_json(documents)
    if out and as_json:
        messages.result_json({"out": str(out), "documents": len(documents)} | account)
    elif out:
        messages.result(f"Wrote {len(documents)} resolved document{'s' * (len(documents) != 1)} to {out}.")
    elif printed:
        sys.stdout.buffer.write(writing.as_text(kept, printed).encode())
    else:
        _show(kept, account, as_json=as_json)
    if lacking or documents.unread:
        raise typer.Exit(shared.SOME_ITEMS_FAILED)


def _reader(paths: list[Path], format: str | None, encoding: str | None) -> "Callable[[Expected], pipeline.Corpus]":
    """It may be called twice, although standard input can be read only once."""
    from storage.formats.limits import FILE_BYTES
    from workflows.corpus.corpus import join
    from workflows.corpus.given import read_paths, read_stream

    piped = cache(lambda: sys.stdin.buffer.read(FILE_BYTES + 1))
    return lambda expected: join(
        read_stream(BytesIO(piped()), expected, format, encoding)
        if is_stream
        else read_paths(list(run), expected, format, encoding)
        for is_stream, run in groupby(dict.fromkeys(paths), key=lambda path: str(path) == "-")
    )


def _check_target(corpus: list[Path], out: Path, to: str | None) -> None:
    from storage.atomic import require_writable
    from workflows.corpus.writing import refuse_overwriting, target_format

    target_format(out, to)
    require_writable(out / "document" if out.is_dir() else out)
    for path in corpus:
        refuse_overwriting(path, out)


def _show(predicted: "list[pipeline.Document]", account: dict[str, Any], *, as_json: bool) -> None:
    from pipeline.render.terminal.resolved import show_entities, show_resolved
    from storage.formats.jsonl import to_json

    if as_json:
        messages.result_json({"documents": list(map(to_json, predicted))} | account)
        return
    for index, document in enumerate(predicted):
        if index:
            messages.result("")
        show_resolved(document)
        show_entities(document)
