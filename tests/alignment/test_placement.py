from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.alignment.placement import place, written_text
from asr.alignment.shares import decode_recording, window_audio
from asr.audio.reading import AudioStream
from asr.audio.source import Source
from asr.text.normalizers import get_normalizer
from asr.transcription.results import DecodedWindow, Problem
from asr.transcription.segmenter import find_windows
from tests.transcription.scripted import decoded

WORDS = st.sampled_from(["red", "Green,", "blue.", "um", "ten", "10", "—", "[laughs]"])


def placed(reference, *texts):
    windows = [
        decoded(text, 10.0 * n) if isinstance(text, str) else text for n, text in enumerate(texts)
    ]
    texts = list(map(written_text, windows))
    return place(reference, windows, texts, get_normalizer("default", "en"), (0, 100))


def test_each_window_gets_its_words_as_the_reference_writes_them():
    shares = placed(
        "We met Dr. Ng at 10:30, in the HALL. She { was / is } late again.",
        "we met doctor Young at ten thirty in the hall",
        "she is late again",
    )
    assert [each.reference for each in shares] == [
        "We met Dr. Ng at 10:30, in the HALL.",
        "She is late again.",
    ]
    assert [each.doubt for each in shares] == [None, None]


@pytest.mark.parametrize("between", ["well", "um", "so well then"])
def test_words_that_were_missed_at_a_cut_put_both_its_windows_in_doubt(between):
    texts = "the cat sat on the old red mat", "a dog lay by the big front door", "it rained all day"
    shares = placed(f"{texts[0]} {between} {texts[1]} {texts[2]}", *texts)
    assert [bool(each.doubt) for each in shares] == [True, True, False]


def test_a_passage_that_was_not_said_puts_its_window_in_doubt():
    said = "the cat sat on the old red mat while a dog lay by the big front door"
    reference = said.replace("while", "and nobody knew why that should be while")
    assert placed(reference, said)[0].doubt
    assert placed(said, reference)[0].doubt


def test_missing_words_go_to_speech_for_which_no_words_were_found():
    wordless = DecodedWindow(10, 14, 4, problems=(Problem("no words", 10, 14),))
    shares = placed("good morning la la la good night", "good morning", wordless, "good night")
    assert [each.reference for each in shares] == ["good morning", "la la la", "good night"]
    assert shares[1].times(shares[1].edits[0]) == (10, 14)


@given(st.lists(WORDS), st.lists(st.lists(WORDS, max_size=6), min_size=1, max_size=4))
def test_every_word_goes_to_one_window_in_order(reference, texts):
    windows = [" ".join(each) or DecodedWindow(0, 1, 1) for each in texts]
    shares = placed(" ".join(reference), *windows)
    assert " ".join(each.reference for each in shares).split() == reference


@pytest.mark.parametrize("start", [0.0, 1.234])
def test_the_audio_of_a_window_is_what_the_model_was_given(samples, tiny, start):
    speech = np.concatenate([b.samples for b in AudioStream(Source(samples / "garden.flac"))])
    audio = np.concatenate([speech, np.zeros(80_000, np.float32)] * 4 + [speech[:30_001]])
    source = Source(audio, start)
    given = list(find_windows(AudioStream(source), 12, start))
    assert len(given) > 1 and any(DecodedWindow.blank(each).pauses for each in given)
    for wanted in (given, given[-1:]):
        again = window_audio(source, map(DecodedWindow.blank, wanted))
        for own, other in zip(wanted, again, strict=True):
            assert np.array_equal(own.samples, other.samples)
            assert np.array_equal(own.frames, other.frames)
    short = replace(source, end=start + 4)
    recording = decode_recording(tiny, short, tiny.check(language="en"))
    [share] = recording.place(recording.transcript.text.upper())
    assert share.reference == recording.transcript.text.upper() and not share.doubt
