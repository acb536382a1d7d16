from dataclasses import replace

import pytest

from heads.metrics.counts import Counts
from heads.metrics.links import score_links
from storage.document import Link, Mention
from storage.errors import PipelineError
from tests.support.corpora import save
from workflows.corpus.reading import read


@pytest.fixture
def gold(tmp_path):
    """Links: the null 4 to the phrases 1 and 2 (near-identity), and the phrase 6 to the step 3 (bridging)."""
    return read(save(tmp_path, "toast.en.vtt"))[0]


def test_a_link_needs_range_and_kind_and_a_relation_needs_its_label_too(gold):
    links = [Link(4, 1, "near-identity"), Link(4, 2, "coreference"), Link(6, 4, "bridging"), Link(7, 1, "bridging")]
    scores = score_links([gold], [replace(gold, links=links)])
    assert scores.links == Counts(2, 4, 2, 3)
    assert (scores.links.precision, scores.links.recall, scores.links.f1) == pytest.approx((1 / 2, 2 / 3, 4 / 7))
    assert scores.relations == {
        "overall": Counts(1, 4, 1, 3),
        "coreference": Counts(0, 1, 0, 0),
        "near-identity": Counts(1, 1, 1, 2),
        "bridging": Counts(0, 2, 0, 1),
    }
    assert scores.relations_alone is None


def test_steps_are_not_scored_and_two_nulls_count_once(gold):
    mentions = [*gold.mentions, Mention(7, 8, "null")]
    scores = score_links([gold], [replace(gold, mentions=mentions, links=[*gold.links, Link(8, 1, "near-identity")])])
    assert (scores.mentions, scores.links) == (Counts(5, 5, 5, 5), Counts(3, 3, 3, 3))


def test_counts_are_pooled_by_video_and_a_missing_document_is_missed(gold):
    translation, other = replace(gold, id="toast.de"), replace(gold, id="soup.en", video="soup", links=gold.links[:1])
    scores = score_links([gold, translation, other], [translation, gold])
    assert scores.links.recall == 6 / 7
    assert scores.tally() == {"toast": [Counts(6, 6, 6, 6)], "soup": [Counts(0, 0, 0, 1)]}


def test_the_relation_head_is_scored_alone(gold):
    verdicts = [[9, 11, "phrase", 7, 8, "step", "bridging"], [7, 8, "null", 1, 3, "phrase", "bridging"]]
    scores = score_links([gold], [replace(gold, links=(), meta={"relations_alone": verdicts})])
    assert scores.relations_alone["overall"] == Counts(1, 2, 1, 3)
    assert scores.to_json()["relations_alone"]["bridging"] == {"precision": 0.5, "recall": 1, "f1": 2 / 3}
    with pytest.raises(PipelineError, match="each row of meta"):
        score_links([gold], [replace(gold, meta={"relations_alone": [[1, 2]]})])
