import json
from dataclasses import replace
from random import Random

import pytest
from typer.testing import CliRunner

import pipeline
from heads.metrics.breakdown import break_down_clusters, break_down_links, is_pronoun
from heads.metrics.clusters import score_clusters
from heads.metrics.counts import Counts, pool
from heads.metrics.links import score_links
from heads.metrics.verdicts import judge_clusters, judge_links
from pipeline.cli import build_app
from storage.document import Link
from tests.support.annotated import build_recipe, dialogues
from tests.support.corpora import clustered, random_dialogue

RELATIONS = ["is part of", "Becomes", "<b>"]
STEPS = ["peel [a pear]", "slice [it]", "melt [butter]", "fry*", "serve [the fruit]"]
GOLD = build_recipe(
    "pear",
    STEPS,
    [
        (1, 0, "phrase", "near-identity"),
        (3, 1, "phrase", "near-identity"),
        (3, 2, "phrase", "near-identity"),
        (4, 3, "step", "bridging"),
    ],
)
PREDICTED = build_recipe(
    "pear",
    STEPS,
    [
        (1, 0, "phrase", "coreference"),
        (2, 1, "step", "bridging"),
        (3, 2, "phrase", "near-identity"),
        (4, 0, "phrase", "coreference"),
    ],
)


def filled(classes):
    return {name: (each.correct, each.predicted, each.gold) for name, each in classes.items() if each != Counts()}


def test_each_link_gets_a_verdict():
    step = GOLD.sentence_index
    verdicts = [(step(x.anaphor.start), step(x.antecedent.start), x.verdict) for x in judge_links(GOLD, PREDICTED)]
    assert verdicts == [
        (1, 0, "mislabelled"),
        (2, 1, "wrong"),
        (3, 1, "missed"),
        (3, 2, "right"),
        (4, 0, "wrong"),
        (4, 3, "missed"),
    ]


def test_each_link_is_counted_in_its_classes():
    breakdown = break_down_links([GOLD], [PREDICTED])
    assert {facet: filled(classes) for facet, classes in breakdown.facets.items()} == {
        "relation": {"coreference": (0, 2, 0), "near-identity": (1, 1, 3), "bridging": (0, 1, 1)},
        "anaphor": {"phrase": (0, 2, 1), "pronoun": (1, 1, 1), "null": (1, 1, 2)},
        "antecedent": {"entity": (2, 3, 3), "step": (0, 1, 1)},
        "distance": {"1": (2, 3, 3), "2": (0, 0, 1), "4-7": (0, 1, 0)},
        "antecedents": {"0": (0, 1, 0), "1": (1, 2, 2), "2": (1, 1, 2)},
    }
    assert breakdown.confusion["near-identity"] == {"coreference": 1, "near-identity": 1, "bridging": 0, "none": 1}
    assert breakdown.confusion["none"] == {"coreference": 1, "near-identity": 0, "bridging": 1, "none": 0}


def test_any_links_add_up_to_the_scores():
    """Repeated, forward and twice-labelled links included, and a gold recipe with no prediction."""
    random = Random(0)

    def scrambled(name):
        ends = range(len(GOLD.mentions))
        links = [Link(random.choice(ends), random.choice(ends), random.choice(RELATIONS)) for _ in range(40)]
        return replace(GOLD, id=name, links=links)

    gold, predicted = list(map(scrambled, "abcd")), list(map(scrambled, "cab"))
    scores, facets = score_links(gold, predicted), dict(break_down_links(gold, predicted).facets)
    assert facets.pop("relation") == {relation: scores.relations[relation] for relation in RELATIONS}
    assert scores.links.correct
    assert {pool(classes.values()) for classes in facets.values()} == {scores.links}


def test_one_intruder_in_a_cluster_is_one_wrong_link():
    judged = judge_clusters(clustered([[0, 2, 4], [1, 3]]), clustered([[0, 2, 3, 4], [1]]))
    verdicts = [(link.anaphor.start, link.antecedent.start, link.verdict) for link in judged]
    assert verdicts == [(2, 0, "right"), (3, 2, "wrong"), (3, 1, "missed"), (4, 2, "right")]


@pytest.mark.parametrize("seed", range(30))
def test_any_clusters_add_up_to_muc(seed):
    random = Random(seed)
    gold = random_dialogue(random, crossing=True)
    clusters = {}
    for index, mention in enumerate(gold.mentions):
        if mention.referring and random.random() < 0.9:
            clusters.setdefault(random.randrange(3), []).append(index)
    predicted = replace(gold, clusters=list(clusters.values()), split_antecedents=())
    facets = break_down_clusters([gold], [predicted]).facets
    muc = score_clusters([gold], [predicted], split_antecedents=False).muc
    assert {pool(classes.values()) for classes in facets.values()} == {muc}


def test_dialogue_links_are_classed_by_form_and_speaker():
    (gold,) = dialogues(1, turns=2)
    gold = replace(gold, clusters=[[0, 1], [3], [4]])
    facets = break_down_clusters([gold], [replace(gold, clusters=[[0, 1, 3], [4]])]).facets
    assert filled(facets["speaker"]) == {"same": (1, 1, 1), "other": (0, 1, 0)}
    assert filled(facets["anaphor"]) == {"phrase": (1, 1, 1), "pronoun": (0, 1, 0)}
    assert filled(facets["antecedent"]) == {"pronoun": (1, 1, 1), "phrase": (0, 1, 0)}


def test_pronouns_go_by_language():
    assert is_pronoun(["It"], None) and is_pronoun(["them"], "en-GB") and is_pronoun(["es"], "de")
    assert not is_pronoun(["it"], "tr") and not is_pronoun(["this", "pan"], "en")


def test_the_command_adds_the_breakdown_only_when_asked(tmp_path):
    pipeline.write(GOLD, tmp_path / "gold.jsonl")
    pipeline.write(PREDICTED, tmp_path / "predicted.jsonl")

    def shown(*options):
        arguments = [str(tmp_path / "gold.jsonl"), str(tmp_path / "predicted.jsonl"), *options]
        return CliRunner().invoke(build_app(), ["score", *arguments], catch_exceptions=False).stdout

    assert "breakdown" not in json.loads(shown("--json"))
    null = json.loads(shown("--breakdown", "--json"))["breakdown"]["anaphor"]["null"]
    assert null == {"precision": 1, "recall": 0.5, "f1": 2 / 3, "right": 1, "gold": 2, "predicted": 1}
    assert ["null", "100.00", "50.00", "66.67", "2", "1"] in map(str.split, shown("--breakdown").splitlines())
