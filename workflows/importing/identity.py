"""Which feature set a user's files make, or continue."""

from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import replace
from typing import NamedTuple

from features.imported.arrays import Array, VectorFiles
from features.imported.fitting import Fitting
from storage.cache.identity import EncoderIdentity, FeatureSet, ImportedRows
from storage.cache.index import SetIndex, imported_checksums
from storage.cache.remote import Location
from storage.cache.sets import name_taken, stored_sets
from storage.cache.shards import checksum_of
from storage.cache.tables import storable
from storage.digests import digest_json
from storage.errors import PipelineError, name_some
from storage.progress import Progress


class Summary(NamedTuple):
    """An array without its numbers."""

    checksum: str
    row_shape: tuple[int, ...]
    indexes: str


def summarise(files: VectorFiles, progress: Progress) -> dict[str, Summary]:
    """Every sound array, not only the corpus's: the same files are then the same set, whichever corpus comes first."""
    summaries = {}
    for done, (id, array) in enumerate(files.read(files.ids), 1):
        if isinstance(array, Array):
            numbers = array.numbers
            summaries[id] = Summary(checksum_of(numbers), numbers.shape[1:], digest_json(list(array.indexes)))
        progress("reading vectors", done, len(files.ids))
    return summaries


def choose_set(
    root: Location,
    name: str,
    *,
    rows: ImportedRows,
    fitting: Fitting,
    summaries: Mapping[str, Summary],
    wanted: Set[str],
) -> tuple[FeatureSet, tuple[int, ...]] | None:
    """The set, and the shape of its arrays' rows, which is the commonest. None if no wanted array is sound.

    The set of this name goes on if the files prove to be more of its numbers, so that its models can read those too.
    """
    stored = (each for each in stored_sets(root) if each.features.encoder.modality == fitting.modality)
    owner = next((each for each in stored if name in each.names), None)
    held = imported_checksums(SetIndex(root, owner.features)) if owner else {}
    if wanted.isdisjoint(summaries):
        return None
    shapes = Counter(each.row_shape for id, each in sorted(summaries.items()) if id in wanted or storable(id) in held)
    [(shape, _)] = shapes.most_common(1)
    layers = (1,) if fitting.modality == "text" else ()
    encoder = EncoderIdentity(
        modality=fitting.modality,
        width=shape[-1],
        depth=len(layers),
        settings={"imported": rows, "numbers": digest_json(summaries), **fitting.settings(shape)},
        model=f"vectors imported as '{name}'",
        english_only=False,
    )
    if owner is None:
        return FeatureSet(encoder=encoder, precision="fp32", layers=layers), shape
    old = owner.features.encoder
    if old != replace(encoder, settings={**encoder.settings, "numbers": old.settings.get("numbers")}):
        raise name_taken(root, name, owner)
    same = {id: each.checksum == held[storable(id)] for id, each in summaries.items() if storable(id) in held}
    if all(same.values()) and (same or old == encoder):
        return owner.features, shape
    cause = (
        f"other numbers for {name_some([id for id in same if not same[id]])}."
        if same
        else "none of these ids, so nothing shows that they are of the same computation. To add to it, give --vectors "
        "a folder that also holds the files which it was made from."
    )
    raise PipelineError(
        f"In {root}, the set '{name}' holds {cause}\n"
        f"Choose another --name, or remove that set with `pipeline cache gc --remove {owner.features.digest}`."
    )
