"""`pipeline demo`."""

import shlex
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import pipeline
from pipeline.cli import options
from pipeline.render.terminal import messages
from pipeline.render.terminal.progress import show_progress

if TYPE_CHECKING:
    from workflows.demo.run import Demo


def demo(
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="A new or empty folder, or that of an earlier demo, to reuse it.")
    ] = Path("demo-output"),
    text_model: Annotated[str | None, typer.Option(metavar="M", help="A text encoder other than BERT-base.")] = None,
    vision_model: Annotated[str | None, typer.Option(metavar="M", help="An image encoder other than ViT-B.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Extract, train, predict and score on a small bundled example with generated videos."""
    from workflows.demo.run import run_demo

    if not (text_model and vision_model):
        messages.note("The first run downloads the encoders, up to 0.8 GB, and encodes for a minute or two.")
    with show_progress() as progress:
        result = run_demo(out, text_model=text_model, vision_model=vision_model, overwrite=overwrite, progress=progress)
        folder = result.folder
        pipeline.report(
            folder.predicted,
            folder.report,
            gold=folder.test,
            videos=folder.videos,
            overwrite=overwrite,
            progress=progress,
        )
    _show(result, out)


def _show(demo: "Demo", out: Path) -> None:
    from pipeline.render.terminal.resolved import show_resolved
    from pipeline.render.terminal.scores import show_scores

    text = demo.extraction.text
    visual = demo.extraction.visual
    messages.result(
        f"Encoded {text.computed} recipes and {visual.computed} video segments; "
        f"{text.cached} and {visual.cached} were in the cache already.\n"
    )
    messages.result("A test recipe as the model resolves it, given its mentions (∅ is an unspoken argument):\n")
    show_resolved(demo.predicted[0])
    messages.result("")
    show_scores(demo.scores)
    messages.result(
        "\nThese scores are only an illustration: the recipes are few and model-labelled, and the videos are drawings."
    )
    messages.result(f"To see every link and frame, open {demo.folder.report} in a browser.")
    messages.result("Next, train again without the videos. It takes seconds, since the vectors are cached:\n")
    messages.result(f"  {_next_command(demo, out)}")


def _next_command(demo: "Demo", out: Path) -> str:
    # `make demo` runs the command from an environment that is not on the PATH.
    program = "pipeline" if shutil.which("pipeline") else Path(sys.executable).with_name("pipeline")
    folder = demo.folder
    command = [program, "train", folder.train, "--cache", folder.cache, "--out", out / "text-only-model"]
    command += ["--preset", "chop-and-change", "--set", "spans=gold", "--visual-features", "none"]
    text_set = demo.extraction.text_set
    if text_set and len(pipeline.Cache(folder.cache).sets("text")) > 1:
        command += ["--text-features", text_set.digest]
    return shlex.join(str(word) for word in command)
