from dataclasses import replace
from random import Random

import pytest

from pipeline import Document, Link, Mention, PipelineError, PipelineWarning, Sentence, read, write
from tests.support.corpora import RECIPE, read_quietly, save

IDS = ["a", "A", "-x_1.en", "../../up", "/etc/x", "", ".hidden", "a.tmp", "x" * 300, "a\nANNOT: b", "a --> b", '"ç"']


def random_recipe(random):
    """Few different words, so that phrases repeat, nest and cross."""
    sentences, mentions, links = [], [], []
    for _ in range(random.randint(1, 6)):
        start = sentences[-1].end if sentences else 0
        end = start + random.randint(1, 7)
        sentences.append(Sentence(start, end, random.choice([None, (1.5, 62.0), (3599.999, 7200.0)])))
        spans = {tuple(sorted(random.sample(range(start, end + 1), 2))) for _ in range(random.randint(0, 4))}
        earlier = len(mentions)
        mentions += [Mention(start, end, "step"), *(Mention(*span) for span in sorted(spans))]
        mentions += [Mention(start, end, "null")] * random.randint(0, 1)
        for anaphor in range(earlier + 1, len(mentions)):
            antecedents = random.sample(range(earlier), min(earlier, random.randint(0, 3)))
            links += [
                Link(anaphor, antecedent, random.choice(["coreference", "near-identity", "bridging"]))
                for antecedent in antecedents
            ]
    words = random.choices(["oil", "Oil", "çay", "1/2", "NOTE", "@", ":", "[", "--", ">", "E1"], k=sentences[-1].end)
    video, language = random.choice([None, "v/1"]), random.choice([None, "tr"])
    return Document(random.choice(IDS), words, sentences, mentions, links, video=video, language=language)


def held(document):
    """All but the ids, roles and codes that a file adds."""
    return replace(
        document,
        sentences=[replace(each, meta={}) for each in document.sentences],
        mentions=[replace(each, meta={}) for each in document.mentions],
        links=[replace(each, subtype=None) for each in document.links],
        meta={},
    )


@pytest.mark.filterwarnings("error")
def test_random_recipes_survive_a_round_trip_and_stay_in_their_folder(tmp_path):
    recipes = [random_recipe(Random(seed)) for seed in range(200)]
    write(recipes, tmp_path / "a" / "b" / "out", format="vtt")
    assert {file.parent for file in tmp_path.rglob("*") if file.is_file()} == {tmp_path / "a" / "b" / "out"}
    assert len({file.name.lower() for file in tmp_path.rglob("*.vtt")}) == len(recipes)
    assert sorted(map(repr, map(held, read(tmp_path, strict=True)))) == sorted(map(repr, recipes))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["toast.en.vtt", "other name.VTT"])
def test_a_recipe_file_keeps_its_id_and_its_labels_under_any_name(tmp_path, name):
    original = read(save(tmp_path, "toast.en.vtt"))
    write(original, tmp_path / "out" / name)
    assert read(tmp_path / "out" / name, strict=True) == original


@pytest.mark.parametrize("corpus", ["chop-and-change/train", "mmar"])
def test_the_public_recipes_survive_a_round_trip(data, tmp_path, corpus):
    recipes = read_quietly(data / corpus)[::4]
    with pytest.warns(PipelineWarning, match=r"hold: counts of links that faults left out \(\d+\)\. "):
        write(recipes, tmp_path, format="vtt")
    again = {each.id: each for each in read_quietly(tmp_path)}
    for recipe in recipes:
        assert held(again[recipe.id]) == held(recipe)
        assert again[recipe.id].links == recipe.links


def test_a_repeated_phrase_and_mixed_relations_are_spelt_out(tmp_path):
    recipe = Document(
        "rice",
        ["boil", "rice", "put", "rice", "on", "rice"],
        [Sentence(0, 2), Sentence(2, 6, (1, 2.5))],
        [Mention(0, 2, "step"), Mention(1, 2), Mention(5, 6)],
        [Link(2, 0, "bridging"), Link(2, 1, "near-identity")],
        video="rice",
    )
    write(recipe, tmp_path / "rice.vtt")
    assert (tmp_path / "rice.vtt").read_text() == (
        "WEBVTT\n\n--:--:-- --> --:--:--\nANNOT: boil rice\nSTEP_ID: 1\n[OBJECTS]: rice (E1)\n\n"
        "00:00:01.000 --> 00:00:02.500\nANNOT: put rice on rice\nSTEP_ID: 2\n[OBJECTS]: rice (E2@2||S1,E1||BR,NI)\n"
    )


def test_an_occurrence_that_is_not_there_is_a_fault(tmp_path):
    corpus = read_quietly(save(tmp_path, "toast.en.vtt", RECIPE.replace("(E5)", "(E5@2)")))
    assert [fault.message for fault in corpus.faults] == ["'a plate' has no occurrence @2 in the step"]
    assert corpus == read(save(tmp_path, "toast.en.vtt"))


def test_what_the_format_cannot_hold_is_counted_and_the_rest_is_kept(tmp_path):
    document = Document(
        "a",
        ["U.S.", "rice", "null", "(", "E1", ")", "it"],
        [Sentence(0, 3, (-1, 2), "Ann"), Sentence(3, 7)],
        [Mention(1, 2, probability=0.5), Mention(2, 3), Mention(3, 6), Mention(2, 4), Mention(6, 7)],
        [Link(4, 0, "coreference"), Link(4, 1, "bridging"), Link(0, 4, "bridging")],
        clusters=[[0, 4]],
    )
    with pytest.warns(PipelineWarning) as caught:
        write(document, tmp_path / "a.vtt")
    for loss in (
        "clusters (1)",
        "speakers (1)",
        "probabilities (1)",
        "boundaries (1)",
        "label (3)",
        "mention (2)",
        "shows (1)",
    ):
        assert loss in str(caught[0].message)
    (again,) = read(tmp_path / "a.vtt", strict=True)
    (link,) = again.links
    assert [again.words[again.mentions[end].start] for end in (link.anaphor, link.antecedent)] == ["it", "rice"]


def test_a_corrected_file_is_never_replaced(tmp_path):
    (toast,) = read(gold := save(tmp_path, "gold/toast.en.vtt"))
    for _ in range(2):
        write(toast, tmp_path / "out", format="vtt")
    file = tmp_path / "out" / "toast.en.vtt"
    file.write_text(corrected := file.read_text().replace("E1,E2", "E2"))
    assert len(read(file, strict=True)[0].links) == len(toast.links) - 1
    for place in (file, file.parent, gold.parent):
        with pytest.raises(PipelineError, match=r"toast\.en\.vtt (has changed|exists)"):
            write([toast] if place == file else [replace(toast, id="new"), toast], place, format="vtt")
    assert (file.read_text(), gold.read_text(), len(list(tmp_path.rglob("*.vtt")))) == (corrected, RECIPE, 2)
    for corpus in (file, file.parent):
        with pytest.raises(PipelineError, match="part of the input"):
            write(corpus, file.parent, format="vtt", overwrite=True)


def test_what_does_not_fit_is_refused_and_nothing_is_written(tmp_path):
    short, long = (Document("a", ["oil"] * size, [Sentence(0, size)]) for size in (1, 3000))
    with pytest.raises(PipelineError, match="can hold one document, but there are 2"):
        write([short, short], tmp_path / "a.vtt")
    with pytest.raises(PipelineError, match="over 10,000 characters"):
        write([short, long], tmp_path / "out", format="vtt")
    assert not list(tmp_path.iterdir())
