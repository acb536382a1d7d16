"""Annotated recipes as `<video>.<language>.vtt` files, in the dialects of Chop and Change and of MMAR."""
