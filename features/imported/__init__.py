"""Vectors computed elsewhere: reading the user's files, and fitting their rows to documents."""
