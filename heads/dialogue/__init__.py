"""Clusters of coreferring mentions."""
