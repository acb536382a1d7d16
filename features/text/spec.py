from features.text.encoder import DEFAULT_TEXT_MODEL as DEFAULT_TEXT_MODEL
