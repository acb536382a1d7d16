from features.frames.encoder import DEFAULT_VISION_MODEL as DEFAULT_VISION_MODEL
from features.frames.encoder import _read_preprocessing as read_preprocessing  # noqa: F401
