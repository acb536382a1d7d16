import json
from functools import partial

import pytest

import pipeline
from tests.support.annotated import recipes
from tests.support.grids import cluster_in_this_process


@pytest.fixture(scope="module")
def run():
    with cluster_in_this_process() as client:
        yield partial(pipeline.run, scheduler=client)


@pytest.fixture
def corpora(tmp_path):
    """Made-up recipes in the layout that the bundled workflow expects; the captions hold the test recipes too."""
    folder, train, test = tmp_path / "data", recipes(4), recipes(2, seed=1)
    pipeline.write(train, folder / "chop-and-change/train/recipes.jsonl")
    pipeline.write(test, folder / "chop-and-change/test/recipes.jsonl")
    videos = {}
    for number, recipe in enumerate((*train, *test)):
        steps = [{"id": 0, "segment": [0, 2], "sentence": f"chop {number} onions and fry them in the pan"}]
        videos[recipe.video] = {"duration": 4, "subset": "training", "annotations": steps}
    (folder / "youcook2").mkdir()
    (folder / "youcook2/youcookii_annotations_trainval.json").write_text(json.dumps({"database": videos}))
    return folder
