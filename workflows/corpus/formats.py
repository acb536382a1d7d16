"""Find the corpus formats: every module that exports a `FORMAT`."""

from importlib import import_module
from pkgutil import walk_packages

from features.language import plain
from storage import formats
from storage.formats.format import Format

_MODULES = [
    import_module(module.name)
    for package in (formats, plain)
    for module in walk_packages(package.__path__, f"{package.__name__}.")
]
FORMATS: list[Format] = sorted((each.FORMAT for each in _MODULES if hasattr(each, "FORMAT")), key=lambda x: x.rank)
