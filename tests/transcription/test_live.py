"""`Recognizer.listen`, with a real model."""

import io
import queue
import threading

import numpy as np
import pytest
import soxr

import asr
from asr.audio import feed
from asr.transcription import live
from tests.signals import RATE, SAMPLES, clip, errors, said, silence

PATIENCE = 300  # seconds; only a test that hangs waits so long


def next_of(captions, kind):
    while (caption := captions.get(timeout=PATIENCE)).type != kind:
        pass
    return caption


def test_captions_come_while_the_audio_is_open(tiny, monkeypatch):
    monkeypatch.setattr(live, "_BEHIND", PATIENCE)
    monkeypatch.setattr(feed, "_STALL_SECONDS", PATIENCE)
    first, second = (
        (soxr.resample(clip(name), RATE, 44100) * 30000).astype(np.int16)
        for name in ("weather", "library")
    )
    captions = queue.Queue()
    with tiny.listen(sample_rate=44100, on_caption=captions.put) as listener:
        listener.push(first[:88200])
        assert next_of(captions, "partial").text.split()[:2] == said("weather").split()[:2]
        listener.push(np.concatenate([first[88200:], np.zeros(88200, np.int16)]))
        assert next_of(captions, "final").language == "en"
        for piece in np.array_split(second, 300):
            listener.push(piece)
    assert errors(said("weather", "library"), listener.transcript.text) == 0
    assert listener.transcript.duration == pytest.approx(
        (len(first) + len(second)) / 44100 + 2, 1e-3
    )
    with pytest.raises(asr.UsageError, match="closed"):
        listener.push(second)


def test_a_source_that_stalls_gets_its_text(tiny, monkeypatch):
    monkeypatch.setattr(feed, "_LONGEST_BURST", 0)
    monkeypatch.setattr(feed, "_STALL_SECONDS", 0.1)
    captions = queue.Queue()
    with tiny.listen(on_caption=captions.put, language="en") as listener:
        listener.push(clip("weather")[: 2 * RATE])
        assert next_of(captions, "final").text.split()[:2] == said("weather").split()[:2]


def test_falling_behind_costs_partials_but_no_speech(tiny, monkeypatch):
    monkeypatch.setattr(feed.Feed, "lag", 10.0)
    names, captions, notes = ["weather", "library", "garden"], queue.Queue(), queue.Queue()
    samples = np.concatenate([clip(name) for name in names])
    with tiny.listen(on_caption=captions.put, on_note=notes.put, language="en") as listener:
        listener.push(samples[: 2 * RATE])
        assert "falling behind" in notes.get(timeout=PATIENCE)
        listener.push(samples[2 * RATE :])
    assert {caption.type for caption in captions.queue} == {"final"}
    assert errors(said(*names), listener.transcript.text) == 0
    assert notes.empty()


def test_a_stream_that_has_ended_gives_the_text_of_transcribe(tiny):
    stream = asr.Stream(io.BytesIO((SAMPLES / "garden.flac").read_bytes()))
    while not stream.ended:
        threading.Event().wait(0.01)
    with tiny.listen(stream) as listener:
        assert listener.wait(PATIENCE)
    assert listener.transcript.segments == tiny.transcribe(SAMPLES / "garden.flac").segments


def test_silence_gives_no_text(tiny):
    captions = []
    with tiny.listen(on_caption=captions.append) as listener:
        listener.push(silence(60), wait=True)
    assert (captions, listener.transcript.text, listener.transcript.duration) == ([], "", 60)


def test_closing_without_finishing_keeps_the_last_partial_and_names_the_rest(tiny, monkeypatch):
    monkeypatch.setattr(live, "_BEHIND", PATIENCE)
    monkeypatch.setattr(feed, "_STALL_SECONDS", PATIENCE)
    captions = queue.Queue()
    listener = tiny.listen(on_caption=captions.put, language="en")
    listener.push(clip("weather")[: 2 * RATE])
    partial = next_of(captions, "partial")
    listener.push(clip("weather")[2 * RATE :][: RATE // 5])
    transcript = listener.close(finish=False)
    assert transcript.text == partial.text == next_of(captions, "final").text
    assert transcript.warnings == ("the audio from 0:00:02.0 to 0:00:02.2 was not transcribed",)


def test_an_error_in_the_callback_is_raised_and_the_text_is_kept(tiny):
    listener = tiny.listen(on_caption=lambda caption: 1 / 0, language="en")
    listener.push(np.concatenate([clip("weather"), silence(2)]))
    with pytest.raises(ZeroDivisionError):
        listener.close()
    assert errors(said("weather"), listener.transcript.text) == 0


def test_wrong_arguments_are_refused(tiny):
    for arguments in ({"n_best": 2}, {"sample_rate": 16}, {"audio": "a.wav"}):
        with pytest.raises(asr.UsageError):
            tiny.listen(**arguments)


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_a_buffer_of_raw_pcm_is_not_taken_for_samples(tiny, kind):
    with tiny.listen() as listener, pytest.raises(asr.UsageError, match="int16"):
        listener.push(kind(bytes(3200)))
