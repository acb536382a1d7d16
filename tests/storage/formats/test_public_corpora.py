from collections import Counter

import pytest

from pipeline import read, write
from tests.support.corpora import read_quietly


@pytest.mark.parametrize(
    ("folder", "documents", "kinds", "links", "unresolved", "faults"),
    [
        ("chop-and-change/train", 264, {"step": 2835, "phrase": 5357, "null": 465}, 2822, 68, 171),
        ("chop-and-change/test", 89, {"step": 984, "phrase": 1805, "null": 168}, 987, 17, 65),
        ("mmar", 1200, {"step": 13743, "phrase": 24568, "null": 3057}, 13954, 205, 660),
        ("youcook2", 1790, {"step": 13829}, 0, 0, 0),
    ],
)
def test_every_recipe_loads(data, folder, documents, kinds, links, unresolved, faults):
    corpus = read_quietly(data / folder)
    assert (len(corpus), len(corpus.faults)) == (documents, faults)
    assert Counter(mention.kind for document in corpus for mention in document.mentions) == kinds
    assert sum(len(document.links) for document in corpus) == links
    assert sum(document.meta.get("unresolved_links", 0) for document in corpus) == unresolved


def test_the_known_faults_are_found_on_their_lines(data):
    corpus = read_quietly(data / "chop-and-change")
    places = {f"{fault.file.split('/')[-1].removesuffix('.en.vtt')}:{fault.line}" for fault in corpus.faults}
    known = "1rMT2uMF78E:77 2IcWR76i1bo:114 zqTXQ-YqrgQ:48 KTQeLdmlzBo:10 ItEqiHzbLj4:11 05ZSU-5UkXw:26"
    assert {*known.split(), "Ws7JgPJsVjs:72", "G-spzGkKIHM:42", "oAE7nqQeMBQ:63", "JK0DTF9Edtk:2"} <= places
    assert sum("used twice" in fault.message for fault in corpus.faults) == 54 + 25


def test_the_published_zip_the_folder_and_their_conversion_agree(data, tmp_path):
    folder = read_quietly(data / "chop-and-change/test")
    write(folder, tmp_path / "test.jsonl")
    assert read_quietly(data / "chop-and-change/test.zip") == folder == read(tmp_path / "test.jsonl")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("folder", "extension", "counts", "faults"),
    [
        ("codi-crac-2022", "CONLLUA", [125, 77681, 23391, 8981, 268], 6),
        ("gum", "conllu", [50, 56831, 15256, 6166, 80], 0),
        ("litbank", "conll", [5, 11075, 1287, 415, 0], 0),
    ],
)
def test_every_coreference_file_loads_and_survives_a_round_trip(data, tmp_path, folder, extension, counts, faults):
    corpus = read_quietly(data / folder)
    names = ("words", "mentions", "clusters", "split_antecedents")
    assert [len(corpus), *(sum(len(getattr(each, name)) for each in corpus) for name in names)] == counts
    assert len(corpus.faults) == faults
    write(corpus, tmp_path / f"copy.{extension}")
    assert read(tmp_path / f"copy.{extension}") == corpus
