import json
from dataclasses import replace

import pytest

from pipeline import Link, Mention, read, write
from tests.support.corpora import E2E, read_quietly, save

SENTENCES = [["mix", "red", "and", "blue", "dye"], ["it", "sets"]]


def lines(folder, *records):
    text = "".join(json.dumps({"doc_key": "dye", "sentences": SENTENCES} | record) + "\n" for record in records)
    return save(folder, "a.jsonlines", text)


@pytest.mark.filterwarnings("error")
def test_any_labels_discontinuous_ends_and_other_keys_are_read_and_written(tmp_path):
    record = {"Made from": [[[[5, 5]], [[1, 1], [4, 4]]], [[[5, 5]], [[3, 4]]]], "größer": [[[[3, 4]], [[5, 5]]]]}
    corpus = read(lines(tmp_path, {"Made from": [], "größer": []}, record | {"title": "Dye"}))
    assert corpus[1].mentions == (Mention(1, 5, parts=((1, 2), (4, 5))), Mention(3, 5), Mention(5, 6))
    assert corpus[1].links == (Link(1, 2, "größer"), Link(2, 0, "Made from"), Link(2, 1, "Made from"))
    write(corpus, tmp_path / "b.jsonlines")
    written, given = ((tmp_path / name).read_text("utf-8").splitlines() for name in ("b.jsonlines", "a.jsonlines"))
    assert list(map(json.loads, written)) == list(map(json.loads, given))


@pytest.mark.parametrize(
    ("pair", "cause"),
    [
        ([[[5, 5]], []], "has an empty end"),
        ([[[5, 7]], [[1, 1]]], "ranges of 7 words"),
        ([[[5, 5]], [[5, 5]]], "to itself"),
        ([[5, 5], [1, 1]], "is not two lists"),
        ([[[5, 5]], [[3, 4]]], "given twice"),
        ([[[5, 5]], [[-1, -1]]], "ranges of 7 words"),
        ([[[5, 5]], None], "is not two lists"),
        (None, "is not two lists"),
    ],
)
def test_a_faulty_link_is_named_and_the_others_are_kept(tmp_path, pair, cause):
    corpus = read_quietly(lines(tmp_path, {"same": [[[[5, 5]], [[3, 4]]], pair]}))
    assert [cause in fault.message for fault in corpus.faults] == [True]
    assert (corpus[0].mentions, corpus[0].links) == ((Mention(3, 5), Mention(5, 6)), (Link(1, 0, "same"),))


def test_a_key_with_lists_of_another_shape_is_named(tmp_path):
    (fault,) = read_quietly(lines(tmp_path, {"same": [[[5, 5], [3, 4]]]})).faults
    assert "'same' is no label" in fault.message


def test_clusters_that_start_late_in_a_file_are_read(tmp_path):
    corpus = read(save(tmp_path, "a.jsonlines", json.dumps({"sentences": [["word"] * 20_000]}) + "\n" + E2E))
    assert corpus[1] == read(save(tmp_path, "chat.jsonlines"))[0]


def test_links_that_start_late_beside_empty_clusters_are_read_and_other_keys_counted(tmp_path):
    long = {"sentences": [["word"] * 20_000], "clusters": [], "ner": [[0, 1, "CHEM"]], "same": []}
    corpus = read_quietly(lines(tmp_path, long, {"clusters": [], "same": [[[[5, 5]], [[3, 4]]]]}))
    assert (corpus[1].links, corpus.left_out) == ((Link(1, 0, "same"),), {"values of the key 'ner'": 1})


def test_what_the_format_cannot_hold_is_counted(tmp_path):
    (recipe,) = read(save(tmp_path, "toast.en.vtt"))
    recipe = replace(recipe, links=[*recipe.links, Link(6, 1, "sentences"), Link(6, 2, "same")])
    with pytest.warns() as caught:
        write([recipe, save(tmp_path, "chat.conll")], tmp_path / "a.jsonlines")
    for loss in ("step and null mentions (4)", "of steps and nulls (3)", "labelled 'sentences' (1)", "clusters (2)"):
        assert loss in str(caught[0].message)
    assert [link.relation for link in read(tmp_path / "a.jsonlines", strict=True)[0].links] == ["same"]


def test_a_recipe_file_names_the_labels_and_gaps_that_it_lacks(tmp_path):
    source = lines(tmp_path, {"Made from": [[[[5, 5]], [[1, 1], [4, 4]]]], "bridging": [[[[5, 5]], [[3, 4]]]]})
    with pytest.warns(match=r"discontinuous mentions \(1\).*labelled 'Made from' \(1\)"):
        write(source, tmp_path / "dye.vtt")
    assert [link.relation for link in read(tmp_path / "dye.vtt")[0].links] == ["bridging"]


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_reciperef(data, tmp_path):
    corpus = read(data / "reciperef")
    empty, twice = (sum(cause in fault.message for fault in corpus.faults) for cause in ("empty end", "twice"))
    assert (len(corpus), empty, len(corpus.faults) - twice) == (58 + 267, 9, 9)
    assert sum(len(each.links) for each in corpus) == 856 + 4223 - empty - twice
    write(corpus, tmp_path / "a.jsonlines")
    assert read(tmp_path / "a.jsonlines", strict=True) == [replace(each, meta={}) for each in corpus]


@pytest.mark.parametrize("label", ["id", "words", "speakers"])
def test_links_under_a_key_of_the_format_are_named(tmp_path, label):
    corpus = read_quietly(lines(tmp_path, {label: [[[[5, 5]], [[3, 4]]]], "same": [[[[5, 5]], [[1, 1]]]]}))
    assert [link.relation for link in corpus[0].links] == ["same"]
    assert [f"labelled '{label}'" in fault.message for fault in corpus.faults] == [True]
