import math
import random
from typing import get_args

import pytest
import torch

from heads.batches import Vectors, excerpts, whole
from heads.dialogue.coordinations import coordinations
from heads.dialogue.decoding import Ranking
from heads.dialogue.network import Member
from heads.dialogue.pair_features import feature_sizes, pair_features
from heads.dialogue.settings import EndToEndSettings, PairFeature
from heads.dialogue.table import FORMS, NUMBERS, MentionTable, candidate_pairs, surface_of
from heads.dialogue.training import joint_stage, prune, ranking_loss
from heads.mentions.training import mention_examples
from heads.spans import Spans
from heads.speakers.entities import Constraints
from pipeline import Document, Sentence
from tests.heads.test_speakers import conversation
from tests.support.annotated import dialogues


def table_of(turns):
    """Each turn is a speaker and one mention."""
    words, sentences = [], []
    for speaker, text in turns:
        sentences.append(Sentence(len(words), len(words) + len(text.split()), speaker=speaker))
        words += text.split()
    spans = Spans.of((sentence.start, sentence.end, "phrase") for sentence in sentences)
    return MentionTable.of(whole(Document("d", words, sentences)), spans, torch.eye(len(words)))


@pytest.mark.parametrize(
    ("text", "form", "head"),
    [
        ("My", "speaker", "my"),
        ("my dog", "possessed", "dog"),
        ("the cost of it", "definite", "cost"),
        ("Ann", "name", "ann"),
    ],
)
def test_surface(text, form, head):
    surface = surface_of(tuple(text.split()))
    assert (FORMS[surface.form], surface.head) == (form, head)


def test_distant_antecedents_of_the_same_head_or_speaker_stay_candidates():
    filler = [("C", f"thing{number}") for number in range(500)]
    table = table_of([("A", "a red remote"), ("A", "me"), ("B", "me"), *filler, ("B", "the remotes"), ("A", "I")])
    anaphors, antecedents = candidate_pairs(table, near=2, far=1)
    assert antecedents[anaphors == 503].tolist() == [0, 501, 502]
    assert antecedents[anaphors == 504].tolist() == [1, 502, 503]


def test_candidates_are_earlier_and_bounded():
    rng = random.Random(0)
    table = table_of([(rng.choice("AB"), rng.choice(["I", "it", "the cat", "a cat", "cat food"])) for _ in range(400)])
    anaphors, antecedents = candidate_pairs(table, near=5, far=2)
    assert (antecedents < anaphors).all()
    assert 5 < anaphors.bincount().max() <= 5 + 3 * 2
    names = get_args(PairFeature)
    features = pair_features(names, table, torch.stack([anaphors, antecedents]))
    assert ((features >= 0) & (features < torch.tensor(feature_sizes(names)))).all()


def test_every_other_speaker_shares_one_bin_so_that_chats_train_it_for_meetings():
    table = table_of([(None, "x"), ("C", "x"), ("A", "x"), ("B", "x"), ("A", "x")])
    assert pair_features(["speaker"], table, torch.tensor([[4, 4, 4, 4], [0, 1, 2, 3]]))[:, 0].tolist() == [2, 1, 0, 1]


def test_ranking_loss_is_the_marginal_likelihood_even_for_huge_scores():
    candidates, clusters = torch.tensor([[1, 2, 2, 3, 3, 3], [0, 0, 1, 0, 1, 2]]), torch.tensor([0, -1, 0, 0])
    e = math.e
    expected = math.log(1 + e) + math.log((1 + e**2 + e**-1) / e**2) + math.log((2 + e + e**3) / (1 + e**3))
    scores = torch.tensor([1.0, 2, -1, 0, 1, 3])
    assert ranking_loss(scores, candidates, clusters)[0] == pytest.approx(expected)
    assert ranking_loss(scores * 1000, candidates, clusters)[0] == pytest.approx(1000)


def test_a_cluster_pools_the_probability_of_its_members():
    candidates = torch.tensor([[1, 2, 2, 3, 3, 3], [0, 0, 1, 0, 1, 2]])
    ranking = Ranking(5, candidates, torch.tensor([5.0, -9, -9, 1, 1, 1.5]))
    assert ranking.clusters(threshold=0, by_cluster=False, constraints=Constraints()) == [[0, 1], [2, 3], [4]]
    assert ranking.clusters(threshold=0, by_cluster=True, constraints=Constraints()) == [[0, 1, 3], [2], [4]]
    assert ranking.clusters(threshold=2, by_cluster=True, constraints=Constraints()) == [[0, 1], [2], [3], [4]]


def test_an_antecedent_that_scores_exactly_the_threshold_is_kept():
    ranking = Ranking(2, torch.tensor([[1], [0]]), torch.tensor([0.5]))
    assert ranking.clusters(threshold=0.5, by_cluster=False, constraints=Constraints()) == [[0, 1]]


def test_excerpts_cover_a_document_evenly():
    (document,) = dialogues(1, turns=30)
    pieces = list(excerpts(document, 100))
    assert tuple(sentence for piece in pieces for sentence in piece.sentences) == document.sentences
    assert [len(piece) for piece in pieces] == [70, 70, 70]


def test_similarity_is_the_cosine_of_the_head_words():
    document = Document("d", ["the", "cup", "of", "tea", "a", "mug", "tea"], [Sentence(0, 7)])
    spans = Spans.of([(0, 4, "phrase"), (4, 6, "phrase"), (6, 7, "phrase")])
    vectors = torch.eye(7)
    vectors[5], vectors[6] = 3 * vectors[1], vectors[3]
    table = MentionTable.of(whole(document), spans, vectors)
    assert pair_features(["similarity"], table, torch.tensor([[1, 2], [0, 0]])).flatten().tolist() == [40, 0]


@pytest.mark.parametrize(("ratio", "kept"), [(0.2, [0, 3]), (0.3, [0, 2, 3])])
def test_the_joint_model_keeps_a_fixed_share_of_spans_that_do_not_cross(ratio, kept):
    spans = Spans.of([(0, 2, "phrase"), (1, 3, "phrase"), (4, 5, "phrase"), (6, 7, "phrase"), (8, 9, "phrase")])
    assert prune(spans, torch.tensor([9, 8, 2, 3, 1]), words=10, ratio=ratio).tolist() == kept


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("[Ann] and [[her] son] came", ["Ann and her son"]),
        ("[Ann] , [Bo] and [Cy] came", ["Ann , Bo and Cy"]),
        ("in [Paris] , [Bo] and [Cy] met", ["Bo and Cy"]),
        ("[[Ann] and [Bo]] came", []),
        ("ask [Ann] and [she] will come", []),
        ("ask [Ann] / and [Bo] too", []),
    ],
)
def test_two_mentions_with_and_between_them_are_a_candidate(line, expected):
    document = conversation(line)
    found = coordinations(document, [(mention.start, mention.end, "phrase") for mention in document.mentions])
    assert [" ".join(document.words[start:end]) for start, end, _ in found] == expected


def test_number_goes_by_and_and_by_the_head():
    document = conversation("[[Ann] and [Bo]] sold [the cups of [glass]] and [it] paid")
    spans = Spans.of((mention.start, mention.end, "phrase") for mention in document.mentions)
    table = MentionTable.of(whole(document), spans, torch.eye(len(document.words)))
    numbers = [NUMBERS[number] for number in table.numbers]
    assert numbers == ["coordination", "conjunct", "conjunct", "plural", "conjunct", "pronoun"]


def test_the_speakers_of_the_turns_before_and_after_are_told_from_the_others():
    table = table_of([("C", "I"), ("D", "I"), ("B", "I"), ("A", "you"), ("C", "yes")])
    next_one, neither, previous = pair_features(["addressee"], table, torch.tensor([[3, 3, 3], [0, 1, 2]]))[:, 0]
    assert (next_one - neither, previous - neither) == (1, 2)


def test_with_dropout_a_joint_batch_has_the_loss_of_its_examples_one_by_one():
    torch.manual_seed(0)
    member = Member(EndToEndSettings(hidden=8, word_width=8), word_width=6)
    examples = mention_examples(member.mentions, dialogues(2, turns=2), 800)

    def features(batch):
        [excerpt] = batch
        return Vectors(torch.arange(6.0 * len(excerpt)).sin().view(-1, 6), excerpt.lengths)

    stage = joint_stage(member, examples, features, dev_score=lambda: 0)
    torch.manual_seed(1)
    together = stage.loss([0, 1])
    torch.manual_seed(1)
    torch.testing.assert_close(together, stage.loss([0]) + stage.loss([1]))
