import os
import re
from dataclasses import replace

import pytest

import pipeline
from tests.support.annotated import build_recipe, dialogues, recipes
from tests.support.command import run, run_json
from tests.support.videos import write_video
from workflows.check.statistics import CoreferenceStatistics
from workflows.corpus.given import read_given

FAULTY = """WEBVTT

0:00:01 --> 0:00:02
annot: slice the bread
ACTID: 0
[DOBJ]: the bread (E1)

0:00:02 --> 0:00:04
annot: toast it
ACTID: 1
[DOBJ]: it (E2||E1,E9||ID1), \x1b[31mjam (E3)
"""


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("split", "sizes", "nulls", "pronouns", "subtypes"),
    [("train", (264, 2835), 465, 204, [41, 506, 44, 44, 12]), ("test", (89, 984), 168, 61, [6, 181, 24, 7, 4])],
)
def test_the_statistics_of_chop_and_change(data, split, sizes, nulls, pronouns, subtypes):
    statistics = pipeline.check(data / "chop-and-change" / split).statistics
    found = statistics.recipes
    assert (statistics.documents, statistics.sentences) == sizes
    assert (found.nulls, found.pronouns, list(found.subtypes.values())) == (nulls, pronouns, subtypes)
    assert sum(found.relations.values()) == found.anaphors
    assert statistics.coreference is None


@pytest.mark.parametrize("language", ["en", "de", "tr"])
def test_mmar_holds_76_of_the_test_recipes_in_every_language(data, language):
    report = pipeline.check(data / f"mmar/{language}_train", against=data / "chop-and-change/test.zip")
    assert [shared.by for shared in report.shared] == ["video"] * 76
    assert (report.statistics.languages, report.statistics.sentences) == ({language: 400}, 4581)
    # Every mention that has a text is placed, Turkish capitals included, but for five that one German recipe rewords.
    unplaced = [fault for fault in report.faults if re.match("'.+' is not in the step", fault.message)]
    assert len(unplaced) == (5 if language == "de" else 0)


def test_relations_count_anaphors_and_not_links():
    links = [(2, 0, "phrase", "bridging"), (2, 1, "step", "bridging")]
    found = pipeline.check(
        build_recipe("r", ["take [an egg]", "take [milk]", "whisk [them]"], links)
    ).statistics.recipes
    assert (found.relations["bridging"], found.links, found.links_to_steps) == (1, 2, 1)
    assert (found.entities, found.pronouns, found.anaphors_with_several_antecedents) == (3, 1, 1)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("rezept.txt", "Die Zwiebeln schneiden und in der Pfanne braten.\nDann mit dem Salz würzen.\n"),
        ("suppe.de.txt", "Zwiebeln schneiden\nAlles braten\n"),
        ("суп.txt", "Нарежьте лук.\nОбжарьте его.\n"),
    ],
)
def test_a_raw_recipe_in_another_language_is_read_as_predict_reads_it(tmp_path, name, text):
    (tmp_path / name).write_text(text, "utf-8")
    assert pipeline.read(tmp_path / name) == read_given(tmp_path / name, "recipe")
    report = pipeline.check(tmp_path / name)
    assert (report.statistics.sentences, report.problems) == (2, 0)


def test_text_whose_language_cannot_be_told_is_refused_with_the_remedy(tmp_path):
    (tmp_path / "suppe.txt").write_text("Zwiebeln schneiden\nAlles braten\n")
    with pytest.raises(pipeline.PipelineError, match=r"put that in its name, as in suppe\.de\.txt"):
        pipeline.check(tmp_path / "suppe.txt")


def test_dialogues_are_counted_by_mentions_and_clusters():
    documents = dialogues(2)
    clusters = [cluster for document in documents for cluster in document.clusters]
    statistics = pipeline.check(documents).statistics
    assert (statistics.sentences, statistics.words, statistics.speakers, statistics.recipes) == (12, 84, 4, None)
    assert statistics.coreference == CoreferenceStatistics(
        mentions=36,
        non_referring=12,
        discontinuous=0,
        clusters=len(clusters),
        singletons=sum(len(cluster) == 1 for cluster in clusters),
        split_antecedents=0,
    )


def test_a_document_is_shared_by_video_id_or_words():
    names = ["soup", "stew", "pie", "tart"]
    soup, stew, pie, tart = (build_recipe(name, [f"cook [the {name}] ."], []) for name in names)
    renamed = build_recipe("other", ["Cook [the pie]"], [])
    others = [build_recipe("soup.de", ["koche"], [], video="soup"), replace(stew, video=None), renamed]
    report = pipeline.check([soup, replace(stew, video=None), pie, tart, tart], against=others)
    assert [(each.id, each.by, each.others) for each in report.shared] == [
        ("soup", "video", ("soup.de",)),
        ("stew", "id", ("stew",)),
        ("pie", "words", ("other",)),
    ]
    assert (report.repeated_ids, report.problems) == (("tart",), 4)


def test_the_shared_documents_are_those_that_exclude_leaves_out():
    soup = build_recipe("soup", ["cook [the soup] ."], [])
    translation = build_recipe("soup.de", ["koche [die Suppe] ."], [], video="soup")
    copy = replace(translation, id="copy", video=None)
    first_here = replace(build_recipe("1", ["bake [the pie] ."], []), video=None)
    first_there = replace(build_recipe("1", ["toss [the salad] ."], []), video=None)
    report = pipeline.check([soup, translation, first_here], against=[copy, first_there])
    assert [(shared.id, shared.by) for shared in report.shared] == [("soup", "family"), ("soup.de", "words")]


def test_videos_that_are_missing_short_or_broken(tmp_path):
    documents = recipes(5)  # four steps of one second
    whole, within_a_second, short, broken, missing = (document.video for document in documents)
    for video, seconds in ((whole, 4), (within_a_second, 3.2), (short, 1.5)):
        write_video(tmp_path / "deep" / f"{video}.mp4", seconds=seconds)
    (tmp_path / f"{broken}.mp4").write_text("not a video")
    videos = pipeline.check(documents, videos=tmp_path).videos
    assert (videos.found, videos.missing, videos.steps_with_video, videos.steps) == (4, (missing,), 10, 20)
    assert [(fault.video, fault.steps) for fault in (*videos.short, *videos.unusable)] == [(short, 2), (broken, 4)]
    assert "ends at 4 s but the video at 1.5 s" in videos.short[0].reason


def test_the_command_lists_every_fault_and_loads_no_torch(tmp_path):
    recipe = tmp_path / "toast.en.vtt"
    recipe.write_text(FAULTY)
    write_video(tmp_path / "videos/toast.mp4", seconds=2)
    arguments = ("check", recipe, "--videos", tmp_path / "videos", "--against", recipe)
    done = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert done.stdout.count(f"{recipe}:11: ") == 2
    for line in ("E9 is not defined", "1 too short", "Steps with video: 1 of 2", "other corpus: 1 of 1"):
        assert line in done.stdout
    assert "\x1b" not in done.stdout
    assert "workflows.check.videos" in done.stderr
    assert not re.search(r"\| +(torch|transformers|distributed)\b|warning: ", done.stderr)

    found = run_json("check", recipe, "--strict", status=1)
    assert [(fault["file"], fault["line"]) for fault in found["faults"]] == [(str(recipe), 11)] * 2
    assert (found["statistics"]["recipes"]["unresolved_links"], found["videos"], found["shared"]) == (1, None, None)
