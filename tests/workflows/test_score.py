from dataclasses import replace

import pytest

from pipeline import PipelineError, PipelineWarning, read, score, write
from pipeline.render.score_tables import score_notes, score_table
from tests.support.annotated import recipes
from tests.support.corpora import clustered, save

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def recipe(tmp_path):
    return read(save(tmp_path, "toast.en.vtt"))[0]


def reworded(document, index):
    return replace(document, words=(*document.words[:index], "other", *document.words[index + 1 :]))


def test_documents_that_cannot_be_compared_are_refused(recipe, tmp_path):
    talk = clustered([[0, 1]])
    cases = [
        ([recipe, recipe], [recipe], "twice among the gold"),
        ([recipe], [recipe, recipe], "twice among the predicted"),
        ([recipe], [replace(recipe, id="soup")], r"No predicted id \(soup\)"),
        ([recipe], [reworded(recipe, 0)], "Word 0 of 'toast.en' is 'slice' in gold but 'other'"),
        ([talk], [reworded(talk, 1)], "Word 1 of 'talk'"),
        ([talk], [clustered([[0, 1]], words=25)], "26 gold words but 25"),
        ([recipe, talk], [recipe, talk], r"mixes links \(toast.en\) and clusters \(talk\)"),
        (save(tmp_path, "captions.json"), [recipe], "no annotation"),
    ]
    for gold, predicted, cause in cases:
        with pytest.raises(PipelineError, match=cause):
            score(gold, predicted)


def test_coreference_allows_other_words_outside_the_gold_mentions():
    talk = clustered([[0, 1]])
    with pytest.warns(PipelineWarning, match="Words outside the gold mentions differ"):
        assert score(talk, reworded(talk, 7)).scores.conll_f1 == 1


def test_missing_documents_are_missed_and_extra_ones_are_not_scored(recipe):
    with pytest.warns(PipelineWarning) as caught:
        report = score([recipe, replace(recipe, id="soup")], [recipe, replace(recipe, id="stew")])
    assert (report.missing, report.scores.links.precision, report.scores.links.recall) == (("soup",), 1, 0.5)
    assert [str(each.message).rpartition(": ")[2] for each in caught] == ["stew.", "soup."]


@pytest.mark.parametrize(("who", "said"), [("model", "trained or tuned on 2 of"), ("encoder", "fine-tuned on 2 of")])
def test_seen_and_unseen_documents_are_scored_apart(who, said):
    gold = [*recipes(3), replace(recipes(1)[0], id="copy", video=None)]
    predicted = [replace(gold[0], source={"seen_by": [who]}), *(replace(one, links=()) for one in gold[1:3]), gold[3]]
    with pytest.warns(PipelineWarning, match=said):
        report = score(gold, predicted)
    figures = report.to_json()
    assert figures["leaked"] == ["recipe-0-0", "copy"]
    assert [(figures[part]["documents"], figures[part]["links"]["f1"]) for part in ("seen", "unseen")] == [
        (2, 1),
        (2, 0),
    ]
    header, _, links, *_ = score_table(report)
    assert (header[-2:], links[-2:]) == (["F1 unseen", "F1 seen"], ["0.00", "100.00"])


def test_a_leak_of_the_compared_system_and_gold_that_a_model_made_travel_with_the_figures():
    gold = recipes(3)
    marked = [replace(document, source={"model": "m", "seen_by": ["model"]}) for document in gold]
    with pytest.warns(PipelineWarning, match="3 of the 3 compared"):
        report = score(gold, gold, against=marked)
    assert (report.leaked, len(report.to_json()["against_leaked"])) == ((), 3)
    assert "the other system saw 3" in " ".join(score_notes(report))
    swapped = score(marked, gold)
    assert swapped.to_json()["predicted_gold"] == 3
    assert "a model annotated them" in " ".join(score_notes(swapped))


def test_gold_with_nothing_to_score_is_an_error(recipe):
    bare = replace(recipe, links=())
    with pytest.raises(PipelineError, match="faults of the gold files leave no link"):
        score(replace(bare, meta={"unresolved_links": 2}), recipe)
    with pytest.raises(PipelineError, match="neither links nor clusters"):
        score(bare, recipe)
    with pytest.raises(PipelineError, match="nothing is left to score"):
        score(clustered([[0], [1]]), clustered([[0, 1]]), singletons=False)


def test_gold_whose_links_are_all_lost_to_faults_is_an_error(tmp_path):
    path = tmp_path / "toast.en.vtt"
    path.write_text("WEBVTT\n\n00:00:01.000 --> 00:00:02.000\nannot: cut it\nACTID: 0\n[DOBJ, food] it (7)\n")
    with pytest.warns(PipelineWarning), pytest.raises(PipelineError, match="faults of the gold files leave no link"):
        score(path, path)


def test_predictions_that_list_what_was_seen_are_still_scored_apart(tmp_path):
    gold = [replace(recipe, id=f"{recipe.id}.en") for recipe in recipes(3)]
    lists = {"model": "m", "seen": ["recipe-0-0", "other"], "encoder_seen": ["recipe-0-0", "recipe-0-1.en"]}
    write([replace(recipe, source=lists) for recipe in gold], tmp_path / "old.jsonl")
    marks = [recipe.source["seen_by"] for recipe in read(tmp_path / "old.jsonl")]
    assert marks == [["model", "encoder"], ["encoder"], []]
    with pytest.warns(PipelineWarning, match="not held-out scores"):
        assert score(gold, tmp_path / "old.jsonl").leaked == ("recipe-0-0.en", "recipe-0-1.en")


def test_predictions_for_another_task_are_an_error(recipe):
    with pytest.raises(PipelineError, match="have clusters, but the gold ones links"):
        score(recipe, replace(recipe, links=(), clusters=[[0, 1]]))


def test_translations_of_one_video_are_too_few_for_a_bootstrap(recipe):
    gold = [recipe, replace(recipe, id="toast.de")]
    with pytest.raises(PipelineError, match="two or more videos"):
        score(gold, gold, against=gold)
