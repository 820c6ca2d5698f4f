import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

import asr
from asr.cli.main import cli
from asr.reports.html.passages import LONGEST, Mistake, mistakes, passages
from tests.reports.results import diagnosis, evaluation, tone, transcript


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
    return list(mistakes(score, score.align(), recording)), recording


def test_mistakes_are_placed_on_their_words_or_between_their_neighbours():
    heard = {1: "then the old towel sat very still my mat"}
    found, _ = located("well then the owl sat very still on my mat today", heard, 6)
    assert found == [
        Mistake("well", "", 0, 1.25),
        Mistake("owl", "old towel", 2, 3),
        Mistake("on", "", 4.25, 4.75),
        Mistake("today", "", 5.25, 6),
    ]


@pytest.mark.parametrize("windows", [{}, {10: "hello", 3000: "goodbye"}])
def test_an_hour_that_was_missed_makes_no_hour_long_clip(windows):
    [error], recording = located("hello and much more goodbye", windows, 3600)
    [passage] = passages([error], recording)
    assert passage.start <= error.start < passage.end
    assert passage.end - passage.start == pytest.approx(LONGEST)
