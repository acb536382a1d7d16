"""Bring a saved model, document or feature set up to the present format as it is read. Its files stay the same.

No other code asks which format a model has. To change the format, raise `MODEL_FORMAT`, add a step that leads to it,
and add a model of the new format to the fixtures. A step spells out all that it needs, since it must never change.
"""

import re
from typing import Any

import numpy as np
import safetensors.numpy

from storage.digests import digest_json

Record = dict[str, Any]
"""The content of a `model.json` or a `set.json`, or of a line of JSON Lines."""

MODEL_FORMAT = 5


def migrate_model(record: Record, weights: bytes) -> tuple[Record, bytes]:
    """The record and the weights under which a model predicts what it did when it was saved."""
    if record["format_version"] < 2:
        record, weights = _to_format_2(record, weights)
    if record["format_version"] < 3:
        record = _to_format_3(record)
    if record["format_version"] < 4:
        record = _to_format_4(record)
    if record["format_version"] < 5:
        record = _to_format_5(record)
    return record, weights


def migrate_document(record: Record) -> Record:
    """A prediction once listed all that its model and its encoder had seen. It now says which of them saw it."""
    source = record.get("source")
    if not isinstance(source, dict):
        return record
    lists = {key: source[key] for key in _LISTS_OF_SEEN if isinstance(source.get(key), list)}
    if not lists:
        return record
    names = [name for name in (record.get("id"), record.get("video")) if name]
    seen_by = [_LISTS_OF_SEEN[key] for key, seen in lists.items() if any(name in seen for name in names)]
    kept = {key: value for key, value in source.items() if key not in lists}
    return record | {"source": kept | {"seen_by": seen_by}}


_LISTS_OF_SEEN = {"seen": "model", "encoder_seen": "encoder"}


def migrate_feature_set(record: Record) -> Record:
    """A set's record with every key. A cache's other files have had one form, but see `cache.revised_videos`."""
    encoder = record["encoder"] | {"english_only": record.get("english_only")}
    return {"seen": [], "labels_seen": []} | record | {"english_only": _english_only(encoder)}


_ENGLISH_MODELS = re.compile(r"([\w-]+/)?((distil)?bert-(base|large)-(un)?cased|(distil)?roberta-(base|large))")


def _english_only(encoder: Record) -> bool | None:
    """Early files do not say whether their text encoder knows only English, so its name must."""
    recorded: bool | None = encoder.get("english_only")
    if recorded is None and encoder["modality"] == "text":
        return _ENGLISH_MODELS.fullmatch(encoder["model"]) is not None
    return recorded


_SCHEME_OF_FORMAT_1 = {
    "labels": ["coreference", "near-identity", "bridging"],
    "forward_labels": [],
    "nulls": True,
    "steps": True,
    "nested": False,
    "in_sentence": False,
    "unlinked": True,
    "reach": 100,
}
_FEATURE_LAYERS_OF_FORMAT_1 = {
    "pair_clues.weight": ("pair_weights", {"places": 24, "strings": 17, "similarity": 7}),
    "state_clues.weight": ("state_weights", {"inventory": 26, "set": 18}),
}
"""For two layers of a `recipe` link head: the name since format 2, and the number of features in each group."""


def _to_format_2(record: Record, weights: bytes) -> tuple[Record, bytes]:
    """Format 1 knew only the annotation of Chop and Change, and recorded none that it could not predict."""
    origin = record["origin"] | {"scheme": _SCHEME_OF_FORMAT_1, "code": None}
    if origin["preset"] == "recipe":
        weights = _without_unread_features(weights, {"places", *origin["settings"]["link_features"]})
    return record | {"format_version": 2, "origin": origin, "beyond": {}}, weights


def _without_unread_features(weights: bytes, groups_read: set[str]) -> bytes:
    """Format 1 had [hidden, every feature] where format 2 has [features that are read, hidden]."""
    tensors = {}
    for name, tensor in safetensors.numpy.load(weights).items():
        for old_name, (new_name, group_sizes) in _FEATURE_LAYERS_OF_FORMAT_1.items():
            if name.endswith(old_name):
                is_read = np.repeat([group in groups_read for group in group_sizes], list(group_sizes.values()))
                name = name.removesuffix(old_name) + new_name
                tensor = np.ascontiguousarray(tensor.T[is_read])
        tensors[name] = tensor
    return safetensors.numpy.save(tensors)


_TASK_NAMES = {"recipes": "links", "coreference": "clusters"}
_LATER_DIALOGUE_SETTINGS: Record = {"rank_predicted": 0.0, "split_antecedents": False, "adaptation_epochs": 0}
_LATER_SETTINGS: dict[str, Record] = {
    "recipe": {"reach": 0, "relation_weight": 0.0, "span_activation": "tanh", "skip_connection": False, "beam": 0.0},
    "dialogue": _LATER_DIALOGUE_SETTINGS,
    "two-stage": _LATER_DIALOGUE_SETTINGS,
    "end-to-end": _LATER_DIALOGUE_SETTINGS,
}
"""The settings that a model of format 2 may be too old to have, with the values that stand for being without them."""


def _to_format_3(record: Record) -> Record:
    """Format 3 names a task by its annotation, and has every setting. The model keeps the digest that it had."""
    origin = record["origin"]
    later_settings = {"optimiser": "adamw", **_LATER_SETTINGS.get(origin["preset"], {})}
    encoder = origin["text"]["encoder"]
    changes = {
        "text": origin["text"] | {"encoder": encoder | {"english_only": _english_only(encoder)}},
        "task": _TASK_NAMES[origin["task"]],
        "settings": later_settings | origin["settings"],
        "kept_digest": _digest_of_format_2(origin),
    }
    return record | {"format_version": 3, "origin": origin | changes}


def _digest_of_format_2(origin: Record) -> str:
    parts = [origin[key] for key in ("task", "settings", "seed", "training_version", "layers", "data")]
    if origin.get("code"):
        parts.append(origin["code"])
    return digest_json(parts)[:16]


_SETTINGS_OF_FORMAT_4: dict[str, Record] = {
    "mention_ensemble": {"trim_mentions": False, "mention_types": []},
    "link_features": {"flow_ensemble": 3, "flow_passes": 3, "flow_epochs": 8},
    "near_antecedents": {"speaker_rules": False, "coordinations": False},
}
"""The settings that came with format 4, with the values that stand for being without them. A user's subclass has a
name of its own, so each kind of model is known by a setting that only it has."""


def _to_format_4(record: Record) -> Record:
    """Format 4 has more settings. The model keeps the digest that it had."""
    origin = record["origin"]
    settings = origin["settings"]
    for known_by, later_settings in _SETTINGS_OF_FORMAT_4.items():
        if known_by in settings:
            settings = later_settings | settings
    if "link_features" in settings:
        settings = {"channel": "product" if origin["visual"] else "attention"} | settings
    is_users_head = "mention_ensemble" in settings and "link_features" not in settings
    if is_users_head:
        settings = {"speaker_rules": False} | settings
    changes = {"settings": settings, "kept_digest": origin["kept_digest"] or _digest_of_formats_3_and_4(origin)}
    return record | {"format_version": 4, "origin": origin | changes}


def _digest_of_formats_3_and_4(origin: Record) -> str:
    parts = [origin[key] for key in ("task", "settings", "seed", "training_version", "layers", "data")]
    return digest_json([*parts, origin.get("code")])[:16]


def _to_format_5(record: Record) -> Record:
    """In format 5, `recipe` and its subclasses may read principal components. The model keeps its digest."""
    origin = record["origin"]
    if "link_features" in origin["settings"]:
        origin = origin | {
            "settings": {"word_components": 0} | origin["settings"],
            "kept_digest": origin["kept_digest"] or _digest_of_formats_3_and_4(origin),
        }
    return record | {"format_version": 5, "origin": origin}
