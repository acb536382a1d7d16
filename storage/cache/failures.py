"""The failure table of a feature set: the items that were tried and have no vector, and why."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass

import pyarrow as pa

from storage.cache.identity import FeatureSet
from storage.cache.items import Segment
from storage.cache.remote import Location
from storage.cache.sets import FAILURES, set_folder
from storage.cache.tables import list_tables, read_rows, storable, write_table

Subject = str | Segment
"""What an item stands for: a document, by its id, or a segment."""

_SCHEMA = pa.schema([("id", pa.string()), ("start_s", pa.float64()), ("end_s", pa.float64()), ("reason", pa.string())])


@dataclass(frozen=True, kw_only=True)
class Failure:
    """An item that was tried and has no vector."""

    id: str
    """The id of the document, or for a segment that of its video."""
    start_s: float | None = None
    """Where the segment starts, in seconds. None for a document."""
    end_s: float | None = None
    """Where it ends."""
    reason: str
    """The cause, and what to do about it."""

    @classmethod
    def of(cls, subject: Subject, reason: str) -> "Failure":
        if isinstance(subject, str):
            return cls(id=storable(subject), reason=storable(reason))
        return cls(id=storable(subject.video), start_s=subject.start_s, end_s=subject.end_s, reason=storable(reason))

    @property
    def is_of_document(self) -> bool:
        """Whether the words of a document failed, and not a segment of a video."""
        return self.start_s is None

    @property
    def subject(self) -> Subject:
        if self.start_s is None or self.end_s is None:
            return self.id
        return Segment(self.id, self.start_s, self.end_s)


def first_of_each_subject(failures: Iterable[Failure]) -> list[Failure]:
    """Imported steps fail one by one, but those that share a segment have one row between them."""
    first: dict[Subject, Failure] = {}
    for failure in failures:
        first.setdefault(failure.subject, failure)
    return list(first.values())


def read_failures(root: Location, features: FeatureSet) -> list[Failure]:
    return _read(list_tables(set_folder(root, features) / FAILURES))


def update_failures(
    root: Location, features: FeatureSet, *, tried: Collection[Subject], failures: Sequence[Failure]
) -> None:
    """Replace the rows of the documents and segments that a run was asked for. Writes nothing if they are the same."""
    folder = set_folder(root, features) / FAILURES
    tables = list_tables(folder)
    before = _read(tables)
    untried = [failure for failure in before if failure.subject not in tried]
    after = [*untried, *failures]
    if set(after) == set(before):
        return
    if after:
        write_table(folder, [asdict(failure) for failure in after], _SCHEMA)
    for table in tables:
        table.unlink(missing_ok=True)


def _read(tables: Sequence[Location]) -> list[Failure]:
    """The newest failure of each subject."""
    newest = {}
    for row in read_rows(tables):
        failure = Failure(**row)
        newest[failure.subject] = failure
    return list(newest.values())
