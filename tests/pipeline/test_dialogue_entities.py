"""What the bundled dialogue model must get right in short conversations and prose, on real BERT."""

import pytest

import pipeline

pytestmark = pytest.mark.pretrained


@pytest.fixture(scope="module")
def entities():
    """Gives the entities of a text that have several mentions, each as the words of those."""
    model = pipeline.load("dialogue")

    def of(text):
        document = model.resolve(text)
        mentions = [" ".join(document.words[mention.start : mention.end]) for mention in document.mentions]
        return [[mentions[index] for index in cluster] for cluster in document.clusters if len(cluster) > 1]

    return of


def test_each_speaker_is_an_entity(entities):
    text = """Nadia: I booked the hall.
Felix: I ordered the chairs.
Ruth: I printed the tickets.
Nadia: I will ring the band.
Felix: I can fetch my van.
"""
    assert entities(text) == [["I", "I"], ["I", "I", "my"]]


def test_a_quoted_first_person_is_the_person_quoted(entities):
    [felix] = entities('Nadia: I rang Felix today. He said, "I lost my ticket."\nRuth: Poor Felix.\n')
    assert felix[:4] == ["Felix", "He", "I", "my"]


def test_they_is_both(entities):
    found = entities("Nadia: Felix and Ruth toured the castle. They loved it.\nBen: Did they climb the tower?\n")
    assert found == [["Felix and Ruth", "They", "they"], ["the castle", "it"]]


def test_a_lecture(entities):
    found = entities(
        "Marie Curie moved to Paris in 1891. She studied physics there, and she later found radium. "
        "Her notebooks are still radioactive, so the library keeps them in lead boxes."
    )
    assert ["Marie Curie", "She", "she", "Her"] in found
    assert ["Her notebooks", "them"] in found


def test_a_support_chat(entities):
    text = """Customer: Hi, I ordered a lamp last week. The courier lost it. I called them twice.
Agent: I'll ask my colleague Dana to trace the parcel. She will email you today.
Customer: Thanks. I need it by Friday.
"""
    by_first_mention = [cluster[:2] for cluster in entities(text)]
    assert ["a lamp", "it"] in by_first_mention
    assert ["The courier", "them"] in by_first_mention
    assert ["I", "I", "you", "I"] in entities(text)
