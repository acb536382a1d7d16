from functools import partial

import pytest

import pipeline
from tests.support.grids import cluster_in_this_process, recipe_project


@pytest.fixture(scope="module")
def ablate():
    with cluster_in_this_process() as client:
        yield partial(pipeline.ablate, scheduler=client)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "project").mkdir()
    return recipe_project(tmp_path / "project")
