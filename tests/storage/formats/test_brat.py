import shutil
import unicodedata
import warnings
from collections import Counter
from dataclasses import replace
from random import Random

import pytest

from pipeline import Document, Link, Mention, PipelineError, Sentence, read
from tests.support.command import run, run_json
from tests.support.corpora import read_quietly, save, sentence_texts
from tests.support.mutations import mutate
from workflows.corpus.given import read_given
from workflows.corpus.writing import choose_destination, write

TEXT = "Mix the 𝛼 dye and the crème. Heat it, as Dr. Li says.\nAdd red and blue salt to\nthe pot.\n"
ENTITIES = [("Dye", ["the 𝛼 dye"]), ("Food", ["crème"]), ("Dye", ["it,"]), ("Salt", ["red", "salt"]), ("Pot", ["pot"])]
RELATIONS = "R1\tCoref Arg1:T3 Arg2:T1\t\nR2\tGoes-in Arg1:T4 Arg2:T5\nR3\tCoref Arg2:T2 Arg1:T3\n"


def annotation(text=TEXT, length=len, spell=str):
    """The offsets are those of `text`, counted by `length`."""
    lines = []
    for number, (kind, pieces) in enumerate(ENTITIES, 1):
        ends = [(text.index(piece), text.index(piece) + len(piece)) for piece in map(spell, pieces)]
        offsets = ";".join(f"{length(text[:start])} {length(text[:end])}" for start, end in ends)
        lines.append(f"T{number}\t{kind} {offsets}\t{' '.join(pieces)}\n")
    return "".join(lines) + RELATIONS


def pair(folder, ann=None, text=TEXT):
    save(folder, "mix.txt", text)
    return save(folder, "mix.ann", annotation() if ann is None else ann)


def said(document, mention):
    return [" ".join(document.words[start:end]) for start, end in mention.parts or [(mention.start, mention.end)]]


@pytest.mark.filterwarnings("error")
def test_entities_are_typed_mentions_and_relations_are_links_in_either_direction(tmp_path):
    (document,) = read(pair(tmp_path))
    assert (document.id, document.text) == ("mix", TEXT)
    assert sentence_texts(document)[1:] == ["Heat it , as Dr . Li says .", "Add red and blue salt to", "the pot ."]
    assert [(each.meta["type"], said(document, each)) for each in document.mentions] == [
        (kind, [piece.replace(",", " ,") for piece in pieces]) for kind, pieces in ENTITIES
    ]
    assert document.links == (Link(2, 0, "Coref"), Link(2, 1, "Coref"), Link(3, 4, "Goes-in"))


@pytest.mark.filterwarnings("error")
def test_either_file_both_a_folder_and_a_zip_are_one_document(tmp_path):
    ann = pair(tmp_path / "in")
    txt, expected = ann.with_suffix(".txt"), read(ann)
    archive = shutil.make_archive(tmp_path / "a", "zip", tmp_path, "in")
    for source in (txt, [ann, txt], ann.parent, archive):
        assert read(source) == read_given(source, "recipe") == expected
    ann.rename(ann.with_suffix(".ANN")), txt.rename(txt.with_suffix(".TXT"))
    assert read(ann.parent) == expected


CRLF, NFD = TEXT.replace("\n", "\r\n"), unicodedata.normalize("NFD", TEXT)
SAVED = {
    "crlf counted": (CRLF, annotation(CRLF)),
    "crlf added later": (CRLF, annotation().replace("\n", "\r\n")),
    "crlf removed later": (TEXT, annotation(CRLF)),
    "mixed line ends": (TEXT.replace("\n", "\r\n", 1), annotation(TEXT.replace("\n", "\r\n", 1))),
    "bom counted": ("\ufeff" + TEXT, annotation("\ufeff" + TEXT)),
    "bom added later": ("\ufeff" + CRLF, "\ufeff" + annotation()),
    "utf-16 files": (TEXT.encode("utf-16"), annotation().encode("utf-16")),
    "utf-16 units": (CRLF, annotation(CRLF, lambda text: len(text.encode("utf-16-le")) // 2)),
    "bytes": (TEXT, annotation(TEXT, lambda text: len(text.encode()))),
    "decomposed": (NFD, annotation(NFD, spell=lambda text: unicodedata.normalize("NFD", text))),
    "decomposed later": (NFD, annotation()),
    "spaces for tabs": (TEXT, annotation().replace("\t", "    ")),
    "relations first": (TEXT, "\n\n".join(reversed(annotation().splitlines()))),
}


@pytest.mark.parametrize("how", SAVED)
def test_however_it_is_saved_and_counted(tmp_path, how):
    text, ann = SAVED[how]
    assert read(pair(tmp_path / "saved", ann, text), strict=True) == read(pair(tmp_path))


def test_what_a_document_cannot_hold_is_counted_and_is_no_fault(tmp_path):
    more = (
        "T6\tAction 0 3\tMix\nE1\tAction:T6 On:T1 On2:T2\nR4\tSetting Arg1:E1 Arg2:T5\nT7\tOther 0 3\tMix\n"
        "A1\tNegated E1\nM2\tUnsure T1\nN1\tReference T1 Wiki:1\tDye\n#1\tAnnotatorNotes T1\twhy?\n"
    )
    with pytest.warns(match=r"events \(1\), arguments of events \(2\), attributes \(2\), normalisations \(1\), notes"):
        corpus = read(pair(tmp_path, annotation() + more), strict=True)
    assert list(corpus.left_out.values()) == [1, 2, 2, 1, 1, 1, 1]
    assert (corpus[0].links[0], corpus[0].mentions[0].meta) == (Link(0, 5, "Setting"), {"type": "Action"})
    assert run_json("check", tmp_path)["left_out"] == corpus.left_out
    assert "notes (1)" in run("convert", tmp_path, "--out", tmp_path.parent / "brat.jsonl").stderr


@pytest.mark.parametrize(
    ("line", "cause", "mentions"),
    [
        ("T6\tX 0 2\tMi", "inside a word", 6),
        ("T6\tX 0 3\tHeat", "is not at 0 3 in mix.txt", 5),
        ("T6\tX 900 903", "is not at 900 903", 5),
        ("T6\tX 3 0\tMix", "is not at 3 0", 5),
        ("T1\tX 0 3\tMix", "used twice", 5),
        ("T6\tX\tMix", "not understood", 5),
        ("R4\tCoref Arg1:T3 Arg2:T9", "ends at T9", 5),
        ("R4\tCoref Arg1:T3 Arg2:T3", "to itself", 5),
        ("R4\tCoref Arg1:T3 Arg2:T1", "given twice", 5),
    ],
)
def test_a_faulty_line_is_named_and_the_others_are_kept(tmp_path, line, cause, mentions):
    corpus = read_quietly(pair(tmp_path, annotation() + line))
    assert [(fault.line, cause in fault.message) for fault in corpus.faults] == [(9, True)]
    assert (len(corpus[0].mentions), len(corpus[0].links)) == (mentions, 3)


def test_an_empty_ann_is_a_document_and_one_without_its_text_is_named(tmp_path):
    assert read(pair(tmp_path, ""))[0].words == read(pair(tmp_path))[0].words
    (tmp_path / "mix.txt").unlink()
    with pytest.raises(PipelineError, match=r"mix\.txt, is not beside it"):
        read(tmp_path)


def test_text_without_spaces(tmp_path):
    (document,) = read(pair(tmp_path, "T1\tX 1 3\t洋葱\n", "切洋葱。炒它。"), strict=True)
    assert (said(document, document.mentions[0]), len(document.sentences)) == (["洋 葱"], 2)


def random_document(random, id):
    sentences = []
    for _ in range(random.randint(1, 4)):
        start = sentences[-1].end if sentences else 0
        sentences.append(Sentence(start, start + random.randint(2, 6), speaker=random.choice([None] * 9 + ["Zoé"])))
    size = sentences[-1].end
    cuts = (sorted(random.sample(range(size + 1), 4 if size > 3 and random.random() < 0.3 else 2)) for _ in range(6))
    spans = sorted(
        {tuple(zip(x[::2], x[1::2], strict=True)) for x in cuts}, key=lambda x: (x[0][0], -x[-1][1], x[1:] and x)
    )
    mentions = [
        Mention(x[0][0], x[-1][1], parts=x if x[1:] else (), meta=random.choice([{}, {"type": "Größe"}])) for x in spans
    ]
    ends = range(len(mentions))
    links = {(random.choice(ends), random.choice(ends), random.choice(["Or", "a:b", "漢"])) for _ in range(5)}
    vocabulary = random.choice(
        [["a", "çay", "😀", "𝛼", ";", "1/2"], ["U.S.", "n't", "New York", ".", "It", "漢字", "\u200b"]]
    )
    words = random.choices(vocabulary, k=size)
    return Document(id, words, sentences, mentions, [Link(*link) for link in sorted(links) if link[0] != link[1]])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("format", ["brat", "links"])
def test_written_equals_read(tmp_path, format):
    documents = [random_document(Random(seed), f"{seed:03}" + "/x" * (seed % 9 == 0)) for seed in range(120)]
    if format == "links":  # It holds neither types nor mentions without a link.
        documents = [linked_and_untyped(each) for each in documents]
    write(documents, tmp_path / "out", format=format)
    again = read(tmp_path / "out", strict=True)
    assert [replace(each, text=None, offsets=(), meta={}) for each in again] == documents
    write(again, tmp_path / "second", format=format)
    assert read(tmp_path / "second", strict=True) == again


def linked_and_untyped(document):
    kept = sorted({end for link in document.links for end in (link.anaphor, link.antecedent)})
    links = [Link(kept.index(link.anaphor), kept.index(link.antecedent), link.relation) for link in document.links]
    return replace(document, mentions=[replace(document.mentions[at], meta={}) for at in kept], links=links)


def test_the_files_are_brats_own(tmp_path):
    (document,) = read(pair(tmp_path))
    write(replace(document, mentions=[Mention(22, 25)], links=()), tmp_path / "out" / "mix.ann")
    assert {file.name: file.read_text("utf-8") for file in (tmp_path / "out").iterdir()} == {
        "mix.txt": TEXT,
        "mix.ann": "T1\tUntyped 76 78;79 86\tto the pot\n",
    }


def test_a_changed_text_outdates_its_words(tmp_path):
    write(Document("a", ["U.S.", "rice"], [Sentence(0, 2)]), tmp_path / "a.ann")
    save(tmp_path, "a.txt", "U.S. rice cakes\n")
    corpus = read_quietly(tmp_path)
    assert (corpus[0].words[-1], [fault.file for fault in corpus.faults]) == ("cakes", [str(tmp_path / "a.words")])


def test_what_brat_cannot_hold_is_counted(tmp_path):
    (recipe,) = read(save(tmp_path, "toast.en.vtt"))
    recipe = replace(recipe, links=[*recipe.links, Link(6, 1, "Made from"), Link(6, 1, "Made from")])
    with pytest.warns() as caught:
        write([recipe, save(tmp_path, "chat.conll")], tmp_path / "out", format="brat")
    losses = "spaces in labels, which become _ (2), links that repeat another, or join the same words (1)."
    assert f"cannot hold: {losses}" in str(caught[0].message)
    assert read(tmp_path / "out", strict=True)[1].links[-1].relation == "Made_from"
    with pytest.warns(match=r"entity types \(5\)"):
        write(pair(tmp_path / "in"), tmp_path / "a.jsonlines")


def test_neither_an_edited_file_nor_an_input_is_replaced(tmp_path):
    ann = pair(tmp_path / "in")
    for _ in range(2):
        write(ann, tmp_path / "out", format="brat")
    (tmp_path / "out" / "mix.ann").write_text("T1\tFood 0 3\tMix\n")
    with pytest.raises(PipelineError, match=r"mix\.ann has changed"):
        write(replace(read(ann)[0], links=()), tmp_path / "out", format="brat")
    text = ann.with_suffix(".txt")
    for corpus, out, format in ((ann, text, "jsonl"), (text, ann, "brat"), (ann, ann.parent, "brat")):
        with pytest.raises(PipelineError, match="part of the input"):
            write(corpus, out, format=format, overwrite=True)


def test_a_folder_of_predictions_is_brat_if_they_came_from_it_or_have_other_labels(tmp_path):
    sources = pair(tmp_path, ""), save(tmp_path, "patent.jsonlines"), save(tmp_path, "toast.en.vtt")
    for number, (source, pattern) in enumerate(zip(sources, ("*.ann", "*.ann", "*.vtt"), strict=True)):
        out = tmp_path / f"out-{number}"
        choose_destination(out, None, predictions=True, overwrite=False).write(read(source))
        assert list(out.glob(pattern))


def test_a_mutated_pair_is_read_or_refused_and_what_is_read_is_written_whole(tmp_path):
    random, readable = Random(0), 0
    for number in range(150):
        files = (mutate(random, annotation()), TEXT) if number % 2 else (annotation(), mutate(random, TEXT))
        try:
            (document,) = read_quietly(pair(tmp_path, *files))
        except PipelineError as error:
            assert "mix." in str(error)
            continue
        readable += 1
        with warnings.catch_warnings(action="ignore"):
            write(document, tmp_path / str(number), format="brat")
        (again,) = read(tmp_path / str(number), strict=True)
        assert (again.sentences, len(again.mentions), len(again.links)) == (
            document.sentences,
            len(document.mentions),
            len(document.links),
        )
    assert readable > 100


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_wet_lab_protocols(data, tmp_path):
    corpus = read(data / "wlp-brat")
    mentions = [mention for document in corpus for mention in document.mentions]
    labels = Counter(link.relation for document in corpus for link in document.links)
    assert (len(corpus), len(mentions), labels.total(), labels["Setting"]) == (20, 2155 - 1, 720, 244)
    assert (sum(bool(each.parts) for each in mentions), all("type" in each.meta for each in mentions)) == (10, True)
    assert (corpus.left_out["events"], corpus.left_out["notes"]) == (608, 2)
    assert ["inside a word" in fault.message for fault in corpus.faults] == [True] * 16
    write(corpus, tmp_path, format="brat")
    assert read(tmp_path, strict=True) == corpus


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
def test_reciperef_keeps_its_words_and_links_by_way_of_brat(data, tmp_path):
    def held(document):
        ends = [" ".join(said(document, mention)) for mention in document.mentions]
        return (
            document.id,
            document.words,
            sorted((ends[x.anaphor], ends[x.antecedent], x.relation) for x in document.links),
        )

    corpus = read(data / "reciperef/dev.english.jsonlines")
    write(corpus, tmp_path, format="brat")
    assert sorted(map(held, read(tmp_path, strict=True))) == sorted(map(held, corpus))
