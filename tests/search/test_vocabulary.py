from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from asr.search import Objective, Pruning, Vocabulary, beam_search, force
from tests.tables import END, START, TableDecoder, all_sequences, listed_table, random_table

WORDS = ["<end>", "Silly", "con", "Sil", "icon", "Valley", "ic"]
TABLE = listed_table(
    WORDS,
    {
        "": {"Silly": 0.9, "Sil": 0.1},
        "Silly": {"con": 1},
        "Sil": {"icon": 0.5, "con": 0.25, "<end>": 0.25},
        "Sil icon": {"Valley": 0.4, "ic": 0.3, "<end>": 0.3},
    },
)


def bonus(text, phrases, **settings):
    vocabulary = Vocabulary(phrases, joining=[WORDS.index("ic")], **settings)
    tokens = [WORDS.index(word) for word in text.split()]
    objective = Objective(START, END, vocabulary=vocabulary)
    return sum(force(TableDecoder(TABLE), objective, [(0, tokens)])[0].bonuses)


def test_a_phrase_overturns_the_models_choice():
    def best(vocabulary):
        objective = Objective(START, END, vocabulary=vocabulary)
        return beam_search(TableDecoder(TABLE), objective)[0][0].tokens

    assert best(None) == best(Vocabulary([])) == (1, 2, END)
    assert best(Vocabulary([(3, 4, 5)], share=1)) == (3, 4, 5, END)


@pytest.mark.parametrize("pruning", [None, Pruning(margin=0.5)])
def test_beginnings_of_unsaid_terms_cannot_fill_the_beam(pruning):
    words = ["<end>", "said", "a", "b", "c", "rest"]
    first = {"said": 0.4, "a": 0.2, "b": 0.2, "c": 0.2}
    table = listed_table(words, {"": first, "said": {"<end>": 1}})
    vocabulary = Vocabulary([(2, 5), (3, 5), (4, 5)], share=1)
    objective = Objective(START, END, vocabulary=vocabulary)
    [found] = beam_search(TableDecoder(table), objective, width=2, pruning=pruning)
    assert found[0].tokens == (1, END)


@pytest.mark.parametrize("text", ["Sil", "Sil con", "Sil icon ic"])
def test_bonus_is_taken_back_from_an_unfinished_or_longer_word(text):
    assert bonus(text, [(3, 4)]) == pytest.approx(0, abs=1e-6)


def test_a_finished_phrase_keeps_its_bonus_inside_an_unfinished_one():
    assert bonus("Sil icon Valley", [(3, 4), (3, 4, 5, 1)]) == pytest.approx(
        bonus("Sil icon", [(3, 4)])
    )
    assert bonus("Sil icon", [(3, 4)]) > 1


def test_budget_caps_a_phrases_bonus():
    assert bonus("Sil icon Valley", [(3, 4, 5)], budget=0.5) == pytest.approx(0.5)


@given(
    st.integers(0, 10**6),
    st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=3), max_size=3),
)
def test_search_finds_the_best_forced_score_and_no_token_gains(seed, phrases):
    table = random_table(seed)
    objective = Objective(START, END, 0.7, 5, vocabulary=Vocabulary(phrases, joining=[3]))
    forced = force(TableDecoder(table), objective, [(0, y[:-1]) for y in all_sequences(4, 5)])
    best = beam_search(TableDecoder(table), objective, width=400)[0][0]
    assert best.score == pytest.approx(max(each.score for each in forced))
    for each in forced:
        assert sum(each.bonuses) > -1e-4
        assert all(a + b < 1e-5 for a, b in zip(each.logprobs, each.bonuses, strict=True))


@pytest.mark.parametrize("pruning", [None, Pruning.for_width(2)])
def test_unsaid_terms_do_not_cost_the_runner_up_its_place(pruning):
    words = ["<end>", "first", "second", "a", "b", "rest"]
    steps = {
        "": {"first": 0.35, "second": 0.25, "a": 0.2, "b": 0.2},
        "first": {"<end>": 0.3, "first": 0.25, "second": 0.25, "rest": 0.2},
        "second": {"<end>": 1},
        **{word: {"<end>": 0.5, "first": 0.5} for word in "ab"},
    }
    objective = Objective(START, END, max_tokens=2, vocabulary=Vocabulary([(3, 5), (4, 5)]))
    decoder = TableDecoder(listed_table(words, steps))
    assert beam_search(decoder, objective, width=2, pruning=pruning)[0][0].tokens == (2, END)


TOKENS = st.integers(1, 4)


@given(
    st.lists(st.lists(TOKENS, min_size=1, max_size=3), max_size=4),
    st.frozensets(TOKENS),
    st.lists(TOKENS, max_size=2),
)
def test_offers_are_the_tokens_that_begin_or_continue_a_phrase(phrases, tokens, prefix):
    assume(not prefix or any(phrase[: len(prefix)] == prefix for phrase in phrases))
    vocabulary, node, zero = Vocabulary(phrases), np.zeros(1, int), np.zeros(1)
    for token in prefix:
        node, _ = vocabulary.follow(node, zero, np.array([token]), zero)
    first = {phrase[0] for phrase in phrases}
    onward = {each[len(prefix)] for each in phrases if each[:-1][: len(prefix)] == prefix}
    expected = [(0, token) for token in tokens & first]
    expected += [(1, token) for token in tokens & (first | onward)]
    offers = vocabulary.offers(np.array([0, *node]), tokens)
    assert sorted(map(tuple, offers.T.tolist())) == sorted(expected)


def test_a_masked_symbol_can_be_written_only_inside_its_term():
    words = ["<end>", "AC", "/", "DC", "or"]
    steps = {
        "": {"AC": 0.6, "or": 0.4},
        "AC": {"/": 0.8, "DC": 0.2},
        "AC /": {"DC": 1},
        "AC / DC": {"<end>": 1},
        "AC DC": {"<end>": 1},
        "or": {"/": 0.9, "<end>": 0.1},
    }
    table, plain = listed_table(words, steps), Objective(START, END, masked=(2,))
    listed = replace(plain, vocabulary=Vocabulary([(1, 2, 3)]))
    assert beam_search(TableDecoder(table), plain)[0][0].tokens == (1, 3, END)
    best = beam_search(TableDecoder(table), listed)[0][0]
    inside, outside = force(TableDecoder(table), listed, [(0, (1, 2, 3)), (0, (4, 2))])
    assert best.tokens == (1, 2, 3, END) and outside is None
    assert inside.score == pytest.approx(best.score)
    assert inside.logprob == pytest.approx(np.log(0.6 * 0.8), abs=1e-4)
