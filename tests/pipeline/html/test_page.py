import re
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

import pipeline
from pipeline import Document, Link, Mention, PipelineError, PipelineWarning, Sentence
from tests.support.annotated import dialogues
from tests.support.corpora import clustered, random_dialogue, read_quietly
from tests.support.pages import parse


def page_of(predicted, **options):
    return parse(pipeline.report(predicted, **options).html)


def test_a_recipe_shows_its_steps_and_an_arrow_for_each_link(gold):
    page = page_of(gold)
    steps = ["peel a pear", "slice it", "melt butter", "fry ∅", "serve the fruit"]
    assert [line.text.strip() for line in page.find(".words")] == steps
    assert [arrow.find("title")[0].text for arrow in page.find(".arrow")] == [
        "it (2) → a pear (1), near-identity",
        "∅ (4) → it (2), near-identity",
        "∅ (4) → butter (3), near-identity",
        "the fruit (5) → step 4, bridging",
    ]
    assert not page.find(".scores") and not page.find(".badge")


def test_gold_gives_each_link_a_verdict_and_colour_is_never_the_only_cue(gold, predicted):
    page = page_of(predicted, gold=gold)
    assert page.find("main")[0].rows() == [
        ["it (2)", "a pear (1)", "coreference", "mislabelled: gold has near-identity"],
        ["∅ (4)", "it (2)", "near-identity", "missed"],
        ["∅ (4)", "butter (3)", "near-identity", "right"],
        ["the fruit (5)", "a pear (1)", "coreference", "wrong"],
        ["the fruit (5)", "step 4", "bridging", "missed"],
    ]
    signs = {arrow["data-verdict"]: arrow.find(".badge")[0].text for arrow in page.find(".arrow")}
    heads = {arrow["class"]: arrow.find(".head")[0]["d"] for arrow in page.find(".arrow")}
    assert (len(set(signs.values())), len(set(heads.values()))) == (4, 3)


def test_the_scores_are_those_of_score_and_each_class_selects_its_links(gold, predicted):
    page, scores = page_of(predicted, gold=gold), pipeline.score(gold, predicted, breakdown=True)
    assert ["links", "66.67", "50.00", f"{100 * scores.scores.links.f1:.2f}", "4", "3"] in page.rows()
    assert ["near-identity", "100.00", "33.33", "50.00", "3", "1"] in page.rows()
    drawn = Counter(name for arrow in page.find(".arrow") for name in arrow["data-classes"].split())
    for facet, classes in scores.breakdown.facets.items():
        for name, counts in classes.items():
            assert drawn[f"{facet}:{name}"] == counts.gold + counts.predicted - counts.correct


def test_unmatched_documents_and_a_leak_are_stated_on_the_page(gold):
    leaked, extra = replace(gold, source={"seen_by": ["model"]}), replace(gold, id="extra")
    with pytest.warns(PipelineWarning) as caught:
        page = page_of([leaked, extra], gold=[gold, replace(gold, id="lost", video="lost")])
    headings = [heading.text for heading in page.find("h2")]
    assert headings == ["pear seen in training", "lost no prediction", "extra not in the gold corpus"]
    verdicts = [
        {arrow.attributes.get("data-verdict") for arrow in each.find(".arrow")} for each in page.find("section")
    ]
    assert verdicts == [{"right"}, {"missed"}, {None}]
    assert [line.text for line in page.find("li")] == [str(each.message) for each in caught]
    assert "held-out" in page.find(".warnings")[0].text
    assert "not held out" in page.find(".scores")[0].find("summary")[0].text
    assert any("F1 unseen" in header.text for header in page.find(".scores")[0].find("th"))


def test_a_leak_is_stated_without_gold_too(gold):
    page = page_of([replace(gold, source={"seen_by": ["encoder"]}), replace(gold, id="new", source={"seen_by": []})])
    assert [heading.text for heading in page.find("h2")] == ["pear seen in training", "new"]
    assert "saw 1 of these documents" in page.find("header")[0].text


def test_more_than_a_page_can_hold_is_refused(gold, tmp_path):
    many = [replace(gold, id=str(number), video=str(number)) for number in range(3_001)]
    long = Document("long", ["stir"] * 500_001, [Sentence(0, 500_001)])
    for predicted, options in [(many, {}), (gold, {"gold": many}), (long, {}), (many[:1_001], {"videos": tmp_path})]:
        with pytest.raises(PipelineError, match=r"too large for a browser.*Report on a part"):
            pipeline.report(predicted, tmp_path / "a.html", **options)
    assert not list(tmp_path.iterdir())


def test_a_dialogue_shows_speakers_and_numbered_clusters():
    (talk,) = dialogues(1, turns=2)
    page = page_of(replace(talk, clusters=[[0, 3], [1], [4]]))
    assert [row.find(".speaker")[0].text.strip() for row in page.find(".row")] == ["A", "B"]
    mentions = page.find(".transcript")[0].find(".mention")
    assert [each["class"].split()[1] for each in mentions] == ["hue0", "singleton", "idle"] * 2
    assert [each.text for each in page.find(".transcript")[0].find("sub")] == ["1", "1"]
    assert page.rows()[0][2:] == ["2", "A: 1, B: 1"]


def test_a_dialogue_marks_wrong_and_missed_links_and_mentions():
    page = page_of(clustered([[0, 2, 3], [1], [9]]), gold=clustered([[0, 2, 4], [1, 3]]))
    assert [link["data-verdict"] for link in page.find(".link")] == ["right", "wrong", "missed", "missed"]
    assert [note.text for note in page.find(".echo")] == ["✕ w3 → w2 (1)", "? w3 → w1 (1)", "? w4 → w2 (1)"]
    marked = [each for each in page.find(".mention") if "data-mention" in each.attributes]
    assert [(each.text[:2], each["data-mention"]) for each in marked] == [("w4", "missed"), ("w9", "wrong")]


@pytest.mark.parametrize("seed", range(20))
def test_crossing_and_broken_mentions_keep_their_words(seed):
    talk = random_dialogue(Random(seed), crossing=True)
    page = page_of(talk)
    for label in page.find(".labels"):
        label.content.clear()
    assert [said.text for said in page.find(".said")] == [" ".join(talk.words[x.start : x.end]) for x in talk.sentences]
    shown = {}
    for piece in page.find(".transcript")[0].find(".mention"):
        shown.setdefault(piece["data-key"], []).extend(piece.text.split())
    ranges = [mention.parts or [(mention.start, mention.end)] for mention in talk.mentions]
    assert sorted(shown.values()) == sorted([w for a, b in parts for w in talk.words[a:b]] for parts in ranges)


@pytest.mark.parametrize("annotation", [{"links": [Link(1, 0, "bridging")]}, {"clusters": [[0, 1]]}])
def test_corpus_text_stays_text(tmp_path, annotation):
    text = "</title></svg><b x='1'>\"&amp;{{7*7}}\u202e\ud800"
    sentences = [Sentence(at, at + 1, time=(0, 1), speaker=text) for at in range(2)]
    document = Document(text, [text, text], sentences, [Mention(0, 1), Mention(1, 2)], video=text, **annotation)
    plain = replace(document, id="a", words=["a", "a"], sentences=[replace(x, speaker="a") for x in sentences])

    def written(each):
        with pytest.warns(PipelineWarning):
            pipeline.report([each, replace(each, id=f"{each.id}2")], tmp_path / "a.html", gold=each, videos=tmp_path)
        return (tmp_path / "a.html").read_text(encoding="utf-8")

    for render in written, Document._repr_html_:
        page, harmless = parse(render(document)), parse(render(plain))
        assert [(x.tag, *x.attributes) for x in page.find()] == [(x.tag, *x.attributes) for x in harmless.find()]
        assert text[:-2] + r"\u202e\ud800" in page.text


def test_the_page_refers_to_nothing_outside_itself(gold, predicted):
    html = pipeline.report(predicted, gold=gold).html
    assert not re.search(r"https?:|url\(|@import|\bsrc=|<link", html)
    assert "default-src 'none'" in html


def test_documents_without_words_or_labels_are_shown():
    page = page_of([Document("empty", [], []), Document("bare", ["stir"], [Sentence(0, 1, time=(1, 62))], video="v")])
    assert [each.text for each in page.find("h2")] == ["empty", "bare"]
    assert page.find(".time")[0].text == "0:01–1:02"


def test_a_bad_place_to_write_is_refused_and_nothing_is_lost(tmp_path, gold):
    corpus, misnamed = tmp_path / "predicted.jsonl", tmp_path / "corpus.html"
    for path in corpus, misnamed:
        pipeline.write(gold, path, format="jsonl")
    for source, out, cause in [
        (corpus, corpus, "does not end in .html"),
        (corpus, tmp_path, "is a folder"),
        (corpus, corpus / "a.html", "is a file"),
        (misnamed, misnamed, "is part of the input"),
        ([], tmp_path / "a.html", "no documents"),
    ]:
        with pytest.raises(PipelineError, match=cause):
            pipeline.report(source, out)
    assert pipeline.read(tmp_path / "corpus.html") == pipeline.read(corpus) == [gold]


@pytest.mark.parametrize("name", ["chop-and-change/test", "codi-crac-2022/AMI_dev_v2.2022.CONLLUA"])
def test_whole_public_corpora_fit_a_small_page(data, name):
    corpus = read_quietly(data / name)
    result = pipeline.report(corpus, gold=corpus)
    counts = result.scores.breakdown.facets["anaphor"].values()
    assert len(re.findall(r'class="link [^>]*data-verdict="right"', result.html)) == sum(each.gold for each in counts)
    assert len(result.html) < 3_000_000


def test_a_probability_is_shown_whole_so_that_it_serves_as_a_threshold(gold):
    links = [replace(link, probability=0.6851) for link in gold.links]
    html = pipeline.report(replace(gold, links=links)).html
    assert html.count('<td class="number">0.6851</td>') == len(links)
    mentions = [replace(mention, probability=0.6851) for mention in gold.mentions]
    assert "probability 0.6851" in pipeline.report(replace(gold, mentions=mentions)).html
