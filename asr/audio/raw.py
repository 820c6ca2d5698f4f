"""FFmpeg's names for the forms of raw PCM. Light to import."""

SAMPLE_FORMATS = ("s16le", "s16be", "s24le", "s32le", "f32le", "f64le", "u8", "mulaw", "alaw")


def raw_options(sample_format: str, rate: int, channels: int = 1) -> dict[str, str]:
    """Those with which FFmpeg reads raw PCM, and doesn't read ahead."""
    layout = {"sample_rate": str(rate), "ch_layout": f"{channels} channels"}
    return {"format": sample_format, **layout, "max_probe_packets": "1", "analyzeduration": "1"}
