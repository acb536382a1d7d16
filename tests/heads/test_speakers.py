"""The rules on speakers, against scores that would break every one of them."""

import pytest
import torch

from heads.dialogue.decoding import Ranking
from heads.speakers.quotations import find_quotations
from heads.speakers.rules import speaker_constraints
from pipeline import Document, Mention, Sentence


def conversation(*lines, language=None):
    """A line is `speaker| words`, with its mentions in brackets, and `/` between sentences."""
    words, sentences, mentions = [], [], []
    for line in lines:
        speaker, _, text = line.rpartition("|")
        for sentence in text.split(" / "):
            start, opened = len(words), []
            for word in sentence.split():
                opened += [len(words)] * word.count("[")
                words.append(word.strip("[]"))
                mentions += [Mention(opened.pop(), len(words)) for _ in range(word.count("]"))]
            sentences.append(Sentence(start, len(words), speaker=speaker or None))
    mentions.sort(key=lambda mention: (mention.start, -mention.end))
    return Document("d", words, sentences, mentions, language=language)


def decoded(document, score, preferred=None):
    """Every pair has this score, but for the (anaphor, antecedent) pairs in `preferred`."""
    count = len(document.mentions)
    pairs = torch.tril_indices(count, count, -1)
    scores = torch.tensor([(preferred or {}).get(tuple(pair), score) for pair in pairs.T.tolist()], dtype=torch.float)
    constraints = speaker_constraints(document, document.mentions)
    return Ranking(count, pairs, scores).clusters(threshold=0, by_cluster=True, constraints=constraints)


@pytest.mark.parametrize("score", [9, -9])
def test_each_speaker_has_one_entity_whatever_the_scores(score):
    document = conversation("A| [I] won", "B| [I] lost [my] key", "C| call [me]", "A| [Ill] go [myself]")
    assert decoded(document, score) == [[0, 4, 5], [1, 2], [3]]


def test_a_speaker_is_one_entity_beyond_the_candidates():
    document = conversation("A| [I] won", "B| [it] rains", "A| [my] turn")
    ranking = Ranking(3, torch.tensor([[1, 2], [0, 1]]), torch.tensor([-9.0, -9]))
    constraints = speaker_constraints(document, document.mentions)
    assert ranking.clusters(threshold=0, by_cluster=True, constraints=constraints) == [[0, 2], [1]]


def test_you_falls_back_on_its_next_choice_and_is_never_its_own_speaker():
    document = conversation("B| [I] won", "A| [I] saw [you]")
    assert decoded(document, -9, {(2, 1): 9, (2, 0): 1}) == [[0, 2], [1]]
    assert decoded(conversation("A| [you] know [I] won"), 9) == [[0], [1]]


def test_neither_i_nor_you_falls_back_on_a_third_party():
    assert decoded(conversation("A| [I] rang [Dana]", "B| [I] know"), 9, {(1, 0): -9}) == [[0], [1], [2]]
    assert decoded(conversation("A| [the form] is here", "B| can [you] sign"), 9) == [[0], [1]]


def test_a_narrator_without_a_name_is_not_the_person_quoted():
    assert decoded(conversation('[she] said , " [I] won . "', "[I] thanked her"), 9) == [[0, 1], [2]]


def test_two_speakers_are_not_joined_through_a_third_mention():
    document = conversation("A| [I] won", "B| [you] did", "C| [I] know")
    assert decoded(document, -9, {(1, 0): 9, (2, 1): 9}) == [[0, 1], [2]]


def test_we_is_shared_by_speakers_but_is_no_one_of_them():
    document = conversation("A| [I] said [we] won", "B| [we] did")
    assert decoded(document, -9, {(1, 0): 9, (2, 1): 9}) == [[0], [1, 2]]


def test_a_name_is_its_speaker_unless_two_have_it():
    assert decoded(conversation("Ann Lee| [I] won", "Bo| thanks [Ann]"), -9) == [[0, 1]]
    assert decoded(conversation("Ann Lee| [I] won", "Ann Roy| thanks [Ann]"), -9) == [[0], [1]]
    assert decoded(conversation("PM| [I] won", "Bo| at 3 [PM]"), -9) == [[0], [1]]
    assert decoded(conversation("IT Support| [I] won", "Bo| [It] rains"), -9) == [[0], [1]]


@pytest.mark.parametrize(
    "report",
    [
        '[he] said , " [I] lost [my] key . "',
        "[he] just told Ann : “ [I] lost it . / [My] fault . ”",
        "[he] said ' [I] lost [my] key '",
        '" [I] lost [my] key , " [he] said .',
        '" [I] lost it , " said [Bo] , " [my] key . "',
        '" Did [I] lose [my] key ? " / [he] asked .',
        "[he] said , [I] lost [my] key",
        "[he] was like [I] lost [my] key",
    ],
)
@pytest.mark.parametrize("score", [9, -9])
def test_a_quoted_first_person_is_the_person_quoted(report, score):
    assert decoded(conversation(f"A| [I] rang . / {report} / [I] sighed"), score) == [[0, 4], [1, 2, 3]]


def test_speakers_can_quote_themselves_and_be_addressed_in_a_quotation():
    assert decoded(conversation('A| [I] said , " [I] won . "'), -9) == [[0, 1]]
    addressed = conversation('A| [I] won and [she] said , " [you] did "')
    assert decoded(addressed, -9, {(2, 0): 9}) == [[0, 2], [1]]


def test_a_quotation_of_nobody_known_is_not_the_speaker():
    assert decoded(conversation('A| [I] was told , " [I] quit . "'), 9) == [[0], [1]]


@pytest.mark.parametrize(
    "lines",
    [
        ["A| he said I was late"],
        ["A| as she said , I was late"],
        ["A| having said that , I agree"],
        ["A| if anyone asks , I left"],
        ["A| she said , I think , Tuesday"],
        ["A| it was like I knew"],
        ["A| the boys ' room is mine and the girls ' is not"],
        ['A| a 5 " nail and my 6 " screw'],
        ['A| he said " wait', 'B| I said stop " now'],
    ],
)
def test_what_is_no_quotation(lines):
    assert find_quotations(conversation(*lines)) == []


def test_a_verb_without_marks_or_a_subject_quotes_nobody():
    assert decoded(conversation("A| [I] see . / well said , [I] agree"), -9) == [[0, 1]]


def test_sentences_without_a_speaker_are_left_to_the_model():
    document = conversation("[I] lost [my] key", "[I] found it")
    assert decoded(document, -9) == [[0, 1], [2]]
    assert decoded(document, 9) == [[0, 1, 2]]


def test_the_english_words_bind_no_other_language():
    assert decoded(conversation("A| [my] tak", "B| [my] nie", language="pl"), 9) == [[0, 1]]
