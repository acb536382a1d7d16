"""Mention detection, which recipes and dialogues share."""
