import tracemalloc
from dataclasses import replace
from itertools import combinations
from random import Random

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from heads.metrics.clusters import score_clusters
from heads.metrics.counts import Counts
from heads.metrics.matching import best_matching
from storage.document import Mention
from tests.support.corpora import clustered


def partition(random, words, clusters):
    groups = {}
    for word in words:
        groups.setdefault(random.randrange(clusters), []).append(word)
    return list(groups.values())


def pairs(clusters):
    together = {pair for cluster in clusters for pair in combinations(sorted(cluster), 2)}
    return together, set(combinations(sorted(word for cluster in clusters for word in cluster), 2)) - together


def test_blanc_by_counting_equals_blanc_by_listing_pairs():
    random = Random(0)
    for _ in range(50):
        gold, predicted = (partition(random, random.sample(range(26), 18), 6) for _ in range(2))
        halves = zip(pairs(gold), pairs(predicted), strict=True)
        expected = sum(len(ours & theirs) / (len(ours) + len(theirs)) for ours, theirs in halves)
        assert score_clusters([clustered(gold)], [clustered(predicted)]).blanc.f1 == pytest.approx(expected)


@pytest.mark.parametrize("size", [2, 30, 700])
def test_the_matching_is_as_good_as_that_of_the_whole_table(size):
    random = Random(size)
    weights = {(random.randrange(size), random.randrange(size)): 1 / random.randint(1, 6) for _ in range(3 * size)}
    table = np.zeros((size, size))
    table[tuple(zip(*weights, strict=True))] = list(weights.values())
    chosen = best_matching(weights)
    assert len({row for row, _ in chosen}) == len({column for _, column in chosen}) == len(chosen)
    assert sum(map(weights.get, chosen)) == pytest.approx(table[linear_sum_assignment(table, maximize=True)].sum())


def test_singletons_can_be_dropped_on_both_sides():
    gold, predicted = clustered([[0, 1], [2], [3]], split_antecedents=[(2, 0), (2, 1)]), clustered([[0, 1], [4]])
    assert score_clusters([gold], [predicted]).conll_f1 < 0.7
    without = score_clusters([gold], [predicted], singletons=False)
    assert (without.conll_f1, without.mentions, without.split_antecedents) == (1, Counts(2, 2, 2, 2), False)


def test_split_antecedents_can_be_dropped_alone():
    gold = clustered([[0], [1], [2, 3]], split_antecedents=[(2, 0), (2, 1)])
    predicted = replace(gold, split_antecedents=())
    assert score_clusters([gold], [predicted]).muc.recall == 1 / 2
    assert score_clusters([gold], [predicted], split_antecedents=False).conll_f1 == 1


@pytest.mark.parametrize("plurals", [[(2, 0), (2, 1)], [(2, 0), (3, 2), (3, 1)], [(0, 1), (1, 0), (1, 2), (3, 3)]])
def test_gold_scores_one_against_itself_whatever_its_plurals(plurals):
    gold = clustered([[0], [1], [2, 3], [4]], split_antecedents=plurals)
    assert {score["f1"] for score in score_clusters([gold], [gold]).to_json().values()} == {1}


def test_non_referring_markables_count_only_as_markables():
    scores = score_clusters([clustered([[0, 1]], non_referring=[5, 6])], [clustered([[0, 1], [5]])])
    assert (scores.mentions, scores.markables) == (Counts(2, 3, 2, 2), Counts(3, 3, 3, 4))


def test_a_discontinuous_mention_matches_only_its_own_parts():
    whole = clustered([[(0, 4)]])
    broken = replace(whole, mentions=[Mention(0, 4, parts=((0, 1), (3, 4)))])
    assert [score_clusters([broken], [each]).mentions.f1 for each in (whole, broken)] == [0, 1]


def test_documents_are_pooled_and_not_averaged():
    large, small = clustered([range(10)]), clustered([[0, 1]], id="small")
    assert score_clusters([large, small], [large]).muc.recall == 9 / 10


def test_a_long_document_needs_no_table_of_all_clusters():
    random = Random(0)
    words = random.sample(range(60_000), 17_000)
    gold, predicted = (clustered(partition(random, words, 7_000), words=60_000) for _ in range(2))
    tracemalloc.start()
    try:
        scores = score_clusters([gold], [predicted])
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert scores.mentions.f1 == 1 and 0.3 < scores.ceafm.f1 < 0.4
    assert peak_bytes < 60e6 < 8 * len(gold.clusters) * len(predicted.clusters)
