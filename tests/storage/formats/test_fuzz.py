"""Whatever a parser is given, the result is documents or a `PipelineError`, and comes soon.

The examples are seeded and few. `FUZZ_SECONDS=600 pytest tests/storage/formats/test_fuzz.py -s` gives each parser new
ones for that many seconds of CPU time.
"""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pipeline import PipelineError
from storage.formats.textfile import EITHER, TextFile
from tests.storage.formats.test_flow_graphs import table as flow_graph_table
from tests.support.corpora import SAMPLES
from tests.support.mutations import INSERTIONS
from tests.support.written import WRITTEN
from workflows.corpus.drafts import Draft
from workflows.corpus.formats import READERS

SECONDS = float(os.environ.get("FUZZ_SECONDS", 0))
SAVED = [path for path in sorted((Path(__file__).parents[2] / "fixtures" / "saved").iterdir()) if path.is_file()]
BRAT_TEXT = "Add the buffer.\nMix it well.\n"
TEXTS = [
    *SAMPLES.values(),
    *WRITTEN.values(),
    *(path.read_text("utf-8", "replace") for path in SAVED),
    "T1\tReagent 4 7;8 14\tthe buffer\nT2\tMention 20 22\tit\nR1\tSame Arg1:T2 Arg2:T1\nE1\tAct:T1 Site:T2\n",
    '{"doc_key": "a", "sentences": [["Mix", "it", "and", "that"]], "Same": [[[[3, 3]], [[1, 1]]]]}\n',
    '{"text": "Ada lost her key.", "clusters": [[[0, 3], [9, 12]]]}\n',
    "start\tend\ttext\n0\t4000\tRinse them.\n",
    'id,title,ingredients,steps\n1,Soup,"[""2 leeks""]","1. Chop the leeks.\n2. Fry them."\n',
    '{"@type": "Recipe", "name": "Soup", "recipeIngredient": ["a leek"], "recipeInstructions": [{"text": "Fry it."}]}',
    '<html><script type="application/ld+json">{"@context": "https://schema.org", "@type": "Recipe", '
    '"recipeInstructions": ["Fry it."]}</script></html>',
    "[10][40]Rinse them.|Dry them.\n",
    flow_graph_table(),
]
PIECES = st.sampled_from(INSERTIONS) | st.text(max_size=3)
EDITS = st.lists(st.tuples(st.integers(0, 2000), st.integers(0, 4), PIECES | st.integers(0, 2000)), max_size=6)


def edited(text, edits):
    """An edit replaces some pieces by a new one, or by a copy of another stretch."""
    pieces = re.findall(r"\w+|.", text, re.S)
    for place, length, new in edits:
        at = place % (len(pieces) + 1)
        pieces[at : at + length] = [new] if isinstance(new, str) else pieces[new % (len(pieces) + 1) :][: 1 + new % 9]
    return "".join(pieces)


def parse(format, text, expected):
    beside = {".txt": TextFile("a.txt", "a", BRAT_TEXT, verbatim=BRAT_TEXT)} if format.companions else {}
    return Draft(TextFile("a", "a", text, beside=beside), format, {}).corpus(expected)


def is_own(format, text):
    """Edits of a text that is refused anyway would try little of the parser."""
    is_recognised = text.startswith("T1") if format.companions else format.recognises(text)
    with suppress(PipelineError):
        return is_recognised and bool(parse(format, text, None))
    return False


@pytest.mark.parametrize("format", READERS, ids=lambda format: format.name)
def test_a_parser_gives_documents_or_a_clear_error(format):
    own = [text for text in TEXTS if is_own(format, text)]
    counts = {"tried": 0, "read": 0}

    @settings(
        max_examples=1000 if SECONDS else 60,
        deadline=None,
        derandomize=not SECONDS,
        database=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(
        st.sampled_from(own * len(TEXTS) + TEXTS * (len(own) // 4 + 1)),
        EDITS,
        st.sampled_from([None, "recipe", "dialogue", EITHER]),
    )
    def attempt(text, edits, expected):
        text = edited(text, edits).replace("\r", "\n")
        counts["tried"] += 1
        start = time.process_time()  # A busy machine makes no example slow.
        assert format.recognises(text) in (True, False)
        with suppress(PipelineError):
            counts["read"] += bool(parse(format, text, expected))
        assert time.process_time() - start < 10

    began = time.process_time()
    attempt()
    while time.process_time() - began < SECONDS:
        attempt()
    print(format.name, counts, f"{time.process_time() - began:.0f} CPU seconds")
    assert counts["read"]
