import json
from random import Random
from statistics import quantiles

import pytest

from heads.metrics.bootstrap import paired_bootstrap
from heads.metrics.clusters import score_clusters
from heads.metrics.counts import Counts, pool
from storage.errors import PipelineError
from tests.support.corpora import clustered


def tally(hits):
    return {f"video{index}": [Counts(hit, 20, hit, 20)] for index, hit in enumerate(hits)}


def test_the_interval_is_that_of_resampling_by_hand():
    random = Random(0)
    ours, theirs = (tally(random.randrange(20) for _ in range(30)) for _ in range(2))
    differences = []
    for _ in range(3000):
        drawn = random.choices(list(ours), k=30)
        differences.append(pool(ours[name][0] for name in drawn).f1 - pool(theirs[name][0] for name in drawn).f1)
    low, *_, high = quantiles(differences, n=40)
    result = paired_bootstrap([ours], [theirs])
    assert (result.low, result.high) == pytest.approx((low, high), abs=0.015)
    assert result == paired_bootstrap([json.loads(json.dumps(ours))], [theirs])
    assert result.p_value != paired_bootstrap([ours], [theirs], seed=1).p_value


def test_pairing_finds_a_small_gain_among_videos_that_vary_much():
    result = paired_bootstrap([tally(range(1, 20))], [tally(range(19))])
    assert (result.difference, result.low, result.high) == pytest.approx((0.05, 0.05, 0.05))
    assert result.p_value < 0.001


def test_a_system_does_not_differ_from_itself():
    runs = [tally(range(9)), tally(range(5, 14))]
    result = paired_bootstrap(runs, runs)
    assert (result.difference, result.low, result.high, result.p_value) == (0, 0, 0, 1)


@pytest.mark.parametrize("rivals", [1, 3])
def test_a_gain_that_one_seed_brings_is_not_significant(rivals):
    result = paired_bootstrap([tally([hit] * 20) for hit in (18, 9, 9)], [tally([10] * 20)] * rivals)
    assert result.difference == pytest.approx(0.1)
    assert result.low < 0 < result.high and result.p_value > 0.3


def test_it_gives_the_scorer_s_own_value_for_metrics_that_are_means():
    gold = [clustered([[0, 1, 2], [3, 4]]), clustered([[0, 1], [2]], id="b")]
    scores = score_clusters(gold, [clustered([[0, 1], [2, 3, 5]]), clustered([[0, 1, 2]], id="b")])
    for metric, values in scores.to_json().items():
        assert paired_bootstrap([scores.tally(metric)], [scores.tally(metric)]).f1 == pytest.approx(values["f1"])


def test_runs_on_other_videos_are_refused():
    with pytest.raises(PipelineError, match="same videos"):
        paired_bootstrap([tally([1, 2])], [tally([1, 2, 3])])
