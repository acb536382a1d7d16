"""The successor head, which says for each step of a recipe which later step takes its result.

`windows` cuts a long recipe, `features` describes its steps and their pairs, `network` scores them, `training` makes
the stages, and `decoding` turns the scores into a document's flow.
"""
