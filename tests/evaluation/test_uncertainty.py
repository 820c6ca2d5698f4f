import json
import random

import numpy as np
import pytest
from rich.console import Console
from scipy import stats

import asr
from asr.diagnosis.trials import Trial, choose
from asr.evaluation.uncertainty import difference_uncertainty, group_rows, rate_uncertainty
from asr.reports import comparison, scores
from asr.reports.verdicts import recommendation
from recipes.statistics import simulate


@pytest.mark.parametrize("unequal", [False, True])
@pytest.mark.parametrize("speakers", simulate.SPEAKERS)
def test_simulated_speakers(speakers, unequal):
    figures = simulate.speaker_sets(speakers, unequal, trials=600)
    assert figures.significant <= 0.06 and figures.coverage >= 0.93


def test_simulated_long_texts_and_real_differences():
    equal = simulate.long_texts((0.08, 0.08), trials=600)
    assert equal.significant <= 0.06 and equal.coverage >= 0.93
    assert simulate.long_texts((0.04, 0.12), trials=100).significant > 0.95
    assert simulate.speaker_sets(40, False, trials=100, gain=0.7).significant > 0.9


def test_independent_words_give_about_the_binomial_interval():
    counts = np.array([[1, 1]] * 400 + [[0, 1]] * 1600)
    alone = rate_uncertainty(counts, group_rows([None] * 2000, [1] * 2000))
    assert alone.interval == pytest.approx(stats.binomtest(400, 2000).proportion_ci(), abs=0.003)
    together = rate_uncertainty(
        counts, group_rows([str(n // 100) for n in range(2000)], [1] * 2000)
    )
    assert (together.unit, together.count, together.within) == ("speakers", 20, alone.interval)
    assert together.interval[0] < 0.1 and together.interval[1] > 0.4


def test_equal_speakers_give_the_paired_t_test():
    rng = np.random.default_rng(0)
    first = rng.poisson(3, (8, 200))  # [speakers, utterances]
    second = rng.poisson(rng.uniform(1, 4, (8, 1)), (8, 200))
    rows = [np.stack([each.ravel(), np.full(1600, 30)], 1) for each in (first, second)]
    grouping = group_rows([str(n // 200) for n in range(1600)], [1] * 1600)
    found = difference_uncertainty(*rows, rows[0][:, 1], grouping)
    expected = stats.ttest_rel(second.sum(1) / 6000, first.sum(1) / 6000)
    assert found.p_value == pytest.approx(expected.pvalue, rel=0.01)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()), abs=1e-4)


def printed(view):
    console = Console(width=200, record=True)
    console.print(view)
    return console.export_text()


def test_two_speakers_who_agree_by_chance_prove_nothing(tmp_path):
    """B is better on 20 utterances and worse on 18, and gains one error with each speaker."""
    rows = [{"id": f"u{n}", "text": "good day", "speaker": "ab"[n % 2]} for n in range(60)]
    (tmp_path / "set.jsonl").write_text("\n".join(map(json.dumps, rows)))
    first, second = (
        asr.score(
            tmp_path / "set.jsonl", {f"u{n}": "good " + "dw"[n in wrong] + "ay" for n in range(60)}
        )
        for wrong in (range(20), range(20, 38))
    )
    result = asr.compare(first, second)
    assert (result.verdict, result.uncertainty.unit) == ("too little data", "speakers")
    assert result.uncertainty.p_value > 0.5
    text = printed(comparison.report(result))
    assert "Too little data to tell" in text and "for other speakers like these" in text
    assert "for these 2 speakers alone" in printed(scores.report(first))


def one_text(length, rate, seed=0):
    rng = random.Random(seed)
    words = [f"w{n}" for n in range(length)]
    wrong = set(rng.sample(words, round(rate * length)))
    written = " ".join("x" if word in wrong else word for word in words)
    return asr.score([" ".join(words)], [written], normalizer="none")


def test_one_long_text_is_tested_in_blocks():
    good, bad = one_text(4000, 0.04), one_text(4000, 0.12, 1)
    assert asr.compare(bad, good).verdict == "better" and asr.compare(good, bad).verdict == "worse"
    assert 0.025 < good.wer_interval[0] < 0.04 < good.wer_interval[1] < 0.06
    assert good.to_json()["generalizes_to"] == "more of the same recording"
    assert asr.compare(good, good).verdict == "similar"
    short = one_text(80, 0.04)
    assert short.wer_interval is None and asr.compare(short, short).verdict == "too little data"


def test_no_errors_is_not_certainty():
    low, high = asr.score(["good day"] * 100, ["good day"] * 100).wer_interval
    assert (low, high) == pytest.approx(tuple(stats.binomtest(0, 100).proportion_ci()))


def test_systems_compare_though_they_choose_other_alternatives():
    references = ["we { did not / never } go"] * 30
    first, second = (
        asr.score(references, [text] * 30) for text in ("we did not so", "we never so")
    )
    assert asr.compare(first, second).difference == pytest.approx(1 / 3 - 1 / 4)


@pytest.mark.parametrize(
    ("length", "rates", "verdict", "width"),
    [
        (80, (0.125, 0.038), "too little data", 5),
        (4000, (0.125, 0.038), "worse", 5),
        (40_000, (0.0385, 0.038), "similar", 1),
    ],
)
def test_tune_takes_a_cheaper_setting_only_if_it_is_known_to_be_as_good(
    length, rates, verdict, width
):
    evaluations = [one_text(length, rate, seed) for seed, rate in enumerate(rates)]
    trials = [
        Trial(size, 0.7, each.wer, each.cer, each.counts.errors, 0, 0, 1.0, 1.0)
        for size, each in zip((1, 5), evaluations, strict=True)
    ]
    tuning = choose(trials, evaluations, alpha=0.7)
    assert (tuning.trials[0].verdict, tuning.recommended.beam_size) == (verdict, width)
    assert tuning.to_json()["enough_data"] == (length > 80)
    assert ("Too little data" in recommendation(tuning)) == (length == 80)
