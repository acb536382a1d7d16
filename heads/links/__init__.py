"""What the models that link found mentions share: windows of candidate pairs, thresholds and output."""
