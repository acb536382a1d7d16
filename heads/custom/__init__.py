"""A user's own head: the class they write, the batches it gets, and how it is found."""
