"""What a workflow adds to a grid: the stages that fine-tune encoders and fill the cache."""
