"""The layers from which every head is built."""
