"""Where a workflow's file, corpora, encoders and results are. An argument wins over the file's key of that name."""

import shlex
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from storage.errors import PipelineError, unknown
from workflows.ablate.settings_file import locate
from workflows.bundled import WORKFLOWS
from workflows.fetch.catalogue import CORPORA
from workflows.run.workflow import Workflow

Place = str | Path | None


@dataclass(frozen=True, kw_only=True)
class Places:
    data: Path
    out: Path
    cache: Path
    videos: Path | None
    text_model: str
    vision_model: str

    @property
    def encoder(self) -> Path:
        """The folder of the fine-tuned text encoder."""
        return self.out / "encoder"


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

    def model(key: str) -> str:
        if (given := arguments[key]) is not None:
            return str(given)
        written: str = getattr(file, key)
        return str(locate(written, home)) if written.startswith(".") or locate(written, home).is_dir() else written

    out = choose("out") or home / "runs" / path.stem
    cache, models = choose("cache") or out / "cache", {key: model(key) for key in ("text_model", "vision_model")}
    return Places(data=choose("data") or home, out=out, cache=cache, videos=choose("videos"), **models)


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
