import re

import pytest
from typer.main import get_command

import pipeline.presets
from heads.presets import PRESETS, find_preset
from pipeline import PipelineError
from pipeline.cli import build_app


@pytest.mark.parametrize(("typed", "value"), [("7,10", (7, 10)), ("[7, 10]", (7, 10)), (12, (12,)), ("last", "last")])
def test_layers_as_typed(typed, value):
    assert find_preset("dialogue").settings({"layers": typed}).layers == value


@pytest.mark.parametrize(
    ("preset", "changes", "message"),
    [
        ("chop-and-chang", {}, "Did you mean 'chop-and-change'"),
        ("chop-and-change", {"span": "gold"}, "Did you mean 'spans'"),
        ("chop-and-change", {"spans": "silver"}, "spans cannot be 'silver'.*'gold' or 'all'"),
        ("recipe", {"spans": "gold"}, "recipe has no setting 'spans', but chop-and-change has.*--preset chop-and"),
        ("two-stage", {"epochs": "0"}, "epochs cannot be '0'.*greater than 0"),
        ("end-to-end", {"rank_predicted": "0.1"}, "do not fit together.*leave rank_predicted at 0"),
        ("two-stage", {"learning_rate": "nan"}, "learning_rate cannot be"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_cause(preset, changes, message):
    with pytest.raises(PipelineError, match=message):
        find_preset(preset).settings(changes)


def test_each_public_class_is_a_preset_with_the_same_settings_and_task():
    classes = [getattr(pipeline.presets, name) for name in pipeline.presets.__all__]
    assert {find_preset(model_class) for model_class in classes} == set(PRESETS.values())
    for model_class in classes:
        preset = find_preset(model_class)
        assert (model_class.Settings(), model_class.task) == (preset.defaults, preset.task.name)


def test_the_help_of_train_lists_exactly_the_built_in_presets():
    options = {option.name: option for option in get_command(build_app()).commands["train"].params}
    listing = options["preset"].help.partition(", or a ")[0].replace(" (the defaults)", "")
    assert sorted(re.split(", | or ", listing)) == sorted(PRESETS)
