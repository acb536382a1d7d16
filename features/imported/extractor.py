"""A user's arrays as items. They are read where an encoder would compute them, in one job."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from features.extractor import Compute, Context, Outcome, Part, Plan
from features.imported.arrays import Array, Unusable, VectorFiles
from features.imported.fitting import Fit, Fitting
from features.imported.identity import Summary
from storage.cache.failures import Failure, Subject
from storage.cache.file_digests import FileDigests
from storage.cache.identity import FeatureSet
from storage.cache.index import SetIndex
from storage.cache.items import Segment
from storage.cache.shards import Item, checksum_of, in_shards
from storage.document import Document
from storage.errors import name_some, warn
from storage.progress import Progress


@dataclass(frozen=True)
class _Lacking:
    """The source of a part: an array, the documents that read it, and the keys of the items that the set lacks."""

    id: str
    documents: Sequence[Document]
    keys: frozenset[str]


def documents_by_array(
    documents: Sequence[Document], files: VectorFiles, fitting: Fitting
) -> dict[str, list[Document]]:
    """The documents that need vectors, by the id of their array."""
    by_array = defaultdict(list)
    for document in documents:
        if fitting.subjects(document):
            by_array[files.id_of(document)].append(document)
    return dict(by_array)


@dataclass(frozen=True)
class ImportedExtractor:
    """`summaries` are of the arrays as they were when the set was chosen, and `row_shape` is what the set takes."""

    files: VectorFiles
    fitting: Fitting
    summaries: Mapping[str, Summary]
    row_shape: tuple[int, ...]

    subjects_name = "importing"
    needs_encoder = False

    def plan(self, documents: Sequence[Document], index: SetIndex, digests: FileDigests, progress: Progress) -> Plan:
        """Every item is compared with the set, since nothing but the numbers tells whether it is the same."""
        by_array = documents_by_array(documents, self.files, self.fitting)
        plan = Plan(subjects={subject for document in documents for subject in self.fitting.subjects(document)})
        seen_keys: set[str] = set()  # Translations share their segments.
        rounded = 0
        clamped: set[Segment] = set()
        for done, (id, array) in enumerate(self.files.read(by_array), 1):
            fit = self._fit(by_array[id], array)
            plan.failures += fit.failures
            clamped.update(fit.clamped)
            if isinstance(array, Array) and array.was_rounded:
                rounded += 1

            lacking: dict[str, Subject] = {}
            for subject, item in fit.items:
                if item.key in seen_keys:
                    continue
                seen_keys.add(item.key)
                place = index.places.get(item.key)
                if place is None:
                    lacking[item.key] = subject
                elif place.checksum == checksum_of(item.vectors):
                    plan.cached += 1
                else:
                    reason = "the set holds other numbers for it; choose another --name"
                    plan.failures.append(Failure.of(subject, reason))
            if lacking:
                plan.missing.append(Part(list(lacking.values()), _Lacking(id, by_array[id], frozenset(lacking))))
            progress("checking vectors", done, len(by_array))

        if rounded:
            warn(f"The cache holds float32, so the numbers of {rounded} of the arrays were rounded to that.")
        if clamped:
            videos = sorted({segment.video for segment in clamped})
            warn(
                f"{len(clamped)} of the segments end up to a second after their array ({name_some(videos)}). "
                "Its last row stands in for what is missing."
            )
        return plan

    def jobs(self, parts: Sequence[Part], features: FeatureSet, *, on_gpu: bool) -> list[list[Part]]:
        """One job, since each job would read a table from its start."""
        return [list(parts)]

    @contextmanager
    def start(self, context: Context) -> Iterator[Compute]:
        yield partial(self._write, context)

    def _write(self, context: Context, parts: Sequence[Part], outcome: Outcome) -> None:
        for items in in_shards(self._lacking_items(parts, outcome)):
            context.commit(items, outcome)
            outcome.computed += len(items)

    def _lacking_items(self, parts: Sequence[Part], outcome: Outcome) -> Iterator[Item]:
        part_of_array = {part.source.id: part for part in parts}
        for id, array in self.files.read(part_of_array):
            part = part_of_array[id]
            fit = self._fit(part.source.documents, array)
            items = {item.key: item for _, item in fit.items if item.key in part.source.keys}
            if len(items) == len(part.source.keys):
                yield from items.values()
            else:
                outcome.fail(part.subjects, "its array changed during the import; run again")

    def _fit(self, documents: Sequence[Document], array: Array | Unusable) -> Fit:
        """The items of all the documents that read one array, and a failure for each that it cannot give."""
        together = Fit()
        for document in documents:
            try:
                fit = self.fitting.fit(document, self._require_sound(array))
            except Unusable as problem:
                fit = Fit(failures=[Failure.of(subject, str(problem)) for subject in self.fitting.subjects(document)])
            together.items += fit.items
            together.failures += fit.failures
            together.clamped += fit.clamped
        return together

    def _require_sound(self, array: Array | Unusable) -> Array:
        if isinstance(array, Unusable):
            raise array
        summary = self.summaries.get(array.id)
        if summary is None or summary.checksum != array.checksum:
            raise Unusable(f"{array.origin} changed during the import; run again")
        if array.row_shape != self.row_shape:
            own, usual = _spelt_out(array.row_shape), _spelt_out(self.row_shape)
            raise Unusable(f"a row of {array.origin} has {own} numbers, but the others have {usual}")
        return array


def _spelt_out(row_shape: tuple[int, ...]) -> str:
    vectors, width = row_shape
    return str(width) if vectors == 1 else f"{vectors} × {width}"
