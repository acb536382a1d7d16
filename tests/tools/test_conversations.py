import pytest

import pipeline
from tools.conversations import conversations, read_marked

MARKED = """\
Ann Lee: I saw [Bo|bo] and [[his|bo] sister|sis]. [They|both=bo+sis]'re selling us [a van].
Cy: Did [he|bo] tell [you|ann], "[I|bo] need [it]"? We told my aunt.
"""


def read(tmp_path, marked):
    path = tmp_path / "call.txt"
    path.write_text(marked, "utf-8")
    return read_marked(path)


def test_marks_become_clusters_and_first_persons_need_none(tmp_path):
    document = read(tmp_path, MARKED)
    phrases = [" ".join(document.words[mention.start : mention.end]) for mention in document.mentions]
    assert [[phrases[index] for index in cluster] for cluster in document.clusters] == [
        ["I", "you"],
        ["Bo", "his", "he", "I"],
        ["his sister"],
        ["They"],
        ["us", "We"],
        ["a van"],
        ["it"],
        ["my"],
    ]
    assert document.split_antecedents == ((3, 1), (3, 2))
    assert {sentence.speaker for sentence in document.sentences} == {"Ann Lee", "Cy"}


@pytest.mark.parametrize(
    ("right", "wrong", "cause"),
    [
        ("[a van]", "[a van", "line 1 leaves a bracket open"),
        ("[it]", "it]", "line 2 closes a bracket"),
        ("[he|bo]", "he|bo", "line 2 has a bar"),
        ("[a van]", "[a va]n", "where words do"),
        ("[a van]", "[[a van]]", "two pairs of brackets"),
        ("We told", "We [told. So did] I tell", "end of a sentence"),
        ("bo+sis", "bo+sal", "member .*sal"),
    ],
)
def test_a_slip_is_refused(tmp_path, right, wrong, cause):
    with pytest.raises(pipeline.PipelineError, match=cause):
        read(tmp_path, MARKED.replace(right, wrong))


def test_every_conversation_is_read_with_its_labels():
    documents = conversations()
    assert documents
    assert all(len(document.mentions) > len(document.clusters) > 1 for document in documents)
