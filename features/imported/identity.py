"""Which feature set a user's files make, or continue."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

from features.imported.arrays import Array, VectorFiles
from features.imported.fitting import Fitting
from storage.cache.identity import EncoderIdentity, FeatureSet
from storage.cache.index import SetIndex, imported_checksums
from storage.cache.remote import Location
from storage.cache.sets import StoredSet, name_taken, set_named
from storage.cache.tables import storable
from storage.digests import digest_json
from storage.errors import PipelineError, name_some
from storage.progress import Progress


class Summary(NamedTuple):
    """An array without its numbers. A set is named by a digest of these, so the fields must never change."""

    checksum: str
    row_shape: tuple[int, ...]
    indexes: str


def summarise(files: VectorFiles, progress: Progress) -> dict[str, Summary]:
    """Every sound array, not only the corpus's: the same files are then the same set, whichever corpus comes first."""
    summaries = {}
    for done, (id, array) in enumerate(files.read(files.ids), 1):
        if isinstance(array, Array):
            summaries[id] = Summary(array.checksum, array.row_shape, digest_json(list(array.indexes)))
        progress("reading vectors", done, len(files.ids))
    return summaries


def choose_set(
    root: Location,
    name: str,
    *,
    files: VectorFiles,
    fitting: Fitting,
    summaries: Mapping[str, Summary],
    wanted: Collection[str],
) -> tuple[FeatureSet, tuple[int, ...]]:
    """The set to fill with the `wanted` arrays, one of which at least is sound, and the shape that their rows need.

    The set of this name goes on if the files prove to be more of its numbers, so that its models can read those too.
    """
    owner = set_named(root, fitting.modality, name)
    held = imported_checksums(SetIndex(root, owner.features)) if owner else {}
    shapes = Counter(summaries[id].row_shape for id in sorted(summaries) if id in wanted or storable(id) in held)
    [(row_shape, _)] = shapes.most_common(1)

    layers = (1,) if fitting.modality == "text" else ()
    encoder = EncoderIdentity(
        modality=fitting.modality,
        width=row_shape[-1],
        depth=len(layers),
        settings={"imported": files.rows, "numbers": digest_json(summaries), **fitting.settings(row_shape)},
        model=f"vectors imported as '{name}'",
        english_only=False,
    )
    if owner is None:
        return FeatureSet(encoder=encoder, precision="fp32", layers=layers), row_shape
    if _apart_from_numbers(owner.features.encoder) != _apart_from_numbers(encoder):
        raise name_taken(root, name, owner)

    shared = [id for id in summaries if storable(id) in held]
    differing = [id for id in shared if summaries[id].checksum != held[storable(id)]]
    if differing:
        raise _not_continued(root, name, owner, f"other numbers for {name_some(differing)}.")
    if not shared and owner.features.encoder != encoder:
        cause = (
            "none of these ids, so nothing shows that they are of the same computation. To add to it, give --vectors "
            "a folder that also holds the files which it was made from."
        )
        raise _not_continued(root, name, owner, cause)
    return owner.features, row_shape


def _apart_from_numbers(encoder: EncoderIdentity) -> EncoderIdentity:
    return replace(encoder, settings={**encoder.settings, "numbers": None})


def _not_continued(root: Location, name: str, owner: StoredSet, what_it_holds: str) -> PipelineError:
    return PipelineError(
        f"In {root}, the set '{name}' holds {what_it_holds}\n"
        f"Choose another --name, or remove that set with `pipeline cache gc --remove {owner.features.digest}`."
    )
