"""Cutting text into words, sentences and actions."""
