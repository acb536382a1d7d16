"""`pipeline predict`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pipeline.cli import options
from pipeline.cli.reading import skipped_json
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress
from pipeline.render.terminal.skipped import show_skipped
from storage.errors import plural

if TYPE_CHECKING:
    from workflows.predict import Prediction


def predict(
    corpus: Annotated[
        list[Path],
        typer.Argument(
            metavar="PATH...",
            help="Recipes, videos, saved pages, captions, transcripts or any corpora; - reads standard input.",
            show_default=False,
        ),
    ],
    model: Annotated[
        str | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A folder made by `pipeline train`, such a folder on the Hugging Face hub as ORG/NAME, or the "
            "bundled recipe, spoken-recipe or dialogue; by default, as each document suits.",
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
        typer.Option(
            "--to",
            metavar="FORMAT",
            help="text, csv, dot, svg, history, html, a corpus format such as jsonl, or FILE.py:Class.",
        ),
    ] = None,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="P", help="Keep the links of at least this probability; by default, the model's own."),
    ] = None,
    cache: Annotated[
        str | None, typer.Option(metavar="DIR|URL", help="Read features here, and add what is missing.")
    ] = None,
    videos: options.Videos = None,
    gold_mentions: Annotated[
        bool, typer.Option("--gold-mentions", help="Take the ranges and kinds of the mentions from the corpus.")
    ] = False,
    text_features: options.TextFeatures = None,
    visual_features: options.VisualFeatures = None,
    text_model: Annotated[
        str | None, typer.Option(metavar="M", help="Where the model's text encoder is, if it has moved.")
    ] = None,
    vision_model: Annotated[
        str | None, typer.Option(metavar="M", help="Where the model's image encoder is, if it has moved.")
    ] = None,
    speech_model: Annotated[
        str | None,
        typer.Option(metavar="M", help="The Whisper model for videos without captions. By default whisper-small."),
    ] = None,
    frame_rate: options.FrameRate = None,
    device: options.Device = "auto",
    workers: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Resolve in this many processes; by default, in this one.")
    ] = None,
    scheduler: options.Scheduler = None,
    format: options.CorpusFormat = None,
    encoding: options.Encoding = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Resolve a recipe, a video, a dialogue or a corpus, encoding whatever the cache lacks."""
    from pipeline.render.html.page import PageWriter
    from pipeline.render.views.formats import OUTPUT_FORMATS
    from workflows.predict import predict_files

    if to and as_json and not out:
        raise typer.BadParameter("it cannot print beside --json. Give --out.", param_hint="--to")
    with show_progress() as progress:
        prediction = predict_files(
            corpus,
            out=out,
            to=to,
            formats=(*OUTPUT_FORMATS, PageWriter([*corpus, videos] if videos else corpus, out, progress)),
            overwrite=overwrite,
            model=model,
            preset=preset,
            device=device,
            format=format,
            encoding=encoding,
            cache=cache,
            videos=videos,
            gold_mentions=gold_mentions,
            threshold=threshold,
            text_features=text_features,
            visual_features=visual_features,
            text_model=text_model,
            vision_model=vision_model,
            speech_model=speech_model,
            frame_rate=frame_rate,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
        )

    _show_choice(prediction)
    show_skipped(prediction.corpus.skipped)
    if as_json:
        _show_json(prediction, out)
    else:
        _show(prediction, out)
    if prediction.lacking_video or prediction.corpus.unread:
        raise typer.Exit(options.SOME_ITEMS_FAILED)


def _show_choice(prediction: "Prediction") -> None:
    if set(prediction.chosen) <= {"recipe"}:
        return
    uses = [f"the bundled {model} model for {plural(count, 'document')}" for model, count in prediction.chosen.items()]
    messages.note(f"Used {' and '.join(uses)}. --model chooses by hand.")


def _show(prediction: "Prediction", out: Path | None) -> None:
    from pipeline.render.terminal.resolved import show_documents

    if out:
        messages.result(f"Wrote {plural(len(prediction.corpus), 'resolved document')} to {out}.")
    elif prediction.text is not None:
        sys.stdout.buffer.write(prediction.text.encode())  # As a file would hold it, whatever the terminal's encoding.
    else:
        show_documents(prediction.documents)


def _show_json(prediction: "Prediction", out: Path | None) -> None:
    from storage.formats.jsonl import to_json

    result: dict[str, object]
    if out:
        result = {"out": str(out), "documents": len(prediction.corpus)}
    else:
        result = {"documents": [to_json(document) for document in prediction.documents]}
    messages.result_json({**result, "lacking_video": prediction.lacking_video, **skipped_json(prediction.corpus)})
