"""Download a public corpus into a folder that appears whole or not at all."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from storage.atomic import atomic_folder, move_in, require_writable
from storage.digests import digest_file
from storage.errors import PipelineError, name_some, refuse_secrets, unknown
from storage.outputs import OVERWRITE_ADVICE
from storage.progress import Progress, silent
from workflows.fetch.catalogue import CORPORA, ELSEWHERE, GITHUB, Publication
from workflows.fetch.download import download

RECORD = ".fetched.json"
"""The commit, and each file's digest. It is hidden, so that reading the corpus passes it by."""


@dataclass(frozen=True, kw_only=True)
class FetchReport:
    """What `fetch` did, and whom to credit for the corpus.

    `contents` names the files and folders at the top of `folder`. `reused` says that the corpus was there already,
    so that nothing was downloaded. `source` is the address of the published commit.
    """

    name: str
    folder: Path
    contents: tuple[str, ...]
    reused: bool
    source: str
    citation: str
    licence: str
    notes: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"folder": str(self.folder)}


def fetch(
    name: str, *, out: str | Path, mirror: str | None = None, overwrite: bool = False, progress: Progress = silent
) -> FetchReport:
    """Download `chop-and-change`, `mmar` or `codi-crac-2022` into the folder of that name under `out`.

    Every file is checked against its published checksum. A corpus that is there already, unchanged, is not downloaded
    again. An edited one, or another folder of that name, needs `overwrite`, which replaces the corpus's own files and
    no others. `mirror` is a server that has the same files at the same paths as raw.githubusercontent.com.
    """
    name = name.lower()
    if name in ELSEWHERE:
        raise PipelineError(f"{name} is not among the corpora that can be fetched. {ELSEWHERE[name]}")
    if name not in CORPORA:
        raise unknown("corpus", name, CORPORA)
    refuse_secrets(mirror)
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise PipelineError(f"The mirror '{mirror}' is not a web address. Give one that starts with https://.")

    publication = CORPORA[name]
    folder = Path(out).expanduser() / name
    reused = _is_fetched(folder, publication, overwrite=overwrite)
    if not reused and overwrite and folder.is_dir():
        _fill_over(folder, publication, mirror or GITHUB, progress)
    elif not reused:
        require_writable(folder)
        with atomic_folder(folder) as temporary:
            _fill(temporary, publication, mirror or GITHUB, progress)
            if _is_fetched(folder, publication, overwrite=False):  # What came meanwhile must not be replaced.
                raise PipelineError(f"Another run has just fetched {folder}. There is nothing left to do.")
    return FetchReport(
        name=name,
        folder=folder,
        contents=tuple(sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))),
        reused=reused,
        source=f"https://github.com/{publication.repository}/tree/{publication.commit}",
        citation=publication.citation,
        licence=publication.licence,
        notes=publication.notes,
    )


def _fill(folder: Path, publication: Publication, server: str, progress: Progress) -> None:
    commit_url = f"{server.rstrip('/')}/{publication.repository}/{publication.commit}"
    for file in publication.files:
        download(f"{commit_url}/{file.name}", file, folder, progress)
    digests = {path.relative_to(folder).as_posix(): digest_file(path) for path in folder.rglob("*") if path.is_file()}
    record = {"commit": publication.commit, "files": digests}
    (folder / RECORD).write_text(json.dumps(record, indent=1, sort_keys=True))


def _fill_over(folder: Path, publication: Publication, server: str, progress: Progress) -> None:
    """Nothing in the folder changes until the whole corpus is downloaded."""
    with TemporaryDirectory(dir=folder, prefix=".") as scratch:
        _fill(Path(scratch), publication, server, progress)
        files = [path for path in Path(scratch).rglob("*") if path.is_file()]
        moves = {folder / file.relative_to(scratch): file for file in files}
        for target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
        move_in(moves)


def _is_fetched(folder: Path, publication: Publication, *, overwrite: bool) -> bool:
    """False if the place is free. Anything there but the corpus as published may be the user's work."""
    if not folder.exists():
        return False
    if not folder.is_dir():
        raise PipelineError(f"{folder} is a file, and `pipeline fetch` did not make it. Choose another --out.")
    if all(path.name == ".DS_Store" for path in folder.iterdir()):
        return False
    difference = _difference(folder, publication)
    if difference and not overwrite:
        raise PipelineError(f"{folder} {difference}. {OVERWRITE_ADVICE}")
    return difference is None


def _difference(folder: Path, publication: Publication) -> str | None:
    """How a folder differs from the corpus as published, if it does."""
    try:
        record = json.loads((folder / RECORD).read_bytes())
        commit = record["commit"]
        digests = dict(record["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return "exists, and `pipeline fetch` did not make it"
    if commit != publication.commit:
        return "holds another version of the corpus"
    changed = [name for name in digests if not (folder / name).is_file() or digest_file(folder / name) != digests[name]]
    if changed:
        return f"was fetched before, but {name_some(changed)} changed or went"
    return None
