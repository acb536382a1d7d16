"""The folder of a feature set: the record of what it is, and its names."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any

from storage.cache.identity import EncoderIdentity, FeatureSet, Modality
from storage.cache.layout import SETS
from storage.cache.publishing import publish
from storage.cache.remote import Location
from storage.digests import digest_json
from storage.errors import PipelineError, unknown
from storage.migrations import migrate_feature_set

RECORD = "set.json"
SHARDS = "shards"
NAMES = "names"
FAILURES = "failures"
NOTES = "workflow.json"

_DIGEST = re.compile(r"[0-9a-f]{16}")


@dataclass(frozen=True)
class StoredSet:
    """A feature set as one cache has it."""

    features: FeatureSet
    names: tuple[str, ...]
    folder: Location

    def answers_to(self, label: str) -> bool:
        return label == self.features.digest or label in self.names

    def __str__(self) -> str:
        features = self.features
        label = self.names[0] if self.names else features.digest
        facts = [features.encoder.model, features.precision]
        if features.layers:
            facts.append("layers " + ",".join(map(str, features.layers)))
        return f"{label} ({', '.join(facts)})"


def set_folder(root: Location, features: FeatureSet) -> Location:
    return root / SETS / features.digest


def set_folders(root: Location) -> list[Location]:
    return sorted(folder for folder in (root / SETS).glob("*") if _DIGEST.fullmatch(folder.name))


def read_record(folder: Location) -> FeatureSet | None:
    """What a folder holds, or None if its record is absent or damaged. The folder's name is the record's checksum."""
    try:
        record = migrate_feature_set(json.loads((folder / RECORD).read_bytes()))
        encoder = EncoderIdentity(
            **record["encoder"],
            seen=tuple(record["seen"]),
            labels_seen=tuple(record["labels_seen"]),
            english_only=record["english_only"],
        )
        features = FeatureSet(encoder=encoder, precision=record["precision"], layers=tuple(record["layers"]))
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError):
        return None
    return features if features.digest == folder.name else None


def name_of(root: Location, features: FeatureSet) -> str | None:
    """What the user called a set, or `a+b` for several side by side. None if one of them has no name."""
    names = {stored.features.digest: stored.names[0] for stored in stored_sets(root) if stored.names}
    if any(part.digest not in names for part in features.stored):
        return None
    return "+".join(names[part.digest] for part in features.stored)


def stored_sets(root: Location, modality: Modality | None = None) -> list[StoredSet]:
    """The sets of a cache whose records are sound: all, or those of one modality."""
    sets = []
    for folder in set_folders(root):
        features = read_record(folder)
        if features is not None and modality in (None, features.encoder.modality):
            sets.append(StoredSet(features, _read_names(folder), folder))
    return sets


def sets_called(root: Location, labels: Sequence[str]) -> list[StoredSet]:
    """By names or digests. A name stands for both its text set and its visual set."""
    sets = stored_sets(root)
    known = {label for stored in sets for label in (*stored.names, stored.features.digest)}
    for label in labels:
        if label not in known:
            raise unknown("feature set", label, known)
    return [stored for stored in sets if any(stored.answers_to(label) for label in labels)]


def create_set(root: Location, features: FeatureSet) -> None:
    """Make a set's folder, or mend its record. Writes nothing if all is in place."""
    folder = set_folder(root, features)
    (folder / SHARDS).mkdir(parents=True, exist_ok=True)
    found = read_record(folder)
    if found is None:
        _write_record(folder, features)
        return
    # A copy of the weights may have come without its record of fine-tuning, so what is known only ever grows.
    old, new = found.encoder, features.encoder
    merged = replace(
        old,
        seen=tuple(sorted({*old.seen, *new.seen})),
        labels_seen=tuple(sorted({*old.labels_seen, *new.labels_seen})),
        english_only=new.english_only or old.english_only,
    )
    if asdict(merged) != asdict(old):  # `==` would compare only what decides the numbers.
        with suppress(OSError):  # A read-only cache that lacks no vector still serves.
            _write_record(folder, replace(found, encoder=merged))


def _write_record(folder: Location, features: FeatureSet) -> None:
    encoder = asdict(features.encoder)
    record: dict[str, Any] = {"encoder": encoder, "precision": features.precision, "layers": features.layers}
    # These stand beside the encoder, where a reader of this format that does not know them passes them by.
    for key in ("english_only", "seen", "labels_seen"):
        value = encoder.pop(key)
        if value not in (None, ()):
            record[key] = value
    publish(folder / RECORD, json.dumps(record, indent=2).encode())


def read_notes(folder: Location) -> dict[str, Any]:
    """What the last workflow that filled a set asked for. Empty if none did."""
    with suppress(FileNotFoundError, ValueError, TypeError):
        return dict(json.loads((folder / NOTES).read_bytes()))
    return {}


def write_notes(folder: Location, notes: dict[str, Any]) -> None:
    if notes != read_notes(folder):
        with suppress(OSError):  # A read-only cache that lacks no vector still serves.
            publish(folder / NOTES, json.dumps(notes).encode())


def check_name(name: str) -> None:
    if not name.strip() or not name.isprintable() or name.lower() == "none" or _DIGEST.fullmatch(name):
        raise PipelineError(
            f"{name!r} cannot name a feature set. Use printable text other than 'none' or 16 hex digits."
        )


def name_taken(root: Location, name: str, owner: StoredSet) -> PipelineError:
    return PipelineError(
        f"In {root}, the name '{name}' belongs to a {owner.features.encoder.modality} set with other settings: "
        f"{owner}. Choose another --name (extract.name in a workflow), or remove that set with "
        f"`pipeline cache gc --remove {owner.features.digest}`."
    )


def set_named(root: Location, modality: Modality, name: str) -> StoredSet | None:
    for stored in stored_sets(root, modality):
        if name in stored.names:
            return stored
    return None


def name_set(root: Location, features: FeatureSet, name: str) -> None:
    """Give a set a name, which one text set and one visual set may share."""
    check_name(name)
    owner = set_named(root, features.encoder.modality, name)
    if owner is not None:
        if owner.features.digest != features.digest:
            raise name_taken(root, name, owner)
        return
    folder = set_folder(root, features) / NAMES
    folder.mkdir(exist_ok=True)
    publish(folder / f"{digest_json(name)}.txt", name.encode())


def _read_names(folder: Location) -> tuple[str, ...]:
    """Each name is a file of its own, so that two runs can add one at once. The file's name is its checksum."""
    names = []
    for path in (folder / NAMES).glob("*.txt"):
        name = path.read_bytes().decode(errors="replace")
        if path.stem == digest_json(name):
            names.append(name)
    return tuple(sorted(names))
