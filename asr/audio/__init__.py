"""Reading audio, log-mel features and speech detection."""

SAMPLE_RATE = 16_000  # hertz; all audio inside the package is mono float32 at this rate
