"""The `recipe` heads, which read a recipe step by step and keep an inventory of what is still to hand."""
