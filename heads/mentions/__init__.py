"""Mention detection, which every built-in model and a user's `Head` share."""
