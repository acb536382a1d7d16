"""Write documents to a file or a folder, and say what the format cannot hold."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from storage.atomic import atomic_file, write_text
from storage.document import Document
from storage.errors import PipelineError, counted, name_some, unknown, warn
from storage.formats import losses
from storage.formats.decoding import encoding_of, tidy
from storage.formats.format import Format
from storage.formats.naming import file_stems
from workflows.corpus.formats import FORMATS
from workflows.corpus.reading import Source, main_file, read
from workflows.flow.views import VIEWS

_WRITABLE = {format.name: format for format in (*FORMATS, *VIEWS) if format.render or format.render_one}


def write(documents: Source, path: str | Path, *, format: str | None = None) -> None:
    """Write a format, such as `jsonl` or `conllua`; by default, the one that the extension stands for.

    A file appears whole or not at all. Only `jsonl` holds everything; the others warn of what they leave out.
    For a format with one document a file, a path that lacks its extension is a folder.
    `text`, `csv`, `dot`, `svg` and `history` are for people, and are not read back.
    """
    path = Path(path).expanduser()
    target = target_format(path, format)
    corpus = read(documents)
    kept = [document for document in corpus if document.words or target.holds is None]
    lost = losses.beyond(target, kept)
    lost["documents without words"] = len(corpus) - len(kept)
    with _explained(path):
        if target.render:
            write_text(path, target.render(kept, lost))
        else:
            _write_each(kept, path, target, lost)
    if +lost:
        warn(f"{path} lacks what {target.name} cannot hold: {counted(lost)}. A .jsonl file keeps everything.")


def printed_format(name: str) -> Format:
    """For standard output, which is one file."""
    target = target_format(Path("-"), name)
    if target.companions:
        raise PipelineError(f"{target.name} has several files for a document. Give a folder as --out.")
    return target


def as_text(documents: Sequence[Document], target: Format) -> str:
    check_count(None, target, len(documents))
    lost = losses.beyond(target, documents)
    if target.render:
        text = target.render(documents, lost)
    else:
        assert target.render_one
        [text] = target.render_one(documents[0], "", lost).values()
    if +lost:
        warn(f"The output lacks what {target.name} cannot hold: {counted(lost)}. jsonl keeps everything.")
    return text.removeprefix("\ufeff")


def write_as_they_come(documents: Iterable[Document], path: Path, target: Format) -> None:
    """As `write`, but holding one document at a time if the format allows it."""
    if not (target.appends and target.render):
        return write(list(documents), path, format=target.name)
    with _explained(path), atomic_file(path.expanduser()) as temporary, temporary.open("wb") as file:
        return file.writelines(target.render([document], Counter()).encode() for document in documents)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeEncodeError as error:
        raise PipelineError(f"{path} was not written: a document holds broken Unicode ({error.reason}).") from None
    except PipelineError:
        raise
    except OSError as error:
        raise PipelineError(f"{path} was not written: {error.strerror}. Check the folder and its free space.") from None


def _write_each(documents: Sequence[Document], path: Path, target: Format, lost: Counter[str]) -> None:
    assert target.render_one
    check_count(path, target, len(documents))
    named = _is_one_file(path, target)
    folder, stems = (path.parent, [path.stem]) if named else (path, list(file_stems(each.id for each in documents)))
    texts = {
        path if named and extension == path.suffix.lower() else folder / f"{stem}{extension}": text
        for document, stem in zip(documents, stems, strict=True)
        for extension, text in target.render_one(document, stem, lost).items()
    }
    for text in texts.values():
        text.encode()  # Broken Unicode in one document is found before any file is written.
    saved = {file: file.read_bytes() for file in texts if file.is_file()}
    former = {file: tidy(data.decode(encoding_of(data), "replace")) for file, data in saved.items()}
    if kept := [str(file) for file, old in former.items() if old != texts[file] and not target.may_replace(old, named)]:
        raise PipelineError(
            f"Nothing was written, since {name_some(kept)} would be overwritten, and may hold work done by hand. "
            "Give another --out, or delete what you do not need."
        )
    for file, text in texts.items():
        write_text(file, text)


def _is_one_file(path: Path, target: Format) -> bool:
    return path.suffix.lower() in target.extensions and not path.is_dir()


def check_count(path: Path | None, target: Format, count: int) -> None:
    """Without a `path`, for standard output."""
    if target.render_one and not path and count != 1:
        raise PipelineError(f"{target.name} holds one document, but there are {count}. Give a folder as --out.")
    if target.render_one and path and _is_one_file(path, target) and count != 1:
        raise PipelineError(
            f"{path} can hold one document, but there are {count}. "
            f"Give a folder: --out {path.with_suffix('')} --to {target.name}."
        )


def folder_format(path: Path, documents: Sequence[Document]) -> str | None:
    """The format for predictions, if the path is a folder or could be one."""
    is_folder = path.is_dir() or not path.suffix
    return next(name for name, each in _WRITABLE.items() if each.default_for(documents)) if is_folder else None


def target_format(path: str | Path, format: str | None = None) -> Format:
    """The format that `write` would use. A long job calls this first, so that it does not fail at its very end."""
    path = Path(path)
    by_extension = next((each for each in _WRITABLE.values() if _is_one_file(path, each)), None)
    target = by_extension if format is None else _WRITABLE.get(format.lower())
    if format is not None and not target:
        raise unknown("format to write", format, _WRITABLE)
    if path.is_dir() and not (target and target.render_one):
        options = " or ".join(f"--to {name}" for name, each in _WRITABLE.items() if each.render_one)
        raise PipelineError(f"{path} is a folder. Give a file, such as {path / 'corpus.jsonl'}, or {options}.")
    if not target:
        ordered = sorted(_WRITABLE.values(), key=lambda x: x.holds is not None)
        choices = ", ".join(dict.fromkeys(each.extensions[0] for each in ordered))
        raise PipelineError(f"{path}: no format that can be written has this extension. Use one of {choices}, or --to.")
    if target.render_one and path.exists() and not path.is_dir() and not _is_one_file(path, target):
        raise PipelineError(f"{path} is a file. Give a folder, or a name that ends in {target.extensions[0]}.")
    return target


def refuse_overwriting(corpus: Path, out: Path) -> None:
    if not out.exists() or not corpus.exists():
        return
    corpus, place = main_file(corpus), main_file(out)
    in_folders = any(each.render_one and _is_one_file(corpus, each) for each in FORMATS)
    if (in_folders and out.samefile(corpus.parent)) or any(map(corpus.samefile, (place, *out.resolve().parents))):
        raise PipelineError(f"{out} is part of the input, and would be overwritten. Give another --out.")
