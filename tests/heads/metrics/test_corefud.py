"""Against the official CorefUD scorer's figures, and against udapi, with which that scorer reads."""

import json
from dataclasses import replace

import pytest
import udapi

import pipeline
from pipeline import Mention
from workflows.corpus.given import read_texts

pytestmark = pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")

ROWS = """0.1 _ _ PRON _ _ _ _ 1:nsubj Entity=(e1--1)
1 Lava _ VERB _ _ 0 root 0:root _
1.1 _ _ PRON _ _ _ _ 3:nmod Entity=(e2--3(e1--1)
2 el _ DET _ _ 3 det 3:det _
3 puerro _ NOUN _ _ 1 obj 1:obj Entity=e2)
"""
HEADER = "# newdoc id = a\n# global.Entity = eid-etype-head-other\n# sent_id = a-1\n# text = Lava el puerro\n"
ZEROS = HEADER + ROWS.replace(" ", "\t") + "\n"


def heads_for_udapi(path):
    return [
        (" ".join(str(x.ord) for x in each.words), each.head.form) for each in udapi.Document(str(path)).coref_mentions
    ]


def test_the_figures_are_the_official_ones(data):
    folder = data / "scorer-cases" / "corefud"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) > 200
    for case in cases:
        sides = folder / case["key"], folder / case["response"]
        found = pipeline.score(*sides, match=case["match"], singletons=case["singletons"]).to_json()
        for metric, expected in case["expected"].items():
            figures = [found[metric][name] for name in ("recall", "precision", "f1")]
            assert figures == pytest.approx(expected, abs=1e-4), (case["id"], case["match"], case["singletons"], metric)


def test_zeros_are_kept_through_every_step(tmp_path):
    (tmp_path / "a.conllu").write_text(ZEROS)
    [document] = pipeline.read(tmp_path / "a.conllu", strict=True)
    assert [(x.start, x.end, x.kind) for x in document.mentions] == [(0, 3, "null"), (1, 3, "phrase"), (0, 3, "null")]
    assert document.clusters == ((0, 2), (1,))
    pipeline.write(document, tmp_path / "a.jsonl")
    pipeline.write(tmp_path / "a.jsonl", tmp_path / "b.conllu")
    assert (tmp_path / "b.conllu").read_text() == ZEROS

    spoken = replace(document, mentions=[Mention(2, 3)], clusters=[[0]])
    recalls = [
        pipeline.score(document, spoken, match=how).scores.mentions.recall for how in ("exact", "head", "partial")
    ]
    assert recalls == [0, 1 / 3, 1 / 3]
    pipeline.write(
        replace(document, mentions=[replace(x, meta={"nodes": x.meta["nodes"]}) for x in document.mentions]),
        tmp_path / "c.conllu",
    )
    assert heads_for_udapi(tmp_path / "c.conllu") == [("0.1", "_"), ("1.1 2 3", "puerro"), ("1.1", "_")]


def test_a_transcript_without_syntax_gets_the_heads_of_english_phrases(tmp_path):
    [talk] = read_texts("Ann: I saw the big dog of my aunt, who left.\n", "dialogue")
    mentions = [Mention(0, 1), Mention(2, 8), Mention(6, 11), Mention(6, 7)]
    pipeline.write(replace(talk, mentions=mentions, clusters=[[0, 3], [1], [2]]), tmp_path / "a.conllu")
    assert [head for _, head in heads_for_udapi(tmp_path / "a.conllu")] == ["I", "dog", "aunt", "my"]
