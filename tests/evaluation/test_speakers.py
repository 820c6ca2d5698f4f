import json
from itertools import permutations

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.cli.main import cli
from asr.datasets.entries import Reference, Turn
from asr.evaluation.speakers import score_speakers
from asr.text.words import Normalizer
from asr.transcripts.transcript import Segment, Transcript

REFERENCE = "D: Any pain at all?\nP: No.\nD: And your age?\nP: Thirty nine years.\n"
# "No" goes to the doctor, and "your" is misheard.
HEARD = [("Ann", "Any pain at all?"), ("Ann", "No. And the age?"), ("Ben", "39 years.")]


def counts(said, written):
    def turns(pairs):
        return tuple(Turn(text, speaker=speaker) for speaker, text in pairs)

    reference = Reference(id="a", reference="", turns=turns(said))
    return score_speakers(reference, turns(written), Normalizer())


def conversations(names):
    texts = st.lists(st.sampled_from("abcde"), min_size=1, max_size=6).map(" ".join)
    return st.lists(st.tuples(st.sampled_from(names), texts), min_size=1, max_size=8)


@given(conversations("ABC"), conversations("WXYZ"))
def test_cpwer_is_meetevals(said, written):
    meeteval = pytest.importorskip("meeteval")
    sides = (
        {name: " ".join(text for own, text in side if own == name) for name, _ in side}
        for side in (said, written)
    )
    expected, found = meeteval.wer.cp_word_error_rate(*sides), counts(said, written)
    assert (found.cp_errors, found.cp_reference_words) == (expected.errors, expected.length)


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("WXYZ")), min_size=1))
def test_misattributed_words_are_the_fewest_under_any_renaming(pairs):
    said, written = ([(pair[side], f"w{n}") for n, pair in enumerate(pairs)] for side in (0, 1))
    fewest = min(
        sum(names["ABC".index(speaker)] != label for speaker, label in pairs)
        for names in permutations("WXYZ", 3)
    )
    found = counts(said, written)
    assert (found.misattributed_words, found.aligned_words) == (fewest, len(pairs))


@given(st.lists(st.tuples(st.sampled_from("ABC"), st.sampled_from("WXYZ")), min_size=1))
def test_with_words_of_equal_length_the_rate_is_pyannotes_confusion(pairs):
    core = pytest.importorskip("pyannote.core")
    diarization = pytest.importorskip("pyannote.metrics.diarization")
    sides = core.Annotation(), core.Annotation()
    for second, pair in enumerate(pairs):
        for side, name in zip(sides, pair, strict=True):
            side[core.Segment(second, second + 1)] = name
    expected = diarization.DiarizationErrorRate()(*sides, uem=sides[0].get_timeline())
    said, written = ([(pair[side], f"w{n}") for n, pair in enumerate(pairs)] for side in (0, 1))
    assert counts(said, written).speaker_error_rate == pytest.approx(expected)


def test_only_aligned_words_count_and_alternatives_are_honoured():
    found = counts([("A", "a { b / c } d"), ("B", "e f g")], [("X", "a c d e"), ("Y", "g")])
    assert (found.aligned_words, found.cp_errors, found.cp_reference_words) == (5, 3, 6)


@pytest.mark.parametrize("name", ["txt", "json", "srt", "vtt"])
def test_our_own_formats_are_scored_by_speaker(tmp_path, name):
    turns = [*HEARD, ("Ann", "Good."), ("Ben", "Thanks.")]
    segments = tuple(
        Segment(n, 3 * n, 3 * n + 2, text, 0, (), speaker=speaker)
        for n, (speaker, text) in enumerate(turns)
    )
    text = " ".join(text for _, text in turns)
    written = asr.render(
        Transcript(text, "en", None, 15, segments, (), (), {}), name, timestamps=True
    )
    (tmp_path / "said.txt").write_text(REFERENCE + "D: Good.\nP: Thanks.\n")
    (tmp_path / f"heard.{name}").write_text(written)
    paths = [str(tmp_path / each) for each in ("said.txt", f"heard.{name}", "out.json")]
    result = CliRunner().invoke(cli, ["score", *paths[:2], "--json", paths[2]])
    assert "Wrong speaker 8.33% of aligned words   cpWER 25.00%" in result.stdout
    stored = json.loads((tmp_path / "out.json").read_text())
    for figures in (stored, stored["utterances"][0]):
        assert (figures["speaker_error_rate"], figures["cpwer"]) == (1 / 12, 3 / 12)


def test_a_missing_hypothesis_counts_in_cpwer():
    evaluation = asr.score({"a": REFERENCE, "b": REFERENCE}, {"a": REFERENCE})
    assert (evaluation.speaker_error_rate, evaluation.cpwer) == (0, 0.5)


@pytest.mark.parametrize("sides", [(REFERENCE, "Any pain?"), ("Any pain?", REFERENCE)])
def test_there_is_no_figure_unless_both_sides_have_speakers(sides):
    evaluation = asr.score([sides[0]], [sides[1]])
    assert evaluation.speaker_error_rate is None
    assert "cpwer" not in evaluation.to_json()
