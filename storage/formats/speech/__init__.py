"""Readers of what is said: captions, the output of speech recognisers, and transcripts."""
