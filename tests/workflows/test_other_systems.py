"""Scoring a system that gives strings, other boundaries or only steps."""

import json
import re
from dataclasses import replace

import pytest

from pipeline import Document, Link, Mention, PipelineError, PipelineWarning, Sentence, read, score
from pipeline.render.score_tables import boundary_note, score_notes
from tests.support.corpora import clustered

STEPS = ["mix the flour with warm water", "knead the soft dough", "roll the dough and fold the dough", "bake"]
WORDS = " ".join(STEPS).split()
SENTENCES = [Sentence(0, 6), Sentence(6, 10), Sentence(10, 17), Sentence(17, 18)]
FLOUR, WATER, SOFT_DOUGH, DOUGH = Mention(1, 3), Mention(4, 6), Mention(7, 10), Mention(11, 13)
NULL, ROLLING = Mention(17, 18, "null"), Mention(10, 17, "step")
LINKS = [Link(2, 0, "bridging"), Link(2, 1, "bridging"), Link(3, 2, "coreference"), Link(4, 5, "bridging")]
GOLD = Document("bread", WORDS, SENTENCES, [FLOUR, WATER, SOFT_DOUGH, DOUGH, NULL, ROLLING], LINKS)


def with_mention(index, mention):
    return replace(GOLD, mentions=(*GOLD.mentions[:index], mention, *GOLD.mentions[index + 1 :]))


def right_links(predicted, match):
    return score(GOLD, predicted, match=match).scores.links.correct


@pytest.mark.parametrize(
    ("predicted", "exact", "head", "partial"),
    [
        (with_mention(2, Mention(9, 10)), 1, 4, 4),  # dough
        (with_mention(2, Mention(7, 9)), 1, 1, 1),  # the soft
        (with_mention(1, Mention(3, 6)), 3, 4, 3),  # with warm water
        (with_mention(4, Mention(17, 18)), 3, 3, 3),  # A phrase is no null.
    ],
)
def test_head_and_partial_match_forgive_boundaries(predicted, exact, head, partial):
    assert [right_links(predicted, match) for match in ("exact", "head", "partial")] == [exact, head, partial]


def test_a_gold_phrase_is_matched_once():
    hedged = replace(GOLD, mentions=(*GOLD.mentions, Mention(12, 13)), links=[*LINKS, Link(6, 2, "coreference")])
    assert score(GOLD, hedged, match="head").scores.links == (4, 5, 4, 4)


def test_with_step_an_antecedent_counts_as_its_step():
    predicted = replace(GOLD, links=[Link(2, 0, "bridging"), Link(3, 0, "coreference"), Link(4, 3, "coreference")])
    report = score(GOLD, predicted, match="step", breakdown=True)
    assert report.scores.links == (2, 3, 2, 3)
    assert report.scores.relations["overall"].correct == 1
    assert report.breakdown.facets["antecedent"]["step"] == report.scores.links
    assert report.to_json()["policy"] == {"match": "step"}
    assert "Step match" in next(score_notes(report))


def test_with_step_the_steps_are_golds():
    one_sentence = Document("bread", WORDS, [Sentence(0, 18)], GOLD.mentions[:4], LINKS[:3])
    assert score(GOLD, one_sentence, match="step").scores.links == (2, 2, 2, 3)


def test_the_relation_heads_own_verdicts_are_matched_too():
    verdicts = [[12, 13, "phrase", 7, 10, "phrase", "coreference"]]
    predicted = replace(with_mention(3, Mention(12, 13)), meta={"relations_alone": verdicts})
    assert score(GOLD, predicted, match="head").scores.relations_alone["overall"].correct == 1


def test_a_match_that_does_not_apply_is_refused():
    with pytest.raises(PipelineError, match="step is for links"):
        score(clustered([[0, 1]]), clustered([[0, 1]]), match="step")
    with pytest.raises(PipelineError, match="Did you mean 'head'"):
        score(GOLD, GOLD, match="heads")


def test_the_breakdown_counts_errors_that_are_only_of_boundaries():
    predicted = replace(with_mention(2, Mention(7, 9)), links=[*LINKS[1:], Link(3, 0, "coreference")])
    report = score(GOLD, predicted, breakdown=True)
    assert report.scores.links.f1 == 0.25
    assert report.to_json()["breakdown"]["boundaries"] == {"links": 2, "mentions": 1, "f1_if_right": 0.75}
    assert "2 of the 3 wrong links" in boundary_note(report.breakdown.boundaries)


def saved(tmp_path, **annotation):
    sentences = [{"start": sentence.start, "end": sentence.end} for sentence in SENTENCES]
    path = tmp_path / "system.jsonl"
    path.write_text(json.dumps({"id": "bread", "words": WORDS, "sentences": sentences, **annotation}) + "\n")
    return path


QUOTES = [
    {"sentence": 0, "text": "The flour"},
    {"sentence": 0, "text": " warm  water"},
    {"start": 7, "end": 10},
    {"sentence": 2, "text": "the dough", "occurrence": 1},
    {"sentence": 3, "kind": "null"},
    {"sentence": 2, "kind": "step"},
]
BY_INDEX = [{"anaphor": link.anaphor, "antecedent": link.antecedent, "relation": link.relation} for link in LINKS]


def test_mentions_may_be_strings_in_the_list_or_in_the_links(tmp_path):
    assert read(saved(tmp_path, mentions=QUOTES, links=BY_INDEX), strict=True)[0] == GOLD
    spelt_out = [link | {end: QUOTES[link[end]] for end in ("anaphor", "antecedent")} for link in BY_INDEX]
    scores = score(GOLD, saved(tmp_path, links=spelt_out), strict=True).scores
    assert (scores.mentions.f1, scores.relations["overall"].f1) == (1, 1)


@pytest.mark.parametrize(
    ("quote", "cause"),
    [
        ({"sentence": 2, "text": "the dough"}, "occurs 2 times in sentence 2"),
        ({"sentence": 2, "text": "the doug"}, "is not in sentence 2"),
        ({"sentence": 2, "text": "the dough", "occurrence": 3}, "has no occurrence 3"),
        ({"sentence": 4, "text": "the dough"}, "4 is not one of the sentences 0 to 3"),
        ({"text": "the dough"}, "None is not one of the sentences"),
        ({"sentence": 2, "text": ""}, "has no text"),
    ],
)
def test_a_string_without_one_place_is_a_fault_and_its_link_is_wrong(tmp_path, quote, cause):
    path = saved(tmp_path, mentions=[*QUOTES[:3], quote, *QUOTES[4:]], links=BY_INDEX)
    with pytest.warns(PipelineWarning):
        assert cause in str(read(path).faults)
        assert score(GOLD, path).scores.links == (3, 4, 3, 4)
        assert score(GOLD, path, breakdown=True).breakdown.boundaries.f1_if_right == 0.75
        assert score(path, path).scores.links.f1 == 1
    with pytest.raises(PipelineError):
        score(GOLD, path, strict=True)


def test_clusters_may_hold_strings(tmp_path):
    clusters = [[{"sentence": 0, "text": "salt"}], [QUOTES[0]], [{"sentence": 1, "text": "the soft dough"}, QUOTES[3]]]
    with pytest.warns(PipelineWarning):
        [document] = read(saved(tmp_path, clusters=clusters, split_antecedents=[[2, 0], [2, 1]]))
    assert document.mentions == (FLOUR, SOFT_DOUGH, DOUGH)
    assert (document.clusters, document.split_antecedents) == (((0,), (1, 2)), ((1, 0),))


NUMBERED = """WEBVTT

00:00:01.000 --> 00:00:02.000
annot: beat eggs (2), milk
ACTID: 0
[DOBJ, food] eggs (2) (-1), milk (-1)

00:00:02.000 --> 00:00:03.000
annot: heat a pan
ACTID: 1
[DOBJ, location] a pan (-1)

00:00:03.000 --> 00:00:04.000
annot: fry in the pan
ACTID: 2
[DOBJ, food] (0)
[PP, location, in] the pan (1)
"""


def test_arguments_may_end_in_the_number_of_the_step_that_made_them(tmp_path):
    (tmp_path / "eggs.en.vtt").write_text(NUMBERED)
    [recipe] = read(tmp_path / "eggs.en.vtt", strict=True)
    phrases = [" ".join(recipe.words[m.start : m.end]) for m in recipe.mentions if m.kind == "phrase"]
    assert phrases == ["eggs ( 2 )", "milk", "a pan", "the pan"]
    ends = [(recipe.mentions[link.anaphor].kind, recipe.mentions[link.antecedent]) for link in recipe.links]
    assert ends == [("null", Mention(0, 7, "step")), ("phrase", Mention(7, 10, "step"))]


@pytest.mark.filterwarnings("ignore::pipeline.PipelineWarning")
def test_every_link_of_finding_it_is_read_or_counted(data):
    corpus = read(data / "finding-it")
    text = "".join(path.read_text("utf-8") for path in (data / "finding-it").iterdir())
    written = len(re.findall(r"\(\d+\)", text))
    kept = sum(len(document.links) for document in corpus)
    assert len(corpus) == 89
    assert 0.97 * written < kept <= written - score(corpus, corpus).unresolved_links
