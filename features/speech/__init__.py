"""From the sound of a video to timed words: `sound` cuts it into windows, and `whisper` hears them."""
