"""The `predict` job, and the model that does it."""
