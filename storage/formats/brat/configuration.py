"""The files from which brat learns a folder's types of entity and relation, and how to draw them."""

import re
from collections.abc import Iterable, Sequence
from itertools import cycle

from storage.formats.brat.markers import ENTITY_TYPES
from storage.formats.brat.reading import NON_REFERRING, UNTYPED

SAME_ENTITY = "Same-entity"
"""The equivalence that clusters are written as."""

_NAME = re.compile(r"[A-Za-z0-9_-]*[A-Za-z0-9_][A-Za-z0-9_-]*")
"""Brat's configuration can name no other types. It still shows them, with a warning."""
_ANY_TWO = "Arg1:<ENTITY>, Arg2:<ENTITY>"
_ENTITY_COLOURS = {UNTYPED: "#cfe2f3", ENTITY_TYPES["step"]: "#d9d9d9", ENTITY_TYPES["null"]: "#fff2cc"}
_ARC_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#7f6000", "#000000")


def configuration(entity_types: Iterable[str], labels: Iterable[str], *, has_clusters: bool) -> dict[str, str]:
    """The text of each file, by its name."""
    entities = _nameable(entity_types)
    relations = _nameable(labels)
    return {
        "annotation.conf": _annotation_conf(entities, relations, has_clusters=has_clusters),
        "visual.conf": _visual_conf(entities, relations, has_clusters=has_clusters),
        "tools.conf": _sections(options=["Sentences\tsplitter:newline"]),
    }


def _annotation_conf(entities: Sequence[str], labels: Sequence[str], *, has_clusters: bool) -> str:
    relations = [f"{label}\t{_ANY_TWO}" for label in labels]
    if has_clusters:
        relations.append(f"{SAME_ENTITY}\t{_ANY_TWO}, <REL-TYPE>:symmetric-transitive")
    relations.append(f"<OVERLAP>\t{_ANY_TWO}, <OVL-TYPE>:<ANY>")
    attributes = [f"{NON_REFERRING}\tArg:<ENTITY>"] if has_clusters else []
    return _sections(entities=entities, relations=relations, events=[], attributes=attributes)


def _visual_conf(entities: Sequence[str], labels: Sequence[str], *, has_clusters: bool) -> str:
    drawing = ["SPAN_DEFAULT\tfgColor:black, bgColor:#d9ead3, borderColor:darken", "ARC_DEFAULT\tarrowHead:triangle-5"]
    drawing += [f"{name}\tbgColor:{colour}" for name, colour in _ENTITY_COLOURS.items() if name in entities]
    drawing += [f"{label}\tcolor:{colour}" for label, colour in zip(labels, cycle(_ARC_COLOURS), strict=False)]
    if has_clusters:
        drawing += [f"{SAME_ENTITY}\tcolor:black, dashArray:3-3, arrowHead:none", "ATTRIBUTE_DEFAULT\tglyph:*"]
    return _sections(labels=[f"{UNTYPED} | Mention | M"], drawing=drawing)


def _nameable(names: Iterable[str]) -> list[str]:
    return sorted(name for name in set(names) if _NAME.fullmatch(name))


def _sections(**lines: Sequence[str]) -> str:
    return "\n".join("".join(f"{line}\n" for line in [f"[{name}]", *body]) for name, body in lines.items())
