"""The whole job on a small bundled example."""
