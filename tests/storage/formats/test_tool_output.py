"""Files in the shapes that real tools and people save."""

import json
import re
from itertools import groupby
from pathlib import Path

import pytest

import pipeline
from tests.support.corpora import read_quietly, save, sentence_texts

SAVED = Path(__file__).parents[2] / "fixtures" / "saved"
LENTILS = [("rinse the lentils", (0, 4)), ("boil them in stock", (4, 9.5)), ("drain them", (9.5, 12))]


def one(path):
    [document] = corpus = read_quietly(SAVED / path)
    assert not corpus.faults
    return document


def turns(document):
    texts = zip(document.sentences, sentence_texts(document), strict=True)
    return [(name, " ".join(text for _, text in group)) for name, group in groupby(texts, lambda x: x[0].speaker)]


def timed(document):
    return [(text.lower(), each.time) for text, each in zip(sentence_texts(document), document.sentences, strict=True)]


def clusters(document):
    words = [" ".join(document.words[each.start : each.end]) for each in document.mentions]
    return sorted([words[index] for index in cluster] for cluster in document.clusters)


@pytest.mark.parametrize(
    ("name", "speakers", "second"),
    [
        ("zoom-names.vtt", "Omar Reed|Tess Vale|Omar Reed|Ian McBride|jules", "It came on Monday ."),
        ("bracketed-speakers.srt", "SPEAKER_00|SPEAKER_01|SPEAKER_00", "You left it on the bus ."),
        ("teams-times.vtt", "Holt, Ada|Pike, Nora", "Yes . Take it ."),
        ("teams-name-line.txt", "Omar Reed|Tess Vale|Omar Reed", "I will replace it ."),
        ("otter.txt", "Speaker 1|Speaker 2|Speaker 1", "Are they still dry ?"),
        ("zoom-saved-captions.txt", "Omar Reed|Tess Vale|Omar Reed", "I fixed it yesterday ."),
        ("chevrons.vtt", "Speaker 1|Speaker 2|Speaker 1|Speaker 2", "I put it in your bag ."),
        ("two-voices.vtt", "Ann|Cy|Ann", "Did you ?"),
    ],
)
def test_a_transcript_keeps_its_speakers(name, speakers, second):
    document = one(name)
    assert ("|".join(name for name, _ in turns(document)), turns(document)[1][1]) == (speakers, second)
    assert not {":", ">", "(", "[", "jules", "Reed", "Speaker", "otter"} & set(document.words)
    assert [document.text[a:b].replace("&amp;", "&") for a, b in document.offsets] == list(document.words)


@pytest.mark.parametrize(
    ("name", "times"),
    [
        ("teams-times.vtt", [(1.54, 3.05), (3.09, 3.72), (4, 6.8)]),
        ("teams-name-line.txt", [(0, 2.4), (2.6, 4.3), (4.5, 5.2)]),
        ("otter.txt", [(2, 8), (8, 11), (11, 11)]),
        ("zoom-saved-captions.txt", [(36135, 36139), (36139, 36144), (36144, 36144)]),
    ],
)
def test_a_transcript_keeps_its_times(name, times):
    assert [each.time for each in one(name).sentences] == times


def cues(*texts):
    return "".join(f"{at + 1}\n00:00:0{at},000 --> 00:00:0{at + 1},000\n{text}\n\n" for at, text in enumerate(texts))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ann  0:02\nYes.\n\nAnn  0:30\nYes.\n\nBo  0:40\n10:30\n\nAnn  0:50\nOh", "Ann>Yes . Yes .|Bo>10:30|Ann>Oh"),
        ("Ann  0:02\nSorry: no.\n\nBo  0:08\nFine.", "Ann>Sorry : no .|Bo>Fine ."),
        ("0:0:0.0 --> 0:0:2.400\nPat Lee\n42\n0:0:2.600 --> 0:0:4.0\nCook, Sam\nOK.", "Pat Lee>42|Cook, Sam>OK ."),
        ("Ann: How many?\nBo: 2.\nAnn: 2 big ones?", "Ann>How many ?|Bo>2 .|Ann>2 big ones ?"),
        (cues("Ann: Okay.", "Okay.", "Bo (he/him) - Sales: No."), "Ann>Okay . Okay .|Bo - Sales>No ."),
        (cues("<v Ann>Okay: go.", "<v Cy>Note: no."), "Ann>Okay : go .|Cy>Note : no ."),
        (cues("jo: Yes.", "jo: Yes.", "So.", "Go.", "Bo: No.", "Oh."), "jo>Yes . Yes . So . Go .|Bo>No . Oh ."),
        ("start\tend\tspeaker\ttext\n0\t900\tA\tHi.\n900\t2000\tB\tOh.\n", "A>Hi .|B>Oh ."),
        (cues("[Ann] Where?", "[Bo] Here."), "Ann>Where ?|Bo>Here ."),
        (cues("Where?", ">>", "Here."), "Speaker 1>Where ?|Speaker 2>Here ."),
        (cues("you need: a pan", "my advice: no oil"), "None>you need : a pan my advice : no oil"),
    ],
)
def test_who_says_what(tmp_path, text, expected):
    assert "|".join(f"{name}>{said}" for name, said in turns(one(save(tmp_path, "a.txt", text)))) == expected


def test_teams_times_after_the_first_ten_minutes(tmp_path):
    document = one(save(tmp_path, "a.vtt", "WEBVTT\n\n0:10:12.540 --> 0:10:13.50\n<v Ann>Yes.</v>\n"))
    assert document.sentences[0].time == (612.54, 613.05)


def test_marks_of_direction_are_dropped():
    assert turns(one("two-voices.vtt"))[-1] == ("Ann", "Yes I did & he ran .")


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        ("youtube.sbv", 3),
        ("whisper-console.txt", 3),
        ("timed-json-whisper.json", 2),
        ("timed-json-transcript-api.json", 2),
        ("timed-json.en.json3", 2),
    ],
)
def test_timed_speech_is_steps(name, steps):
    assert timed(one(name)) == LENTILS[:steps]


@pytest.mark.parametrize("format", ["ass", "ttml", "mpl2"])
def test_subtitles_that_pysubs2_writes(tmp_path, format):
    import pysubs2

    subtitles = pysubs2.load_from_whisper([{"start": a, "end": b, "text": f"{text}."} for text, (a, b) in LENTILS])
    assert timed(one(save(tmp_path, "lentils.en.sub", subtitles.to_string(format)))) == LENTILS


@pytest.mark.parametrize(
    "text",
    [
        "start\tend\ttext\n" + "".join(f"{a * 1000:.0f}\t{b * 1000:.0f}\t{text}.\n" for text, (a, b) in LENTILS),
        json.dumps({"text": "", "chunks": [{"timestamp": time, "text": text} for text, time in LENTILS]}),
        json.dumps(
            {"transcription": [{"offsets": {"from": a * 1e3, "to": b * 1e3}, "text": x} for x, (a, b) in LENTILS]}
        ),
        json.dumps({"text": "so " * 30_000, "segments": [{"start": a, "end": b, "text": x} for x, (a, b) in LENTILS]}),
        "loading the model\n" + "".join(f"[00:{a:06.3f} --> 00:{b:06.3f}] {text}.\n" for text, (a, b) in LENTILS),
        "".join(f"[{a:.2f}s -> {b:.2f}s] {text}.\n" for text, (a, b) in LENTILS),
    ],
    ids=["tsv", "transformers", "whisper.cpp", "long", "console", "faster-whisper"],
)
def test_whispers_other_outputs(tmp_path, text):
    assert timed(one(save(tmp_path, "lentils.txt", text))) == LENTILS


@pytest.mark.parametrize(
    "heading", ["{name} ({time}):", "{name}   {time}", "{name} (he/him) {time}", "[{name}] {time}"]
)
def test_headings_of_turns(tmp_path, heading):
    said = [("Ann", "0:02", "We meet at 10:30"), ("bo", "0:07", "Fine ."), ("Ann", "1:00:09", "Good .")]
    said = [(name if "  " in heading or "[" in heading else name.title(), *rest) for name, *rest in said]
    text = "".join(f"{heading.format(name=name, time=time)}\n{words}\n\n" for name, time, words in said)
    document = one(save(tmp_path, "talk.txt", f"Weekly meeting\n\n{text}"))
    assert (turns(document), document.sentences[1].time) == ([(name, words) for name, _, words in said], (7, 3609))


@pytest.mark.parametrize(
    ("name", "steps"),
    [
        (
            "skipped-number.md",
            "Dice the onion|Fry it in a deep pot|Add the beans and some water|Simmer for an hour|Serve with bread",
        ),
        ("ingredients-label.txt", "Put the lentils and carrots in a pot|Simmer them for 30 minutes|Serve the stew hot"),
        ("colon-ingredients.txt", "Whisk the flour with the milk|Beat in the eggs|Fry the batter in the butter"),
        ("cooklang.cook", "Slice the red onion on a board|Fry it in butter for 5 minutes"),
        ("tip-between-steps.txt", "Chop the leeks|Fry them|Serve them"),
        (
            "action-cuts.txt",
            "Store the mixture in a cool dry place|In a saucepan over medium-low heat , melt 3 tbsp butter|Season well"
            "|tip into bowls|Peel|cut the onion in half|Whisk water and salt in a bowl|add chicken"
            " and brine for 30 minutes",
        ),
        ("turkish.tr.txt", "Soğanı doğrayın|Yağda kızartın|Üzerine şekeri ekleyin ve karıştırın"),
        ("glued-step-numbers.txt", "Soak the beans overnight|Drain them|Simmer them with the bay leaf|Mash the beans"),
        ("html-tags.txt", "Trim the beans|Steam them for five minutes|Toss them in butter"),
        ("html-entities.txt", "Heat the oven to 180 ° C|Rub the lamb with salt & pepper|Roast it until it's brown"),
    ],
)
def test_a_recipe_keeps_all_its_steps(name, steps):
    document = one(name)
    assert ("|".join(sentence_texts(document)), {each.speaker for each in document.sentences}) == (steps, {None})


@pytest.mark.parametrize(
    ("text", "steps"),
    [
        ("1. Add 1.5 cups.2. Heat it to 350.3.Stir it4. Serve.", "Add 1.5 cups|Heat it to 350|Stir it|Serve"),
        ("1. Set it to 1.2. Stir it.2. Serve.", "Set it to 1.2|Stir it|Serve"),
        ("1. Chop it\n3. Fry it\n2. Serve it\n9. Enjoy it", "Chop it|Fry it|Serve it|Enjoy it"),
        ("Method\nChop it.\nMix ingredients\nFry it.", "Chop it|Mix ingredients|Fry it"),
        ("1. Chop it.\nNotes\n- Keep it cold.\n2. Fry it.", "Chop it|Fry it"),
        ("1. Chop it.\n\nNotes\n1. Keep it cold.\n2. Freeze it.", "Chop it"),
        ("Chop it.\n\nNote:\nUse a knife.\n\nFry it.", "Chop it|Fry it"),
        ("Keep it in a warm, dry place. Give it a good stir.", "Keep it in a warm , dry place|Give it a good stir"),
        (
            "<h2>Steps</h2><ol><li>Chop it</li><li class='a'>Fry&nbsp;it<br/>Serve it</li></ol>",
            "Chop it|Fry it|Serve it",
        ),
        ("1. Soak it.\n2. Drain it.3. Boil it.5. Mash it.", "Soak it|Drain it|Boil it|Mash it"),
        ("Directions1. soak it.2. drain it.", "soak it|drain it"),
        ("Step 1Chop the leek.Step 2Fry it.", "Chop the leek|Fry it"),
        ("- Chop it.\nTip:\nUse a knife.\n- Fry it.", "Chop it|Fry it"),
        ("1. Chop it.\nTips:\nUse a knife.\n3. Fry it.", "Chop it|Fry it"),
        ("Flour: one cup\nMilk: half a cup\nSalt: to taste\n\nWhisk them.\nFry it.", "Whisk them|Fry it"),
        ("Mix it.\nRest  1:30\nFold it.\nRest  2:00\nBake it.", "Mix it|Rest 1:30|Fold it|Rest 2:00|Bake it"),
        ("<p>Chop it.</p><script>a<b</script><figcaption>Leek</figcaption><p>Fry <x:y>it</x:y>.</p>", "Chop it|Fry it"),
        ("&lt;p&gt;Chop it.&lt;/p&gt;Add <optional> salt.", "Chop it|Add < optional > salt"),
        ("On a floured work surface, roll it out.", "On a floured work surface , roll it out"),
        ("Add @red wine, dry{50%g} and \\\n@./sauces/pesto{}.", "Add red wine , dry and pesto"),
        ("Cook it <5 min. Add salt &amp;amp; oil.", "Cook it < 5 min|Add salt & oil"),
        ("---\ntitle: A\n---\n= Base\nChop @leeks{2}(washed)\nand @salt. -- or not", "Chop leeks and salt"),
    ],
)
def test_other_recipes_of_those_kinds(tmp_path, text, steps):
    assert "|".join(sentence_texts(one(save(tmp_path, "a.txt", text)))) == steps


def test_an_entitys_word_covers_its_source():
    document = one("html-entities.txt")
    sources = {word: document.text[a:b] for word, (a, b) in zip(document.words, document.offsets, strict=True)}
    assert [sources[word] for word in ("°", "&", "it's")] == ["&deg;", "&amp;", "it&#39;s"]


def test_dense_captions():
    times = {
        each.video: [step.time for step in each.sentences] for each in pipeline.read(SAVED / "activitynet-style.json")
    }
    assert times == {"soup01": [(4, 19), (20, 31)], "toast02": [(1, 9)]}


def test_preco_and_fastcoref(tmp_path):
    assert clusters(one("preco.jsonl")) == [["Ada", "her"], ["her key", "It"]]
    assert clusters(one("fastcoref.jsonlines")) == [["Ada", "her"]]
    predicted = {"text": "Ada lost her key. It was new.", "clusters": [[[0, 3], [9, 12]], [[9, 16], [18, 20]]]}
    assert clusters(one(save(tmp_path, "a.jsonl", json.dumps(predicted)))) == clusters(one("preco.jsonl"))


@pytest.mark.filterwarnings("ignore:.*entity types")
@pytest.mark.parametrize("name", ["typed-brackets.conll", "three-columns.conll"])
def test_ontogums_columns(tmp_path, name):
    pipeline.write(one(name), tmp_path / "again.conll")
    for document in (one(name), one(tmp_path / "again.conll")):
        assert " ".join(document.words) == "Ada flew her kite . It tore ."
        assert clusters(document) == [["Ada", "her"], ["her kite", "It"]]


def test_corefud_has_no_slash_in_a_sentences_id(tmp_path):
    pipeline.write(document := one("slash-in-id.jsonl"), tmp_path / "a.conllu")
    assert re.findall("sent_id = (.*)", (tmp_path / "a.conllu").read_text()) == ["Persuasion_test_20180808-064212-1"]
    assert one(tmp_path / "a.conllu").id == document.id


@pytest.mark.parametrize("track", ["en-bB7-2CcDd8e", "en-orig", "en-de-DE", "EN"])
def test_captions_belong_to_their_video(tmp_path, track):
    [captions] = (SAVED / "ytdlp-name").glob("*.vtt")
    document = one(save(tmp_path, f"Pear tart [aaaaaaaaaaa].{track}.VTT", captions.read_bytes()))
    assert (document.video, document.language) == ("Pear tart [aaaaaaaaaaa]", "en")
    assert ".EN" not in document.id


def test_a_timed_table_goes_by_its_header(tmp_path):
    (tmp_path / "a.tsv").write_text("Text\tScore\t End\tStart\nRinse them.\t0.9\t4000.0\t1500\n")
    [document] = corpus = pipeline.read(tmp_path / "a.tsv", strict=True)
    assert (document.words, document.sentences[0].time) == (("Rinse", "them"), (1.5, 4))
    assert [each.reason for each in corpus.skipped] == ["columns that are not read: score"]


@pytest.mark.parametrize("space", [" ", "\xa0", "\x1f"])
def test_a_tables_times_may_have_any_space_around_them(tmp_path, space):
    (tmp_path / "a.tsv").write_text(f"start\tend\ttext\n{space}1500\t4000{space}\tRinse them.\n", "utf-8")
    [document] = pipeline.read(tmp_path / "a.tsv", strict=True)
    assert [each.time for each in document.sentences] == [(1.5, 4.0)]
