"""Configs that learn a few synthetic clips by heart in seconds."""

import csv
from pathlib import Path

import asr

SAMPLES = Path(__file__).parents[2] / "samples"
# Seconds. A model that knows a text by heart needn't attend along the audio, and transcription
# would take that for skipped speech and cut the window again, which it doesn't do under 2 s.
ENDS = {"jane-visits": 1.95, "hello": 1.95, "silicon-valley": 1.6}
UNAUGMENTED = {"speeds": [1.0], "band_masks": 0, "time_masks_per_second": 0}


def train(config, changes=None, **listeners):
    return asr.train(config, changes, device="cpu", threads=1, **listeners)


def stop_after(epochs):
    def progress(stage, done, total):
        if stage == "Training" and done >= epochs:
            raise KeyboardInterrupt

    return progress


def reference(clip):
    return (SAMPLES / f"{clip}.txt").read_text(encoding="utf-8").strip()


SPOKEN = {clip: reference(clip) for clip in ENDS} | {
    "silicon-valley": "I am building an AI system."
}


def write_set(path, rows, last="speaker"):
    """Rows of (id, audio, text, and the column `last`)."""
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "path", "text", last), *rows])
    return str(path)


def _data(folder, texts):
    """The held-out set is a copy of the training set, so learning by heart shows in its WER."""
    rows = [(clip, SAMPLES / f"{clip}.flac", text, ENDS[clip]) for clip, text in texts.items()]
    for clip, path, *_ in rows:
        (folder / f"{clip}.flac").write_bytes(path.read_bytes())
    copies = [(clip, f"{clip}.flac", text, ENDS[clip]) for clip, text in texts.items()]
    return {
        "train": write_set(folder / "spoken.csv", rows, "end"),
        "held_out": write_set(folder / "copies.csv", copies, "end"),
        "language": "en",
    }


def rnn_config(folder, epochs=120):
    return {
        "output": str(folder / "run"),
        "data": _data(folder, SPOKEN),
        "rnn": {"channels": [8, 8], "width": 64, "layers": 1, "decoder_width": 48, "dropout": 0.0},
        "training": {"epochs": epochs, "learning_rate": 1e-2},
        "augmentation": UNAUGMENTED,
        "validation": {"every": 1000, "normalizer": "none"},
    }


# Not what the clips say, so that the pretrained model can't know it.
TAUGHT = {"jane-visits": "Jayne visits Afrika in month nine", "hello": "affirmative"}


def whisper_config(folder, epochs=6):
    freeze = ["model.encoder.conv*", "model.encoder.layers.[0-2].*", "*.embed_tokens.*"]
    return {
        "output": str(folder / "run"),
        "data": _data(folder, TAUGHT),
        "whisper": {"model": "tiny", "freeze": freeze},
        "training": {"epochs": epochs, "learning_rate": 3e-4},
        "augmentation": UNAUGMENTED,
        "validation": {"every": 100, "normalizer": "none", "beam_size": 1},
    }


def canary_config(folder, model, epochs=60):
    return {
        "output": str(folder / "run"),
        "data": _data(folder, {"jane-visits": SPOKEN["jane-visits"]}),
        "canary": {"model": str(model)},
        "training": {"epochs": epochs, "learning_rate": 1e-2},
        "validation": {"every": 30, "normalizer": "none", "beam_size": 1},
    }
