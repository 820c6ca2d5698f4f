import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from asr.datasets.test_sets import TestSet, Utterance
from asr.diagnosis.cures import measured_cure
from asr.diagnosis.other_models import stronger_model
from asr.diagnosis.vocabulary import held_out_vocabularies, write_vocabulary
from asr.files import read_text
from asr.reports.conclusion import conclusion
from asr.text.terms import read_terms
from tests.signals import RATE, clip, said


def a_test_set(*pairs):
    utterances = tuple(
        Utterance(id=str(n), reference=text, source=source)
        for n, (source, text) in enumerate(pairs)
    )
    return TestSet(Path("set"), "made up", utterances, len(utterances))


def copies(name, count):
    return [(asr.Source(clip(name).copy()), said(name)) for _ in range(count)]


def test_a_vocabulary_is_earned_on_other_recordings(tiny):
    test_set = a_test_set(*copies("pharmacy", 8), *copies("harbour", 1))
    diagnosis = asr.diagnose(tiny, test_set, language="en")
    best = diagnosis.cures[0]
    assert (best.kind, best.recommended, best.share_tried) == ("vocabulary", True, 1)
    assert not any(cure.recommended for cure in diagnosis.cures[1:])
    terms = read_terms(read_text(Path(best.flags[1])))
    assert {"naproxen", "trawlers"} <= set(terms) <= set(said("pharmacy", "harbour").split())
    assert "the" not in terms
    # Only one recording has the trawlers, so no credit is taken for them.
    fair = asr.evaluate(tiny, test_set, language="en", vocabulary=["naproxen"])
    seen = asr.evaluate(tiny, test_set, language="en", vocabulary=terms)
    assert seen.wer < best.wer == fair.wer < diagnosis.evaluation.wer
    assert shlex.split(conclusion(diagnosis).command)[-2:] == list(best.flags)


def test_parts_of_one_file_are_one_recording():
    parts = [(asr.Source("a.wav", start=n, end=n + 1), "") for n in range(2)]
    assert held_out_vocabularies(a_test_set(*parts).utterances, [["x"], []], ["x"]) is None
    utterances = a_test_set(*parts, (asr.Source("b.wav"), "")).utterances
    lists = held_out_vocabularies(utterances, [["X"], [], ["y"]], ["x", "y"])
    assert lists == [("y",), ("y",), ("x",)]


def test_an_edited_vocabulary_is_never_replaced():
    terms = ["naproxen", "Smith, Jones"]
    first = write_vocabulary(terms)
    assert write_vocabulary(terms) == first
    first.write_text("my own\n")
    second = write_vocabulary(terms)
    assert (first.read_text(), read_terms(second.read_text())) == ("my own\n", terms)


@pytest.mark.parametrize(
    ("fixed", "share", "recommended"), [(12, 1, True), (2, 1, False), (12, 0.5, False)]
)
def test_only_a_clear_gain_on_all_of_the_speech_is_recommended(fixed, share, recommended):
    references = ["a cat sat"] * 20
    before = asr.score(references, ["a hat sat"] * 20)
    after = asr.score(references, references[:fixed] + ["a hat sat"] * (20 - fixed))
    cure = measured_cure(before, after, "width", ["--beam-size", "10"], 2, share)
    assert (cure.recommended, cure.wer) == (recommended, pytest.approx((20 - fixed) / 60))
    assert not measured_cure(after, before, "width", [], 2).recommended


@pytest.mark.parametrize(
    ("model", "task", "language", "expected"),
    [
        ("base", "transcribe", "en", "parakeet"),
        ("parakeet", "transcribe", "en", "canary"),
        ("small", "transcribe", "de", "canary"),
        ("small", "transcribe", "ja", "turbo"),
        ("large-v3-turbo", "transcribe", "ja", "large-v3"),
        ("canary", "translate", "de", None),
    ],
)
def test_the_model_to_try_can_do_the_job(model, task, language, expected):
    scores = asr.score(["a"], ["a"])
    scores = replace(scores, task=task, settings={"model": model, "checkpoint": None})
    assert stronger_model([scores], [language]) == expected


def test_a_cut_inside_a_word_is_the_windows_fault(tiny):
    audio = clip("weather")
    words = [word for segment in tiny.transcribe(audio).segments for word in segment.words]
    middle = (words[-1].start + words[-1].end) / 2 - 0.15
    sources = asr.Source(audio, end=middle), asr.Source(audio[: int(middle * RATE)])
    diagnosis = asr.diagnose(tiny, a_test_set(*((each, said("weather")) for each in sources)))
    assert [[e.cause for e in each.errors] for each in diagnosis.utterances] == [["window"]] * 2


@pytest.mark.parametrize("normalizer", ["default", "none"])
def test_errors_are_counted_as_evaluate_counts_them(tiny, monkeypatch, normalizer):
    names = ["weather", "harbour", "pharmacy"]
    monkeypatch.setattr(tiny.engine.model, "longest_window", 5.0)  # cuts fall inside sentences
    audio = asr.Source(np.concatenate([clip(name) for name in names]))
    test_set = a_test_set((audio, said(*names)))
    diagnosis = asr.diagnose(tiny, test_set, normalizer=normalizer, language="en")
    expected = asr.evaluate(tiny, test_set, normalizer=normalizer, language="en")
    assert diagnosis.evaluation.counts == expected.counts
    assert sum(each.word_errors for each in diagnosis.ranked_causes) == expected.counts.errors
    assert diagnosis.summary["unscored"] == 0


def test_the_command_tries_a_model_and_lists_a_doubtful_reference(tiny, samples, tmp_path):
    for name in ("library", "pharmacy"):
        shutil.copy(samples / f"{name}.flac", tmp_path)
        (tmp_path / f"{name}.txt").write_text(said(name).replace("before", "befroe"))
    result = tmp_path / "out" / "result.json"
    arguments = [str(tmp_path), "--model", "tiny", "--device", "cpu"]
    output = CliRunner().invoke(
        cli,
        ["diagnose", *arguments, "--try", "tiny", "--json", str(result)],
        catch_exceptions=False,
    )
    assert output.stdout.startswith("Of 3 word errors")
    assert shlex.join(["asr", "diagnose", *arguments, "--try", "parakeet"]) in output.stdout
    found = json.loads(result.read_text())
    assert found["model"] == "tiny"
    assert [each["reference"] for each in found["doubtful_references"]] == ["befroe"]
    assert (found["causes"]["reference"], found["causes"]["term"]) == (1, 1)
    assert [each["word"] for each in found["unknown_words"]] == ["naproxen"]
    cures = {cure["flags"][0]: cure for cure in found["cures"]}
    assert cures.keys() == {"--model", "--beam-size", "--exact", "--vocabulary"}
    assert cures["--model"]["wer"] == found["wer"] == asr.score(tmp_path, result).wer
    assert cures["--exact"]["cost"] > 1
    assert not any(cure["recommended"] for cure in cures.values())


def test_an_error_that_a_shortcut_caused_is_found_by_trying_exact(tiny_exact, monkeypatch):
    audio = clip("weather")
    truth = tiny_exact.transcribe(audio, language="en").text
    coarse = asr.load("tiny", device="cpu")
    encode = coarse.engine.model.encode

    def halved(windows):
        """A shortcut that loses the second half of the speech, whatever the search does."""
        return encode([each * (np.arange(len(each)) < len(each) / 2) for each in windows])

    monkeypatch.setattr(coarse.engine.model, "encode", halved)

    diagnosis = asr.diagnose_audio(coarse, audio, truth, try_models=["exact"], language="en")
    [cure] = [each for each in diagnosis.cures if each.flags == ("--exact",)]
    assert (cure.errors, cure.share_tried, cure.cost_unit) == (0, 1, "time")
    assert diagnosis.evaluation.counts.errors > 3
    assert any("lost to a shortcut" in error.evidence for error in diagnosis.utterances[0].errors)
    with pytest.raises(asr.UsageError, match="exact already"):
        asr.diagnose_audio(tiny_exact, audio, truth, try_models=["exact"])


@pytest.mark.parametrize("family", ["random_canary", "random_parakeet"])
def test_every_family_is_diagnosed_and_tuned(request, family):
    test_set = a_test_set((asr.Source(clip("hello")), "Hello there, friend."))
    options = {"language": "en", "beam_size": 1, "speech_detection": False}
    with asr.load(request.getfixturevalue(family), device="cpu") as recognizer:
        diagnosis = asr.diagnose(recognizer, test_set, **options)
        tuning = asr.tune(recognizer, test_set, beam_sizes=[1], alphas=[0.7], **options)
    errors = diagnosis.evaluation.counts.errors
    assert sum(each.word_errors for each in diagnosis.ranked_causes) == errors > 0
    assert tuning.best.errors == errors
