"""Write documents to a file or a folder, and say what the format cannot hold."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from storage.atomic import require_writable
from storage.document import Document
from storage.errors import PipelineError, counted, name_some, warn
from storage.formats.jsonl import JsonlWriter
from storage.formats.naming import file_stems
from storage.formats.writer import FileWriter, FolderWriter, Writer
from storage.outputs import Output, claim_file, claim_folder, refuse_input
from workflows.corpus.corpus import Corpus
from workflows.corpus.formats import READERS, WRITERS, Reading, folder_writer_for, writer_named
from workflows.corpus.reading import Source, main_file, read, read_unchecked

_JSONL = JsonlWriter()


def write(
    documents: Source,
    path: str | Path,
    *,
    format: str | None = None,
    overwrite: bool = False,
    formats: Sequence[Writer] = WRITERS,
    inputs: Iterable[Path] = (),
) -> None:
    """Write the one of `formats` that is named, or else the one that the path's extension stands for.

    `inputs` are where the documents came from, if they were read beforehand.
    """
    path = Path(path).expanduser()
    target = target_format(path, format, formats)
    corpus = read(documents)
    destination = choose_destination(
        path,
        format or target.name,
        predictions=are_predictions(corpus),
        overwrite=overwrite,
        inputs=[*inputs, *paths_in(documents)],
        formats=formats,
    )
    destination.write(corpus)


def convert(
    source: Path,
    out: Path,
    *,
    to: str | None,
    formats: Sequence[Writer],
    format: str | None,
    encoding: str | None,
    strict: bool,
    overwrite: bool,
    on_read: Callable[[Corpus], None],
) -> Corpus:
    """Write a corpus in the format `to`. `on_read` reports its faults, before `strict` refuses them."""
    corpus = read_unchecked(source, Reading(format, encoding))
    on_read(corpus)
    write(read(corpus, strict=strict), out, format=to, overwrite=overwrite, formats=formats, inputs=[source])
    return corpus


@dataclass(frozen=True, kw_only=True)
class Destination:
    """Where documents go. `format` is None for a folder whose format the documents choose."""

    path: Path
    format: Writer | None
    predictions: bool
    overwrite: bool
    inputs: tuple[Path, ...]

    in_jsonl: Collection[int] = ()
    """The places of the documents that a folder gets as JSON Lines, since its format cannot hold them."""

    @property
    def is_folder(self) -> bool:
        return self.format is None or (
            isinstance(self.format, FolderWriter) and not _is_one_file(self.path, self.format)
        )

    def require_room(self, documents: Sequence[Document]) -> None:
        """Refuse now what `write` would refuse for documents with these ids."""
        self._claim(documents, self.format_for(documents))

    def write(self, documents: Iterable[Document]) -> None:
        """Holds one document at a time, if the format allows it."""
        with _explained(self.path):
            if isinstance(self.format, FileWriter) and self.format.appends:
                self._write_as_they_come(documents, self.format)
            else:
                self._write_at_once(list(documents))

    def _write_as_they_come(self, documents: Iterable[Document], target: FileWriter) -> None:
        with self._claim((), target).writing_file() as temporary, temporary.open("wb") as file:
            for document in documents:
                file.write(target.render([document], Counter()).encode())

    def _write_at_once(self, documents: Sequence[Document]) -> None:
        target = self.format_for(documents)
        in_target = [document for place, document in enumerate(documents) if place not in self.in_jsonl]
        kept = [document for document in in_target if document.words or target.holds is None]
        lost = target.losses(kept)
        lost["documents without words"] = len(in_target) - len(kept)
        output = self._claim(documents, target)
        if isinstance(target, FileWriter):
            output.write_text(target.render(kept, lost))
        elif isinstance(target, FolderWriter):
            output.write_files(self._files_of(documents, target, lost))
            if self.is_folder:
                self._write_shared_files(target.shared_files(kept))
        if lost.total():
            warn(f"{self.path} lacks what {target.name} cannot hold: {counted(lost)}. A .jsonl file keeps everything.")

    def _files_of(self, documents: Sequence[Document], target: FolderWriter, lost: Counter[str]) -> dict[str, bytes]:
        files = {}
        for place, (document, stem) in enumerate(zip(documents, self._stems(documents, target), strict=True)):
            if place in self.in_jsonl:
                texts: Mapping[str, str] = {_JSONL.extensions[0]: _JSONL.render([document], lost)}
            else:
                texts = target.render(document, stem, lost) if document.words or target.holds is None else {}
            for extension, text in texts.items():
                files[self._file_name(stem, extension, target)] = text.encode()
        return files

    def _write_shared_files(self, texts: Mapping[str, str]) -> None:
        """People tune such files, and that is no reason to refuse the documents."""
        left = []
        for name, text in texts.items():
            try:
                output = claim_file(self.path / name, "a folder's settings", overwrite=self.overwrite)
            except PipelineError:
                left.append(name)
            else:
                output.write_text(text)
        if left:
            warn(f"{self.path} keeps your own {name_some(left)}. Check that the labels of these documents are there.")

    def format_for(self, documents: Sequence[Document]) -> Writer:
        return self.format or folder_writer_for(documents)

    def _claim(self, documents: Sequence[Document], target: Writer) -> Output:
        kind = self._kind(target)
        if not isinstance(target, FolderWriter):
            return claim_file(self.path, kind, overwrite=self.overwrite, inputs=self.inputs)
        check_count(self.path, target, len(documents))
        extensions = [target.extensions[0], *target.companions]
        stems = self._stems(documents, target)
        if _is_one_file(self.path, target):
            names = [self._file_name(stems[0], extension, target) for extension in extensions]
            return claim_folder(self.path.parent, kind, names, overwrite=self.overwrite, inputs=self.inputs)
        if not target.is_view:  # A folder is read as one corpus, whatever the formats of its files.
            extensions += [format.extensions[0] for format in WRITERS if isinstance(format, FolderWriter)]
        if self.in_jsonl or (self.predictions and not target.is_view):
            extensions.append(_JSONL.extensions[0])
        names = [f"{stem}{extension}" for stem in stems for extension in extensions]
        patterns = [f"*{extension}" for extension in extensions]
        return claim_folder(self.path, kind, names, patterns=patterns, overwrite=self.overwrite, inputs=self.inputs)

    def _kind(self, target: Writer) -> str:
        if target.is_view:
            return "a view"
        return "predictions" if self.predictions else "a corpus"

    def _stems(self, documents: Sequence[Document], target: Writer) -> list[str]:
        if _is_one_file(self.path, target):
            return [self.path.stem]
        return list(file_stems(document.id for document in documents))

    def _file_name(self, stem: str, extension: str, target: Writer) -> str:
        """A file that the user named keeps the case of its extension."""
        if _is_one_file(self.path, target) and extension == self.path.suffix.lower():
            return self.path.name
        return f"{stem}{extension}"


def choose_destination(
    path: Path,
    format: str | None,
    *,
    predictions: bool,
    overwrite: bool,
    inputs: Iterable[Path] = (),
    formats: Sequence[Writer] = WRITERS,
) -> Destination:
    """Make all the checks that need no documents, so that a long job does not fail at its very end.

    Without a `format`, a folder or a path with no extension gets the format that suits the documents.
    """
    path = path.expanduser()
    is_folder = path.is_dir() or not (path.suffix or path.exists())
    target = None if format is None and is_folder else target_format(path, format, formats)
    sources = _with_companions(inputs)
    destination = Destination(path=path, format=target, predictions=predictions, overwrite=overwrite, inputs=sources)
    with _explained(path):
        require_writable(path / "document" if path.is_dir() else path)
        if path.exists():
            refuse_input(path, sources)
        if isinstance(target, FileWriter):
            destination.require_room(())
    return destination


def are_predictions(documents: Sequence[Document]) -> bool:
    return bool(documents) and all(document.source for document in documents)


def paths_in(source: Source) -> list[Path]:
    """The paths among what was given to `read`."""
    if isinstance(source, str | Path):
        return [Path(source)]
    if isinstance(source, Sequence):
        return [Path(part) for part in source if isinstance(part, str | Path)]
    return []


def target_format(path: Path, name: str | None, formats: Sequence[Writer] = WRITERS) -> Writer:
    """The format of this name, or else the one that the path's extension stands for."""
    if name is None:
        target = next((format for format in formats if _is_one_file(path, format)), None)
    else:
        target = writer_named(name, formats)
    if path.is_dir() and not isinstance(target, FolderWriter):
        options = " or ".join(f"--to {format.name}" for format in formats if isinstance(format, FolderWriter))
        raise PipelineError(f"{path} is a folder. Give a file, such as {path / 'corpus.jsonl'}, or {options}.")
    if not target:
        lossless_first = sorted(formats, key=lambda format: format.holds is not None)
        choices = ", ".join(dict.fromkeys(format.extensions[0] for format in lossless_first))
        raise PipelineError(f"{path}: no format that can be written has this extension. Use one of {choices}, or --to.")
    if isinstance(target, FolderWriter) and path.exists() and not path.is_dir() and not _is_one_file(path, target):
        raise PipelineError(f"{path} is a file. Give a folder, or a name that ends in {target.extensions[0]}.")
    return target


def printed_format(name: str, formats: Sequence[Writer] = WRITERS) -> Writer:
    """For standard output, which is one file."""
    target = target_format(Path("-"), name, formats)
    if isinstance(target, FolderWriter) and target.companions:
        raise PipelineError(f"{target.name} has several files for a document. Give a folder as --out.")
    return target


def as_text(documents: Sequence[Document], target: Writer) -> str:
    check_count(None, target, len(documents))
    lost = target.losses(documents)
    if isinstance(target, FileWriter):
        text = target.render(documents, lost)
    else:
        assert isinstance(target, FolderWriter)
        [text] = target.render(documents[0], "", lost).values()
    if lost.total():
        warn(f"The output lacks what {target.name} cannot hold: {counted(lost)}. jsonl keeps everything.")
    return text.removeprefix("\ufeff")


def check_count(path: Path | None, target: Writer, count: int) -> None:
    """Refuse several documents for a file that holds one. Without a `path`, for standard output."""
    if not isinstance(target, FolderWriter) or count == 1:
        return
    if path is None:
        raise PipelineError(f"{target.name} holds one document, but there are {count}. Give a folder as --out.")
    if _is_one_file(path, target):
        raise PipelineError(
            f"{path} can hold one document, but there are {count}. "
            f"Give a folder: --out {path.with_suffix('')} --to {target.name}."
        )


def _is_one_file(path: Path, target: Writer) -> bool:
    return path.suffix.lower() in target.extensions and not path.is_dir()


def _with_companions(inputs: Iterable[Path]) -> tuple[Path, ...]:
    """Whichever file of a brat document is named, the others are read too."""
    files = []
    for path in inputs:
        main = main_file(path.expanduser())
        files += [path, main]
        for reader in READERS:
            if main.suffix.lower() in reader.extensions:
                files += [main.with_suffix(extension) for extension in reader.companions]
    return tuple(files)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise PipelineError(f"{path} was not written: a document holds broken Unicode ({error.reason}).") from None
    except OSError as error:
        raise PipelineError(f"{path} was not written: {error.strerror}. Check the folder and its free space.") from None
