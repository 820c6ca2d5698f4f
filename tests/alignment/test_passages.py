import random

import pytest

from asr.alignment.passages import Jump, Key, find_jumps

COMMON = ["the", "a", "of", "and", "to"]


def keys(text):
    return [Key(word.strip("."), word.endswith(".")) for word in text.split()]


def sentences(rng, count):
    """Half of the words are a few common ones, which match by chance."""

    def word():
        return rng.choice(COMMON) if rng.random() < 0.5 else "".join(rng.choices("bcdfgklmp", k=6))

    return keys(" ".join(" ".join(word() for _ in range(8)) + "." for _ in range(count)))


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("length", [1, 400])
def test_an_added_or_a_cut_passage_is_found_exactly(seed, length):
    rng = random.Random(seed)
    before, passage, after = sentences(rng, 4), sentences(rng, length), sentences(rng, 4)
    short, long = before + after, before + passage + after
    added = range(len(before), len(before) + len(passage))
    assert find_jumps(long, short) == [Jump(added, added[:0])]
    assert find_jumps(short, long) == [Jump(added[:0], added)]


def test_a_short_quote_is_found_in_a_long_recording():
    heard = sentences(random.Random(0), 2000)
    quote = heard[8000:8016]
    quote[5] = Key("misheard", False)
    jumps = find_jumps(quote, heard)
    assert [jump.heard for jump in jumps] == [range(8000), range(8016, 16000)]
    assert not any(jump.written for jump in jumps)


def test_a_replaced_sentence_is_one_jump_and_misheard_words_are_none():
    heard = keys("we came home late. it had rained all day long. nobody was there to greet us.")
    other = keys("we came home late. the cook burnt our supper. nobody was there to greet us.")
    close = keys("we came home light. it had reigned all day. no body was there to meet us.")
    assert find_jumps(other, heard) == [Jump(range(4, 9), range(4, 10))]
    assert find_jumps(close, heard) == []


def test_two_long_texts_with_nothing_in_common_are_one_jump():
    written, heard = [Key("xyz", False)] * 5000, [Key("abc", False)] * 6000
    assert find_jumps(written, heard) == [Jump(range(5000), range(6000))]
