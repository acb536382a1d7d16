"""Compute what a cache lacks."""
