"""A module for each corpus format, and what they share."""
