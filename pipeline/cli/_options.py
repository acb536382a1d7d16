"""Arguments and options that several commands share, so that each has one name and one help text."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

SOME_ITEMS_FAILED = 3

_CORPUS_HELP = "A corpus file, or a folder or zip of them, in any supported format."

CorpusPath = Annotated[Path, Argument(metavar="CORPUS", help=_CORPUS_HELP, show_default=False)]
CorpusPaths = Annotated[list[Path], Argument(metavar="CORPUS...", help=_CORPUS_HELP, show_default=False)]
CachePath = Annotated[str, Option("--cache", metavar="DIR|URL", help="The feature cache.", show_default=False)]
Videos = Annotated[
    Path | None, Option("--videos", metavar="DIR", help="A folder that holds the videos, named by id, at any depth.")
]
FrameRate = Annotated[
    float | None,
    Option("--frame-rate", metavar="FPS", help="Pictures a second, for videos kept as folders of numbered pictures."),
]
TextFeatures = Annotated[
    str | None, Option("--text-features", metavar="NAME", help="The text feature set, or a+b for several.")
]
VisualFeatures = Annotated[
    str | None, Option("--visual-features", metavar="NAME|none", help="The visual feature set, or none for text only.")
]
Exclude = Annotated[
    list[Path] | None,
    Option("--exclude", metavar="CORPUS", help="Leave out the videos and documents of this corpus. Repeatable."),
]
Seed = Annotated[int, Option("--seed", metavar="N", min=0, max=2**32 - 1, help="The random seed.")]
Workers = Annotated[
    int | None, Option("--workers", metavar="N", min=1, help="Workers of the embedded cluster; by default, what fits.")
]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Use this Dask scheduler, not an embedded cluster.")
]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option("--device", help="Where the heads run.")]
GridPreset = Annotated[
    str | None, Option("--preset", metavar="P", help="A preset, FILE.py:Class or module:Class, instead of the file's.")
]
Strict = Annotated[bool, Option("--strict", help="Treat annotation faults as errors.")]
Overwrite = Annotated[
    bool, Option("--overwrite", help="Replace files that this program did not write, or that were edited since.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Log = Annotated[
    Path | None, Option("--log", metavar="FILE.jsonl", help="Add a line of JSON for each epoch and cell to this file.")
]
CorpusFormat = Annotated[
    str | None,
    Option("--format", metavar="F", help="What the corpus is, such as captions or recipe; by default, told."),
]
Encoding = Annotated[
    str | None, Option("--encoding", metavar="E", help="Its encoding, such as cp1251; by default, told from its bytes.")
]
