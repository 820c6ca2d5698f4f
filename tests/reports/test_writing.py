import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st
from rich.console import Console

import asr
from asr.cli.main import cli
from asr.reports.comparison import report
from asr.reports.html.passages import LONGEST, Mistake, compare_words, passages
from asr.reports.stretches import stretches
from tests.reports.results import diagnosis, evaluation, long_pair, tone, transcript


@pytest.fixture
def texts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.txt").write_text("u1 the cat sat\n")
    (tmp_path / "h.txt").write_text("u1 the hat sat\n")
    return tmp_path


def test_score_writes_a_page_beside_printed_json_without_torch(texts):
    command = "-X importtime -m asr score r.txt h.txt --json - --html out/page.html"
    run = subprocess.run([sys.executable, *command.split()], capture_output=True, text=True)
    assert json.loads(run.stdout)["substitutions"] == 1
    assert "33.33%" in (texts / "out/page.html").read_text(encoding="utf-8")
    assert "jinja2" in run.stderr and "torch" not in run.stderr


@pytest.mark.parametrize("output", ["h.txt", ".", "r.txt/page.html", "-", "x --json ./x"])
def test_a_bad_path_is_refused_before_the_work(texts, output):
    result = CliRunner().invoke(cli, f"score r.txt h.txt --html {output}".split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert {each.name for each in texts.iterdir()} == {"r.txt", "h.txt"}
    assert (texts / "h.txt").read_text() == "u1 the hat sat\n"


def test_the_same_result_gives_the_same_bytes(tmp_path):
    for name in "ab":
        asr.write_html(diagnosis([("u1", "cat", "hat", "model")]), tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def located(reference, windows, duration):
    result = evaluation(("u", reference, asr.Source(tone(1, 0, 1)), transcript(windows, duration)))
    [score], recording = result.utterances, result.recordings["u"]
    return *compare_words(score, recording), recording


def test_mistakes_are_placed_on_their_words_or_between_their_neighbours():
    heard = {1: "then the old towel sat very still my mat"}
    words, found, _ = located("well then the owl sat very still on my mat today", heard, 6)
    assert found == [
        Mistake("well", "", 0, 1.25),
        Mistake("owl", "old towel", 2, 3),
        Mistake("on", "", 4.25, 4.75),
        Mistake("today", "", 5.25, 6),
    ]
    assert [each.word.word for each in words if each.wrong] == [" old", " towel"]


def shown(reference, windows, duration):
    words, errors, recording = located(reference, windows, duration)
    return [
        (round(each.start, 2), round(each.end, 2), list(each.errors))
        for each in passages(errors, words, recording)
    ]


@pytest.mark.parametrize(
    ("windows", "expected"),
    [
        ({}, [(0, 5.6), (3594.4, 3600)]),
        ({10: "hello", 3000: "goodbye"}, [(9.4, 15.85), (2994.65, 3001.1)]),
        ({10: "hello cat", 3000: "dog goodbye"}, [(9.4, 16.1), (2994.9, 3001.6)]),
    ],
)
def test_an_error_across_a_long_pause_is_shown_at_both_its_ends(windows, expected):
    assert shown("hello much more goodbye", windows, 3600) == [(*each, [0]) for each in expected]


def test_neighbouring_sentences_share_a_passage_of_limited_length():
    heard = {1.5 * n: "the hat sat" for n in range(40)} | {100: "a fog ran"}
    found = shown("the cat sat " * 40 + "a dog ran", heard, 120)
    assert [number for *_, errors in found for number in errors] == list(range(41))
    assert len(found) == 3 and found[-1] == (99.4, 102.1, [40])
    assert all(end - start <= LONGEST for start, end, _ in found)


def printed(comparison):
    console = Console(width=80)
    with console.capture() as captured:
        console.print(report(comparison))
    return captured.get()


def test_the_terminal_shows_where_two_long_texts_differ():
    lines = [line.split() for line in printed(long_pair()).splitlines()]
    middles = [(words[0], words[4]) for words in lines[-7:] if words]
    assert middles == [
        *(("ref", "late"), ("A", "late"), ("B", "slate")),
        *(("ref", "last"), ("A", "blast"), ("B", "last")),
    ]


def test_the_terminal_wraps_a_long_difference_and_counts_those_it_leaves_out():
    reference = ["one fish " * 7 + "swam"]
    other = "one dish " * 6 + "one " + "very " * 20 + "last swam"
    text = printed(asr.compare(asr.score(reference, reference), asr.score(reference, [other])))
    assert text.count("very") == 20 and "last" in text and "4 more differences" in text


TEXTS = st.lists(st.sampled_from(["cat", "dog", "uh", "ten", "10", "it's", "it is", "天"]))


@given(TEXTS, TEXTS, TEXTS)
def test_stretches_hold_every_word_and_every_difference(reference, first, second):
    texts = " ".join(first), " ".join(second)
    scores = [asr.score([" ".join(reference)], [t], language="en").utterances[0] for t in texts]
    found = stretches(scores)
    for n, score in enumerate(scores):
        assert "".join(each.written[n] for each in found) == score.hypothesis
        errors = sum(span.errors for each in found if not each.right for span in each.spans[n])
        assert errors == score.counts.errors
    if scores[0].counts.errors != scores[1].counts.errors:
        assert any(each.changed for each in found)
