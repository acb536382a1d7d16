"""Brat standoff: a `.txt` file, and beside it an `.ann` file that points at its characters."""
