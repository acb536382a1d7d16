"""A layer changed: pipeline train CORPUS --cache cache --out model --preset recipe_variant.py:RecipeVariant"""

from torch import nn

from pipeline.presets import Recipe


class RecipeVariant(Recipe):
    """Each link head ends in a gated layer, in place of its two with ReLU. All else is the preset's."""

    class Settings(Recipe.Settings):
        gate_width: int = 96  # Now `--set gate_width=32` works, and so does `gate_width` as an axis of a grid.

    def __init__(self, settings, inputs):
        super().__init__(settings, inputs)
        for head in self.links:
            head.rest = nn.Sequential(  # [choices, hidden] to [choices, a score and the relations]
                nn.GELU(),
                nn.Linear(settings.hidden, 2 * settings.gate_width),
                nn.GLU(),
                nn.Linear(settings.gate_width, head.output_count),
            )
