"""Sizes past which input is refused rather than left to exhaust the memory. Each is far above any published corpus."""

FILE_BYTES = 1 << 30
UNPACKED_ZIP_BYTES = 4 << 30
DOCUMENT_WORDS = 1_000_000
STEP_CHARACTERS = 10_000
SETTINGS_BYTES = 16 << 20
