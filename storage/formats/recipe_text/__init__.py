"""Readers of recipes as people write them: in text, Markdown or Cooklang, on a saved page, or in a table."""
