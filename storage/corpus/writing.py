"""Write documents to one file, and say what its format cannot hold."""

from collections import Counter
from pathlib import Path

from storage.atomic import write_text
from storage.corpus.formats import FORMATS, Format
from storage.corpus.reading import Source, read
from storage.errors import PipelineError, unknown, warn

_WRITABLE = {format.name: format for format in FORMATS if format.render}


def write(documents: Source, path: str | Path, *, format: str | None = None) -> None:
    """Write `jsonl`, `conllua`, `corefud` or `conll2012`; by default, the one that the extension stands for.

    The file appears whole or not at all. Only `jsonl` holds everything; the others warn of what they leave out.
    """
    path = Path(path).expanduser()
    target = target_format(path, format)
    assert target.render
    corpus = read(documents)
    kept = [document for document in corpus if document.words or not target.cannot_hold]
    lost = Counter({name: sum(map(count, kept)) for name, count in target.cannot_hold.items()})
    lost["documents without words"] = len(corpus) - len(kept)
    try:
        write_text(path, target.render(kept, lost))
    except UnicodeEncodeError as error:
        raise PipelineError(f"{path} was not written: a document holds broken Unicode ({error.reason}).") from None
    except OSError as error:
        raise PipelineError(f"{path} was not written: {error.strerror}. Check the folder and its free space.") from None
    if +lost:
        listing = ", ".join(f"{name} ({count})" for name, count in (+lost).items())
        warn(f"{path} lacks what {target.name} cannot hold: {listing}. A .jsonl file keeps everything.")


def target_format(path: str | Path, format: str | None = None) -> Format:
    """The format that `write` would use. A long job calls this first, so that it does not fail at its very end."""
    path = Path(path)
    if path.is_dir():
        raise PipelineError(f"{path} is a folder. Give the name of a file, such as {path / 'corpus.jsonl'}.")
    if format is not None:
        if format.lower() not in _WRITABLE:
            raise unknown("format to write", format, _WRITABLE)
        return _WRITABLE[format.lower()]
    for each in _WRITABLE.values():
        if path.suffix.lower() in each.extensions:
            return each
    extensions = ", ".join(each.extensions[0] for each in _WRITABLE.values())
    raise PipelineError(f"{path}: no format that can be written has this extension. Use one of {extensions}.")


def refuse_overwriting(corpus: Path, out: Path) -> None:
    if out.is_file() and corpus.exists() and any(map(corpus.samefile, (out, *out.resolve().parents))):
        raise PipelineError(f"{out} is part of the input, and would be overwritten. Give another --out.")
