import json

import numpy as np
import pytest
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from asr.text.normalizers import get_normalizer
from tests.signals import RATE, clip, said, silence


def verdicts(diagnosis):
    return [(e.hypothesis, e.fault, e.margin) for each in diagnosis.utterances for e in each.errors]


@pytest.fixture(scope="module")
def real_speech(corpus):
    return asr.read_test_set(corpus / "librispeech" / "test-other", limit=20)


def test_case_and_punctuation_of_the_reference_change_nothing(tiny):
    reference = said("harbour")
    found = [
        verdicts(asr.diagnose_audio(tiny, clip("harbour"), text))
        for text in (reference, reference.upper().strip("."), reference.lower())
    ]
    assert found[0]
    assert found[0] == found[1] == found[2]


def test_forced_hypothesis_has_its_search_score_and_noise_is_marked(tiny, monkeypatch):
    def diagnosed():
        return asr.diagnose_audio(tiny, clip("harbour"), said("harbour")).utterances[0]

    searched = tiny.transcribe(clip("harbour")).n_best[0]
    assert diagnosed().hypothesis_score == pytest.approx(searched.score, abs=0.02)
    assert not all(error.close for error in diagnosed().errors)
    monkeypatch.setattr("asr.diagnosis.study._NOISE", 99)
    monkeypatch.setattr("asr.diagnosis.study._FLOAT32_NOISE", 99)
    assert all(error.close for error in diagnosed().errors)


def test_search_faults_fall_with_width_and_their_cures_are_real(tiny, real_speech):
    narrow, wide = (asr.diagnose(tiny, real_speech, beam_size=width) for width in (1, 10))
    assert narrow.summary["search"] > wide.summary["search"]
    assert narrow.summary["unscored"] == 0
    assert narrow.evaluation.wer == asr.evaluate(tiny, real_speech, beam_size=1).wer
    normalize, mended = get_normalizer("default", "en"), 0
    for utterance, diagnosed in zip(real_speech.utterances, narrow.utterances, strict=True):
        assert normalize(diagnosed.scored_reference) == normalize(utterance.reference)
        for error in diagnosed.errors:
            if error.fault == "search":
                assert error.fall.rule == "width"
                assert error.fall.rank > 1
                assert (error.mended_at_width is None) == (error.wins_instead is not None)
                mended += error.mended_at_width is not None
    assert mended


def test_a_vocabulary_is_part_of_the_diagnosed_objective(tiny):
    arguments = tiny, clip("harbour"), said("harbour")
    before, after = (asr.diagnose_audio(*arguments, vocabulary=v) for v in ([], ["trawlers"]))
    missed = [[error.reference for error in d.utterances[0].errors] for d in (before, after)]
    assert "trawlers" in missed[0]
    assert "trawlers" not in missed[1]
    assert any(token.bonus > 0 for token in after.utterances[0].windows[0].reference.tokens)


def test_a_given_hypothesis_is_compared_either_way(tiny):
    wrong, right = "I am building an A Eye system in Silly con Valley.", said("silicon-valley")
    diagnosis = asr.diagnose_audio(tiny, clip("silicon-valley"), right, wrong)
    assert diagnosis.given_hypothesis
    assert diagnosis.evaluation.utterances[0].hypothesis == wrong
    assert [(e.reference, e.fault) for e in diagnosis.utterances[0].errors] == [
        ("AI", "search"),
        ("Silicon", "search"),
    ]
    assert asr.diagnose_audio(tiny, clip("silicon-valley"), wrong, right).summary["model"] == 2


def test_long_audio_is_diagnosed_window_by_window(tiny, monkeypatch):
    monkeypatch.setattr("asr.diagnosis.transcribing._WINDOWS_IN_MEMORY", 1)
    names = ["weather", "library", *["silicon-valley", "jane-visits"] * 3, "garden"]
    recording = np.concatenate([part for name in names for part in (clip(name), silence(10))])
    reference = said(*names).replace("heavy", "light").replace("beans", "bees")
    [utterance] = asr.diagnose_audio(tiny, recording, reference).utterances
    assert [(e.hypothesis.strip(","), e.fault, e.window) for e in utterance.errors] == [
        ("heavy", "model", 0),
        ("beans", "model", 1),
    ]
    garden = sum(len(clip(name)) / RATE + 10 for name in names[:-1])
    assert garden < utterance.errors[1].start < utterance.errors[1].end < garden + 3


def test_speech_outside_every_window_is_unscored(tiny):
    recording = np.concatenate([clip("weather"), silence(10)])
    for samples in (recording, silence(5)):
        [utterance] = asr.diagnose_audio(tiny, samples, said("weather", "library")).utterances
        [error] = utterance.errors
        assert (utterance.fault, error.fault) == ("unscored", "unscored")
        assert ("window" in error.reason, error.cause) == (True, "window")


@pytest.mark.parametrize("extra", ["at 10:30", "(today)", "<|endoftext|>", '"and/or"'])
def test_masked_symbols_get_another_spelling(tiny, extra):
    diagnosis = asr.diagnose_audio(
        tiny, clip("jane-visits"), f"Jane visits Africa {extra} in September"
    )
    assert diagnosis.summary == {"search": 0, "model": 1, "unscored": 0}


@pytest.mark.parametrize("language", ["de", "ru", "zh-CN"])
def test_other_languages_are_scored(tiny, corpus, language):
    diagnosis = asr.diagnose(tiny, asr.read_test_set(corpus / "common-voice" / language, limit=5))
    assert diagnosis.summary["model"] > 0
    assert diagnosis.summary["unscored"] == 0


def test_translation_is_scored_under_its_own_prompt(tiny, corpus):
    path = corpus / "common-voice" / "de" / "clips" / "common_voice_de_20279970.mp3"
    reference = "The water is drained from the gondolas after each round."
    translated, transcribed = (
        asr.diagnose_audio(tiny, path, reference, task=task).utterances[0]
        for task in ("translate", "transcribe")
    )
    assert translated.reference_score > transcribed.reference_score


def test_tune_agrees_with_diagnose_and_encodes_once(tiny, real_speech, monkeypatch):
    expected = asr.diagnose(tiny, real_speech, beam_size=1)
    windows, encode = [], tiny.engine.model.encode
    monkeypatch.setattr(tiny.engine.model, "encode", lambda w: windows.extend(w) or encode(w))
    tuning = asr.tune(tiny, real_speech, beam_sizes=[1, 5], alphas=[0, 0.7])
    [greedy] = [each for each in tuning.trials if (each.beam_size, each.alpha) == (1, 0.7)]
    assert len(windows) < 30
    assert greedy.wer == pytest.approx(expected.evaluation.wer, abs=0.01)
    assert abs(greedy.search_faults - expected.summary["search"]) <= 1
    assert tuning.recommended.within_noise
    assert tuning.best.errors == min(each.errors for each in tuning.trials)


def test_commands_print_reports_and_json(tiny, samples, monkeypatch):
    monkeypatch.setattr("asr.transcription.recognizer.load", lambda **_: tiny)

    def run(*arguments):
        return CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)

    result = json.loads(run("diagnose", samples, "--limit=3", "--json=-").stdout)
    found = [error for each in result["utterances"] for error in each["errors"]]
    assert sum(result["summary"].values()) == len(found) > 0
    assert {"reference", "hypothesis", "fault", "margin", "start", "end"} <= set(found[0])
    keys = {"id", "fault", "scored_reference", "reference_score", "hypothesis_score"}
    assert keys <= set(result["utterances"][0])
    assert "[red]" in run("diagnose", samples / "hello.flac", "--reference=[red] no").stdout
    assert run("diagnose", samples / "hello.flac").exit_code == 2
    mistyped = run("diagnose", samples / "hello.flac", "--reference", samples / "helo.txt")
    assert (mistyped.exit_code, "no such file" in mistyped.stderr) == (2, True)
    assert "Use --beam-size" in run("tune", samples, "--limit=2", "--beam-sizes=1,2").stdout
    assert run("tune", samples, "--beam-sizes=0").exit_code == 2
