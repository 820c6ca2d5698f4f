"""FFmpeg's names for the forms of raw PCM. Light to import."""

SAMPLE_FORMATS = ("s16le", "s16be", "s24le", "s32le", "f32le", "f64le", "u8", "mulaw", "alaw")
