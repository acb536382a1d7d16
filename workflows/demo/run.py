"""Extract, train, predict and score, by the same calls that a user would make."""

from dataclasses import dataclass
from pathlib import Path

from features.frames.encoder import DEFAULT_VISION_MODEL
from features.text.encoder import DEFAULT_TEXT_MODEL
from storage.atomic import refuse_url, write_text
from storage.document import Document
from storage.errors import PipelineError
from storage.model_folder import claim_model_folder
from storage.outputs import claim_file
from storage.progress import Progress, silent
from workflows.bundled import DEMO_RECIPES
from workflows.corpus.reading import read
from workflows.corpus.writing import choose_destination
from workflows.demo.footage import write_video
from workflows.extract.extract import extract
from workflows.extract.report import ExtractReport
from workflows.score import ScoreReport, score

_MARKER = ".pipeline-demo"


class DemoFolder:
    """Where the demo keeps its inputs and results."""

    def __init__(self, out: Path) -> None:
        self.train = out / "recipes" / "train"
        self.test = out / "recipes" / "test"
        self.videos = out / "videos"
        self.cache = out / "cache"
        self.model = out / "model"
        self.predicted = out / "predicted.jsonl"
        self.report = out / "report.html"


@dataclass(frozen=True)
class Demo:
    folder: DemoFolder
    extraction: ExtractReport
    predicted: list[Document]
    scores: ScoreReport


def run_demo(
    out: Path,
    *,
    text_model: str | None = None,
    vision_model: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Demo:
    folder = _prepare_folder(out.expanduser(), overwrite=overwrite)
    claim_model_folder(folder.model, overwrite=overwrite)
    claim_file(folder.report, "a report", overwrite=overwrite)  # The command adds it at the end.
    predictions = choose_destination(folder.predicted, "jsonl", predictions=True, overwrite=overwrite)
    training = read(folder.train)
    test = read(folder.test)
    recipes = [*training, *test]
    _generate_videos(recipes, folder.videos, progress)

    extraction = extract(
        recipes,
        cache=folder.cache,
        videos=folder.videos,
        text_model=text_model or DEFAULT_TEXT_MODEL,
        vision_model=vision_model or DEFAULT_VISION_MODEL,
        progress=progress,
    )
    if extraction.failures:
        raise PipelineError(f"The demo could not extract everything. {extraction.failures[0].reason}")

    from workflows.train.train import train  # Only now, so that torch takes no memory from the workers.

    model = train(
        training,
        cache=folder.cache,
        out=folder.model,
        preset="chop-and-change",
        settings={"spans": "gold"},
        text_features=extraction.text_set,
        visual_features=extraction.visual_set,
        overwrite=overwrite,
        progress=progress,
    )
    predicted = model.predict(test, cache=folder.cache, gold_mentions=True, progress=progress)
    predictions.write(predicted)
    return Demo(folder, extraction, predicted, score(test, predicted))


def _prepare_folder(out: Path, *, overwrite: bool) -> DemoFolder:
    """Take a new, empty or former demo folder, and copy in the recipes that it lacks; edited ones stay as they are."""
    refuse_url(out)
    if out.exists() and not out.is_dir():
        raise PipelineError(f"{out} is a file. Give --out a new or empty folder.")
    holds_other_files = out.exists() and any(out.iterdir()) and not (out / _MARKER).is_file()
    if holds_other_files and not overwrite:
        raise PipelineError(
            f"{out} holds files that are not the demo's. Give --out a new or empty folder, or give --overwrite."
        )

    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    for recipe in DEMO_RECIPES.glob("*/*.vtt"):
        copy = out / "recipes" / recipe.relative_to(DEMO_RECIPES)
        if not copy.exists():
            write_text(copy, recipe.read_text(encoding="utf-8"))
    return DemoFolder(out)


def _generate_videos(recipes: list[Document], folder: Path, progress: Progress) -> None:
    bundled_ids = {recipe.video for recipe in read(DEMO_RECIPES)}  # Only our own ids may become file names.
    for done, recipe in enumerate(recipes, 1):
        video = folder / f"{recipe.video}.mp4"
        if recipe.video in bundled_ids and not video.exists():
            write_video(recipe, video)
        progress("generating videos", done, len(recipes))
