"""A file that resembles another kind is read rightly, or refused with its cause."""

import json
from pathlib import Path

import pytest

import pipeline
from pipeline import PipelineError, PipelineWarning
from storage.formats.textfile import EITHER
from tests.support.corpora import CONLL2012, RECIPE, read_quietly, save, sentence_texts
from workflows.corpus.given import read_given

FILES = Path(__file__).parents[2] / "fixtures" / "misread"


def block(words, tags=None, more=()):
    words = words.split()
    rows = zip(words, tags or "_" * len(words), strict=True)
    lines = ["\t".join([str(n), word, "_", "_", tag, *"_____", *more]) for n, (word, tag) in enumerate(rows, 1)]
    return "\n".join(lines) + "\n\n"


@pytest.mark.parametrize("more", [(), ("_",)])
def test_blocks_that_are_whole_documents_are_not_joined(tmp_path, more):
    recipe = block("Chop it . Fry it . Serve it .", more=more)
    with pytest.raises(PipelineError, match="2 of 2 blocks of rows hold several sentences"):
        pipeline.read(save(tmp_path, "a.conllu", recipe * 2))
    assert len(pipeline.read(save(tmp_path, "a.conllu", f"# newdoc\n{recipe}" * 2))) == 2


def test_a_column_of_tags_is_not_ignored_in_silence(tmp_path):
    path = save(tmp_path, "a.conllu", block("Chop the leek", ["B-Ac", "O", "B-F"]))
    with pytest.raises(PipelineError, match=r"column 5 holds tags such as B-Ac.*--format corefud"):
        pipeline.read(path)
    assert sentence_texts(pipeline.read(path, format="corefud")[0]) == ["Chop the leek"]


def test_eleven_columns_of_another_kind_are_refused(tmp_path):
    with pytest.raises(PipelineError, match="column 11 holds 'SBJ'"):
        pipeline.read(save(tmp_path, "a.conll", block("Ann sings", more=["SBJ"])))


def test_coreference_in_another_attribute_or_column_is_a_fault(tmp_path):
    other = (FILES / "stanza-chains.conllu").read_text().replace("coref_chains=", "ClusterId=")
    with pytest.warns(PipelineWarning, match="not one link or cluster was read.*ClusterId=, which is not read"):
        pipeline.read(save(tmp_path, "a.conllu", other))
    shifted = "".join(f"{line} O\n" if line.startswith("café") else f"{line}\n" for line in CONLL2012.splitlines())
    with pytest.raises(PipelineError, match=r"column 12 holds '\(4\|\(7\)'"):
        pipeline.read(save(tmp_path, "a.conll", shifted), strict=True)


@pytest.mark.parametrize("row", ["{} VB B-Ac", "1\t{}\t_\tVB\t0"])
def test_a_tagged_corpus_is_not_taken_for_a_recipe(tmp_path, row):
    path = save(tmp_path, "a.txt", "".join(row.format(word) + "\n" for word in ("Chop", "Fry", "Stir", "Serve")))
    with pytest.raises(PipelineError, match="no known corpus format"):
        read_given(path, "recipe")


def test_a_warning_says_whether_any_annotation_is_left(tmp_path):
    with pytest.warns(PipelineWarning, match="the other annotation was kept"):
        pipeline.read(save(tmp_path, "a.vtt", RECIPE.replace("S1||", "S9||")))
    with pytest.warns(PipelineWarning, match="not one link or cluster was read"):
        pipeline.read(save(tmp_path, "a.vtt", RECIPE.replace("S1||", "S9||").replace("E1,E2", "E9")))


@pytest.mark.parametrize(
    ("encoding", "step"),
    [
        ("cp1251", "Нашинкуйте капусту и лук"),
        ("iso8859-2", "Pokrój cebulę i smaż ją na maśle aż się zeszkli"),
        ("cp1254", "Soğanları doğrayın ve yağda pişirin"),
        ("cp1252", "Add ½ cup of milk and stir-fry"),
    ],
)
def test_any_code_page_is_read_and_the_guess_is_told(tmp_path, encoding, step):
    path = save(tmp_path, "a.txt", f"{step}.\n".encode(encoding))
    with pytest.warns(PipelineWarning, match="read by a guess"):
        assert " ".join(pipeline.read(path, format="transcript")[0].words).replace(" - ", "-") == f"{step} ."


def test_the_apostrophe_of_english_windows_is_no_letter(tmp_path):
    text = "Ann: I’m late.\nBo: That’s fine, we haven’t started."
    assert read_quietly(save(tmp_path, "a.txt", text.encode("cp1252")))[0].text == text


def test_a_recipe_from_russian_windows():
    [recipe] = read_quietly(FILES / "legacy-encoding.ru.txt")
    assert sentence_texts(recipe)[:2] == ["Нашинкуйте капусту и лук", "Обжарьте их в масле"]


def test_milliseconds_are_not_read_as_seconds(tmp_path):
    [talk] = pipeline.read(FILES / "assemblyai-utterances.json")
    assert [sentence.time for sentence in talk.sentences] == [(0.24, 1.84), (2.1, 4.1)]
    entry = {"text": "Is the hall free?", "start": 240, "end": 1840}
    with pytest.raises(PipelineError, match="another unit, such as milliseconds"):
        pipeline.read(save(tmp_path, "a.json", json.dumps({"segments": [entry]})))
    [talk] = pipeline.read(save(tmp_path, "a.json", json.dumps([entry | {"end": 244}])))
    assert talk.sentences[0].time == (240, 244)


def test_seconds_are_not_read_as_milliseconds(tmp_path):
    with pytest.raises(PipelineError, match="another unit, such as seconds"):
        pipeline.read(save(tmp_path, "a.tsv", "start\tend\ttext\n0.0\t4.0\tRinse the leeks.\n"))


@pytest.mark.parametrize(
    "form",
    [
        "{}\n\nIngredients\n2 leeks\n\nMethod\nChop the leeks.\nFry them.\n\n",
        "# {}\nServes 2\n## Ingredients\n- 2 leeks\n\n1. Chop the leeks.\n2. Fry them.\n\n",
    ],
)
def test_several_recipes_in_one_file_are_not_read_as_one(tmp_path, form):
    path = save(tmp_path, "a.md", form.format("Leek Soup") + form.format("Leek Pie"))
    with pytest.raises(PipelineError, match=r"holds 2 recipes \(Leek Soup, Leek Pie\)"):
        pipeline.read(path)
    assert len(pipeline.read(path, format="recipe")) == 1
    assert len(pipeline.read(save(tmp_path, "a.md", form.format("Leek Pie") + form.format("For the topping")))) == 1


def test_an_export_of_several_recipes_is_refused_by_name():
    with pytest.raises(PipelineError, match=r"holds 2 recipes \(Minted Peas, Honey Toast\)"):
        pipeline.read(FILES / "mealmaster.mmf")
    with pytest.raises(PipelineError, match="holds 2 recipes"):
        read_given(FILES / "mealmaster.mmf", EITHER)


def test_an_export_of_mastercook_is_refused_by_name(tmp_path):
    form = "   *  Exported from  MasterCook  *\n\n   {}\n\nRecipe By : Ann\n\nChop the leeks. Fry them. Stir it.\n\n"
    with pytest.raises(PipelineError, match=r"holds 2 recipes \(Leek Soup, Leek Pie\)"):
        read_given(save(tmp_path, "a.txt", form.format("Leek Soup") + form.format("Leek Pie")), "recipe")


def test_the_steps_after_a_yield_are_kept():
    [recipe] = pipeline.read(FILES / "yield-starts-a-line.txt")
    assert sentence_texts(recipe)[2:] == ["Spoon the spread into a jar", "Chill it for an hour"]


def test_a_no_break_space_makes_no_second_speaker():
    [talk] = pipeline.read(FILES / "nbsp-in-name.vtt")
    assert [sentence.speaker for sentence in talk.sentences] == ["Nadia Frey", "Felix Oduya", "Nadia Frey"]


@pytest.mark.parametrize(
    ("form", "names"),
    [
        ("{}: {}\n", ["Ana\xa0Ruiz", "Li Wei", "Ana Ruiz"]),
        ("{}: {}\n", ["Li Wei | Acme Corp", "Maria del Carmen de la Vega", "li@example.com"]),
        ("3/5/24, 6:02\u202fPM - {}: {}\n", ["Mum", "+44 7700 900123", "Mum"]),
        ("[10:01] <{}> {}\n", ["ann", "bo", "ann"]),
        ("{} — Today at 10:01 AM\n{}\n", ["ann", "Bo Lee", "ann"]),
        ("7\n00:00:01,000 --> 00:00:02,000\n{}\n{}\n\n", ["ANA", "LI WEI", "ANA"]),
        ("7\n00:00:01,000 --> 00:00:02,000\n{}\n{}\n\n", ["Speaker 1", "Speaker 2", "Speaker 3"]),
    ],
)
def test_no_turn_goes_to_the_speaker_above(tmp_path, form, names):
    text = "".join(map(form.format, names, ["Is it free?", "It is.", "Good."]))
    [talk] = read_quietly(save(tmp_path, "a.txt", text))
    assert sentence_texts(talk) == ["Is it free ?", "It is .", "Good ."]
    assert [sentence.speaker for sentence in talk.sentences] == [" ".join(name.split()) for name in names]


def test_a_long_clause_before_a_colon_is_no_speaker(tmp_path):
    [talk] = pipeline.read(save(tmp_path, "a.txt", "Ann: Hello.\nThis is what I told Maria: wait.\nBo: Hi.\n"))
    assert [sentence.speaker for sentence in talk.sentences] == ["Ann", "Ann", "Bo"]


def test_a_transcripts_header_is_no_turn(tmp_path):
    corpus = pipeline.read(save(tmp_path, "a.txt", "Date: 3 May\nAttendees: Ann, Bo\n\nAnn: Hello.\nBo: Hi.\n"))
    assert [sentence.speaker for sentence in corpus[0].sentences] == ["Ann", "Bo"]
    assert [skip.line for skip in corpus.skipped] == [1, 2]


def test_the_times_of_a_table_never_become_words(tmp_path):
    quoted = '"start"\t"end"\t"text"\n"0"\t"4000"\t"Rinse the leeks."\n'
    [recipe] = pipeline.read(save(tmp_path, "a.tsv", quoted), strict=True)
    assert (sentence_texts(recipe), recipe.sentences[0].time) == (["Rinse the leeks"], (0, 4))
    corpus = read_quietly(save(tmp_path, "a.tsv", "start\tend\ttext\nn/a\t4,000\tRinse the leeks.\n"))
    assert (sentence_texts(corpus[0]), len(corpus.faults)) == (["Rinse the leeks"], 1)
