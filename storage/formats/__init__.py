"""The document model and a module for each corpus format."""
