"""From a video file or a folder of pictures to the five frames of each segment. Nothing here imports torch."""
