"""Spell a grid out: each named row, times the product of the axes, with the row that it is compared with."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

from heads.presets import PRESETS, Preset, default_preset, find_preset
from heads.tasks import TASKS
from storage.errors import PipelineError, name_some, unknown, warn
from workflows.ablate.grid import MODEL_KEYS, Choices, Grid, NamedRow, Options
from workflows.ablate.held_out import CROSS_VALIDATION
from workflows.ablate.settings_file import blaming, locate, validate

_ROW = "row"
"""Among a row's labels, and in a `baseline` table, the key of its name in `[[rows]]`."""


@dataclass(frozen=True, kw_only=True)
class Row:
    """`labels` holds its value on each axis. Without a `baseline`, it is compared with the first row that can be.

    `own` holds the keys that it does not take from the top of the file, and `layers` those that it reads by number.
    """

    name: str
    labels: Mapping[str, Any]
    choices: Choices
    preset: Preset | None = None
    baseline: str | None = None
    own: Set[str] = frozenset()
    layers: tuple[int, ...] = ()


def rows_of(grid: Grid, folder: Path | None = None, preset: str | None = None) -> list[Row]:
    """Checks every setting of every row, without opening a corpus or the cache.

    A head that the file names is looked for in its `folder`. `preset` stands in for the key at its top.
    """
    if preset is not None:
        if "preset" in grid.axes or (grid.rows and all(row.preset for row in grid.rows)):
            raise PipelineError("Every row has a preset of its own, so --preset would change nothing. Leave it out.")
        grid = grid.model_copy(update={"preset": preset})
    names = [grid.preset, *grid.axes.get("preset", ()), *(row.preset for row in grid.rows)]
    presets = {x: find_preset(x, None if x == preset else folder) for x in names if x and isinstance(x, str)}
    known = {*Options.model_fields}.union(*(type(x.defaults).model_fields for x in (PRESETS | presets).values()))
    for axis in grid.axes:
        if axis in ("seed", "seeds"):
            raise PipelineError("Seeds are not an axis. Write `seeds = [0, 1, 2]` at the top of the file.")
        if axis not in known:
            raise unknown("axis", axis, known)
    points = [dict(zip(grid.axes, values, strict=True)) for values in product(*grid.axes.values())]
    named_rows: Sequence[NamedRow | None] = grid.rows or [None]
    rows = [_row(grid, named, point, presets) for named in named_rows for point in points]
    if repeated := [name for name, count in Counter(row.name for row in rows).items() if count > 1]:
        raise PipelineError(f"The row '{repeated[0]}' occurs twice. List each name, and each value of an axis, once.")
    return [replace(row, baseline=_baseline(grid.baseline, row, rows)) for row in rows]


def with_present_tests(rows: Sequence[Row], data: Path) -> list[Row]:
    """Without the optional test corpora that are not in `data`."""

    def present(choices: Choices) -> Choices:
        there = {name: path for name, path in choices.optional_test.items() if locate(path, data).exists()}
        return choices.model_copy(update={"optional_test": there})

    if absent := {x: None for row in rows for x in row.choices.optional_test.values() if not locate(x, data).exists()}:
        warn(f"{data} lacks the optional test corpora {name_some(absent)}, so they are not scored.")
    return [replace(row, choices=present(row.choices)) for row in rows]


def label(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"), default=str)


def _row(grid: Grid, named: NamedRow | None, point: Mapping[str, Any], presets: Mapping[str, Preset]) -> Row:
    labels = {_ROW: named.name, **point} if named else dict(point)
    name = _name(labels) or grid.preset or "default"
    values = grid.model_dump(include=set(Choices.model_fields))
    with blaming(f"row '{name}'"):
        if named:
            own = named.model_dump(exclude={"name"}, exclude_unset=True)
            if twice := [axis for axis in point if axis in own or axis in named.settings]:
                raise PipelineError(f"{twice[0]} is an axis, so a row cannot set it too. Keep one of the two.")
            values |= own | {"settings": grid.settings | named.settings}
        for axis, value in point.items():
            (values if axis in Options.model_fields else values["settings"])[axis] = value
        choices = validate(Choices, values)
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
        preset = (presets.get(choices.preset) or find_preset(choices.preset)) if choices.preset else None
        layers = (preset or _likeliest_preset(choices.settings)).settings(choices.settings).layers
        keys = {*point, *(named.model_fields_set if named else ())}
        for model, features in MODEL_KEYS.values():
            if model in keys and getattr(choices, features):
                raise PipelineError(f"`{model}` and `{features}` both choose its vectors. Keep one of the two.")
    numbered = () if isinstance(layers, str) else layers
    return Row(name=name, labels=labels, choices=choices, preset=preset, own=keys, layers=numbered)


def _name(labels: Mapping[str, Any]) -> str:
    return ", ".join(label(value) if key == _ROW else f"{key}={label(value)}" for key, value in labels.items())


def _likeliest_preset(settings: Mapping[str, Any]) -> Preset:
    """The corpus will pick the default preset; until it is read, the keys tell which one is meant."""
    presets = (default_preset(task, settings) for task in TASKS.values())
    return max(presets, key=lambda preset: len(settings.keys() & type(preset.defaults).model_fields))


def _baseline(chosen: object, row: Row, rows: Sequence[Row]) -> str | None:
    if chosen is None:
        return None
    if isinstance(chosen, str):
        if chosen not in (names := [each.name for each in rows]):
            raise unknown("baseline row", chosen, names)
        return chosen
    if not isinstance(chosen, dict) or not chosen:
        raise PipelineError('The baseline must be a row\'s name, or values of axes, such as { distance = "tokens" }.')
    for key, value in chosen.items():
        if key not in row.labels:
            raise unknown("baseline axis", key, row.labels)
        if label(value) not in (values := {label(each.labels[key]) for each in rows}):
            raise unknown(f"baseline {key}", label(value), values)
    return _name({**row.labels, **chosen})
