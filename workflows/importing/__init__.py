"""The `import` job: a feature set of vectors computed elsewhere."""
