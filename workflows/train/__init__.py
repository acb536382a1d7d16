"""`train`: `data` chooses the documents, `plan` settles all else without torch, and `training` runs the stages."""
