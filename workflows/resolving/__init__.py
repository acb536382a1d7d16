"""What a model does with documents: it finds their vectors, and resolves them in batches."""
