"""The folder in which the demo works."""

from pathlib import Path

from storage.atomic import refuse_url, write_text
from storage.errors import PipelineError
from workflows.bundled import DEMO_RECIPES

_MARKER = ".pipeline-demo"


class DemoFolder:
    def __init__(self, out: Path) -> None:
        self.train, self.test = out / "recipes" / "train", out / "recipes" / "test"
        self.videos, self.cache, self.model = out / "videos", out / "cache", out / "model"
        self.predicted, self.report = out / "predicted.jsonl", out / "report.html"


def prepare_folder(out: Path, *, overwrite: bool) -> DemoFolder:
    """Take a new, empty or former demo folder, and copy in the recipes that it lacks; edited ones stay as they are."""
    refuse_url(out)
    if out.exists() and not out.is_dir():
        raise PipelineError(f"{out} is a file. Give --out a new or empty folder.")
    if out.exists() and any(out.iterdir()) and not (overwrite or (out / _MARKER).is_file()):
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
