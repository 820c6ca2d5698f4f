"""From decoded windows to a transcript: seams, sentences, symbols and names."""

from dataclasses import replace

import pytest

import asr
from asr.text.terms import read_terms
from asr.transcription.assembly import assemble
from asr.transcription.labels import merge_channels
from asr.transcription.pipeline import Recording
from asr.transcription.results import DecodedWindow, Problem
from tests.transcription.scripted import decoded


def transcript(*windows, vocabulary=()):
    settings = {"model": "auto", "n_best": 1, "beam_size": 5, "vocabulary": vocabulary}
    events = [(0, each) for each in (*windows, Recording(0, asr.Source("a.wav"), duration=99))]
    seen = []
    [result] = assemble(events, lambda: settings, lambda index, segment: seen.append(segment))
    if isinstance(result, asr.Transcript):
        assert tuple(seen) == result.segments
        assert " ".join(segment.text for segment in seen) == result.text
    return result


@pytest.mark.parametrize(
    ("before", "after", "seam", "expected"),
    [
        ("We do more.", "Picking is hard.", "do more picking is", "We do more picking is hard."),
        ("We went to.", "London is big.", "Went to London is.", "We went to London is big."),
        ("It is late", "we go home.", "is late. We go", "It is late. We go home."),
        ("If so.", "Then we go.", "If so, then we", "If so, then we go."),
        ("It is late.", "We go.", "something else entirely", "It is late. We go."),
    ],
)
def test_a_cut_is_written_as_the_audio_around_it_was(before, after, seam, expected):
    assert transcript(decoded(before), decoded(after, 1.3, seam=seam)).text == expected


@pytest.mark.parametrize(("word", "common"), [("Picking", True), ("London", False)])
def test_a_sentence_that_goes_on_gets_no_capital(word, common):
    after = decoded(f"{word} wins.", 1, opens_with_common_word=common)
    [segment] = transcript(decoded("do even more"), after).segments
    assert segment.text == f"do even more {word.lower() if common else word} wins."


def test_segments_are_sentences_or_turns():
    windows = decoded("Any pain? No. Ask Dr. Lee about"), decoded("it. well", 2.3), decoded("so", 9)
    texts = [segment.text for segment in transcript(*windows).segments]
    assert texts == ["Any pain?", "No.", "Ask Dr. Lee about it. well", "so"]
    endless = transcript(decoded("la " * 299 + "la"))
    assert max(segment.end - segment.start for segment in endless.segments) <= 30


def test_each_segment_has_its_language_and_the_transcript_names_its_models():
    first = decoded("Oui", model="canary", language="fr", language_probability=0.5)
    second = decoded("ek do teen", 1, model="turbo", language="hi", language_probability=0.9)
    result = transcript(first, second)
    assert [segment.language for segment in result.segments] == ["fr", "hi"]
    assert (result.language, result.language_probability) == ("hi", 0.9)
    assert result.model == "turbo+canary"


def test_a_reply_comes_before_the_next_question_on_another_channel():
    questions = transcript(decoded("Any pain?"), decoded("Any fever?", 1.5))
    merged = merge_channels({"A": questions, "B": transcript(decoded("No.", 0.8))})
    assert asr.render(merged, "txt") == "A: Any pain?\n\nB: No.\n\nA: Any fever?\n"


def test_a_failed_window_is_a_warning_unless_nothing_else_was_written():
    failed = replace(DecodedWindow(5, 9, 4), problems=(Problem("failure", 5, 9, "it broke"),))
    [warning] = transcript(decoded("Hello."), failed).warnings
    assert warning == "the speech from 0:00:05.0 to 0:00:09.0 couldn't be decoded: it broke"
    assert transcript(failed) == asr.Failure("a.wav", "it broke")


def test_symbols_that_a_model_spells_out_are_written_as_listed():
    window = decoded("In C sharp, c plus plus or C at R and D.")
    result = transcript(window, vocabulary=["C#", "C++", "R&D"])
    assert result.text == "In C#, C++ or C at R&D."
    word = result.segments[0].words[1]
    assert (word.word, word.start, word.end) == (" C#,", window.words[1].start, window.words[2].end)


@pytest.mark.parametrize(
    "text",
    [
        "AC/DC\nC#\nO'Neill\nNew York\n1,000 Islands\n",
        "AC/DC, C#, O'Neill; New York,\r\n\r\n1,000 Islands",
        "- AC/DC\n* C#\n• O'Neill\n1. New York\n2) 1,000 Islands",
        '["AC/DC", "C#", “O\'Neill”, \'New York\', "1,000 Islands"]',
        "AC/DC\t\tC#\n'O'Neill',,\n  New York  \n1,000 Islands\n---",
    ],
)
def test_lists_of_terms_as_people_type_them(text):
    assert read_terms(text) == ["AC/DC", "C#", "O'Neill", "New York", "1,000 Islands"]
