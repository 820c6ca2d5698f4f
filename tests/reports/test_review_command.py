"""Writing the review page, with no browser."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

import asr
from asr.audio.samples import Block
from asr.cli.main import cli
from asr.reports.html import clips
from tests.reports.results import RATE, tone, transcript

TALK = transcript({0.5: "the cat sat"}, 3)


@pytest.fixture(autouse=True)
def stored(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    soundfile.write("moved.wav", tone(3, 1, 2), RATE)
    Path("talk.json").write_text(asr.render(TALK, "json", "talk.wav"))


def convert(arguments):
    return CliRunner().invoke(cli, f"convert talk.json --output-format html {arguments}".split())


def test_convert_says_when_a_page_has_no_audio_and_needs_no_model():
    lacking = convert("")
    assert lacking.exit_code == 0 and "no audio" in lacking.stderr
    assert lacking.stdout == asr.render_review(asr.read_transcript("talk.json"), None, "talk.wav")
    command = "-X importtime -m asr convert talk.json --output-format html --audio moved.wav"
    run = subprocess.run([sys.executable, *command.split()], capture_output=True, encoding="utf-8")
    assert 'class="audio"' in run.stdout and 'class="audio"' not in lacking.stdout
    assert "torch" not in run.stderr


def test_audio_that_cant_be_read_costs_only_the_page():
    Path("broken.wav").write_text("not audio")
    result = convert("--output-format srt --audio broken.wav --output-dir out")
    assert result.exit_code == 1 and "broken.wav: " in result.stderr
    assert [each.name for each in Path("out").glob("talk.*")] == ["talk.srt"]


def test_a_recording_that_is_too_short_for_the_transcript_is_refused():
    with pytest.raises(asr.AudioError, match="moved.wav: it ends at 0:00:03.0, before"):
        asr.render_review(transcript({0: "the cat", 60: "sat"}, 61), "moved.wav")


def test_a_page_is_not_printed_among_other_output():
    result = convert("--output-format txt")
    assert (result.exit_code, result.stdout) == (2, "") and "--output-dir" in result.stderr


def test_a_report_replaces_an_earlier_report_but_not_a_review_page():
    convert("--output-dir .")
    page = Path("talk.html").read_text("utf-8")
    score = ["score", "talk.json", "talk.json", "--html"]
    codes = [CliRunner().invoke(cli, [*score, name]).exit_code for name in ("a.html", "a.html")]
    assert codes == [0, 0]
    assert "a transcript" in CliRunner().invoke(cli, [*score, "talk.html"]).stderr
    assert Path("talk.html").read_text("utf-8") == page


def test_a_page_is_not_scored_as_if_its_markup_were_words():
    convert("--output-dir .")
    with pytest.raises(asr.UsageError, match="plain text"):
        asr.score("talk.json", "talk.html")


def test_convert_says_that_a_recording_is_no_transcript():
    result = CliRunner().invoke(cli, ["convert", "moved.wav"])
    assert result.exit_code == 1 and "this is a recording" in result.stderr


def test_gaps_in_a_recording_take_no_room(monkeypatch):
    blocks = [Block(at * RATE, np.zeros(RATE, np.float32)) for at in (0, 1, 3600)]
    monkeypatch.setattr(clips, "AudioStream", lambda source: blocks)
    opus, beginnings, end = clips.whole_recording(asr.Source("gaps.mkv"))
    assert (beginnings, end) == ([(0, 0), (3600, 2)], 3601) and len(opus) < 20_000
