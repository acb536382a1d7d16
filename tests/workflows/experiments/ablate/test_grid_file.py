import codecs
import re
from contextlib import suppress
from random import Random

import pytest

import pipeline
from tests.support.grids import write_grid
from tests.support.mutations import mutate
from workflows.experiments.grid.corpora import locate
from workflows.experiments.grid.keys import Grid
from workflows.experiments.grid.rows import rows_of
from workflows.experiments.grid.settings_file import read_settings

HEAD = 'cache = "cache"\ntrain = "train.jsonl"'


CHOP = 'preset = "chop-and-change"\n'


def rows(folder, body):
    return rows_of(read_settings(write_grid(folder, body, head=HEAD), Grid))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("seed = [1]", "Unknown key 'seed'. Did you mean 'seeds'?"),
        ("[axis]\nspans = ['gold']", "Did you mean 'axes'?"),
        ("settings.epocs = 2", "Did you mean 'epochs'?"),
        ("settings.near_antecedent = 2\nsettings.far_antecedents = 2", "Did you mean 'near_antecedents'?"),
        ("axes.distanse = ['steps']", "Unknown axis 'distanse'. Did you mean 'distance'?"),
        ("axes.preset = ['two-stage', 'dialog']", "Did you mean 'dialogue'?"),
        ("rows = [{name = 'a'}, {name = 'b', tset = 'x'}]", "rows[2]: Unknown key 'tset'. Did you mean 'test'?"),
        ("rows = [{name = 'a', settings.hiden = 1}]", "Did you mean 'hidden'?"),
        (CHOP + "axes.spans = ['gold']\nbaseline.span = 'gold'", "Did you mean 'spans'?"),
        (CHOP + "axes.spans = ['gold']\nbaseline.spans = 'all'", "Unknown baseline spans 'all'"),
        (CHOP + "axes.spans = ['gold']\nbaseline = 'spans=golden'", "Did you mean 'spans=gold'?"),
        ("axes.spans = ['gold']", "row 'spans=gold': "),
        ("baseline = 1", "must be a row's name"),
        (CHOP + "axes.spans = ['gold', 'some']", "row 'spans=some': The setting spans cannot be 'some'"),
        ("axes.spans = 'gold'", "axes.spans cannot be 'gold'"),
        ("axes.spans = []", "axes.spans cannot be []"),
        (CHOP + "axes.spans = ['gold', 'gold']", "occurs twice"),
        ("axes.gold_mentions = ['yes']", "gold_mentions cannot be 'yes'"),
        ("axes.seed = [1]", "Seeds are not an axis"),
        ("axes.spans = ['gold']\nrows = [{name = 'a', settings.spans = 'all'}]", "spans is an axis"),
        ("rows = [{preset = 'dialogue'}]", "rows[1].name is missing"),
        ("rows = [{name = 'a', train = []}]", "no training corpus"),
        ("seeds = [1, 1]", "listed twice"),
        ("seeds = [-1]", "seeds[1] cannot be -1"),
        ("seeds = 3 4", "line 3"),
        ("seeds = [1]\nSeeds = [2]", "'seeds' is there twice"),
        ("out = “results”", "Use straight quotes"),
        ('out = "C:\\Users"', "Write a path with /"),
        ("gold_mentions = True", "true and false in lower case"),
    ],
)
def test_a_fault_is_refused_before_any_corpus_or_cache_is_opened(tmp_path, body, message):
    grid = write_grid(tmp_path, body, head=HEAD)
    with pytest.raises(pipeline.PipelineError, match=f"^{re.escape(str(grid))}: .*{re.escape(message)}"):
        pipeline.ablate(grid)
    assert list(tmp_path.iterdir()) == [grid]


@pytest.mark.parametrize(("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (b"", "utf-16"), (b"", "utf-16-be")])
def test_files_from_other_editors_read_alike(tmp_path, mark, encoding):
    grid = write_grid(tmp_path, '[[rows]]\nname = "crème brûlée"')
    expected = read_settings(grid, Grid)
    grid.write_bytes(mark + grid.read_text("utf-8").replace("\n", "\r\n").encode(encoding))
    assert read_settings(grid, Grid) == expected


def test_keywords_may_be_in_any_case_and_names_keep_theirs(tmp_path):
    body = """
        {Preset} = "{Chop-And-Change}"
        {Test}.Mine = "My/Test"
        {Axes.Spans} = ["{Gold}", "{ALL}"]
        {Axes.Visual_Features} = ["{None}", "ViT"]
        {Baseline.Spans} = "{ALL}"
        [[{Rows}]]
        {NAME} = "Big"
        {Settings.Distance} = "{Tokens}"
    """
    found = rows(tmp_path, re.sub(r"{(.*?)}", r"\1", body))
    assert found == rows(tmp_path, re.sub(r"{(.*?)}", lambda keyword: keyword[1].lower(), body))
    assert (found[1].name, found[1].choices.test) == ("Big, spans=gold, visual_features=ViT", {"Mine": ["My/Test"]})


def test_a_path_is_found_however_its_accents_are_stored(tmp_path):
    (corpus := tmp_path / "cre\u0300me" / "brûlée 2").mkdir(parents=True)
    assert locate("crème/brûlée 2", tmp_path).samefile(corpus)
    assert locate("crème/new", tmp_path).parent.samefile(corpus.parent)


def test_a_mutated_grid_is_read_or_refused(tmp_path):
    body = CHOP + 'seeds = [0, 1]\naxes.spans = ["gold", "all"]\nbaseline.spans = "all"\n'
    body += '[[rows]]\nname = "a"\nsettings.depth = 2\n'
    random, readable = Random(0), 0
    for _ in range(300):
        with suppress(pipeline.PipelineError):
            readable += bool(rows(tmp_path, mutate(random, body)))
    assert readable > 5


def test_named_rows_inherit_from_the_top_and_cross_the_axes(tmp_path):
    found = rows(
        tmp_path,
        """
        test = ["x", "y"]
        settings = { hidden = 8, depth = 1 }
        axes.layers = [[7, 10], "last"]
        baseline.layers = "last"
        rows = [{ name = "a" }, { name = "b", train = ["p", "q"], test = [], settings.depth = 3 }]
        """,
    )
    assert [(row.name, row.baseline) for row in found] == [
        ("a, layers=[7,10]", "a, layers=last"),
        ("a, layers=last", "a, layers=last"),
        ("b, layers=[7,10]", "b, layers=last"),
        ("b, layers=last", "b, layers=last"),
    ]
    a, b = found[0].choices, found[3].choices
    assert (a.train, a.test) == (["train.jsonl"], {"x": ["x"], "y": ["y"]})
    assert (b.train, b.test) == (["p", "q"], {})
    assert a.settings == {"hidden": 8, "depth": 1, "layers": [7, 10]}
    assert b.settings == {"hidden": 8, "depth": 3, "layers": "last"}
