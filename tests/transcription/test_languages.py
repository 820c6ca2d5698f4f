"""A language for each stretch of speech, and the model that goes with it."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.audio.reading import read_samples
from asr.models.auto import AutoChoice
from asr.models.precision import Precision, choose_precision
from asr.transcription.languages import (
    group_by_language,
    in_context,
    is_certain,
    likeliest,
    log_probabilities,
    phrases,
)
from asr.transcription.options import Options
from asr.transcription.results import Stretch
from asr.transcription.routing import Router
from asr.transcription.workers import LocalWorkers
from tests.signals import clip, silence
from tests.transcription.scripted import speak


def stretch(weight=1.0, **probabilities):
    return Stretch(0, 1, {"en": 0, "de": 0, "cy": 0} | probabilities, weight)


ENGLISH = [stretch(en=0.98, de=0.02)] * 4


@pytest.mark.parametrize(
    ("own", "neighbours", "expected"),
    [
        (stretch(cy=0.9, en=0.1), ENGLISH, "en"),  # doubtful
        (stretch(0.2, de=0.999), ENGLISH, "en"),  # short
        (stretch(de=0.999, en=0.001), ENGLISH, "de"),
        (stretch(0.1, de=0.6, en=0.4), [], "de"),
        (stretch(de=0.6, en=0.4), [stretch(0, en=1)] * 3, "de"),  # those had no words
        (stretch(cy=0.5, de=0.3, en=0.01), [stretch(de=1), stretch(en=1)], "de"),
    ],
)
def test_a_stretch_follows_its_neighbours_unless_it_is_sure(own, neighbours, expected):
    assert likeliest(in_context(own, neighbours)) == expected


@given(st.floats(-12, -1), st.floats(0, 1))
def test_a_stretch_is_certain_just_if_no_neighbours_can_change_its_language(log_doubt, weight):
    own = stretch(weight, en=1 - np.exp(log_doubt), de=np.exp(log_doubt))
    assert is_certain(own) == (likeliest(in_context(own, [stretch(1e9, de=1)])) == "en")


@pytest.mark.parametrize(
    ("last", "expected"), [(stretch(en=1), ["en"]), (stretch(de=1), ["en", "cy", "en", "de"])]
)
def test_a_doubtful_phrase_stays_apart_only_where_the_language_changes(last, expected):
    parts = [*ENGLISH, stretch(cy=0.6, en=0.3), *ENGLISH, last]
    assert [likeliest(each.languages) for each in group_by_language(parts)] == expected


def test_a_short_phrase_goes_with_the_nearer_neighbour():
    _, window = speak("a a a a _ _ b _ _ _ _ c c c c")
    assert phrases(window) == [(0, 90), (90, 150)]


def common_voice(corpus, language, index):
    paths = sorted((corpus / "common-voice" / language / "clips").iterdir())
    return read_samples(asr.Source(paths[index]))


@pytest.mark.parametrize("pause", [0, 3])
def test_french_then_german_in_one_window(corpus, pause):
    parts = [common_voice(corpus, "fr", 0), silence(pause), common_voice(corpus, "de", 0)]
    recognizer = asr.load("base")
    segments = recognizer.transcribe(np.concatenate(parts)).segments
    for part, language in (parts[0], "fr"), (parts[2], "de"):
        text = " ".join(each.text for each in segments if each.language == language)
        assert asr.score([recognizer.transcribe(part).text], [text]).cer < 0.15


def test_a_list_of_languages_limits_detection(tiny):
    assert tiny.transcribe(clip("weather"), language="German, nld").language in ("de", "nl")
    assert tiny.transcribe(clip("weather"), language=["de", "English"]).language == "en"


def test_a_sources_language_is_understood_or_named(tiny):
    assert tiny.transcribe(asr.Source(clip("hello"), language="deu")).language == "de"
    assert "Blorvish" in tiny.transcribe(asr.Source(clip("hello"), language="Blorvish")).warnings[0]
    assert not tiny.transcribe(asr.Source(clip("hello"), language="N/A")).warnings


def test_a_conversation_in_one_language_does_not_flicker(tiny, corpus):
    source = asr.Source(corpus / "consultations" / "GAS0002.mp3", end=240)
    assert {segment.language for segment in tiny.transcribe(source).segments} == {"en"}


@pytest.mark.parametrize(
    ("gigabytes", "precision", "expected"),
    [
        (16, "int8", ["canary", "turbo", "small"]),
        (4, "int8", ["canary", "turbo", "small"]),
        (3.5, "int8", ["canary", "small", "small"]),
        (8, "float32", ["canary", "small", "small"]),
        (4, "float32", ["small", "small", "small"]),
        (1.8, "int8", ["base", "base", "base"]),
    ],
)
def test_a_machine_with_less_memory_gets_smaller_models(
    monkeypatch, gigabytes, precision, expected
):
    monkeypatch.setattr(Precision, "memory", lambda self: gigabytes * 1e9)
    choice = AutoChoice(Precision(choose_precision("cpu", None).device, precision))
    wanted = [("de", "transcribe"), ("hi", "transcribe"), ("hi", "translate")]
    assert [choice.model_for(*each) for each in wanted] == expected


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ({"en": 0.47, "ur": 0.34, "la": 0.19}, "main"),
        ({"hi": 0.4, "en": 0.3, "de": 0.3}, "other"),
        ({"en": 0.35, "hi": 0.33, "ur": 0.32}, "other"),
    ],
)
def test_doubtful_speech_goes_to_the_model_that_knows_every_language(probabilities, expected):
    def model_for(language, task):
        return "main" if language in ("en", "de") else "other"

    router = Router(Options(), model_for, list(probabilities), "tiny")
    assert router.decoding_job(log_probabilities(probabilities)).model == expected


@pytest.fixture
def loaded(monkeypatch):
    """The names of the models that are asked for. `tiny` stands in for each."""
    from asr.models.checkpoints import find_checkpoint

    names, load = [], LocalWorkers._load
    monkeypatch.setattr(Precision, "memory", lambda self: 32e9)
    monkeypatch.setattr(
        "asr.transcription.workers.find_checkpoint", lambda _: find_checkpoint("tiny")
    )
    monkeypatch.setattr(LocalWorkers, "_load", lambda s, name: names.append(name) or load(s, name))
    return names


@pytest.mark.parametrize(
    ("audio", "language", "expected"),
    [
        (clip("weather"), None, ["tiny", "canary"]),
        (clip("hello"), None, ["tiny", "canary"]),
        (clip("weather"), "en", ["canary"]),
        (clip("weather"), "en,fr", ["canary"]),
        (clip("weather"), "ja", ["turbo"]),
        (silence(3), None, []),
    ],
)
def test_auto_loads_only_the_models_that_a_run_needs(loaded, audio, language, expected):
    result = asr.load(device="cpu").transcribe(audio, language=language)
    assert loaded == expected
    assert result.model == (expected or ["auto"])[-1]


def test_auto_gives_each_stretch_the_model_for_its_language(loaded, corpus):
    parts = [common_voice(corpus, language, 1) for language in ("de", "zh-CN")]
    results = list(asr.load(device="cpu").transcribe_many([*parts, np.concatenate(parts)]))
    assert [sorted(each.model.split("+")) for each in results] == [
        ["canary"],
        ["turbo"],
        ["canary", "turbo"],
    ]


def test_the_default_writes_each_language_of_a_recording(large_models, corpus):
    parts = [common_voice(corpus, language, 2) for language in ("fr", "de", "zh-CN", "ru")]
    with asr.load() as recognizer:
        result = recognizer.transcribe(np.concatenate(parts))
        translated = recognizer.transcribe(clip("jane-visite"), task="translate")
    assert list(dict.fromkeys(each.language for each in result.segments)) == [
        "fr",
        "de",
        "zh",
        "ru",
    ]
    assert "Africa in September" in translated.text
    assert translated.model == "canary"
