"""Frames and encoders. Private: use `pipeline`."""
