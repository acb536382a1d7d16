"""Seeded random documents and mutations."""

import re
import warnings
import zipfile
from itertools import pairwise
from random import Random

import pytest

from pipeline import FileWriter, PipelineError, read, write
from pipeline.render.terminal.resolved import show_resolved
from tests.support.corpora import SAMPLES, coreference, random_dialogue, read_quietly, save
from tests.support.mutations import INSERTIONS, mutate
from tests.support.written import WRITTEN
from workflows.corpus.formats import WRITERS
from workflows.corpus.given import read_texts

WRITABLE = [writer.name for writer in WRITERS if isinstance(writer, FileWriter)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("format", "options"),
    [
        ("jsonl", {"crossing": True}),
        ("conllua", {}),
        ("corefud", {"non_referring": False}),
        ("conll2012", {"non_referring": False, "parts": False, "plurals": False}),
    ],
)
def test_what_a_format_holds_survives_a_round_trip(tmp_path, format, options):
    documents = [random_dialogue(Random(seed), **options) for seed in range(300)]
    write(documents, tmp_path / "a", format=format)
    for before, after in zip(documents, read(tmp_path / "a", strict=True), strict=True):
        assert (after.id, after.words, coreference(after)) == (before.id, before.words, coreference(before))
        assert [(s.end, s.speaker) for s in after.sentences] == [(s.end, s.speaker) for s in before.sentences]


@pytest.mark.parametrize("format", ["conllua", "corefud", "conll2012"])
def test_crossing_mentions_are_dropped_and_counted_but_never_changed(tmp_path, format):
    options = {"crossing": True, "non_referring": False, "parts": format != "conll2012"}
    documents = [random_dialogue(Random(seed), **options) for seed in range(300)]
    with pytest.warns(match="cross another") as caught:
        write(documents, tmp_path / "a", format=format)
    dropped = 0
    for before, after in zip(documents, read(tmp_path / "a", strict=True), strict=True):
        assert all(any(cluster <= whole for whole in coreference(before)[0]) for cluster in coreference(after)[0])
        dropped += len(before.mentions) - len(after.mentions)
    assert f"cross another ({dropped})" in str(caught[0].message)


@pytest.mark.parametrize("name", [*SAMPLES, *WRITTEN, "converted.jsonl"])
def test_a_mutated_file_is_read_or_refused_and_what_is_read_can_be_written(tmp_path, name):
    write([save(tmp_path, each) for each in ("chat.conllua", "chat.conllu", "chat.conll")], tmp_path / "all.jsonl")
    text = (SAMPLES | WRITTEN).get(name) or (tmp_path / "all.jsonl").read_text(encoding="utf-8")
    random, readable = Random(name), 0
    for _ in range(250):
        try:
            corpus = read_quietly(save(tmp_path, name, mutate(random, text)))
        except PipelineError as error:
            assert name in str(error)
            continue
        readable += 1
        with warnings.catch_warnings(action="ignore"):
            write(corpus, tmp_path / "out", format=random.choice(WRITABLE))
            assert [len(each.words) for each in read(tmp_path / "out")] == [len(each.words) for each in corpus]
            for document in corpus:
                show_resolved(document)
                write(document, tmp_path / "out.vtt")
                assert len(read(tmp_path / "out.vtt")[0].sentences) == len(document.sentences)
    assert readable > 5


@pytest.mark.parametrize("expected", ["recipe", "dialogue"])
def test_any_text_is_resolved_in_order_or_refused(expected):
    random, readable = Random(expected), 0
    pieces = re.findall(r"\w+|\W", " ".join(WRITTEN.values())) + [each for each in INSERTIONS if each != "\0"]
    for _ in range(400):
        text = "".join(
            random.choice(pieces) + random.choice(["", " ", " ", "\n"]) for _ in range(random.randint(1, 40))
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                (document,) = read_texts(f"{text}\n", expected)
        except PipelineError:
            continue
        readable += 1
        assert len(document.offsets) == len(document.words)
        assert all(before[1] <= after[0] for before, after in pairwise(document.offsets))
    assert readable > 300


def test_a_damaged_zip_is_read_or_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("chat.txt", SAMPLES["chat.txt"])
    sound, refused = (tmp_path / "a.zip").read_bytes(), 0
    for at in range(len(sound)):
        for value in (0, 1, 12, 14, 255):
            try:
                read_quietly(save(tmp_path, "b.zip", sound[:at] + bytes([value]) + sound[at + 1 :]))
            except PipelineError:
                refused += 1
    assert refused > len(sound)
