import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.search import Lattice, Objective, Pruning, beam_search, best_paths, force
from tests.tables import (
    END,
    START,
    TableDecoder,
    all_sequences,
    listed_table,
    oracle_score,
    random_table,
)

seeds = st.integers(0, 10**6)
alphas = st.sampled_from([0, 0.7, 1])


def search(table, alpha=0.7, max_tokens=5, items=1, **settings):
    objective = Objective(START, END, alpha, max_tokens)
    return beam_search(TableDecoder(table, items), objective, items, **settings)


@given(seeds, alphas)
def test_wide_beam_equals_brute_force(seed, alpha):
    table = random_table(seed)
    ranked = sorted(all_sequences(4, 5), key=lambda y: -oracle_score(table, 0, y, alpha))
    [found] = search(table, alpha, width=400, n_best=3)
    assert [each.tokens for each in found[:3]] == ranked[:3]
    assert found[0].score == pytest.approx(oracle_score(table, 0, ranked[0], alpha), abs=1e-5)


@given(seeds, alphas)
def test_an_n_best_list_has_the_best_of_each_identity(seed, alpha):
    table, best = random_table(seed), {}
    for tokens in sorted(all_sequences(4, 5), key=lambda y: -oracle_score(table, 0, y, alpha)):
        best.setdefault(frozenset(tokens), tokens)
    [found] = search(table, alpha, width=400, n_best=3, identity=lambda _, h: frozenset(h.tokens))
    assert [each.tokens for each in found[:3]] == list(best.values())[:3]


@given(seeds, st.integers(1, 6))
def test_no_margin_drops_a_prefix_within_its_rank(seed, rank):
    steps = []
    search(random_table(seed), width=9, pruning=Pruning(margin=0, rank=rank), observer=steps.append)
    for step in steps:
        places = np.arange(len(step.candidates))
        assert (step.dropped["margin"] == (places >= rank)).all()


@given(seeds, alphas, st.sampled_from([None, Pruning.for_width(1)]))
def test_width_one_is_greedy(seed, alpha, pruning):
    table, tokens = random_table(seed), ()
    while tokens[-1:] != (END,):
        tokens += (END if len(tokens) == 11 else int(np.argmax(table(0, tokens))),)
    assert search(table, alpha, 12, width=1, pruning=pruning)[0][0].tokens == tokens


@given(seeds, st.integers(2, 9))
def test_large_vocabulary_matches_a_plain_beam_search(seed, width):
    table, beam, finished = random_table(seed, size=300), [()], []
    while beam:
        options = [END] if len(beam[0]) == 2 else range(300)
        sums = {}
        for prefix in beam:
            logits = table(0, prefix)
            before = oracle_score(table, 0, prefix, 0) if prefix else 0
            logprobs = logits - np.log(np.exp(logits).sum())
            sums |= {(*prefix, token): before + logprobs[token] for token in options}
        best = sorted(sums, key=lambda y: -sums[y])[:width]
        finished += [y for y in best if y[-1] == END]
        beam = [y for y in best if y[-1] != END]
    expected = max(finished, key=lambda y: oracle_score(table, 0, y, 0.7))
    assert search(table, max_tokens=3, width=width)[0][0].tokens == expected


def test_greedy_loses_where_width_three_wins():
    words = ["<end>", "Jane", "is", "visits", "going", "here", "Africa", "home"]
    table = listed_table(
        words,
        {
            "": {"Jane": 1},
            "Jane": {"is": 0.55, "visits": 0.45},
            "Jane is": {"going": 0.4, "here": 0.3, "home": 0.3},
            "Jane visits": {"Africa": 0.9, "home": 0.1},
        },
    )
    texts = [
        " ".join(words[token] for token in search(table, width=width)[0][0].tokens[:-1])
        for width in (1, 3)
    ]
    assert texts == ["Jane is going", "Jane visits Africa"]


def test_longer_text_that_wins_only_after_normalization_is_found():
    chain = {" ".join("a" * length): {"a": 1} for length in range(1, 9)}
    table = listed_table(["<end>", "a", "b"], {"": {"<end>": 0.5, "b": 0.3, "a": 0.2}, **chain})
    assert search(table, 0, 20, width=3)[0][0].tokens == (END,)
    assert search(table, 0.7, 20, width=3)[0][0].tokens == (1,) * 9 + (END,)


def test_two_thousand_tokens_do_not_underflow():
    def table(item, prefix):
        return [0, -50, -50] if len(prefix) == 2000 else [-math.inf, math.log(0.6), math.log(0.4)]

    best = search(table, 1, 3000, width=2)[0][0]
    assert best.tokens == (1,) * 2000 + (END,)
    assert best.logprob == pytest.approx(2000 * math.log(0.6), rel=1e-6)


@given(seeds, alphas, st.integers(1, 6))
def test_forcing_gives_the_search_score(seed, alpha, width):
    table = random_table(seed, size=6)
    objective = Objective(START, END, alpha, 8, masked=(3,), masked_first=(END,))
    [found] = beam_search(TableDecoder(table), objective, width=width)
    assert force(TableDecoder(table), objective, [(0, each.tokens[:-1]) for each in found]) == found
    assert all(3 not in each.tokens and len(each.tokens) > 1 for each in found)


def test_forbidden_sequences_have_no_score():
    objective = Objective(START, END, 0.7, 4, masked=(3,), masked_first=(END,))
    sequences = [(0, tokens) for tokens in [(1, 3), (), (1, 2, 1, 2), (1, 2, 1)]]
    forced = force(TableDecoder(random_table(0)), objective, sequences)
    assert [each is None for each in forced] == [True, True, True, False]
    assert forced[3].cut_short


def test_masks_apply_before_the_softmax():
    objective = Objective(START, END, masked=(2,))
    [forced] = force(TableDecoder(lambda item, prefix: [0, 0, 9]), objective, [(0, (1,))])
    assert forced.logprobs == pytest.approx([math.log(0.5)] * 2)


@given(seeds, st.integers(1, 8), st.booleans())
def test_batch_equals_its_items_alone(seed, width, pruned):
    table = random_table(seed, size=5)
    settings = {
        "max_tokens": 9,
        "width": width,
        "pruning": Pruning.for_width(width) if pruned else None,
    }
    alone = [
        search(lambda _, prefix, item=item: table(item, prefix), **settings)[0] for item in range(4)
    ]
    assert search(table, items=4, **settings) == alone


def test_width_3000_never_holds_more_rows():
    decoder = TableDecoder(random_table(1, size=20, spread=0.3))
    [found] = beam_search(decoder, Objective(START, END, 1, 5), width=3000, n_best=3000)
    assert 2000 < decoder.most_rows <= 3000
    assert len({each.tokens for each in found}) == len(found) == 3000


@pytest.mark.parametrize("period", [1, 2, 5])
def test_a_loop_is_ended_and_marked(period):
    def table(item, prefix):
        return [5.0 if token == 1 + len(prefix) % period else 0.0 for token in range(7)]

    objective = Objective(START, END, max_tokens=200, loop_tokens=12)
    [[best]] = beam_search(TableDecoder(table), objective, width=1)
    assert best.cut_short
    assert len(best.tokens) == max(12, 4 * period) + 1


def test_an_irregular_loop_must_end_and_varied_text_need_not():
    loop = [1, 2, 3] * 5 + [4] + [1, 2, 3] * 4 + [4] + [1, 2, 3] * 3 + [4, 1]
    varied = np.random.default_rng(0).integers(1, 9, 40)
    objective = Objective(START, END, loop_tokens=40)
    assert objective.must_end(np.array([loop, varied])).tolist() == [True, False]


def test_merging_keeps_both_counts_of_a_repeated_word():
    steps = {" ".join(["no"] * count): {"no": 0.6, "<end>": 0.01, "x": 0.39} for count in range(9)}
    best = search(listed_table(["<end>", "no", "x"], steps), 2, 12, pruning=Pruning(merge=0.1))
    assert (
        best[0][0].tokens == search(listed_table(["<end>", "no", "x"], steps), 2, 12)[0][0].tokens
    )


def test_scores_that_are_not_numbers_are_refused():
    with pytest.raises(FloatingPointError):
        search(lambda item, prefix: [math.nan, 0, 0])


@given(seeds, alphas)
def test_lattice_paths_are_all_its_sequences_in_order(seed, alpha):
    table = random_table(seed)
    slots = [[(1,), (2, 3)], [(), (3,)], [(1, 1), (2,), ()]]
    sequences = {(*a, *b, *c, END) for a in slots[0] for b in slots[1] for c in slots[2]}
    [found] = best_paths(TableDecoder(table), Objective(START, END, alpha), [Lattice(0, slots)])
    ranked = sorted(sequences, key=lambda y: -oracle_score(table, 0, y, alpha))
    assert [each.tokens for each in found] == ranked
