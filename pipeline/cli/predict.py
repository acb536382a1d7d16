from pathlib import Path
from typing import Annotated

import typer

import pipeline
from pipeline.cli import _options as shared
from pipeline.terminal import messages
from pipeline.terminal.progress import show_progress

app = typer.Typer()


@app.command()
def predict(
    corpus: shared.CorpusPath,
    model: Annotated[Path, typer.Option("--model", metavar="MODEL", help="A folder made by `pipeline train`.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write; the extension chooses the format.")],
    cache: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Read features here, and add what is missing.")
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
    frame_rate: Annotated[
        float | None, typer.Option(metavar="FPS", help="Pictures a second in folders of frames.")
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Resolve documents with a trained model, encoding whatever the cache lacks."""
    from storage.atomic import require_writable
    from storage.corpus.writing import refuse_overwriting, target_format

    target_format(out)  # A name that cannot be written is refused before the work, not after it.
    require_writable(out)
    refuse_overwriting(corpus, out)
    with show_progress() as progress:
        predicted = pipeline.load(model).predict(
            corpus,
            cache=cache,
            videos=videos,
            gold_mentions=gold_mentions,
            text_features=text_features,
            visual_features=visual_features,
            text_model=text_model,
            vision_model=vision_model,
            frame_rate=frame_rate,
            progress=progress,
        )
    pipeline.write(predicted, out)
    from workflows.model import lacking_video

    lacking = [] if visual_features == "none" else lacking_video(predicted)
    if as_json:
        messages.result_json({"out": str(out), "documents": len(predicted), "lacking_video": lacking})
    else:
        messages.result(f"Wrote {len(predicted)} resolved documents to {out}.")
    if lacking:
        raise typer.Exit(shared.SOME_ITEMS_FAILED)
