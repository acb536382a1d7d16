"""The inputs and the cold runs that the parts share."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pipeline
from benchmarks.extraction.footage import documents_for, make_videos
from benchmarks.extraction.processes import Run, run_python
from features.checkpoints import Checkpoint, resolve
from storage.digests import digest_file, digest_json


@dataclass(frozen=True, kw_only=True)
class Options:
    work: Path
    recipes: list[Path]
    videos: int
    subset: int
    seconds: int
    height: int
    items: int
    text_model: str
    vision_model: str


@dataclass(frozen=True)
class Extraction:
    """One `pipeline extract` command line."""

    arguments: tuple[object, ...]
    cache: Path

    def run(self) -> Run:
        return run_python("-m", "pipeline", "extract", *self.arguments, "--cache", self.cache, "--device=cpu", "--json")

    def run_with_nothing_to_do(self) -> Run:
        run = self.run()
        if run.report["text"]["computed"] or run.report["visual"]["computed"]:
            raise SystemExit(f"A run that should have found everything in {self.cache} computed items: {run.output}")
        return run


class Bench:
    """Videos and weights are read once before any timing, so that the first contestant does not pay for the disk."""

    def __init__(self, options: Options, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.cold_runs: dict[Extraction, Run] = {}

    def cold(self, extraction: Extraction) -> Run:
        """The run into an empty cache, which is made once however many parts ask for it."""
        if extraction not in self.cold_runs:
            self.cold_runs[extraction] = extraction.run()
        return self.cold_runs[extraction]

    def extraction(self, *arguments: object) -> Extraction:
        return Extraction(arguments, self.scratch / f"cache-{digest_json(list(map(str, arguments)))[:8]}")

    def of_videos(self, count: int, *flags: object) -> Extraction:
        corpus = self.scratch / f"{count}-videos.jsonl"
        pipeline.write(self.documents[:count], corpus)
        models = "--text-model", "none", "--vision-model", self.vision.name
        return self.extraction(corpus, "--videos", self.videos[0].parent, *models, *flags)

    def of_recipes(self) -> Extraction:
        return self.extraction(*self.options.recipes, "--text-model", self.text.name)

    @cached_property
    def videos(self) -> list[Path]:
        options = self.options
        count = max(options.videos, options.subset)
        videos = make_videos(options.work, count=count, seconds=options.seconds, height=options.height)
        if len(set(map(digest_file, videos))) < count:
            raise SystemExit("Two of the generated videos are the same. Raise --seconds.")
        return videos

    @cached_property
    def documents(self) -> list[pipeline.Document]:
        return documents_for([video.stem for video in self.videos], seconds=self.options.seconds)

    @cached_property
    def text(self) -> Checkpoint:
        return resolve(self.options.text_model)

    @cached_property
    def vision(self) -> Checkpoint:
        return resolve(self.options.vision_model)
