"""A grid replaces its own unedited results, and nothing else."""

import shutil

import pytest

import pipeline
from tests.support.caches import file_states
from tests.support.grids import write_grid


def test_a_second_grid_is_refused_before_it_trains_and_an_edited_or_renamed_one_is_not(ablate, project):
    first = write_grid(project, 'out = "out"')
    out = ablate(first).out
    second = project / "second.toml"
    second.write_text(first.read_text() + "seeds = [1]")
    before = file_states(out)
    with pytest.raises(pipeline.PipelineError, match=r"results of another grid, .*grid\.toml.*--overwrite"):
        ablate(second)
    assert file_states(out) == before

    assert ablate(write_grid(project, 'out = "out"\ngold_mentions = true')).reused == 1
    assert ablate(first.rename(project / "renamed.toml")).reused == 1
    assert ablate(second, overwrite=True).trained == 1


def test_an_edited_table_needs_overwrite_also_in_a_copy_of_the_project(ablate, project):
    ablate(write_grid(project))
    (project / "runs/grid/results.tex").write_text("polished by hand")
    for folder in (shutil.copytree(project, project.with_name("copy")), project):
        with pytest.raises(pipeline.PipelineError, match=r"results\.tex .*--overwrite"):
            ablate(folder / "grid.toml")
        assert (folder / "runs/grid/results.tex").read_text() == "polished by hand"
    ablate(project / "grid.toml", overwrite=True)
    assert "tabular" in (project / "runs/grid/results.tex").read_text()


def test_a_users_own_results_file_is_not_replaced(project):
    (project / "results.md").write_text("mine")
    with pytest.raises(pipeline.PipelineError, match="--overwrite"):
        pipeline.ablate(write_grid(project, 'out = "."'))
    assert (project / "results.md").read_text() == "mine"
