"""The public names, in three modules by what they cost to import. A new one goes there and in `../__init__.pyi`."""

from pipeline._shadowing import refuse_shadowed_packages

refuse_shadowed_packages()  # Once more, since a notebook may have changed its folder after `import pipeline`.
