"""Audio on which transcription tools are known to invent text, lose speech or drift in time."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

import asr
from asr.audio.reading import read_samples
from asr.audio.source import Source
from asr.errors import UsageError
from asr.transcripts.subtitles import make_cues
from tests.signals import EASY, RATE, clip, errors, music, noise, said, save, silence

S, TEXT = clip("weather"), said("weather")


def join(*parts):
    return np.concatenate(parts)


def read(path):
    return read_samples(Source(path))


@pytest.mark.parametrize("samples", [silence(30), noise(30, 1e-3), noise(9, 0.2), music(20)])
def test_no_speech_gives_no_text(tiny, samples):
    result = tiny.transcribe(samples)
    assert (result.text, result.segments, result.language) == ("", (), None)


def test_corpus_noise_and_music_give_no_text(tiny, corpus):
    results = list(tiny.transcribe_many(sorted((corpus / "non-speech").glob("*.ogg"))))
    assert [result.text for result in results] == [""] * 18


def test_speech_between_music_and_noise_keeps_its_time(tiny):
    result = tiny.transcribe(join(music(12), S, noise(60, 0.05), clip("library")))
    assert errors(said("weather", "library"), result.text) == 0
    starts = [segment.start for segment in result.segments]
    assert starts == pytest.approx([12, 72 + len(S) / RATE], abs=0.3)


@pytest.mark.parametrize("times", [5, 16])
def test_a_word_said_many_times_is_kept(times):
    recording = join(*[clip("hello"), silence(0.5)] * times)
    result = asr.load("base").transcribe(recording, language="en")  # tiny can't count
    assert re.findall(r"\w+", result.text.lower()) == ["hello"] * times


def test_a_sentence_said_six_times_is_kept(tiny):
    result = tiny.transcribe(join(*[clip("jane-visits"), silence(0.3)] * 6))
    assert errors(said(*["jane-visits"] * 6), result.text) <= 1


def test_unintelligible_speech_gives_no_loop(corpus):
    paths = sorted((corpus / "speechocean762").rglob("09617*"))
    results = list(asr.load("base").transcribe_many(paths, language="en"))
    assert len(results) == 2
    for result in results:  # eight and nine words are said
        words = result.text.lower().split()
        assert len(words) < 20
        assert max(Counter(pairwise(words)).values(), default=0) < 3


def test_one_short_word(tiny):
    assert errors("hello", tiny.transcribe(clip("hello"), language="en").text) == 0


@pytest.mark.parametrize("pause", [1.5, 4])
def test_sentences_with_long_pauses_each_appear_once(tiny, pause):
    result = tiny.transcribe(join(*(join(clip(name), silence(pause)) for name in EASY)))
    assert errors(said(*EASY), result.text) <= 1


def test_seventy_seconds_of_sentences_at_every_shift(tiny):
    names = [EASY[index % 5] for index in range(18)]
    speech = join(*(join(clip(name), silence(0.2)) for name in names))
    recordings = [join(silence(shift), speech) for shift in (0, 1.3, 2.9, 5)]
    for result in tiny.transcribe_many(recordings):
        assert errors(said(*names), result.text) <= 3


def test_soft_speech_is_kept(tiny):
    soft = clip("library") * 10 ** (-35 / 20)
    assert errors(said("weather", "library"), tiny.transcribe(join(S, soft)).text) <= 1
    assert errors(TEXT, tiny.transcribe(S * 1e-3).text) == 0


def test_detection_can_be_turned_off(tiny):
    options = tiny.check(speech_detection=False)
    windows = [event for _, event in tiny.decode([asr.Source(join(silence(9), S))], options)]
    assert windows[0].start == 0


def test_channels_are_mixed_or_labelled(tiny, tmp_path):
    other, rest = clip("library"), silence(len(S) / RATE + 1)
    left, right = join(rest, other), join(S, silence(1), other * 0)
    path = save(tmp_path / "call.wav", np.stack([left, right], 1))
    assert errors(said("weather", "library"), tiny.transcribe(path).text) == 0
    labelled = tiny.transcribe(path, channels=["Agent", "Caller"])
    assert [segment.channel for segment in labelled.segments] == ["Caller", "Agent"]
    assert errors(said("weather", "library"), labelled.text) == 0
    with pytest.raises(asr.AsrError, match="2 channels"):
        tiny.transcribe(path, channels=["Agent"])


def test_cues_start_with_speech_and_span_no_gap(tiny):
    cues = make_cues(tiny.transcribe(join(silence(9), S, silence(20), S)))
    gap = 9 + len(S) / RATE + 10
    assert cues[0].start == pytest.approx(9, abs=0.2)
    assert all(cue.end < gap - 9 or cue.start > gap + 9.7 for cue in cues)


@pytest.mark.parametrize(("name", "codec"), [("a.wav", None), ("a.mp3", "mp3")])
def test_times_do_not_drift_over_ten_minutes(tiny, tmp_path, name, codec):
    path = save(tmp_path / name, np.tile(np.pad(S, (0, 47 * RATE - len(S))), 13), codec)
    starts = [segment.start for segment in tiny.transcribe(path).segments]
    assert starts == pytest.approx([47 * index for index in range(13)], abs=0.2)


def test_times_stay_in_order_inside_a_cut_recording(tiny):
    for result in tiny.transcribe_many([S[: int(s * RATE)] for s in (0.7, 1.234, 2.5, 3.01)]):
        words = [word for segment in result.segments for word in segment.words]
        times = [0, *(time for word in words for time in (word.start, word.end)), result.duration]
        assert words
        assert times == sorted(times)
        assert all(word.start < word.end for word in words)


def test_a_range_keeps_the_recordings_times(tiny):
    recording = join(clip("library"), silence(10), S, silence(3), clip("garden"))
    start = len(clip("library")) / RATE + 10
    result = tiny.transcribe(asr.Source(recording, start - 2, start + 6))
    assert errors(TEXT, result.text) == 0
    assert result.segments[0].start == pytest.approx(start, abs=0.2)


def test_language_is_detected_on_speech_and_for_each_file(tiny, corpus):
    def speech(language):
        paths = sorted((corpus / "common-voice" / language / "clips").iterdir())[:4]
        return join(*map(read, paths))

    recordings = [join(music(40), speech("de")), speech("ru"), S, speech("zh-CN")]
    results = list(tiny.transcribe_many(recordings))
    assert [result.language for result in results] == ["de", "ru", "en", "zh"]
    assert all(result.language_probability > 0.5 for result in results)
    assert len(results[3].segments[0].words) > 5  # a word for each character or two


def test_translation_is_english(tiny, corpus):
    path = corpus / "common-voice" / "de" / "clips" / "common_voice_de_20279970.mp3"
    assert "water" in tiny.transcribe(path, task="translate").text.lower()


def test_english_model_refuses_other_languages_and_translation():
    recognizer = asr.load("tiny.en")
    with pytest.raises(UsageError, match="no language 'de'"):
        recognizer.transcribe(S, language="de")
    with pytest.raises(UsageError, match="can't translate"):
        recognizer.transcribe(S, task="translate")
    assert errors(TEXT, recognizer.transcribe(S, language="en-GB").text) == 0


def test_a_file_alone_equals_it_in_a_batch_under_exact(tiny_exact):
    clips = [clip(name) for name in ("harbour", "hello", "journey")]
    together = [result.text for result in tiny_exact.transcribe_many(clips)]
    assert together == [tiny_exact.transcribe(each).text for each in clips]


def test_vocabulary_mends_its_terms_and_harms_no_others(tiny):
    clips = [clip(name) for name in EASY]
    syllables = [c + v for c in "bdfgklmnprstvz" for v in ("a", "el", "ir", "on")]
    irrelevant = [(a + b + "ith").title() for a in syllables for b in syllables[::6]][:500]
    texts = [
        [result.text for result in tiny.transcribe_many(clips, vocabulary=vocabulary)]
        for vocabulary in ((), ["", "  "], irrelevant)
    ]
    assert texts[0] == texts[1]
    assert errors(" ".join(texts[0]), " ".join(texts[2])) == 0
    assert "trawlers" not in tiny.transcribe(clip("harbour")).text
    assert "trawlers" in tiny.transcribe(clip("harbour"), vocabulary=["TRAWLERS"]).text


def test_n_best_is_distinct_and_ordered(tiny):
    for samples in (S, join(S, silence(3), clip("harbour"))):
        result = tiny.transcribe(samples, n_best=7)
        scores = [each.score for each in result.n_best]
        assert len({each.text for each in result.n_best}) == 7
        assert scores == sorted(scores, reverse=True)
        assert result.n_best[0].text == result.text
