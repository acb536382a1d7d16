"""Spell a grid out: each named row, times the product of the axes, with the row that it is compared with."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from heads.presets import PRESETS, Preset, find_preset
from heads.settings import Settings
from heads.tasks import TASKS
from storage.errors import PipelineError, name_some, unknown, warn
from workflows.experiments.grid.corpora import Corpora, locate_model
from workflows.experiments.grid.held_out import CROSS_VALIDATION
from workflows.experiments.grid.keys import FEATURES_KEYS, MODEL_KEYS, Choices, Grid, NamedRow, Options
from workflows.experiments.grid.settings_file import blaming, setting_names, validate
from workflows.train.start import find_start

_ROW = "row"
"""Among a row's labels, and in a `baseline` table, the key of its name in `[[rows]]`."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """A line of the result tables."""

    name: str
    labels: Mapping[str, Any]
    """Its value on each axis."""
    choices: Choices
    preset: Preset | None = None
    """None where the corpus's annotation decides."""
    init: str | None = None
    """The folder or the name of the model that it starts from."""
    baseline: str | None = None
    """Without one, it is compared with the first row that was scored on the same documents."""
    own_keys: Set[str] = frozenset()
    """The keys that it does not take from the top of the file."""
    layers: tuple[int, ...] = ()
    """The encoder layers that it reads by number."""

    def with_choices(self, **changes: Any) -> "Row":
        return replace(self, choices=self.choices.model_copy(update=changes))

    def as_control(self) -> "Row":
        """The row that `control` at the top of the file adds for this one."""
        labels = {**self.labels, "control": "shuffled"}
        return replace(self, name=f"{self.name}, control=shuffled", labels=labels).with_choices(control="shuffled")

    @property
    def curve(self) -> str | None:
        """What the rows that differ from it in `train_fraction` alone are called. None if that is no axis."""
        if "train_fraction" not in self.labels:
            return None
        return _name({axis: value for axis, value in self.labels.items() if axis != "train_fraction"})


def rows_of(grid: Grid, folder: Path | None = None, preset: str | None = None) -> list[Row]:
    """Checks every setting of every row, without opening a corpus or the cache.

    A model file that the grid names is looked for in its `folder`. `preset` stands in for the key at its top.
    """
    if preset is not None:
        if "preset" in grid.axes or (grid.rows and all(row.preset for row in grid.rows)):
            raise PipelineError("Every row has a preset of its own, so --preset would change nothing. Leave it out.")
        grid = grid.model_copy(update={"preset": preset})
    presets = {}
    for name in (grid.preset, *grid.axes.get("preset", ()), *(row.preset for row in grid.rows)):
        if name and isinstance(name, str):
            presets[name] = find_preset(name, None if name == preset else folder)
    _check_axes(grid, presets)

    points = [dict(zip(grid.axes, values, strict=True)) for values in product(*grid.axes.values())]
    named_rows: Sequence[NamedRow | None] = grid.rows or [None]
    rows = [_row(grid, named, point, presets, folder or Path.cwd()) for named in named_rows for point in points]
    for name, count in Counter(row.name for row in rows).items():
        if count > 1:
            raise PipelineError(f"The row '{name}' occurs twice. List each name, and each value of an axis, once.")
    return [replace(row, baseline=_baseline(grid.baseline, row, rows)) for row in rows]


def with_present_tests(rows: Sequence[Row], corpora: Corpora) -> list[Row]:
    """Without the optional test corpora that are not there."""
    paths = dict.fromkeys(path for row in rows for path in row.choices.optional_test.values())
    absent = [path for path in paths if not corpora.has(path)]
    if absent:
        warn(f"{corpora.folder} lacks the optional test corpora {name_some(absent)}, so they are not scored.")
    kept = []
    for row in rows:
        present = {name: path for name, path in row.choices.optional_test.items() if path not in absent}
        kept.append(row.with_choices(optional_test=present))
    return kept


def label(value: object) -> str:
    """A value of the file, as names and messages show it."""
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def _check_axes(grid: Grid, presets: Mapping[str, Preset]) -> None:
    known = {*Options.model_fields, *setting_names([*PRESETS.values(), *presets.values()])}
    for axis in grid.axes:
        if axis in ("seed", "seeds"):
            raise PipelineError("Seeds are not an axis. Write `seeds = [0, 1, 2]` at the top of the file.")
        if axis not in known:
            raise unknown("axis", axis, known)


def _row(
    grid: Grid, named: NamedRow | None, point: Mapping[str, Any], presets: Mapping[str, Preset], folder: Path
) -> Row:
    """`point` has a value for each axis."""
    labels = {_ROW: named.name, **point} if named else dict(point)
    name = _name(labels) or grid.preset or "default"
    own_keys = {*point, *named.model_fields_set} if named else set(point)
    with blaming(f"row '{name}'"):
        choices = _merged(grid, named, point)
        _check_choices(choices, own_keys)
        preset = None
        if choices.preset:
            preset = presets.get(choices.preset) or find_preset(choices.preset)
        init = locate_model(choices.init, folder) if choices.init and choices.init != "none" else None
        if init:
            layers = find_start(init, preset).settings(choices.settings, ()).layers
        else:
            layers = _checked_settings(preset, choices.settings).layers
    numbered = () if isinstance(layers, str) else layers
    return Row(name=name, labels=labels, choices=choices, preset=preset, init=init, own_keys=own_keys, layers=numbered)


def _merged(grid: Grid, named: NamedRow | None, point: Mapping[str, Any]) -> Choices:
    """The top of the file, changed by the named row, and then by the axes."""
    values = grid.model_dump(include=set(Choices.model_fields))
    if named:
        own = named.model_dump(exclude={"name"}, exclude_unset=True)
        for axis in point:
            if axis in own or axis in named.settings:
                raise PipelineError(f"{axis} is an axis, so a row cannot set it too. Keep one of the two.")
        values |= own
        values["settings"] = grid.settings | named.settings
    for axis, value in point.items():
        if axis in Options.model_fields:
            values[axis] = value
        else:
            values["settings"][axis] = value
    return validate(Choices, values)


def _check_choices(choices: Choices, own_keys: Set[str]) -> None:
    if not choices.train:
        raise PipelineError('There is no training corpus. Add `train = "PATH"` at the top of the file.')
    if choices.test_fraction and not choices.test:
        raise PipelineError("`test_fraction` is a share of `test`. Add that key; it may name the training corpus.")
    if choices.test_fold and not choices.test_fraction:
        raise PipelineError("`test_fold` chooses among the shares of `test_fraction`. Add that key.")
    if choices.folds and (choices.test_fraction or CROSS_VALIDATION in choices.test):
        raise PipelineError(f"`folds` rules out `test_fraction`, and a test corpus named {CROSS_VALIDATION}.")
    if choices.optional_test and (choices.folds or choices.optional_test.keys() & choices.test.keys()):
        raise PipelineError("`optional_test` rules out `folds`, and needs other names than those of `test`.")
    for modality, model_key in MODEL_KEYS.items():
        features_key = FEATURES_KEYS[modality]
        if model_key in own_keys and getattr(choices, features_key):
            raise PipelineError(f"`{model_key}` and `{features_key}` both choose its vectors. Keep one of the two.")


def _checked_settings(preset: Preset | None, changes: Mapping[str, Any]) -> Settings:
    if preset:
        return preset.settings(changes)
    # The corpus is not read yet, so any task's default may be meant. The one that knows most keys judges them.
    defaults = [find_preset(task.default_preset) for task in TASKS.values()]
    judge = max(defaults, key=lambda default: len(changes.keys() & setting_names([default])))
    return judge.settings(changes)


def _name(labels: Mapping[str, Any]) -> str:
    return ", ".join(label(value) if key == _ROW else f"{key}={label(value)}" for key, value in labels.items())


def _baseline(chosen: object, row: Row, rows: Sequence[Row]) -> str | None:
    """The name of the row that `row` is compared with, given the file's key `baseline`."""
    if chosen is None:
        return None
    if isinstance(chosen, str):
        names = [other.name for other in rows]
        if chosen not in names:
            raise unknown("baseline row", chosen, names)
        return chosen
    if not isinstance(chosen, dict) or not chosen:
        raise PipelineError('The baseline must be a row\'s name, or values of axes, such as { distance = "tokens" }.')
    for axis, value in chosen.items():
        if axis not in row.labels:
            raise unknown("baseline axis", axis, row.labels)
        values = {label(other.labels[axis]) for other in rows}
        if label(value) not in values:
            raise unknown(f"baseline {axis}", label(value), values)
    return _name({**row.labels, **chosen})
