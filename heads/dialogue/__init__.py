"""The `dialogue` model, and its published variants `two-stage` and `end-to-end`: clusters of coreferring mentions.

The mention head finds spans, `table` describes them and lists their candidate antecedents, the ranker of `network`
scores those with the help of `pair_features`, and `decoding` makes clusters of the scores. `resolver` joins these.
"""
