"""Stanza's coreference in CoNLL-U: `coref_chains=start-repr-id1,unit-id0` gives a word's place in each mention."""

import re
from collections.abc import Sequence

from storage.formats.columns.blocks import Block
from storage.formats.textfile import TextFile

_KEY = "coref_chains="
_PLACE = re.compile(r"(?P<place>start|middle|end|unit)-(?P<representative>repr-)?id(?P<chain>[0-9]+)")


def rewrite_as_entities(file: TextFile, blocks: Sequence[Block]) -> None:
    """Put CorefUD's `Entity=` in the place of the chains, unless the document has that already."""
    rows = [row for block in blocks for row in block.rows]
    if any("|entity=" in f"|{row[-1].lower()}" for _, row in rows):
        return
    represented: set[str] = set()
    for line, row in rows:
        attributes = row[-1].split("|")
        for index, attribute in enumerate(attributes):
            if attribute.startswith(_KEY):
                places = _places(file, line, attribute.removeprefix(_KEY))
                _refuse_second_representative(file, line, places, represented)
                attributes[index] = f"Entity={_brackets(places)}"
        row[-1] = "|".join(attributes)


def _places(file: TextFile, line: int, value: str) -> list[re.Match[str]]:
    places = []
    for written in value.split(","):
        place = _PLACE.fullmatch(written)
        if place:
            places.append(place)
        else:
            file.fault(line, f"'{written[:40]}' is no part of a chain, as start-id1 is, and is ignored")
    return places


def _refuse_second_representative(
    file: TextFile, line: int, places: Sequence[re.Match[str]], represented: set[str]
) -> None:
    """Stanza numbers each text's chains from 0 and writes no `# newdoc`, so those of two texts would be joined."""
    for place in places:
        if not place["representative"] or place["place"] not in ("start", "unit"):
            continue
        if place["chain"] in represented:
            raise file.error(
                line,
                f"chain {place['chain']} has a second representative mention, so the file seems to hold several "
                "texts. Put '# newdoc id = NAME' above each.",
            )
        represented.add(place["chain"])


def _brackets(places: Sequence[re.Match[str]]) -> str:
    """Those that close come first, since a mention that ends here began at an earlier word."""
    closing = [f"e{place['chain']})" for place in places if place["place"] == "end"]
    opening = [f"(e{place['chain']}" for place in places if place["place"] == "start"]
    single = [f"(e{place['chain']})" for place in places if place["place"] == "unit"]
    return "".join(closing + opening + single)
