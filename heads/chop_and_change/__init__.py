"""Links and relations between the mentions of a recipe."""
