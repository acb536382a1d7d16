"""Make a feature set of vectors that were computed elsewhere."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from features.imported.arrays import Array, Unusable, VectorFiles
from features.imported.finding import find_vectors
from features.imported.fitting import Fitting, Frames, Steps, Subject, Words
from storage.cache.claims import claim
from storage.cache.failures import Failure, update_failures
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet, ImportedRows
from storage.cache.items import Segment
from storage.cache.layout import create_cache, is_cache
from storage.cache.remote import Location, cache_root
from storage.cache.repair import sound_index
from storage.cache.sets import check_name, create_set, name_set, set_folder
from storage.cache.shards import SHARD_BYTES, Item, checksum_of, write_shard
from storage.document import Document
from storage.errors import PipelineError, name_some, warn
from storage.progress import Progress, silent
from workflows.corpus.reading import Source, read
from workflows.extract.report import Counts, FillReport
from workflows.importing.identity import Summary, choose_set, summarise


def import_vectors(
    corpus: Source,
    *,
    vectors: str | Path,
    cache: str | Path,
    name: str,
    frame_rate: float | None = None,
    progress: Progress = silent,
) -> FillReport:
    """Add the corpus's vectors to the set `name`: from a folder of `<video id>.npy`, or tables as `export` writes them.

    With `frame_rate` an array has a row for each moment of its video, and each segment takes five rows by the usual
    sampling. Without it an array has a row for each sentence. An item that fails is listed in the report.
    """
    check_name(name)
    if frame_rate is not None and not 0 < frame_rate < math.inf:
        raise PipelineError(f"The frame rate is {frame_rate}. Give the arrays' rows a second, a number above 0.")
    documents, root = read(corpus), cache_root(cache)
    is_cache(root)  # A newer format is refused before anything in it is read.
    clamped: set[Segment] = set()
    fittings: dict[ImportedRows, Fitting] = {"words": Words(), "steps": Steps()}
    if frame_rate:
        fittings["frames"] = Frames(frame_rate, clamped)
    # Both sets are settled before either is written.
    imports = [
        _Import(root, name, documents, files, fittings[files.rows], progress)
        for files in find_vectors(Path(vectors).expanduser(), are_frames=frame_rate is not None)
    ]
    counts = {each.fitting.modality: each.run() for each in imports}
    sets = {each.fitting.modality: each.filled for each in imports}
    if rounded := sum(each.rounded for each in imports):
        warn(f"The cache holds float32, so the numbers of {rounded} of the arrays were rounded to that.")
    if unwanted := sorted({id for each in imports for id in each.unwanted}):
        cause = "The corpus lacks these ids, or their words or times."
        warn(f"Not imported: {len(unwanted)} ({name_some(unwanted)}). {cause}")
    if clamped:
        warn(
            f"{len(clamped)} of the segments end up to a second after their array "
            f"({name_some(sorted({each.video for each in clamped}))}). Its last row stands in for what is missing."
        )
    failures = (failure for each in imports for failure in each.failures.values())
    return FillReport(
        text=counts.get("text", Counts()),
        visual=counts.get("visual", Counts()),
        text_set=sets.get("text"),
        visual_set=sets.get("visual"),
        failures=tuple(sorted(failures, key=lambda failure: (failure.id, failure.start_s or 0))),
    )


class _Import:
    """Of one set. It takes its name with its first vector, so a run in which all fails can be put right."""

    def __init__(
        self,
        root: Location,
        name: str,
        documents: Sequence[Document],
        files: VectorFiles,
        fitting: Fitting,
        progress: Progress,
    ) -> None:
        self._root, self._name, self._files, self.fitting, self._progress = root, name, files, fitting, progress
        self._wanted: dict[str, list[Document]] = defaultdict(list)
        for document in filter(fitting.subjects, documents):
            self._wanted[files.id_of(document)].append(document)
        if not self._wanted:
            needs = "a video id and timed sentences, which --frame-rate needs" if files.rows == "frames" else "words"
            raise PipelineError(f"No document of the corpus has {needs}.")
        self._summaries: Mapping[str, Summary] = summarise(files, progress)
        wanted = self._wanted.keys()
        self.unwanted = {*files.ids} - wanted
        chosen = choose_set(root, name, rows=files.rows, fitting=fitting, summaries=self._summaries, wanted=wanted)
        self._features: FeatureSet | None = chosen[0] if chosen else None
        self._row_shape = chosen[1] if chosen else None
        self.filled: FeatureSet | None = None
        self.failures: dict[Subject, Failure] = {}
        self.rounded = self._failed_rows = 0

    def run(self) -> Counts:
        held: dict[str, str] = {}
        cached: set[str] = set()
        added: set[str] = set()
        shard: list[Item] = []
        size = 0
        with ExitStack() as claims:
            for subject, item in self._items():
                if not self.filled:
                    held = self._open(claims)
                assert self.filled
                checksum = checksum_of(item.vectors)
                if item.key not in held:
                    held[item.key] = checksum
                    added.add(item.key)
                    shard.append(item)
                    size += item.vectors.nbytes
                elif held[item.key] != checksum:
                    self._fail(subject, "the set holds other numbers for it; choose another --name")
                elif item.key not in added:
                    cached.add(item.key)
                if size >= SHARD_BYTES:
                    write_shard(self._root, self.filled, shard)
                    shard, size = [], 0
            if self.filled:
                if shard:
                    write_shard(self._root, self.filled, shard)
                tried = {each for some in self._wanted.values() for one in some for each in self.fitting.subjects(one)}
                update_failures(self._root, self.filled, tried=tried, failures=list(self.failures.values()))
        # Steps that share a segment have a row each, and one failure between them.
        failed = self._failed_rows if self._files.rows == "steps" else len(self.failures)
        return Counts(computed=len(added), cached=len(cached), failed=failed)

    def _open(self, claims: ExitStack) -> dict[str, str]:
        """The checksum of each item that the set holds."""
        assert self._features
        create_cache(self._root)
        create_set(self._root, self._features)
        claims.enter_context(claim(set_folder(self._root, self._features)))
        name_set(self._root, self._features, self._name)
        self.filled = self._features
        index = sound_index(self._root, self._features, FileDigests(self._root))
        return {key: place.checksum for key, place in index.places.items()}

    def _items(self) -> Iterator[tuple[Subject, Item]]:
        for done, (id, array) in enumerate(self._files.read(self._wanted), 1):
            for document in self._wanted[id]:
                try:
                    sound = self._require_sound(id, array)
                    for subject, item in self.fitting.items(document, id, self._summaries[id].checksum, sound):
                        if isinstance(item, Item):
                            yield subject, item
                        else:
                            self._fail(subject, item)
                except Unusable as problem:
                    for subject in self.fitting.subjects(document):
                        self._fail(subject, str(problem))
            self.rounded += isinstance(array, Array) and array.was_rounded
            self._progress("importing", done, len(self._wanted))

    def _require_sound(self, id: str, array: Array | Unusable) -> Array:
        if isinstance(array, Unusable):
            raise array
        if id not in self._summaries or self._summaries[id].checksum != checksum_of(array.numbers):
            raise Unusable(f"{array.origin} changed during the import; run again")
        if (shape := array.numbers.shape[1:]) != self._row_shape:
            own, usual = (" × ".join(map(str, each[each[0] == 1 :])) for each in (shape, self._row_shape or ()))
            raise Unusable(f"a row of {array.origin} has {own} numbers, but the others have {usual}")
        return array

    def _fail(self, subject: Subject, reason: str) -> None:
        self._failed_rows += 1
        self.failures.setdefault(subject, Failure.of(subject, reason))
