"""The one rule for every result: what we wrote and nobody changed is replaced, and anything else needs `overwrite`.

A job claims its output before the work, and writes through the claim afterwards. To know its own files again, it
adds their names and checksums to a list in the user's state folder, so the files themselves stay as other tools
expect them. A list that is lost or damaged can only lead to a refusal.
"""

import json
import os
import stat
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import platformdirs

from storage.atomic import atomic_files, require_writable
from storage.digests import digest_bytes, digest_file
from storage.errors import PipelineError, name_some, warn

OVERWRITE_ADVICE = "Choose another place, or give --overwrite (overwrite=True in Python)."
LIST_IN_FOLDER = ".pipeline-outputs"
"""Where the list of a folder's outputs is kept if the state folder cannot be written."""


@dataclass(frozen=True)
class _Written:
    """A line of the list. `with_folder` says that the user named the folder, and not this file."""

    name: str
    digest: str
    kind: str
    with_folder: bool


@dataclass(frozen=True, kw_only=True)
class Output:
    """Files that a job may write. `claim_file` and `claim_folder` make one, and explain the fields."""

    folder: Path
    names: tuple[str, ...]
    kind: str
    overwrite: bool
    inputs: tuple[Path, ...] = ()
    patterns: tuple[str, ...] = ()
    proven: Collection[str] = ()

    @contextmanager
    def writing(self, names: Sequence[str] | None = None) -> Iterator[dict[str, Path]]:
        """Yield a temporary path for each of `names`, by default all. If the block succeeds, they move in, in order."""
        names = self.names if names is None else names
        self.folder.mkdir(parents=True, exist_ok=True)
        with atomic_files(*(self.folder / name for name in names)) as temporaries:
            by_name = {path.name: temporary for path, temporary in temporaries.items()}
            yield by_name
            earlier = self.check()  # Someone may have saved a file here during the work.
            self.remember(by_name)
        for name in set(earlier) - set(names):
            (self.folder / name).unlink(missing_ok=True)
        left = sorted(set(self._present()) - set(names))
        if left:
            warn(f"{self.folder} also holds {name_some(left)}, which this run did not write and left as they were.")

    @contextmanager
    def writing_file(self) -> Iterator[Path]:
        """As `writing`, for the one file of `claim_file`."""
        with self.writing() as temporaries:
            [temporary] = temporaries.values()
            yield temporary

    def write_files(self, contents: Mapping[str, bytes]) -> None:
        with self.writing(list(contents)) as temporaries:
            for name, content in contents.items():
                temporaries[name].write_bytes(content)

    def write_text(self, text: str) -> None:
        """For the one file of `claim_file`."""
        with self.writing_file() as temporary:
            temporary.write_bytes(text.encode())

    def check(self) -> list[str]:
        """Refuse unless the output may be written now. Returns the names that are ours to replace or remove."""
        present = self._present()
        if not present:
            return []
        for name in present:
            self._require_plain_file(self.folder / name)
        # The list is read after the files, since a run beside this one lists a file before it moves it in.
        digests = {name: digest_file(self.folder / name) for name in present}
        history = _read_list(self.folder)
        ours = []
        for name in present:
            objection = self._objection(name, digests[name], history.get(name, []))
            if objection is None:
                ours.append(name)
            elif not self.overwrite:
                raise PipelineError(f"Nothing was written, since {self.folder / name} {objection}. {OVERWRITE_ADVICE}")
        # A loop that sends one input after another to a folder would otherwise keep only the last.
        if not self.overwrite and set(present).isdisjoint(self.names):
            raise PipelineError(
                f"Nothing was written, since {self.folder} holds the output of another run ({name_some(present)}), "
                f"which would be removed. {OVERWRITE_ADVICE}"
            )
        return ours

    def remember(self, files: Mapping[str, Path]) -> None:
        """List these files, by the names that they are about to get. A kill just after that leaves no stranger."""
        entries = [_Written(name, digest_file(file), self.kind, bool(self.patterns)) for name, file in files.items()]
        _add_to_list(self.folder, entries)

    def _present(self) -> list[str]:
        """The files that the output would replace, or be mixed with."""
        present = {name for name in self.names if os.path.lexists(self.folder / name)}
        if self.patterns and self.folder.is_dir():
            visible = [path.name for path in self.folder.iterdir() if not path.name.startswith(".")]
            for pattern in self.patterns:
                present.update(name for name in visible if fnmatchcase(name.lower(), pattern))
        return sorted(present)

    def _require_plain_file(self, path: Path) -> None:
        """Not even `overwrite` replaces a folder, a device or an input."""
        if not path.is_file():
            what = "a folder" if path.is_dir() else "a broken link, a pipe or a device"
            raise PipelineError(f"{path} is {what}, where a file would be written. Choose another place.")
        refuse_input(path, self.inputs)

    def _objection(self, name: str, digest: str, history: Sequence[_Written]) -> str | None:
        """Why a file that is there must not be replaced without `overwrite`."""
        path = self.folder / name
        if not path.stat().st_mode & stat.S_IWUSR:
            return "is write-protected"
        if name in self.names and path.stat().st_size == 0:  # Such as `mktemp` makes.
            return None
        if not history:
            return None if name in self.proven else "exists, and is not known to be an earlier output"
        matches = [entry for entry in history if entry.digest == digest]
        if not matches:
            return "has changed since it was written"
        latest = matches[-1]
        if latest.kind != self.kind:
            return f"holds {latest.kind}, and this would write {self.kind}"
        if name not in self.names and not latest.with_folder:
            return "was written by itself, and would be mixed with this output"
        return None


def claim_file(path: Path, kind: str, *, overwrite: bool, inputs: Iterable[Path] = ()) -> Output:
    """Refuse now, before the work, a file that may not be written.

    `kind` says what is written, as a message would: "a report". An output replaces only one of its own kind.
    `inputs` are the files and folders that the job reads. They are never replaced, not even with `overwrite`.
    """
    path = path.expanduser()
    require_writable(path)
    if path.is_dir():
        raise PipelineError(f"{path} is a folder. Give the name of a file.")
    output = Output(folder=path.parent, names=(path.name,), kind=kind, overwrite=overwrite, inputs=tuple(inputs))
    output.check()
    return output


def claim_folder(
    folder: Path,
    kind: str,
    names: Iterable[str],
    *,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    patterns: Iterable[str] = (),
    proven: Collection[str] = (),
) -> Output:
    """As `claim_file`, for the files `names` in a folder. Its other files are never touched.

    `patterns`, such as `*.vtt`, match further files that would be taken for a part of the output. Those that an
    earlier run wrote are removed, like any of `names` that this run does not write after all.
    `proven` are names whose content shows that they are ours, which counts where the list does not know them.
    """
    folder = folder.expanduser()
    if folder.exists() and not folder.is_dir():
        raise PipelineError(f"{folder} is a file. Give a folder for {kind}.")
    require_writable(folder / "file")
    output = Output(
        folder=folder,
        names=tuple(names),
        kind=kind,
        overwrite=overwrite,
        inputs=tuple(inputs),
        patterns=tuple(patterns),
        proven=proven,
    )
    output.check()
    return output


def refuse_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an existing `path` that is one of `inputs`, or lies in one."""
    for source in inputs:
        source = source.expanduser()
        if source.exists() and any(source.samefile(place) for place in (path, *path.resolve().parents)):
            raise PipelineError(f"{path} is part of the input, and would be overwritten. Choose another place.")


def _list_places(folder: Path) -> tuple[Path, Path]:
    name = digest_bytes(os.fsencode(folder.resolve()))
    return platformdirs.user_state_path("anaphora-pipeline") / "outputs" / name, folder / LIST_IN_FOLDER


def _read_list(folder: Path) -> dict[str, list[_Written]]:
    """All that was ever written in a folder, by file name, the oldest first."""
    lines: list[bytes] = []
    for place in _list_places(folder):
        with suppress(OSError):
            lines += place.read_bytes().splitlines()
    history: dict[str, list[_Written]] = {}
    for line in lines:
        with suppress(ValueError, TypeError):  # A full disk or a kill can tear a line.
            entry = _Written(*json.loads(line))
            history.setdefault(entry.name, []).append(entry)
    return history


def _add_to_list(folder: Path, entries: Sequence[_Written]) -> None:
    """Lines are only ever added, in one write, so runs side by side need no lock."""
    lines = "".join("\n" + json.dumps(astuple(entry)) for entry in entries)
    for place in _list_places(folder):
        with suppress(OSError):
            place.parent.mkdir(parents=True, exist_ok=True)
            with place.open("ab", buffering=0) as file:
                file.write(lines.encode())
            return
