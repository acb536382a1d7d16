"""Where a workflow's file, corpora, cache and results are. An argument wins over the file's key of that name."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from storage.errors import PipelineError, unknown
from workflows.bundled import WORKFLOWS
from workflows.experiments.grid.corpora import Corpora, locate, locate_cache
from workflows.experiments.workflow.keys import Workflow
from workflows.fetch.catalogue import CORPORA

GivenPath = str | Path | None


@dataclass(frozen=True, kw_only=True)
class Places:
    """`home` is where the file's own paths start."""

    home: Path
    data: Path
    out: Path
    cache: str | Path
    videos: Path | None


def find_workflow(workflow: str | Path) -> Path:
    """A bare name is a bundled workflow, also beside a corpus folder of that name."""
    bundled = {path.stem: path for path in WORKFLOWS.glob("*.toml")}
    name = str(workflow)
    if name in bundled:
        return bundled[name]
    path = Path(workflow).expanduser().absolute()
    if name == path.stem and not path.is_file():
        raise unknown("bundled workflow", name, bundled)
    return path


def places_of(
    file: Workflow, path: Path, *, data: GivenPath, out: GivenPath, cache: GivenPath, videos: GivenPath
) -> Places:
    home = Path.cwd() if path.parent == WORKFLOWS else path.parent

    def choose(argument: GivenPath, written: str | None) -> Path | None:
        if argument is not None:
            return locate(str(argument), Path.cwd())
        return None if written is None else locate(written, home)

    out = choose(out, file.out) or home / "runs" / path.stem
    if cache is not None:
        cache = locate_cache(str(cache), Path.cwd())
    elif file.cache:
        cache = locate_cache(file.cache, home)
    else:
        cache = out / "cache"
    data = choose(data, file.data) or home
    return Places(home=home, data=data, out=out, cache=cache, videos=choose(videos, file.videos))


def require_corpora(paths: Iterable[str], corpora: Corpora, sources: Mapping[str, str]) -> None:
    """Name all that are missing at once, and before any stage has spent time."""
    missing = [path for path in dict.fromkeys(paths) if not corpora.has(path)]
    if not missing:
        return

    def lacks(folder: str) -> bool:
        return any(Path(path).is_relative_to(folder) for path in missing)

    fetchable = [name for name in CORPORA if lacks(name) and name not in sources]
    steps = [f"run `pipeline fetch {name} --out {shlex.quote(str(corpora.folder))}`" for name in fetchable]
    steps += [f"get {folder} from {source}" for folder, source in sources.items() if lacks(folder)]
    advice = "; ".join(steps) or "correct the workflow"
    raise PipelineError(
        f"{corpora.folder} lacks {', '.join(missing)}.\n"
        f"{advice[0].upper()}{advice[1:]}; or give the folder that holds the corpora with --data."
    )
