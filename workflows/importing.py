"""The `import` job: a feature set of vectors that were computed elsewhere."""

import math
from collections.abc import Sequence
from pathlib import Path

from features.imported.arrays import VectorFiles
from features.imported.extractor import ImportedExtractor, documents_by_array
from features.imported.fitting import Fitting, Frames, Steps, Words
from features.imported.identity import choose_set, summarise
from features.imported.npy import NpyFiles
from features.imported.parquet import Tables, rows_of
from features.video.finding import walk
from storage.cache.failures import Failure, first_of_each_subject
from storage.cache.identity import Modality
from storage.cache.layout import create_cache, is_cache
from storage.cache.remote import cache_root
from storage.cache.repair import sound_index
from storage.cache.sets import check_name
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.progress import Progress, silent
from workflows.corpus.reading import Source, read
from workflows.executor.options import in_process
from workflows.extract.filling import CacheFilling, SetFilling
from workflows.extract.report import FillReport, ItemCounts, in_order
from workflows.extract.target import Target

_ANY_ARRAY = "*.npy"
_TABLE_NAMES = ("words.parquet", "segments.parquet")
_ADVICE = "Give a folder of <video id>.npy files, or a words.parquet or segments.parquet."


def import_vectors(
    corpus: Source,
    *,
    vectors: str | Path,
    cache: str | Path,
    name: str,
    frame_rate: float | None = None,
    progress: Progress = silent,
) -> FillReport:
    """Add vectors that were computed elsewhere to the feature set `name`, which every job then reads like any other.

    `vectors` is a folder of `<video id>.npy` files, or a `words.parquet` or `segments.parquet` as `export` writes them,
    or a folder with both. With `frame_rate` an array has that many rows for each second of its video, and a segment
    takes five of them by the usual sampling. Without it an array has a row for each sentence. A table may leave
    out the steps that have no vector.

    An item that fails is listed in the report, and the others are kept. Nothing in the cache is ever replaced: files
    that differ from what the set holds are refused.
    """
    check_name(name)
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise PipelineError(f"The frame rate is {frame_rate}. Give the arrays' rows a second, a number above 0.")
    documents = read(corpus)
    root = cache_root(cache)
    is_cache(root)  # A newer format is refused before anything in it is read.
    filling = CacheFilling(root, progress)

    # Both sets are planned before either is written. One with no sound item is not made, so its name stays free.
    counts: dict[Modality, ItemCounts] = {}
    failures: list[Failure] = []
    unwanted: set[str] = set()
    for files in _find_vectors(Path(vectors).expanduser(), are_frames=frame_rate is not None):
        fitting = _fitting_for(files, frame_rate)
        unwanted |= set(files.ids) - documents_by_array(documents, files, fitting).keys()
        planned = _plan(documents, files, fitting, name, filling, progress)
        if isinstance(planned, SetFilling):
            filling.sets.append(planned)
        else:
            counts[fitting.modality] = ItemCounts(failed=len(planned))
            failures += first_of_each_subject(planned)

    if filling.sets:
        create_cache(root)
        with in_process() as executor:
            filling.compute(executor, name=name)
    if unwanted:
        warn(
            f"Not imported: {len(unwanted)} ({name_some(sorted(unwanted))}). "
            "The corpus lacks these ids, or their words or times."
        )
    filled = filling.report()
    return FillReport(
        text=counts.get("text", filled.text),
        visual=counts.get("visual", filled.visual),
        text_set=filled.text_set,
        visual_set=filled.visual_set,
        failures=in_order([*failures, *filled.failures]),
    )


def _find_vectors(path: Path, *, are_frames: bool) -> list[VectorFiles]:
    """The files of a text set, of a visual set, or of both. A `*` in the last part of `path` stands for the id."""
    pattern = _ANY_ARRAY
    if path.name.count("*") == 1 and not path.exists():
        pattern = path.name
        path = path.parent
    if not path.exists():
        raise PipelineError(f"{path} does not exist. {_ADVICE}")
    if not path.is_dir():
        if path.suffix.lower() in (".npy", ".npz"):
            raise PipelineError(f"{path} is a single NumPy file. {_ADVICE}")
        return _open_tables([path], are_frames=are_frames)

    files = []
    for folder, names in walk(path):
        files += [folder / name for name in names if not name.startswith("._")]  # Those are litter of macOS.
    arrays = NpyFiles(path, files, pattern, "frames" if are_frames else "steps")
    tables = [file for file in files if file.name.endswith(_TABLE_NAMES)]
    asks_for_arrays = are_frames or pattern != _ANY_ARRAY
    if arrays.ids and tables and not asks_for_arrays:
        raise PipelineError(f"{path} holds both .npy files and {tables[0].name}. Keep them in separate folders.")
    if arrays.ids:
        return [arrays]
    if not tables:
        raise PipelineError(f"{path} holds no {pattern} file. {_ADVICE}")
    return _open_tables(tables, are_frames=are_frames)


def _open_tables(paths: Sequence[Path], *, are_frames: bool) -> list[VectorFiles]:
    if are_frames:
        raise PipelineError(f"{paths[0]} has a row for each word or sentence, not each frame. Leave out --frame-rate.")
    kinds = {path: rows_of(path) for path in paths}
    opened: list[VectorFiles] = []
    for rows in ("words", "steps"):
        of_kind = [path for path in paths if kinds[path] == rows]
        if of_kind:
            opened.append(Tables(of_kind, rows))
    return opened


def _fitting_for(files: VectorFiles, frame_rate: float | None) -> Fitting:
    if frame_rate is not None:
        return Frames(frame_rate)
    return Words() if files.rows == "words" else Steps()


def _with_rows(documents: Sequence[Document], tables: Tables) -> list[Document]:
    """A step may have no vector, and so may all the steps of a document, such as a video in which nobody speaks."""
    absent = [document.id for document in documents if tables.id_of(document) not in tables.ids]
    if absent:
        warn(f"{len(absent)} of {len(documents)} documents ({name_some(absent)}) have no row with a vector.")
    return [document for document in documents if tables.id_of(document) in tables.ids]


def _plan(
    documents: Sequence[Document],
    files: VectorFiles,
    fitting: Fitting,
    name: str,
    filling: CacheFilling,
    progress: Progress,
) -> SetFilling | list[Failure]:
    """The set that these files fill and what it lacks, or the failures if they give the corpus no item at all."""
    wanted = documents_by_array(documents, files, fitting)
    if not wanted:
        needs = "a video id and timed sentences, which --frame-rate needs" if files.rows == "frames" else "words"
        raise PipelineError(f"No document of the corpus has {needs}.")
    summaries = summarise(files, progress)
    if wanted.keys().isdisjoint(summaries):
        failures = []
        for id, problem in files.read(wanted):
            for document in wanted[id]:
                failures += [Failure.of(subject, str(problem)) for subject in fitting.subjects(document)]
        return failures

    if isinstance(files, Tables) and files.rows == "steps":
        documents = _with_rows(documents, files)

    root = filling.root
    features, row_shape = choose_set(root, name, files=files, fitting=fitting, summaries=summaries, wanted=wanted)
    extractor = ImportedExtractor(files, fitting, summaries, row_shape)
    plan = extractor.plan(documents, sound_index(root, features, filling.digests), filling.digests, progress)
    if not plan.missing and not plan.cached:
        return plan.failures
    return SetFilling(extractor, Target(features.encoder, features.layers, features.precision), features, plan)
