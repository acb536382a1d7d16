import pytest

from pipeline import PipelineError
from tools.labels import narrations
from tools.narrations import labelled_narration, read_narrations

MARKED = """# Fried onions

Hi guys, I've got [two onions] here.
* Chop [them|C onions] and fry[|N them] in [some butter].
They smell great as they fry.
* Spoon [the topping|B @fry] over [your rice].
"""


def test_the_marks_give_key_steps_and_links_that_reach_talk():
    narration = labelled_narration(MARKED)

    def shown(index):
        mention = narration.mentions[index]
        return mention.kind, " ".join(narration.words[mention.start : mention.end])

    assert narration.text.splitlines()[1] == "Chop them and fry in some butter."
    assert [narration.words[step.start] for step in narration.sentences if step.instruction] == ["Chop", "fry", "Spoon"]
    assert [(shown(link.anaphor), link.relation, shown(link.antecedent)) for link in narration.links] == [
        (("phrase", "them"), "coreference", ("phrase", "two onions")),
        (("null", "fry in some butter"), "near-identity", ("phrase", "them")),
        (("phrase", "the topping"), "bridging", ("step", "fry in some butter")),
    ]


def test_an_antecedent_may_be_named_by_its_verb():
    assert labelled_narration(MARKED.replace("|N them", "|N >chop")) == labelled_narration(MARKED)


@pytest.mark.parametrize("antecedent", ["rice", "@boil", ">boil"])
def test_an_antecedent_that_fits_nothing_earlier_is_refused(tmp_path, antecedent):
    (tmp_path / "slips.md").write_text(MARKED.replace("@fry", antecedent))
    with pytest.raises(PipelineError, match=f"slips.md, 'Fried onions': Nothing before .* {antecedent}"):
        read_narrations(tmp_path)


def test_the_narrations_load_under_names_of_their_own():
    loaded = narrations()
    assert len({narration.id for narration in loaded}) == len(loaded) == 109
    for narration in loaded:
        assert narration.links
        assert {step.instruction for step in narration.sentences} == {True, False}
