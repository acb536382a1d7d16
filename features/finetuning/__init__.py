"""Adapting an encoder to a domain, before any features are extracted."""
