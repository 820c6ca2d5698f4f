import jiwer
import kaldialign
import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.errors import UsageError
from asr.evaluation.results import Confusion

TEXTS = st.lists(st.sampled_from(["a", "b", "cd", "E"]), max_size=9).map(" ".join)


@given(st.lists(st.tuples(TEXTS, TEXTS), max_size=6))
def test_counts_equal_those_of_other_scorers(pairs):
    references, hypotheses = map(list, zip(("a b", "a"), *pairs, strict=True))
    result = asr.score(references, hypotheses, normalizer="none")
    alignments = [
        kaldialign.align(reference.split(), hypothesis.split(), "*")
        for reference, hypothesis in zip(references, hypotheses, strict=True)
    ]
    assert result.counts.errors == sum(a != b for pairs in alignments for a, b in pairs)
    words = jiwer.process_words(references, hypotheses)
    counts = result.counts
    assert (counts.substitutions, counts.deletions, counts.insertions, result.wer) == (
        words.substitutions,
        words.deletions,
        words.insertions,
        words.wer,
    )
    assert result.cer == jiwer.cer(references, hypotheses)


def test_empty_references_count_insertions():
    assert asr.score(["good day", ""], ["good day", "thanks"]).wer == 0.5
    silent = asr.score(["", ""], ["thank you", ""])
    assert (silent.wer, silent.wer_interval, silent.counts.insertions) == (None, None, 2)


def test_missing_and_stray_ids_are_named():
    result = asr.score({"u1": "good day", "u2": "see you soon"}, {"u1": "Good day!", "u9": "hm"})
    assert (result.wer, result.counts.deletions) == (3 / 5, 3)
    assert [each.id for each in result.failures] == ["u2"]
    assert result.unmatched == ("u9",)


def test_chinese_is_headed_by_cer_which_ignores_its_spaces():
    result = asr.score(["你好 世界。"], ["你号世界"])
    assert (result.metric, result.cer) == ("cer", 0.25)
    assert asr.score(["good 好 day"], ["good day"]).metric == "wer"


def test_english_rules_stay_off_a_german_set_with_no_language():
    assert asr.score(["Er hat o Schreck gesagt"] * 50, ["Er hat oh Schreck gesagt"] * 50).wer == 0.2


def test_confusions_are_counted_as_normalized_and_shown_as_written():
    references = ["in Silicon Valley", "SILICON CHIPS", "at ten thirty"]
    result = asr.score(references, ["in Silly con Valley", "silly con chips", "at 10:40"])
    assert result.confusions(5) == [
        Confusion("Silicon", "Silly con", 2),
        Confusion("ten thirty", "10:40", 1),
    ]
    assert asr.score(["It is so"], ["He's so"]).confusions(5) == [Confusion("It is", "He's", 1)]


def system(wrong, size=100):
    hypotheses = ["good way" if index in wrong else "good day" for index in range(size)]
    return asr.score(["good day"] * size, hypotheses)


def test_the_comparison_is_paired():
    first, second = system(range(50)), system(range(40))
    assert first.wer_interval[0] < second.wer_interval[1]  # apart, they can't be told
    comparison = asr.compare(first, second)
    assert comparison.significant and comparison.difference == pytest.approx(-0.05)
    assert [change.id for change in comparison.changes] == [str(n) for n in range(41, 51)]
    assert not asr.compare(first, system(range(60, 100))).significant
    assert not asr.compare(first, first).significant
    assert not asr.compare(system(range(3), 3), system([], 3)).significant
    with pytest.raises(UsageError, match="same references"):
        asr.compare(first, system([], 99))


def test_translation_equals_sacrebleu_with_several_references():
    first = ["The cat sat on the mat.", "It is raining hard today."] * 5
    second = ["A cat was sitting on the mat.", "It rains a lot today."] * 5
    hypotheses = ["A cat sat on the mat.", "It rains hard today."] * 5

    def translate(texts):
        return asr.score(first, texts, task="translate", further_references=[second])

    result = translate(hypotheses)
    assert result.translation.bleu == sacrebleu.corpus_bleu(hypotheses, [first, second]).score
    assert result.translation.chrf == sacrebleu.corpus_chrf(hypotheses, [first, second]).score
    assert asr.compare(result, translate(first)).translation_p_values["bleu"] < 0.05
    assert asr.compare(result, result).translation_p_values["bleu"] == 1
