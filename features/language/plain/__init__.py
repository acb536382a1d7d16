"""Text as people write it, with no annotation: recipes and captions."""
