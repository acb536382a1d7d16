"""The layers from which the built-in heads are made.

They are given a batch that has crossed to the device already, by `heads/crossing.py`. On a GPU they ask for no number
that it has yet to compute, such as how many distinct rows there are.
"""
