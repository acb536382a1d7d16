from dataclasses import replace

import pytest

from storage.errors import PipelineError, PipelineWarning
from tests.support.corpora import clustered, save
from workflows.corpus.reading import read
from workflows.score import score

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


def test_a_video_that_the_model_saw_is_a_leak(recipe):
    score(recipe, replace(recipe, source={"seen": ["soup"]}))
    with pytest.warns(PipelineWarning, match="trained or tuned on 1 of the 1"):
        score(recipe, replace(recipe, source={"seen": ["soup", "toast"]}))


def test_translations_of_one_video_are_too_few_for_a_bootstrap(recipe):
    gold = [recipe, replace(recipe, id="toast.de")]
    with pytest.raises(PipelineError, match="two or more videos"):
        score(gold, gold, against=gold)
