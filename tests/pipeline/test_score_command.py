import json
import os
import re
from dataclasses import replace

import pytest
from typer.testing import CliRunner

from pipeline.cli import build_app
from tests.support.command import run, run_json
from tests.support.corpora import save
from workflows.corpus.reading import read
from workflows.corpus.writing import write


def in_process(*arguments):
    result = CliRunner().invoke(build_app(), ["score", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.filterwarnings("ignore::storage.errors.PipelineWarning")
@pytest.mark.parametrize(("scorer", "count"), [("conll", 36), ("ua", 49)])
def test_the_reference_scorers_cases(data, scorer, count):
    folder = data / "scorer-cases" / scorer
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == count
    for case in cases:
        # The scorers expect different BLANC values for the very same files in M3, M6, N3 and N6.
        scores = json.loads(in_process(folder / case["key"], folder / case["response"], "--blanc", scorer, "--json"))
        for metric, expected in case["expected"].items():
            found = [scores[metric][name] for name in ("recall", "precision", "f1")]
            assert found == pytest.approx(expected, abs=1e-4), (case["id"], metric)


def test_recipe_scores_state_coverage_left_out_links_and_the_comparison(tmp_path):
    (recipe,) = read(save(tmp_path, "toast.en.vtt"))
    gold = [replace(recipe, id=name, video=name, meta={"unresolved_links": 2}) for name in "abc"]
    write(gold, tmp_path / "gold.jsonl")
    write([replace(each, source={"video_coverage": [2, 3]}) for each in gold], tmp_path / "ours.jsonl")
    write([replace(each, links=each.links[:1]) for each in gold], tmp_path / "theirs.jsonl")
    arguments = tmp_path / "gold.jsonl", tmp_path / "ours.jsonl", "--against", tmp_path / "theirs.jsonl"

    scores = run_json("score", *arguments)
    assert scores["links"] == scores["mentions"] == {"precision": 1, "recall": 1, "f1": 1}
    assert list(scores["relations"]) == ["overall", "coreference", "near-identity", "bridging"]
    assert (scores["unresolved_links"], scores["video_coverage"]) == (6, {"with_video": 6, "steps": 9})
    assert scores["against"]["links"]["difference"] == 0.5

    shown = in_process(*arguments)
    assert "unresolvable: 6." in shown and "Video coverage: 6 of 9 steps." in shown
    assert re.search(r"links +100.00 +50.00 +\+50.00", shown)


def test_cluster_scores_state_their_policy(tmp_path):
    path = save(tmp_path, "chat.conll")
    assert "Singletons kept; split antecedents kept" in in_process(path, path)
    assert "Singletons dropped; split antecedents dropped" in in_process(path, path, "--no-singletons")
    scores = json.loads(in_process(path, path, "--no-split-antecedents", "--json"))
    assert scores["conll"] == {"f1": 1}
    assert (scores["policy"]["singletons"], scores["policy"]["split_antecedents"]) == (True, False)


def test_score_and_convert_load_no_torch(tmp_path):
    gold, copy = save(tmp_path, "chat.conllua"), tmp_path / "copy.jsonl"
    for arguments in (("convert", gold, "--out", copy), ("score", gold, copy)):
        imports = run(*arguments, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
        assert "workflows.corpus.formats" in imports
        assert not re.search(r"\| +(torch|transformers|distributed)\b", imports)
