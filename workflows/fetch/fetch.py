"""Download a public corpus into a folder that appears whole or not at all."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from storage.atomic import atomic_folder, require_writable, write_text
from storage.digests import digest_file
from storage.errors import PipelineError, name_some, unknown
from storage.progress import Progress, silent
from workflows.fetch.catalogue import CORPORA, ELSEWHERE, GITHUB, Publication
from workflows.fetch.download import download

RECORD = ".fetched.json"
"""The commit, each file's digest, and the files asked for. It is hidden, so that reading the corpus passes it by."""


@dataclass(frozen=True, kw_only=True)
class FetchReport:
    """`contents` names the top of `folder`. `reused` says that it was there already, and nothing was downloaded."""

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


def fetch(name: str, *, out: str | Path, mirror: str | None = None, progress: Progress = silent) -> FetchReport:
    """Download `chop-and-change`, `mmar` or `codi-crac-2022` into the folder of that name under `out`.

    `mirror` is a server that has the same files at the same paths as raw.githubusercontent.com.
    """
    name = name.lower()
    if name in ELSEWHERE:
        raise PipelineError(f"{name} is not among the corpora that can be fetched. {ELSEWHERE[name]}")
    if name not in CORPORA:
        raise unknown("corpus", name, CORPORA)
    if mirror is not None and not mirror.lower().startswith(("http://", "https://")):
        raise PipelineError(f"The mirror '{mirror}' is not a web address. Give one that starts with https://.")
    publication, folder = CORPORA[name], Path(out).expanduser() / name
    reused, server = _is_fetched(folder, publication), (mirror or GITHUB).rstrip("/")
    if reused:
        reused = not _complete(folder, publication, server, progress)
    else:
        require_writable(folder)
        with atomic_folder(folder) as temporary:
            _fill(temporary, publication, server, progress)
            if _is_fetched(folder, publication):  # What came meanwhile must not be replaced.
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
    for file in publication.files:
        download(f"{server}/{publication.repository}/{publication.commit}/{file.name}", file, folder, progress)
    files = {path.relative_to(folder).as_posix(): digest_file(path) for path in folder.rglob("*") if path.is_file()}
    record = {"commit": publication.commit, "files": files, "asked": [file.name for file in publication.files]}
    (folder / RECORD).write_text(json.dumps(record, indent=1, sort_keys=True))


def _complete(folder: Path, publication: Publication, server: str, progress: Progress) -> bool:
    """Add the files that an earlier release did not ask for, and say whether there were any."""
    record = json.loads((folder / RECORD).read_bytes())
    new = [
        x
        for x in publication.files
        if x.optional and not (x.name in record.get("asked", ()) or (folder / x.name).exists())
    ]
    if new:
        with TemporaryDirectory(dir=folder, prefix=".") as scratch:
            _fill(Path(scratch), replace(publication, files=tuple(new)), server, progress)
            added = json.loads(Path(scratch, RECORD).read_bytes())["files"]
            for name in added:
                Path(scratch, name).rename(folder / name)
        record |= {"files": record["files"] | added, "asked": [file.name for file in publication.files]}
        write_text(folder / RECORD, json.dumps(record, indent=1, sort_keys=True))
    return bool(new)


def _is_fetched(folder: Path, publication: Publication) -> bool:
    """False if the place is free. Anything there but the corpus as published may be the user's work, and is refused."""
    if not folder.exists() or (folder.is_dir() and {path.name for path in folder.iterdir()} <= {".DS_Store"}):
        return False
    advice = "Move it away, or choose another --out."
    try:
        record = json.loads((folder / RECORD).read_bytes())
        commit, files = record["commit"], dict(record["files"])
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        raise PipelineError(f"{folder} exists, and `pipeline fetch` did not make it. {advice}") from None
    if commit != publication.commit:
        raise PipelineError(f"{folder} holds another version of the corpus. {advice}")
    changed = [name for name in files if not (folder / name).is_file() or digest_file(folder / name) != files[name]]
    if changed:
        raise PipelineError(f"{folder} was fetched before, but {name_some(changed)} changed or went. {advice}")
    return True
