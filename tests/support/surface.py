"""All that users program against, as a fact a line. An addition adds lines, and any other change loses one."""

import dataclasses
import inspect
import typing
from pathlib import Path

import typer

import pipeline
from heads.presets import PRESETS
from pipeline.cli import build_app

PINNED = Path(__file__).parents[1] / "fixtures" / "public.txt"


def pinned():
    return PINNED.read_text("utf-8").splitlines()


def facts():
    for name in pipeline.__all__:
        yield from facts_of(name, getattr(pipeline, name))
    for name, command in commands():
        yield from facts_of_command(name, command)
    for name, preset in PRESETS.items():
        yield from (f"preset {name} has {key}" for key in type(preset.defaults).model_fields)


def commands(command=None, name="pipeline"):
    command = command or typer.main.get_command(build_app())
    yield name, command
    for word, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{name} {word}")


def facts_of(name, value):
    if not inspect.isclass(value):
        yield from _signature(name, value)
    elif issubclass(value, Exception):
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__[1:-1])
    else:
        if name != "Model":  # Only `train` and `load` make one.
            yield from _signature(name, value)
        for member in _members(value):
            yield f"{name}.{member}"
            if inspect.isfunction(method := vars(value).get(member)):
                yield from _signature(f"{name}.{member}", method)


def facts_of_command(name, command):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    labels = {each.name: [f"argument {place}"] for place, each in enumerate(arguments, 1)}
    labels = {each.name: labels.get(each.name) or [*each.opts, *each.secondary_opts] for each in command.params}
    yield f"{name} needs [{', '.join(sorted(labels[each.name][0] for each in command.params if each.required))}]"
    hints = typing.get_type_hints(command.callback) if command.callback else {}
    for each in command.params:
        hint = hints.get(each.name)
        choices = typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else ()
        for label in labels[each.name]:
            takes = "is a switch" if getattr(each, "is_flag", False) else "takes a value"
            yield f"{name} {label} {takes}" + ("" if each.default is None else f", by default {each.default}")
            yield from (f"{name} {label} may be {choice}" for choice in choices)
            if each.multiple or each.nargs != 1:
                yield f"{name} {label} repeats"


def _signature(name, function):
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    yield f"{name} needs [{', '.join(sorted(each.name for each in parameters if each.default is each.empty))}]"
    for place, each in enumerate(parameters, 1):
        default = "" if each.default is each.empty else getattr(each.default, "__name__", repr(each.default))
        yield f"{name}({each.name}={default})"
        if each.kind not in (each.KEYWORD_ONLY, each.VAR_KEYWORD):
            yield f"{name} takes {each.name} in place {place}"
    yield from _record(f"{name}()", signature.return_annotation)


def _record(path, hint, depth=2):
    """The attributes of a returned record, and of the records in it. The public classes have their own lines."""
    for kind in (hint, *typing.get_args(hint)):
        if depth and dataclasses.is_dataclass(kind) and kind.__name__ not in pipeline.__all__:
            yield from (f"{path}.{member}" for member in _members(kind))
            for field in dataclasses.fields(kind):
                yield from _record(f"{path}.{field.name}", field.type, depth - 1)


def _members(kind):
    fields = [field.name for field in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else []
    return {name for name in (*fields, *vars(kind)) if not name.startswith("_")}


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*pinned(), *facts()})), "utf-8")
