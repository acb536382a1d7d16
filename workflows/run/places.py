"""Where a workflow's file, corpora, cache and results are. An argument wins over the file's key of that name."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from storage.errors import PipelineError, unknown
from workflows.ablate.settings_file import locate, locate_cache
from workflows.bundled import WORKFLOWS
from workflows.fetch.catalogue import CORPORA
from workflows.run.workflow import Workflow

Place = str | Path | None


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
    name, path = str(workflow), Path(workflow).expanduser().absolute()
    if name in bundled:
        return bundled[name]
    if name == path.stem and not path.is_file():
        raise unknown("bundled workflow", name, bundled)
    return path


def places_of(file: Workflow, path: Path, **arguments: Place) -> Places:
    home = Path.cwd() if path.parent == WORKFLOWS else path.parent

    def choose(key: str) -> Path | None:
        if (given := arguments[key]) is not None:
            return locate(str(given), Path.cwd())
        return None if (written := getattr(file, key)) is None else locate(written, home)

    out, cache = choose("out") or home / "runs" / path.stem, arguments["cache"]
    if cache is not None:
        cache = locate_cache(str(cache), Path.cwd())
    else:
        cache = locate_cache(file.cache, home) if file.cache else out / "cache"
    return Places(home=home, data=choose("data") or home, out=out, cache=cache, videos=choose("videos"))


def require_corpora(paths: Iterable[str], data: Path, sources: Mapping[str, str]) -> None:
    """Name all that are missing at once, and before any stage has spent time."""
    missing = [path for path in dict.fromkeys(paths) if not locate(path, data).exists()]
    if not missing:
        return

    def lacks(folder: str) -> bool:
        return any(Path(path).is_relative_to(folder) for path in missing)

    fetchable = [name for name in CORPORA if lacks(name) and name not in sources]
    steps = [f"run `pipeline fetch {name} --out {shlex.quote(str(data))}`" for name in fetchable]
    steps += [f"get {folder} from {source}" for folder, source in sources.items() if lacks(folder)]
    advice = "; ".join(steps) or "correct the workflow"
    raise PipelineError(
        f"{data} lacks {', '.join(missing)}.\n"
        f"{advice[0].upper()}{advice[1:]}; or give the folder that holds the corpora with --data."
    )
