import random

import kaldialign
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from asr.text.alignment import align_words
from asr.text.normalizers import get_normalizer
from asr.text.words import Normalizer

DEFAULT = get_normalizer("default", "en")


def spans(reference, hypothesis, normalizer=DEFAULT):
    aligned = align_words(reference, hypothesis, normalizer)
    return [(*span.texts(reference, hypothesis), span.errors) for span in aligned]


def test_errors_merge_and_correct_spans_are_small():
    assert spans(
        "AN AI IN SILICON VALLEY AT TEN THIRTY", "An A Eye in Silly con Valley, at 10:30."
    ) == [
        ("AN", "An", 0),
        ("AI", "A Eye", 2),
        ("IN", "in", 0),
        ("SILICON", "Silly con", 2),
        ("VALLEY", "Valley,", 0),
        ("AT", "at", 0),
        ("TEN THIRTY", "10:30.", 0),
    ]


def test_words_that_the_normalizer_joins_or_splits_stay_whole():
    assert spans("a hundred men do not go", "100 men don't, um, go") == [
        ("a hundred", "100", 0),
        ("men", "men", 0),
        ("do not", "don't, um,", 0),
        ("go", "go", 0),
    ]
    assert spans("it is so", "he's so") == [("it is", "he's", 1), ("so", "so", 0)]


def test_scripts_without_spaces_align_by_character():
    assert spans("你好，世界", "你号世界。", get_normalizer("default", "zh")) == [
        ("你", "你", 0),
        ("好，", "号", 1),
        ("世", "世", 0),
        ("界", "界。", 0),
    ]


def test_empty_sides():
    assert spans("", "") == []
    assert spans("", "...") == [("", "...", 0)]
    assert spans("", "thank you") == [("", "thank you", 2)]
    assert spans("thank you", "") == [("thank you", "", 2)]


PLAIN = ["cat", "Cat,", "dog.", "don't", "do", "not", "well-known", "known", "—", "um", "Mr."]
JOINING = ["a", "hundred", "and", "five", "$5", "dollar", "he's", "been", "U", "S", "(so", "it)"]


def texts(words):
    return st.lists(st.sampled_from(words), max_size=12).map(" ".join)


@pytest.mark.parametrize("name", ["default", "whisper", "none"])
@settings(max_examples=150)
@given(texts(PLAIN + JOINING), texts(PLAIN + JOINING))
def test_spans_tile_both_texts_and_count_what_kaldi_counts(name, reference, hypothesis):
    normalize = get_normalizer(name, "en")
    aligned = align_words(reference, hypothesis, normalize)
    assert "".join(reference[slice(*span.reference)] for span in aligned) == reference
    assert "".join(hypothesis[slice(*span.hypothesis)] for span in aligned) == hypothesis
    assert all(span.correct == (span.errors == 0) for span in aligned)
    assert "FF" not in "".join(str(span.correct)[0] for span in aligned)
    assert sum(span.errors for span in aligned) == distance(reference, hypothesis, normalize)


def distance(reference, hypothesis, normalize):
    pairs = kaldialign.align(normalize(reference).split(), normalize(hypothesis).split(), "<eps>")
    return sum(one != other for one, other in pairs)


@settings(max_examples=150)
@given(texts(PLAIN), texts(PLAIN))
def test_splicing_in_the_reference_mends_exactly_that_error(reference, hypothesis):
    before = distance(reference, hypothesis, DEFAULT)
    for span in align_words(reference, hypothesis, DEFAULT):
        if not span.correct:
            start, end = span.hypothesis
            mended = hypothesis[:start] + reference[slice(*span.reference)] + hypothesis[end:]
            assert distance(reference, mended, DEFAULT) == before - span.errors


def test_a_long_transcript_is_normalized_a_bounded_number_of_times():
    words = random.Random(0).choices(["cat", "dog", "hen", "twenty one hens", "a hundred"], k=5000)
    reference = " ".join([*words[:2500], *["nine"] * 300, *words[2500:]])
    read = []

    class Counting(Normalizer):
        def words(self, text):
            read.append(len(text))
            return DEFAULT.words(text)

    aligned = align_words(reference, "cow " + reference, Counting())
    assert [span.errors for span in aligned if not span.correct] == [1]
    assert len(aligned) > 4000
    assert sum(read) < 20 * len(reference)
