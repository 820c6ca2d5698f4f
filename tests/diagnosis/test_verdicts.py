"""Verdicts on table models, whose words are whole tokens."""

import math
from collections import defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.alignment.placement import find_edits, splice
from asr.diagnosis.attribution import Case, Judge, fault_of, flipping_alpha
from asr.diagnosis.spellings import Speller
from asr.diagnosis.tracking import BeamTracker, TrackedText
from asr.models.checkpoints import find_checkpoint
from asr.models.tokenizer import ByteLevelTokenizer
from asr.search import Objective, Pruning, beam_search
from asr.text.normalizers import get_normalizer
from tests.tables import END, START, TableDecoder, all_sequences, oracle_score, random_table

WRONG = "I am building an A Eye system in Silly con Valley."
RIGHT = "I am building an AI system in Silicon Valley."
JUNK = 50_257


@pytest.fixture(scope="module")
def tokenizer():
    return ByteLevelTokenizer(find_checkpoint("tiny").tokenizer())


@pytest.fixture(scope="module")
def judge(tokenizer):
    """Judge under a model that gives each listed text its probability, and all others none."""

    def run(probabilities, reference, hypothesis, alpha=0.0):
        end, mass = JUNK + 1, defaultdict(lambda: defaultdict(float))
        for text, probability in probabilities.items():
            tokens = (*tokenizer.encode(f" {text}"), end)
            for step, token in enumerate(tokens):
                mass[tokens[:step]][token] += probability
        mass[()][JUNK] = 1 - sum(probabilities.values())

        def table(item, prefix):
            logits = [-math.inf] * (end + 1)
            for token, weight in mass[prefix].items():
                logits[token] = math.log(weight)
            return logits

        tokens, normalizer = tokenizer.encode(f" {hypothesis}"), get_normalizer("default", "en")
        edits = find_edits(reference, f" {hypothesis}", normalizer)
        case = Case(0, tokens, Speller(tokenizer, tokens, edits, normalizer, "en"))
        objective = Objective(START, end, alpha)
        [judgement] = Judge(lambda: TableDecoder(table), 1, objective, tokenizer, [case]).judge()
        return judgement

    return run


def fault(judgement):
    return fault_of(judgement.reference.score, judgement.hypothesis.score)


def faults(judgement):
    return [verdict.fault for _, verdict in sorted(judgement.verdicts.items())]


@pytest.mark.parametrize(
    ("right", "wrong", "expected"),
    [(7.21e-8, 1.09e-7, "model"), (2e-10, 1e-10, "search")],
)
def test_textbook_cases(judge, right, wrong, expected):
    judgement = judge({RIGHT: right, WRONG: wrong}, RIGHT, WRONG)
    assert fault(judgement) == expected
    assert math.exp(judgement.reference.logprob) == pytest.approx(right, rel=1e-4)


def test_a_tie_is_the_models_fault(judge):
    judgement = judge({"a cat": 0.25, "a hat": 0.25}, "a cat", "a hat", alpha=0.7)
    assert judgement.reference.score == judgement.hypothesis.score
    assert [fault(judgement), *faults(judgement)] == ["model", "model"]


def test_normalized_scores_decide_where_raw_ones_disagree(judge):
    texts = {"we saw the old red barn": 0.01, "we saw": 0.02}
    raw, normalized = (judge(texts, *texts, alpha=alpha) for alpha in (0, 0.7))
    assert (fault(raw), fault(normalized)) == ("model", "search")
    flip = flipping_alpha(raw.reference, raw.hypothesis)
    assert [fault(judge(texts, *texts, alpha=flip + step)) for step in (-0.01, 0.01)] == [
        "model",
        "search",
    ]


@pytest.mark.parametrize(
    ("reference", "spelling", "hypothesis"),
    [
        ("WE MET MISTER JONES THERE", "We met Mr. Jones there.", "We met Miss Joan there."),
        ("no she said twenty one", "No, she said 21.", "Now she said 20."),
        ("we met at 10:30 there", "We met at ten thirty there.", "We met at dirty there."),
        ("I saw 2 cats", "I saw two cats.", "I saw new cats."),
        ("IT IS WELL KNOWN", "It is well-known.", "It is well blown."),
        ("HE LEFT PARIS IS FAR", "He left. Paris is far.", "He left parrots is far."),
        ("AND THEN IT RAINED", "And then it rained.", "Then it rained."),
    ],
)
def test_the_models_own_spelling_is_scored(judge, tokenizer, reference, spelling, hypothesis):
    judgement = judge({spelling: 0.3, hypothesis: 0.2}, reference, hypothesis)
    assert tokenizer.decode(judgement.reference.tokens[:-1]).strip() == spelling
    assert fault(judgement) == "search"


def test_each_error_has_its_own_verdict(judge):
    texts = {"a hat on a rat": 0.1, "a cat on a rat": 0.2, "a hat on a mat": 0.01}
    judgement = judge(texts | {"a cat on a mat": 0.15}, "a cat on a mat", "a hat on a rat")
    assert faults(judgement) == ["search", "model"]


def test_errors_that_win_only_together_are_search_faults(judge):
    texts = {"a hat on a rat": 0.1, "a cat on a rat": 0.01, "a hat on a mat": 0.01}
    judgement = judge(texts | {"a cat on a mat": 0.2}, "a cat on a mat", "a hat on a rat")
    assert [(each.fault, each.together) for each in judgement.verdicts.values()] == [
        ("search", True)
    ] * 2


def test_a_corrected_word_cannot_win_on_a_comma(judge):
    texts = {"well hats off": 0.1, "well, cats off": 0.2}
    assert faults(judge(texts, "well cats off", "well hats off")) == ["search"]
    assert faults(judge(texts | {"well, hats off": 0.3}, "well cats off", "well hats off")) == [
        "model"
    ]


def test_a_reference_with_no_probability_is_unscored(judge):
    judgement = judge({"a hat": 0.5}, "a cat", "a hat")
    assert (judgement.reference, faults(judgement)) == (None, ["unscored"])


class Letters:
    """Token n is the word " x" for the nth letter."""

    def encode(self, text):
        return tuple(" abc".index(word) for word in text.split())

    def pieces(self, tokens):
        return [" " + " abc"[token] for token in tokens]

    def decode(self, tokens):
        return "".join(self.pieces(tokens))


@given(
    st.integers(0, 10**6),
    st.sampled_from([0, 0.7, 1]),
    st.sampled_from([1, 2, 500]),
    st.lists(st.integers(1, 3), min_size=1, max_size=4),
)
def test_verdicts_agree_with_exhaustive_search(seed, alpha, width, reference):
    table, letters, objective = random_table(seed), Letters(), Objective(START, END, alpha, 5)
    scores = {y: oracle_score(table, 0, y, alpha) for y in all_sequences(4, 5)}
    best = beam_search(TableDecoder(table), objective, width=width)[0][0]
    text = letters.decode(best.tokens[:-1])
    edits = find_edits(letters.decode(reference), text, get_normalizer("none"))
    case = Case(
        0, best.tokens[:-1], Speller(letters, best.tokens[:-1], edits, get_normalizer("none"), None)
    )
    [judgement] = Judge(lambda: TableDecoder(table), 1, objective, letters, [case]).judge()

    assert judgement.reference.tokens == (*reference, END)
    assert (fault(judgement) == "search") == (scores[*reference, END] > scores[best.tokens])
    for index, verdict in judgement.verdicts.items():
        alone = scores.get((*letters.encode(splice(text, [edits[index]])), END), -math.inf)
        if verdict.together:
            assert alone <= scores[best.tokens] < scores[verdict.corrected.tokens]
        else:
            assert (verdict.fault == "search") == (alone > scores[best.tokens])
    assert width < 500 or "search" not in faults(judgement)


@pytest.mark.parametrize(
    ("settings", "rule"), [({"width": 2}, "width"), ({"pruning": Pruning(margin=1)}, "margin")]
)
def test_a_dropped_text_has_its_step_rank_and_rule(settings, rule):
    def table(item, prefix):
        return {(): [-99, 0, -99, -99], (1,): [-99, 0, -0.5, -2]}.get(prefix, [0, -99, -99, -99])

    tracked = TrackedText(0, (1, 3, END), (1, 1, END), ["a", "c", "<end>"])
    tracker = BeamTracker([tracked], END, str)
    beam_search(TableDecoder(table), Objective(START, END), observer=tracker, **settings)
    pruned = tracked.pruned
    assert (pruned.step, pruned.token, pruned.rank, pruned.rule) == (1, "c", 3, rule)
    assert pruned.behind == pytest.approx(2)
    assert [node.kept for node in tracked.drawing().steps[1] if node.on_reference] == [False]
