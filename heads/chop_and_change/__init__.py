"""The `chop-and-change` model (Oguz et al., 2022), which scores every pair of a recipe's spans by itself."""
