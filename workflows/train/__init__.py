"""The parts of `train` that need no torch: choosing the data, the features and the settings."""
