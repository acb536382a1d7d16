"""Labels are the user's text, and a corpus need not have nulls, steps or times."""

import json
from dataclasses import replace

import pytest
from typer.testing import CliRunner

import pipeline
from heads.metrics.counts import Counts
from pipeline import Document, Link, Mention, PipelineWarning, Sentence
from pipeline.cli import build_app
from pipeline.render.terminal import messages
from pipeline.render.terminal.resolved import show_resolved
from tests.support.annotated import AWKWARD_LABELS, chained
from tests.support.caches import fill_cache
from tests.support.pages import parse

GOLD = chained(AWKWARD_LABELS)
BROKEN = Document(
    "tubes",
    ["fill", "red", ",", "green", "and", "blue", "tubes", "then", "shake", "them"],
    [Sentence(0, 10)],
    [Mention(1, 7, parts=((1, 2), (6, 7))), Mention(1, 7), Mention(9, 10), Mention(0, 1)],
    [Link(2, 0, "same as"), Link(3, 1, "Acts on")],
)


@pytest.fixture
def shown(tmp_path):
    def run(command, documents, *options):
        paths = [str(tmp_path / f"{number}.jsonl") for number in range(len(documents))]
        for document, path in zip(documents, paths, strict=True):
            pipeline.write(document, path)
        output = CliRunner().invoke(build_app(), [command, *paths, *options], catch_exceptions=False).stdout
        return json.loads(output) if "--json" in options else [" ".join(line.split()) for line in output.splitlines()]

    return run


def test_each_label_is_scored_apart_from_the_tables_own_words():
    report = pipeline.score(GOLD, replace(GOLD, links=GOLD.links[1:]), breakdown=True)
    relations, count = report.scores.relations, len(AWKWARD_LABELS)
    assert relations.pop("overall") == Counts(count - 1, count - 1, count - 1, count)
    assert relations.pop(AWKWARD_LABELS[0]) == Counts(0, 0, 0, 1)
    assert list(relations.values()) == [Counts(1, 1, 1, 1)] * (count - 1)
    assert {"overall (label)", "overall (label) (label)", "none", "links"} < relations.keys()
    assert report.breakdown.facets["relation"].keys() == set(AWKWARD_LABELS)
    confusion = report.breakdown.confusion
    assert (confusion["none (label)"]["none (label)"], confusion[AWKWARD_LABELS[0]]["none"]) == (1, 1)


def test_the_recipe_labels_are_keys_only_for_a_corpus_that_has_no_others():
    few, own = chained(["bridging"]), chained(["bridging", "Part"])
    assert pipeline.score(few, few).scores.labels == ("coreference", "near-identity", "bridging")
    assert pipeline.score(own, own).scores.labels == ("bridging", "Part")
    with pytest.warns(PipelineWarning, match=r"labels \(Bridging\) are none of the gold ones \(bridging\)"):
        scores = pipeline.score(few, chained(["Bridging"])).scores
    assert (scores.links.f1, scores.relations["Bridging"]) == (1, Counts(0, 1, 0, 0))


def test_mentions_with_the_same_ends_differ_by_their_parts():
    whole = replace(BROKEN, mentions=[BROKEN.mentions[1], *BROKEN.mentions[1:]])
    scores = pipeline.score(BROKEN, whole).scores
    assert (scores.mentions, scores.links) == (Counts(3, 3, 3, 4), Counts(1, 2, 1, 2))
    alone = {"relations_alone": [[9, 10, "phrase", 1, 7, "phrase", "same as"]]}
    right = [
        pipeline.score(BROKEN, replace(x, meta=alone)).scores.relations_alone["same as"].f1 for x in (BROKEN, whole)
    ]
    assert right == [1, 0]


def test_score_and_check_show_each_label_and_nothing_that_the_corpus_lacks(shown):
    scored, checked = shown("score", [GOLD, GOLD], "--breakdown"), shown("check", [GOLD])
    for label in AWKWARD_LABELS:
        assert f"{messages.plain(label)} 100.00 100.00 100.00 1 1" in scored
        assert f"{messages.plain(label)} 1 1" in checked
    assert not any(word in "".join(scored + checked) for word in ("null", "step", "times", "bridging", "\x1b"))
    assert shown("check", [GOLD], "--json")["statistics"]["recipes"]["relations"] == dict.fromkeys(AWKWARD_LABELS, 1)
    assert {"discontinuous 1", "within a sentence 2", "pointing forward 1"} < set(shown("check", [BROKEN]))
    assert "forward 100.00 100.00 100.00 1 1" in shown("score", [BROKEN, BROKEN], "--breakdown")


def test_the_report_draws_each_label_apart_and_filters_by_it():
    page = parse(pipeline.report(GOLD, gold=GOLD).html)
    arrows, legend = page.find(".arrow"), page.find("nav")[0].find(".legend")[0].text
    assert len({arrow.find(".tag")[0].text for arrow in arrows}) == len(AWKWARD_LABELS)
    assert all(messages.plain(label).plain in legend for label in AWKWARD_LABELS)
    assert "unspoken" not in legend and "bridging" not in legend and not page.find("b")
    for row in page.find(".facet")[0].find("tr")[1:]:
        (arrow,) = (arrow for arrow in arrows if row["data-class"] in arrow["data-classes"].split(" "))
        assert arrow.find("title")[0].text.endswith(f", {row.find('td')[0].text}, right")


def test_a_discontinuous_mention_is_shown_by_its_parts(capsys):
    page = parse(pipeline.report(BROKEN).html)
    assert [chip.text for chip in page.find(".chip")].count("red … tubes (1)") == 2
    assert len(page.find(".continued")) == 1
    show_resolved(replace(BROKEN, links=[*BROKEN.links, Link(0, 3, "\x1b[2J")]))
    assert capsys.readouterr().out.splitlines()[1].strip() == (
        "1. [fill ← red , green and blue tubes (1)] [red …] , green and blue [… tubes ← fill (1)] "
        r"then shake [them ← red … tubes (1)]  (Acts on, \x1b[2J, same as)"
    )


def test_a_model_that_learnt_no_steps_reads_plain_text_whole(tmp_path):
    text = "Open the router. Clean the fan and dry it.\n\nNotes\nOpen the modem.\n"
    words = ["Open", "the", "router", ".", "Clean", "the", "fan", "and", "dry", "it", ".", "Notes"]
    words += ["Open", "the", "modem", "."]
    train = [chained(["same"] * count, f"chain-{count}") for count in (1, 2)]
    cache = fill_cache(tmp_path / "cache", [*train, Document("text", words, [Sentence(0, len(words))])])
    quick = {"epochs": 1, "mention_epochs": 1, "ensemble": 1, "mention_ensemble": 1}
    model = pipeline.train(train, cache=cache, settings=quick)
    (tmp_path / "texts").mkdir()
    (tmp_path / "texts/router.txt").write_text(text)
    from_files = model.predict([tmp_path / "texts/router.txt", tmp_path / "texts"], cache=cache)
    assert len(from_files) == 2
    for document in (model.resolve(text, cache=cache), *from_files):
        assert (list(document.words), len(document.sentences)) == (words, 4)
