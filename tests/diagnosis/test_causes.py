"""Causes that are read from the texts alone."""

import random
from dataclasses import replace

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.alignment.placement import find_edits, splice
from asr.diagnosis.causes import CauseFinder, Opinion
from asr.diagnosis.context import count_errors, in_context
from asr.diagnosis.lexicon import Lexicon, is_foreign, likeliest_language
from asr.diagnosis.results import Error
from asr.diagnosis.spellings import carry_edits
from asr.text.normalizers import get_normalizer


def explained(reference, hypothesis, language="en", normalizer="default", opinions=(), **fields):
    rules = get_normalizer(normalizer, language)
    [edit] = find_edits(reference, hypothesis, rules)
    wrong = hypothesis[edit.start : edit.end].strip()
    error = Error(edit.reference.strip(), wrong, fields.pop("fault", "model"), 0, 1)
    located = in_context(error, edit, [hypothesis], 0)
    located = replace(located, language=language, **fields)
    opinions = [Opinion(name, rules(text), independent) for name, text, independent in opinions]
    return CauseFinder(Lexicon([reference], [hypothesis], [hypothesis]), rules, opinions)(located)


@pytest.mark.parametrize(
    ("reference", "hypothesis", "cause"),
    [
        ("I I have a cough", "I have a cough", "style"),
        ("it hurts when I when I walk", "it hurts when I walk", "style"),
        ("it hurts whe when I walk", "it hurts when I walk", "style"),
        ("it hurts when I walk", "it hurts when when I walk", "style"),
        ("it was like you know very sharp", "it was very sharp", "style"),
        ("it was, like, it was very sharp", "it was very sharp", "style"),
        ("no. OK, and when did it start", "no. When did it start", "style"),
        ("it was salt and pepper", "it was salt pepper", "hearing"),
        ("the shop boy left", "the shopboy left", "style"),
        ("nope not today", "no not today", "style"),
        ("did you recieve it", "did you receive it", "reference"),
        ("take teh first one", "take the first one", "reference"),
        ("it was a tempratur of forty", "it was a temperature of forty", "reference"),
        ("I take ramipril daily", "I take ramapril daily", "term"),
        ("is there any sputum now", "is there any spewed on now", "term"),
        ("then we saw Jon there", "then we saw John there", "term"),
        ("we flew to Lisbon today", "we flew to listen today", "term"),
        ("I have a cough", "I have a cloth", "hearing"),
        ("I have no pain", "I have pain", "hearing"),
        ("she lives in India now", "she lives India now", "hearing"),
        ("the swellings are gone", "the swelling are gone", "hearing"),
        ("the quay was cold and we all went home early", "the early", "hearing"),
    ],
)
def test_causes_of_english_errors(reference, hypothesis, cause):
    error = explained(reference, hypothesis)
    assert (error.cause, error.fault) == (cause, "model")
    assert error.evidence.endswith(".")


@pytest.mark.parametrize(
    ("language", "reference", "hypothesis", "cause"),
    [
        ("de", "wir haben das Auto verkauft", "wir haben das Haus verkauft", "hearing"),
        ("de", "das ist halt sehr teuer", "das ist sehr teuer", "style"),
        ("fr", "il y a beacuoup de monde", "il y a beaucoup de monde", "reference"),
        ("sw", "mimi ni mwalimu mzuri", "mimi ni daktari mzuri", "hearing"),  # it has no word list
        ("zh", "今天天气很好", "今天天气很冷", "hearing"),
    ],
)
def test_causes_in_other_languages(language, reference, hypothesis, cause):
    assert explained(reference, hypothesis, language).cause == cause


def test_what_only_strict_scoring_counts_is_style():
    assert explained("a grey cat", "a gray cat", normalizer="none").cause == "style"


def test_a_search_fault_has_no_other_cause():
    assert explained("did you recieve it", "did you receive it", fault="search").cause == "search"


def test_a_wrongly_detected_language_is_named():
    error = explained("il visite la ville", "il vizit la ville", "fr", spoken="ro")
    assert (error.cause, "--language" in error.evidence) == ("hearing", True)
    assert "detected as Romanian" in error.evidence
    assert likeliest_language("elle visite la ville en septembre", ["en", "fr"]) == "fr"
    assert is_foreign("Jane visite l'Afrique en septembre", "en")
    assert not is_foreign("Gulls wheeled over the quay while the trawlers unloaded", "en")


def test_only_independent_agreement_puts_a_reference_in_doubt():
    said, written = "we took the blue car home", "we took the red car home"

    def cause(*opinions, hypothesis=written):
        return explained(said, hypothesis, opinions=opinions).cause

    assert cause(("b", written, True)) == "reference"
    assert cause(("b", written, False)) == "hearing"
    assert cause(("b", written, True), ("c", said, False)) == "hearing"
    shorter = "we took the car home"
    assert cause(("b", shorter, True), hypothesis=shorter) == "hearing"


_WORDS = st.lists(st.sampled_from(["cat", "dog", "sat", "ran", "far"]), min_size=1, max_size=9)


@given(_WORDS, _WORDS)
def test_word_errors_are_jiwers(said, written):
    texts = " ".join(said), " ".join(written)
    counts = jiwer.process_words(*texts)
    expected = counts.substitutions + counts.deletions + counts.insertions
    assert count_errors(*texts, get_normalizer("none")) == expected


@given(st.integers(0, 10**6))
def test_edits_carry_over_to_a_text_with_other_punctuation(seed):
    rng, rules = random.Random(seed), get_normalizer("default", "en")
    words = rng.sample(["we", "saw", "the", "old", "red", "barn", "there"], 6)
    raw = f" {' '.join(words).capitalize()}{rng.choice(['.', '...', ''])}"
    final = f" {' '.join(words)}{rng.choice([',', ''])}"
    words[rng.randrange(6)] = rng.choice(["", "cow", "big cow"])
    reference = " ".join(words)
    edits = find_edits(reference, final, rules)
    assert rules(splice(raw, carry_edits(edits, final, raw))) == rules(reference)
