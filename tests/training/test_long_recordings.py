"""Cutting a long recording whose reference has no times."""

from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

import asr
from asr.alignment.shares import decode_recording, window_audio
from asr.audio.reading import read_samples
from asr.training import validation
from asr.training.edges import Share, settle_edges
from asr.training.speech import LONGEST, cut
from tests.training.small_runs import (
    SAMPLES,
    reference,
    rnn_config,
    train,
    write_set,
)


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    """Synthetic sentences with pauses between them: the path, and the text of each."""
    clips = ["weather", "garden", "jane-visits", "hello"] * 4
    parts = [np.pad(read_samples(asr.Source(SAMPLES / f"{clip}.flac")), 8000) for clip in clips]
    path = tmp_path_factory.mktemp("long") / "long.wav"
    soundfile.write(path, np.concatenate(parts), 16000)
    return path, [reference(clip) for clip in clips]


def clips_of(path, text, recognizer):
    utterance = SimpleNamespace(id="long", reference=text, source=asr.Source(path))
    return list(cut(utterance, "en", lambda: recognizer))


def test_each_clip_has_the_words_that_are_said_in_it(recording, tiny):
    path, sentences = recording
    clips = clips_of(path, "\n".join(sentences), tiny)
    assert len(clips) > 1 and all(len(samples) <= LONGEST for _, samples in clips)
    assert "".join(clip.text for clip, _ in clips) == " " + " ".join(sentences)
    heard = [tiny.transcribe(samples, language="en").text for _, samples in clips]
    assert asr.score([clip.text for clip, _ in clips], heard).wer < 0.1
    assert not any(clip.problem for clip, _ in clips)


def test_only_the_clip_with_a_wrong_reference_is_left_out(recording, tiny):
    path, sentences = recording
    unsaid = "Nobody here ever said any of these eleven words out loud."
    clips = clips_of(path, " ".join([sentences[0], unsaid, *sentences[1:]]), tiny)
    assert [bool(clip.problem) for clip, _ in clips] == [True] + [False] * (len(clips) - 1)
    assert clips[0][0].name.startswith("long from 0:00:00")


@pytest.mark.parametrize("moved", [-2, 3])
def test_words_on_the_wrong_side_of_a_cut_are_put_back(tiny, moved):
    clips, options = ("weather", "garden"), tiny.check(language="en")
    words = " ".join(map(reference, clips)).split()
    at, shares = len(reference(clips[0]).split()) + moved, []
    for clip, wrong in zip(clips, (words[:at], words[at:]), strict=True):
        source = asr.Source(SAMPLES / f"{clip}.flac")
        decoded = decode_recording(tiny, source, options)
        [placed], [window] = decoded.place(reference(clip)), window_audio(source, decoded.windows)
        shares.append(Share(placed, window, " ".join(wrong)))
    shares[0].placed.unsure_end = shares[1].placed.unsure_start = True
    settled = list(settle_edges(shares, tiny, options))
    assert [share.reference for share in settled] == list(map(reference, clips))
    assert not any(share.placed.doubt for share in settled)


def test_a_run_takes_a_long_recording(recording, tmp_path, monkeypatch):
    monkeypatch.setattr(validation, "PLACING_MODEL", "tiny")
    path, sentences = recording
    data = write_set(tmp_path / "long.csv", [("long", path, " ".join(sentences), "")])
    history = train(rnn_config(tmp_path, epochs=1), {"data.train": data}).history
    assert history.steps > 1 and not history.left_out
