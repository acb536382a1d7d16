"""The built-in models as classes, to subclass. Each is a `Resolver`, and its `Settings` holds its preset's defaults."""

from heads.chop_and_change.resolver import ChopAndChange
from heads.dialogue.resolver import Dialogue, EndToEnd, TwoStage
from heads.recipe.resolver import Recipe

__all__ = ["ChopAndChange", "Dialogue", "EndToEnd", "Recipe", "TwoStage"]
