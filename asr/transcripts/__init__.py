"""The transcript type, its writers and its subtitles. Nothing here imports torch."""
