"""The views of a conversation name its speakers and the members of its plurals, and gloss nothing in vain."""

import csv
import re
from dataclasses import replace

import pytest

import pipeline
from pipeline import Mention
from pipeline.render.terminal.resolved import show_documents
from workflows.corpus.given import read_texts

MEETING = """WEBVTT

01:05.000 --> 01:09.000
<v Ann>Hi, I wasn't there. Tom said, "I saw Eve".

01:10.000 --> 01:12.000
<v Bo>You met both of them. I like both of them. It works, it does.
"""


@pytest.fixture
def meeting():
    [document] = read_texts(MEETING, "dialogue")
    starts = {"Hi": 0, "I": 2, "Tom": 7, "quoted I": 11, "Eve": 13, "You": 16, "Bo's I": 22, "It": 28, "it": 31}
    mentions = [Mention(start, start + 1) for start in starts.values()] + [Mention(18, 21), Mention(24, 27)]
    clusters = [[0, 1, 5], [2, 3], [4], [6], [7, 8], [9, 10]]
    return replace(document, mentions=mentions, clusters=clusters, split_antecedents=[(5, 1), (5, 2)])


def test_the_text(meeting):
    assert pipeline.resolved_text(meeting).splitlines() == [
        "1. Ann: Hi, I [Ann] wasn't there.",
        '2. Ann: Tom said, "I [Tom] saw Eve".',
        "3. Bo: You [Ann] met both of them [Tom, Eve].",
        "4. Bo: I [Bo] like both of them [Tom, Eve].",
        "5. Bo: It works, it does.",
    ]
    without_members = pipeline.resolved_text(replace(meeting, split_antecedents=()))
    assert "like both of them." in without_members


def test_an_i_in_the_wrong_entity_is_still_its_speaker(meeting):
    text = pipeline.resolved_text(replace(meeting, clusters=[[0, 1, 6]], split_antecedents=()))
    assert re.findall(r"I \[(\w+)\]", text) == ["Ann", "Bo"]


def test_the_terminal(meeting, capsys):
    show_documents([meeting])
    shown = capsys.readouterr().out
    for part in ("Hi, [I ← Ann] wasn't", "[I ← Tom (2)]", "[both of them ← Tom + Eve]", "It works, it does."):
        assert part in shown
    assert "- Ann: Hi (1); I (1); You (3)" in shown
    assert "- both of them (3, 4) = Tom + Eve" in shown


def test_the_table(meeting, tmp_path):
    pipeline.write(meeting, tmp_path / "a.csv")
    rows = csv.DictReader((tmp_path / "a.csv").read_text().splitlines())
    assert [(row["anaphor"], row["refers_to"]) for row in rows] == [
        ("I", "Ann"),
        ("I", "Tom"),
        ("You", "Ann"),
        ("both of them", "Tom, Eve"),
        ("it", ""),
        ("both of them", "Tom"),
        ("both of them", "Eve"),
    ]


def test_the_report_has_the_meetings_spelling_and_times(meeting):
    page = pipeline.report(meeting).html
    rows = [re.sub(r"<[^>]*>", "", row) for row in re.findall(r'<div class="row.*?</div>', page, re.S)]
    assert rows[0] == "11:05 Ann Hi1, I1Ann wasn&#39;t there."
    assert "<b>Ann</b>: Hi · I · You" in page
    assert "(stands for Tom + Eve)" in page
