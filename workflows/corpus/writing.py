"""Write documents to a file or a folder of recipes, and say what the format cannot hold."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from storage.atomic import write_text
from storage.document import Document
from storage.errors import PipelineError, unknown, warn
from storage.formats.recipes.naming import file_stems
from storage.formats.recipes.saving import save_recipes
from workflows.corpus.formats import FORMATS, Format
from workflows.corpus.reading import Source, read

_WRITABLE = {format.name: format for format in FORMATS if format.render or format.render_one}


def write(documents: Source, path: str | Path, *, format: str | None = None) -> None:
    """Write `jsonl`, `conllua`, `corefud`, `conll2012` or `vtt`; by default, the one that the extension stands for.

    A file appears whole or not at all. Only `jsonl` holds everything; the others warn of what they leave out.
    `vtt` has one recipe a file, so a path that does not end in `.vtt` is a folder for them.
    """
    path = Path(path).expanduser()
    target = target_format(path, format)
    corpus = read(documents)
    kept = [document for document in corpus if document.words or not target.cannot_hold]
    lost = Counter({name: sum(map(count, kept)) for name, count in target.cannot_hold.items()})
    lost["documents without words"] = len(corpus) - len(kept)
    try:
        if target.render:
            write_text(path, target.render(kept, lost))
        else:
            _write_recipes(kept, path, target, lost)
    except UnicodeEncodeError as error:
        raise PipelineError(f"{path} was not written: a document holds broken Unicode ({error.reason}).") from None
    except OSError as error:
        raise PipelineError(f"{path} was not written: {error.strerror}. Check the folder and its free space.") from None
    if +lost:
        listing = ", ".join(f"{name} ({count})" for name, count in (+lost).items())
        warn(f"{path} lacks what {target.name} cannot hold: {listing}. A .jsonl file keeps everything.")


def _write_recipes(documents: Sequence[Document], path: Path, target: Format, lost: Counter[str]) -> None:
    assert target.render_one
    check_count(path, target, len(documents))
    one_file = _is_recipe_file(path)
    stems = [path.stem] if one_file else file_stems(document.id for document in documents)
    texts = {
        path if one_file else path / f"{stem}.vtt": target.render_one(document, stem, lost)
        for document, stem in zip(documents, stems, strict=True)
    }
    save_recipes(texts, named_by_user=one_file)


def _is_recipe_file(path: Path) -> bool:
    return path.suffix.lower() == ".vtt" and not path.is_dir()


def check_count(path: Path, target: Format, count: int) -> None:
    if target.single and _is_recipe_file(path) and count != 1:
        raise PipelineError(
            f"{path} can hold one recipe, but there are {count}. Give a folder: --out {path.with_suffix('')} --to vtt."
        )


def target_format(path: str | Path, format: str | None = None) -> Format:
    """The format that `write` would use. A long job calls this first, so that it does not fail at its very end."""
    path = Path(path)
    if format is not None and format.lower() not in _WRITABLE:
        raise unknown("format to write", format, _WRITABLE)
    if format is not None and _WRITABLE[format.lower()].single:
        if path.exists() and not path.is_dir() and not _is_recipe_file(path):
            raise PipelineError(f"{path} is a file. Give a folder for the recipes, or a name that ends in .vtt.")
        return _WRITABLE[format.lower()]
    if path.is_dir():
        raise PipelineError(
            f"{path} is a folder. Give the name of a file, such as {path / 'corpus.jsonl'}, or --to vtt for recipes."
        )
    if format is not None:
        return _WRITABLE[format.lower()]
    for each in _WRITABLE.values():
        if path.suffix.lower() in each.extensions:
            return each
    extensions = ", ".join(each.extensions[0] for each in _WRITABLE.values())
    raise PipelineError(f"{path}: no format that can be written has this extension. Use one of {extensions}, or --to.")


def refuse_overwriting(corpus: Path, out: Path) -> None:
    if not out.exists() or not corpus.exists():
        return
    holds_input = out.is_dir() and corpus.suffix.lower() == ".vtt" and out.samefile(corpus.parent)
    if holds_input or any(map(corpus.samefile, (out, *out.resolve().parents))):
        raise PipelineError(f"{out} is part of the input, and would be overwritten. Give another --out.")
