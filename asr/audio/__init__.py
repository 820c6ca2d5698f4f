"""Reading audio, log-mel features and speech detection."""

SAMPLE_RATE = 16_000  # hertz; all audio inside the package is mono float32 at this rate


def clock(seconds: float) -> str:
    """A time for messages, such as 1:02:03.4."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def spoken_length(seconds: float) -> str:
    """An amount of audio in the unit that suits it, such as 42 seconds or 5.4 hours."""
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 7200 else f"{seconds / 3600:,.1f} hours"
