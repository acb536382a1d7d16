"""Get the words of videos: `hearing` chooses where they come from, and `transcribing` runs the speech model."""
