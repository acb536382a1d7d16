"""What is certain of "I" and "you" once it is known who speaks, and the decoding state that holds a model to it.

`quotations` finds where a speaker says someone else's words, `rules` says which mentions are therefore one entity and
which are not, and `entities` refuses any link that would break that. Nothing here loads torch.
"""
