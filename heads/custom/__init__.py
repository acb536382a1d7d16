"""`pipeline.Head`, the short form of a user's own model, and the resolver that runs one."""
