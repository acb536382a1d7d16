import pytest
import torch

from heads.batches import Vectors
from heads.layers.feed_forward import Dropout
from heads.layers.pair import PairLayer, Pairs
from heads.layers.products import padded_rows, product, wide_products_in_bf16
from heads.layers.span import Part, SpanLayer, SpanParts
from heads.layers.standardising import Standardise
from heads.layers.words import WordLayer
from heads.negatives import NegativeSampler
from heads.recipe.network import NormalisedGelu, WindowLstm
from heads.settings import SpanSettings
from heads.spans import Spans, all_spans, select
from heads.thresholds import best_threshold

LENGTHS = torch.tensor([3, 1, 5, 4])


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def test_candidates_are_every_span_inside_a_sentence_and_a_null_for_each():
    assert all_spans(torch.tensor([3, 1]), max_width=2, nulls=True).as_keys() == [
        *[(start, end, "phrase") for start, end in [(0, 1), (0, 2), (1, 2), (1, 3), (2, 3), (3, 4)]],
        (0, 3, "null"),
        (3, 4, "null"),
    ]


def test_span_layer_equals_a_linear_layer_on_the_concatenated_parts():
    words, spans = torch.randn(13, 6), all_spans(LENGTHS, max_width=4, nulls=False)
    parts = SpanParts(["start", "end", "mean", "attention"], 6)
    parts.attention.data.normal_()
    layer = SpanLayer(parts.widths, 5)
    inside = [words[start:end] for start, end, _ in spans.as_keys()]
    wide = torch.stack([torch.cat([x[0], x[-1], x.mean(0), (x @ parts.attention).softmax(0) @ x]) for x in inside])
    expected = wide @ torch.cat(list(layer.weights)) + layer.bias
    torch.testing.assert_close(layer(parts(words, spans)), expected)
    torch.testing.assert_close(layer(parts(words, spans[torch.tensor([5, 2])])), expected[[5, 2]])


def test_width_bins_are_the_papers_and_tell_a_null_from_its_step():
    keys = [(0, width, "phrase") for width in (1, 2, 3, 4, 5, 8, 9, 16, 17)] + [(0, 1, "step"), (0, 1, "null")]
    (part,) = SpanParts(["width"], 6)(torch.zeros(17, 6), Spans.of(keys))
    assert part.rows.tolist() == [0, 1, 2, 3, 4, 4, 5, 5, 6, 7, 8]


def test_context_stops_at_sentence_ends():
    encoder = WordLayer(6, SpanSettings(word_width=4, context_layers=2)).eval()
    words = torch.randn(13, 6)
    apart = [encoder(Vectors(piece, torch.tensor([len(piece)]))) for piece in words.split(LENGTHS.tolist())]
    torch.testing.assert_close(encoder(Vectors(words, LENGTHS)), torch.cat(apart))


def test_the_lstm_reads_each_sequence_by_itself():
    lstm, rows = WindowLstm(6), torch.randn(13, 6)
    apart = torch.cat([torch.nn.LSTM.forward(lstm, piece)[0] for piece in rows.split(LENGTHS.tolist())])
    torch.testing.assert_close(lstm(rows, LENGTHS.tolist()), apart)


def test_dropout_drops_its_rate_at_every_position_and_keeps_the_mean():
    dropped = Dropout(0.25)(torch.ones(20_000, 8))
    torch.testing.assert_close((dropped == 0).float().mean(0), torch.full([8], 0.25), rtol=0, atol=0.015)
    assert dropped.mean() == pytest.approx(1, abs=0.01)


def test_standardise_pools_blocks_and_survives_a_constant_dimension():
    vectors = torch.randn(50, 3) * torch.tensor([9.0, 0.1, 0.0]) + 4
    standardise = Standardise(3)
    standardise.fit(vectors.split(7))
    torch.testing.assert_close(standardise(vectors).mean(0), torch.zeros(3), rtol=0, atol=1e-4)
    torch.testing.assert_close(standardise(vectors).std(0, correction=0), torch.tensor([1.0, 1.0, 0.0]))


@pytest.mark.parametrize(
    ("nested", "limit", "kept"), [(True, None, [0, 2, 4, 3]), (False, None, [0, 4, 3]), (True, 2, [0, 2])]
)
def test_selection_skips_spans_that_clash_with_better_ones(nested, limit, kept):
    spans = Spans.of([(0, 3, "phrase"), (2, 4, "phrase"), (1, 2, "phrase"), (3, 5, "phrase"), (3, 6, "null")])
    assert select(spans, torch.tensor([5, 4, 3, 2, 1]), nested=nested, limit=limit).tolist() == kept


def test_threshold_separates_right_from_wrong_and_counts_unreachable_gold():
    choice = best_threshold(torch.tensor([0.9, 0.85, 0.6, 0.1]), torch.tensor([True, True, False, False]), 3)
    assert 0.6 < choice.threshold < 0.85
    assert choice.f1 == pytest.approx(0.8)


@pytest.mark.parametrize("rows", [torch.arange(300), torch.arange(300) // 2])
def test_many_pairs_score_the_same_without_gradients(rows):
    """Prediction then takes them in blocks, and on some CPUs through another library."""
    torch.manual_seed(0)
    layer = PairLayer(span_widths=[200], factor_widths=[200], feature_sizes=[], outputs=100)
    part, (later, earlier) = Part(torch.randn(300, 200), rows), torch.tril_indices(300, 300, -1)
    pairs = Pairs(later, earlier, torch.zeros(len(later), 0, dtype=torch.long))
    expected = layer(layer.prepare([part], [part]), pairs)
    with torch.no_grad():
        torch.testing.assert_close(layer(layer.prepare([part], [part]), pairs), expected, atol=1e-5, rtol=0)


def test_sampled_negatives_stand_for_all_of_them():
    torch.manual_seed(0)
    sampler = NegativeSampler([torch.tensor([False] * 5), torch.arange(20_000) < 100])
    rows, weights = sampler.draw([1])
    assert (len(rows), weights.unique().tolist()) == (20_000, [1])
    sampler.observe((rows >= 19_900).float())
    rows, weights = sampler.draw([1, 0])
    assert {*range(100), *range(19_900, 20_005)} <= set(rows.tolist())
    assert len(rows) < 2500
    assert weights.sum() == pytest.approx(20_005, rel=0.05)


def test_a_wide_product_in_bf16_is_close_and_has_gradients():
    vectors, weight = torch.randn(70, 600), torch.randn(600, 4, requires_grad=True)
    with wide_products_in_bf16(True):
        rough = product(vectors, weight)
    assert 0 < (rough - product(vectors, weight)).abs().max() < 0.5
    rough.sum().backward()
    torch.testing.assert_close(weight.grad[:, 0], vectors.sum(0), atol=0.3, rtol=0)


def test_a_thousand_numbers_of_rows_make_few_shapes():
    assert len({padded_rows(torch.ones(rows, 2)).shape for rows in range(1, 1001)}) == 16


@pytest.mark.parametrize("rows", [0, 1, 64, 401])
def test_padding_changes_no_result(rows):
    vectors, weight = torch.randn(rows, 200), torch.randn(200, 100)
    with torch.no_grad():
        torch.testing.assert_close(product(vectors, weight), vectors @ weight, atol=1e-4, rtol=0)
    among_others = NormalisedGelu()(torch.cat([vectors, torch.randn(7, 200)]))
    torch.testing.assert_close(NormalisedGelu()(vectors), among_others[:rows])
