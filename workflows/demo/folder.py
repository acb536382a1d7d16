"""The folder in which the demo works."""

from dataclasses import dataclass
from pathlib import Path

from storage.atomic import write_text
from storage.errors import PipelineError
from workflows.bundled import DEMO_RECIPES

_MARKER = ".pipeline-demo"


@dataclass(frozen=True)
class DemoFolder:
    train: Path
    test: Path
    videos: Path
    cache: Path
    model: Path
    predicted: Path
    report: Path


def prepare_folder(out: Path) -> DemoFolder:
    """Take a new, empty or former demo folder, and copy in the recipes that it lacks; edited ones stay as they are."""
    if out.exists() and not (out / _MARKER).is_file() and (not out.is_dir() or any(out.iterdir())):
        raise PipelineError(f"{out} holds files that are not the demo's. Give --out a new or empty folder.")
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    for recipe in DEMO_RECIPES.glob("*/*.vtt"):
        copy = out / "recipes" / recipe.relative_to(DEMO_RECIPES)
        if not copy.exists():
            write_text(copy, recipe.read_text(encoding="utf-8"))
    return DemoFolder(
        train=out / "recipes" / "train",
        test=out / "recipes" / "test",
        videos=out / "videos",
        cache=out / "cache",
        model=out / "model",
        predicted=out / "predicted.jsonl",
        report=out / "report.html",
    )
