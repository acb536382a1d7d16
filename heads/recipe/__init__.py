"""The `recipe` model, which reads a recipe step by step and keeps an inventory of what is still to hand.

`linking` finds the mentions, cuts documents into `windows` and turns the probabilities of pairs into links; a user's
`Head` goes through it too. `resolver` supplies those probabilities from the link heads of `network`.

A link head chooses each mention's antecedents in `rounds`. It reads `pair_features`, which follow from the words
(`matches`), and `state_features`, which follow from the links so far (`inventory`). In training the gold links make the
choices (`examples`), and in prediction they are drawn (`sampling`).

A visual set is read by `channel`, which adds to the finished link heads' scores (`channel_training`).
"""
