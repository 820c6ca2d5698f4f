"""Alternatives, optional words and readings, against brute force and against sclite."""

import functools
import itertools
import random
import re
import shutil
import subprocess

import jiwer
import pytest
from rapidfuzz.distance import Levenshtein

import asr
from asr.alignment.placement import find_edits, splice
from asr.text import edits
from asr.text.alignment import align_words
from asr.text.markup import Lattice, mark_sclite, plain_text
from asr.text.normalizers import get_normalizer
from asr.text.words import Normalizer, either

NONE = get_normalizer("none")


def counts(reference, hypothesis, normalizer="none"):
    found = asr.score([reference], [hypothesis], normalizer=normalizer).counts
    return found.reference_words, found.substitutions, found.deletions, found.insertions


@pytest.mark.parametrize("normalizer", ["none", "default", "whisper"])
@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [  # as `sclite -D -F` counts them
        ("we (do) go", "we go", (3, 0, 0, 0)),
        ("we (do) go", "we all go", (3, 1, 0, 0)),
        ("we { do / did not / @ } go", "we go", (2, 0, 0, 0)),
        ("we { do / did not / @ } go", "we all go", (2, 0, 0, 1)),
        ("we { do / did not / @ } go", "we did go", (4, 0, 1, 0)),
        ("we { do / { did / may } not } go", "we may not go", (4, 0, 0, 0)),
        ("we {do/did} go", "we did go", (3, 0, 0, 0)),
        ("we @ go", "we go", (2, 0, 0, 0)),
        ("on (th-) the way", "on the the way", (4, 0, 0, 0)),
        ("on (th-) the way", "on the way", (4, 0, 0, 0)),
        ("on (th-) the way", "on my the way", (4, 1, 0, 0)),
    ],
)
def test_sclite_notation(reference, hypothesis, expected, normalizer):
    assert counts(mark_sclite(reference), hypothesis, normalizer) == expected


def test_prose_is_not_notation():
    assert counts("he said (quietly) yes", "he said yes", "default") == (4, 0, 1, 0)
    assert counts("me @ home and/or {so} on }{", "me @ home and/or {so} on }{") == (7, 0, 0, 0)
    assert plain_text("we { do / did } (not) go { @ / on }") == "we do not go"


def test_limits_are_refused(monkeypatch):
    with pytest.raises(asr.AsrError, match="nested more than 20"):
        counts("{ a / " * 3000 + "b" + " }" * 3000, "a")
    with pytest.raises(asr.AsrError, match="too long"):
        counts("{ " + "a " * 3000 + "/ b }", "c " * 3000)
    with pytest.raises(asr.AsrError, match="limit is 1,000,000"):
        counts("a " * 1_000_001, "a")


def random_reference(rng, vocabulary, size, depth=0):
    """Its text, and every sequence of words that it allows, with "" for one left out."""
    texts, choices = [], []
    for _ in range(size):
        word, draw = rng.choice(vocabulary), rng.random()
        if draw < 0.15:
            text, paths = f"({word})", [(word,), ("",)]
        elif draw < 0.3 and depth < 2:
            sizes = rng.sample([0, 1, 1, 2], 2)
            branches = [random_reference(rng, vocabulary, n, depth + 1) for n in sizes]
            text = "{ " + " / ".join(text or "@" for text, _ in branches) + " }"
            paths = [path for _, own in branches for path in own]
        else:
            text, paths = word, [(word,)]
        texts.append(text)
        choices.append(paths)
    return " ".join(texts), [sum(each, ()) for each in itertools.product(*choices)]


def test_the_best_of_all_choices_is_found_and_diagnosis_sees_the_same():
    rng = random.Random(0)
    for _ in range(1000):
        text, paths = random_reference(rng, "abc", rng.randrange(8))
        text, written = mark_sclite(text), rng.choices("abc", k=rng.randrange(8))
        hypothesis = " ".join(written)
        if not re.search("[{(]", text):
            continue
        # sclite's weights: 3 for a word added or lost, 4 for a wrong one, 2 for one left out.
        said = [tuple(filter(None, path)) for path in paths]
        costs = [Levenshtein.distance(each, written, weights=(3, 3, 4)) for each in said]
        totals = [cost + 2 * path.count("") for cost, path in zip(costs, paths, strict=True)]
        best = [(len(paths[n]), costs[n]) for n, total in enumerate(totals) if total == min(totals)]
        length, wrong, lost, added = counts(text, hypothesis)
        assert (length, 4 * wrong + 3 * (lost + added)) in best
        spans = align_words(text, hypothesis, NONE)
        assert sum(span.errors for span in spans) == wrong + lost + added
        assert "".join(text[slice(*span.reference)] for span in spans) == text
        assert "".join(hypothesis[slice(*span.hypothesis)] for span in spans) == hypothesis
        mended = splice(hypothesis, find_edits(text, hypothesis, NONE))
        assert tuple(mended.split()) in said


READINGS = {("a",): ("b", "c"), ("c", "d"): ("a",), ("d",): ("b",)}


def with_readings(words):
    words = list(words)
    for start, (own, other) in itertools.product(range(len(words)), READINGS.items()):
        if tuple(words[start : start + len(own)]) == own:
            words[start : start + len(own)] = either(words[start : start + len(own)], other)
    return words


@functools.cache
def fewest_with_readings(said, written):
    if not said or not written:
        return len(said) + len(written)
    costs = [
        1 + fewest_with_readings(said[1:], written),
        1 + fewest_with_readings(said, written[1:]),
    ]
    costs.append((said[0] != written[0]) + fewest_with_readings(said[1:], written[1:]))
    for one, other in [*READINGS.items(), *((b, a) for a, b in READINGS.items())]:
        if said[: len(one)] == one and written[: len(other)] == other:
            costs.append(fewest_with_readings(said[len(one) :], written[len(other) :]))
    return min(costs)


def test_either_reading_matches_on_either_side():
    rng = random.Random(1)
    for _ in range(2000):
        said, written = (tuple(rng.choices("abcd", k=rng.randrange(9))) for _ in range(2))
        steps = edits.edit_steps(Lattice(with_readings(said)), with_readings(written), Normalizer())
        wrong = [step for step in steps if step[0] not in ("equal", "same")]
        errors = sum(max(step[2] - step[1], step[4] - step[3]) for step in wrong)
        assert errors == fewest_with_readings(said, written)


VOCABULARY = [f"w{n}" for n in range(200) for _ in range(200 // (n + 1))]


def misheard(rng, words, share=0.15):
    outcomes = [0, 1, 2, 3], [1 - share, share / 2, share / 4, share / 4]
    written = []
    for word in words:
        other = rng.choice(VOCABULARY)
        written += [[word], [other], [], [word, other]][rng.choices(*outcomes)[0]]
    return " ".join(written)


def random_pairs(seed, count):
    rng = random.Random(seed)
    references = [random_reference(rng, VOCABULARY, rng.randrange(1, 12)) for _ in range(count)]
    return [(text, misheard(rng, filter(None, rng.choice(paths)))) for text, paths in references]


def test_a_long_text_in_parts_counts_what_one_search_counts(monkeypatch):
    reference, hypothesis = map(" ".join, zip(*random_pairs(2, 120), strict=True))
    in_parts = counts(reference, hypothesis)
    monkeypatch.setattr(edits, "_PART", 10_000)
    assert in_parts == counts(reference, hypothesis)


def test_a_long_text_of_nothing_but_alternatives():
    reference = " ".join(f"{{ a{n} / b{n} }}" for n in range(3000))
    hypothesis = " ".join(f"{'ab'[n % 3 == 0]}{n}" for n in range(3000) if n != 1234)
    assert counts(reference, hypothesis) == (3000, 0, 1, 0)


def test_a_long_plain_text_counts_what_jiwer_counts():
    rng = random.Random(3)
    words = rng.choices(VOCABULARY, k=12_000)
    reference, hypothesis = " ".join(words), misheard(rng, words[:5000] + words[5400:])
    result = asr.score([reference], [hypothesis], normalizer="none")
    assert result.wer == jiwer.wer(reference, hypothesis)
    assert result.cer == pytest.approx(jiwer.cer(reference, hypothesis), rel=0.02)
    blocks = result.utterances[0].blocks
    assert {block.reference_words for block in blocks} == {1000}
    assert sum(block.errors for block in blocks) == result.counts.errors


@pytest.mark.skipif(not shutil.which("sctk"), reason="needs NIST's sctk")
def test_counts_equal_those_of_sclite(tmp_path):
    pairs = [pair for pair in random_pairs(4, 1000) if re.search("[{(]", pair[0])]
    for name, texts in zip(("ref", "hyp"), zip(*pairs, strict=True), strict=True):
        lines = (f"{text} (s_{n:04})\n" for n, text in enumerate(texts))
        (tmp_path / name).write_text("".join(lines))
    command = "sctk sclite -r ref trn -h hyp trn -i spu_id -D -F -o pra stdout"
    output = subprocess.check_output(command.split(), cwd=tmp_path, text=True)
    expected = []
    for line in re.findall(r"Scores: \(#C #S #D #I\) (.*)", output):
        right, substitutions, deletions, insertions = map(int, line.split())
        expected.append((right + substitutions + deletions, substitutions, deletions, insertions))
    assert [counts(mark_sclite(text), written) for text, written in pairs] == expected
