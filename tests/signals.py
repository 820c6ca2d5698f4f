"""Recordings built from the samples."""

from pathlib import Path

import av
import numpy as np
import soundfile

import asr

RATE = 16_000
SAMPLES = Path(__file__).parent.parent / "samples"
EASY = ["silicon-valley", "weather", "library", "garden", "jane-visits"]  # tiny gets these right


def clip(name):
    return soundfile.read(SAMPLES / f"{name}.flac", dtype="float32")[0]


def said(*names):
    return " ".join((SAMPLES / f"{name}.txt").read_text(encoding="utf-8").strip() for name in names)


def silence(seconds):
    return np.zeros(round(seconds * RATE), np.float32)


def noise(seconds, level):
    return np.random.default_rng(0).normal(0, level, round(seconds * RATE)).astype(np.float32)


def music(seconds):
    """Plucked chords."""
    time = np.arange(RATE // 2) / RATE
    pitches = 220 * 2 ** (np.random.default_rng(0).integers(0, 13, (round(2 * seconds), 3)) / 12)
    notes = [
        sum(np.sin(2 * np.pi * pitch * n * time) / n for pitch in chord for n in (1, 2, 3))
        for chord in pitches
    ]
    return np.concatenate([0.08 * note * np.exp(-4 * time) for note in notes]).astype(np.float32)


def errors(reference, hypothesis):
    return asr.score([reference], [hypothesis], language="en").counts.errors


def save(path, samples, codec=None, rate=RATE):
    """Write [samples] or [samples, channels], compressed where a codec is named."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if codec is None:
        soundfile.write(path, samples, rate, "FLOAT" if path.suffix == ".wav" else None)
        return path
    if codec == "mp3":  # PyAV 19 leaves the encoder's delay out of the header
        soundfile.write(path, samples, rate, bitrate_mode="CONSTANT", compression_level=0.7)
        return path
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, layout="mono")
        for first in range(0, len(samples), rate):
            frame = av.AudioFrame.from_ndarray(samples[None, first : first + rate], "flt", "mono")
            frame.sample_rate, frame.pts = rate, first
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path
