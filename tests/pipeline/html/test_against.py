"""`report --against` and `report --match`."""

from dataclasses import replace

import pytest

import pipeline
from pipeline import Mention, PipelineError
from tests.support.annotated import dialogues
from tests.support.pages import parse


def differences(*sources, **options):
    page = parse(pipeline.report(*sources, **options).html)
    return [row for table in page.find(".differences") for row in table.rows()]


def test_each_difference_is_listed_with_the_system_that_is_right(gold, predicted):
    other = replace(gold, links=gold.links[:2])
    assert differences(predicted, gold=gold, against=other) == [
        ["it (2)", "a pear (1)", "coreference", "✓ near-identity", "near-identity"],
        ["∅ (4)", "it (2)", "no link", "✓ near-identity", "near-identity"],
        ["∅ (4)", "butter (3)", "✓ near-identity", "no link", "near-identity"],
        ["the fruit (5)", "a pear (1)", "coreference", "✓ no link", "no link"],
    ]
    assert differences(predicted, gold=gold, against=predicted) == []


def test_two_systems_are_compared_without_gold(gold):
    assert differences(gold, against=replace(gold, links=gold.links[1:])) == [
        ["it (2)", "a pear (1)", "near-identity", "no link"]
    ]
    (talk,) = dialogues(1, turns=2)
    assert len(differences(replace(talk, clusters=[[0, 3]]), against=replace(talk, clusters=[[0, 3], [1, 4]]))) == 1


def test_the_page_has_the_bootstrap_of_score(gold, predicted):
    def twice(document):
        return [document, replace(document, id="copy", video="copy")]

    report = pipeline.report(twice(predicted), gold=twice(gold), against=twice(gold))
    assert report.scores.against == pipeline.score(twice(gold), twice(predicted), against=twice(gold)).against
    assert "95% interval" in report.html
    assert "nearer to gold on 0, and the other on 8" in report.html


def test_the_verdicts_follow_the_match(gold):
    bare = replace(gold, mentions=(gold.mentions[0], Mention(2, 3), *gold.mentions[2:]))  # "pear" for "a pear"
    assert len(differences(bare, gold=gold, against=gold)) == 2
    assert pipeline.report(bare, gold=gold).html.count(" error:boundaries ") == 4  # arrows and rows
    for match in ("head", "step"):
        assert differences(bare, gold=gold, against=gold, match=match) == []


def test_what_cannot_be_compared_is_refused(gold):
    longer = replace(gold, words=("wash", *gold.words[1:]))
    with pytest.raises(PipelineError, match="other words in pear"):
        pipeline.report(gold, against=longer)
    with pytest.raises(PipelineError, match="'peel' in gold but 'wash'"):
        pipeline.report(gold, gold=gold, against=longer)
    with pytest.raises(PipelineError, match="no id in common"):
        pipeline.report(gold, against=replace(gold, id="plum"))
    with pytest.raises(PipelineError, match="Give --gold"):
        pipeline.report(gold, match="head")
