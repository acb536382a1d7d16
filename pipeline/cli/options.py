"""Arguments and options that several commands share, so that each has one name and one help text."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

SOME_ITEMS_FAILED = 3
"""The exit status of a job that finished, and kept its results, although some items failed or were not read."""

_CORPUS_HELP = "A corpus file, or a folder or zip of them, in any supported format."

CorpusPath = Annotated[Path, Argument(metavar="CORPUS", help=_CORPUS_HELP, show_default=False)]
CorpusPaths = Annotated[list[Path], Argument(metavar="CORPUS...", help=_CORPUS_HELP, show_default=False)]
CachePath = Annotated[
    str,
    Option(
        "--cache",
        metavar="DIR|URL",
        help="The feature cache: a folder, or a URL in an object store.",
        show_default=False,
    ),
]
Videos = Annotated[
    Path | None, Option("--videos", metavar="DIR", help="A folder that holds the videos, named by id, at any depth.")
]
FrameRate = Annotated[
    float | None,
    Option("--frame-rate", metavar="FPS", help="Pictures a second, for videos kept as folders of numbered pictures."),
]
TextFeatures = Annotated[
    str | None,
    Option(
        "--text-features",
        metavar="NAME",
        help="The text feature set, by name or digest, or a+b for several. Needed if the cache has several.",
    ),
]
VisualFeatures = Annotated[
    str | None,
    Option(
        "--visual-features",
        metavar="NAME|none",
        help="The visual feature set, by name, digest or model, or none for text only.",
    ),
]
Exclude = Annotated[
    list[Path] | None,
    Option(
        "--exclude",
        metavar="CORPUS",
        help="Leave out every document with the video or the words of one in this corpus. Repeatable.",
    ),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, max=2**32 - 1, help="The random seed.")]
Workers = Annotated[
    int | None,
    Option("--workers", metavar="N", min=1, help="How many worker processes to start; by default, as many as fit."),
]
Scheduler = Annotated[
    str | None,
    Option(
        "--scheduler", metavar="ADDRESS", help="Run on the cluster of this Dask scheduler, and start no workers here."
    ),
]
Device = Annotated[
    Literal["auto", "cpu", "cuda"], Option("--device", help="Where the heads run; for `predict`, the encoders too.")
]
GridPreset = Annotated[
    str | None, Option("--preset", metavar="P", help="A preset, FILE.py:Class or module:Class, instead of the file's.")
]
Strict = Annotated[bool, Option("--strict", help="Treat annotation faults as errors.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files other than this command's own, unedited output.")]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Log = Annotated[
    Path | None, Option("--log", metavar="FILE.jsonl", help="Add a line of JSON for each epoch and cell to this file.")
]
CorpusFormat = Annotated[
    str | None,
    Option(
        "--format",
        metavar="F",
        help="The corpus's format, such as captions, recipe or your own FILE.py:Class; by default, it is recognised.",
    ),
]
Encoding = Annotated[
    str | None,
    Option("--encoding", metavar="E", help="The corpus's encoding, such as cp1251; by default, it is recognised."),
]
