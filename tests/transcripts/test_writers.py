import csv
import io
import json
import re
import shutil
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.transcription.inputs import output_names
from asr.transcripts.subtitles import make_cues
from asr.transcripts.transcript import Segment, Transcript, Word
from asr.transcripts.writers import render


def transcript(*segments):
    """From lists of (word, seconds, pause before)."""
    built, time = [], 0.0
    for index, parts in enumerate(segments):
        words = []
        for text, seconds, pause in parts:
            words.append(Word(text, round(time + pause, 3), round(time + pause + seconds, 3), 0.9))
            time += pause + seconds
        text = "".join(word.word for word in words).strip()
        built.append(Segment(index, words[0].start, words[-1].end, text, -0.1, tuple(words)))
    text = " ".join(segment.text for segment in built)
    return Transcript(text, "en", None, time + 0.001, tuple(built), (), (), {})


def spoken(text, pause=0.0):
    return [(f" {word}", 0.3, pause * (index == 0)) for index, word in enumerate(text.split())]


LONG = (
    "When the rain had finally stopped, the children ran out into the garden to look for snails, "
    "and their grandmother, who had been reading by the window all afternoon, put down her book "
    "and went to make some tea."
)


@given(
    st.lists(
        st.tuples(
            st.from_regex(r" [a-z]{1,12}[,.]?| [a-z]{50}|面", fullmatch=True),
            st.floats(0.05, 2.5),
            st.sampled_from([0, 0, 0.2, 3]),
        ),
        min_size=1,
        max_size=60,
    )
)
def test_cues_keep_every_letter_within_the_limits(words):
    whole = transcript(words)
    cues = make_cues(whole)
    assert "".join("".join(cue.lines) for cue in cues).replace(" ", "") == whole.text.replace(
        " ", ""
    )
    for cue in cues:
        assert len(cue.lines) <= 2
        assert max(map(len, cue.lines)) <= 42
        assert 0 < cue.end - cue.start <= 7.001
        assert cue.end <= whole.duration
    assert all(first.end <= second.start for first, second in pairwise(cues))


def test_long_sentences_break_at_punctuation():
    assert all(cue.lines[-1][-1] in ",." for cue in make_cues(transcript(spoken(LONG))))
    clause = [(letter, 0.2, 0) for letter in "今天下午我们一起去公园散步看"] + [("花，", 0.2, 0)]
    cues = make_cues(transcript(clause * 4))
    assert len(cues) > 1
    assert all(line.endswith("，") for cue in cues for line in cue.lines[-1:])


def test_paragraphs_break_at_long_pauses():
    whole = transcript(spoken("One."), spoken("Two.", 0.4), spoken("Three.", 3))
    assert render(whole, "txt") == "One. Two.\n\nThree.\n"


def test_markup_stays_text():
    whole = transcript(
        [(" =1+1", 1, 0), (" <script>", 1, 0), (" a\t-->\n\nb", 1, 0), (" {\\an8}", 1, 0)]
    )
    for name in ("srt", "vtt"):
        assert render(whole, name).count("-->") == len(make_cues(whole))
        assert "<script" not in render(whole, name)
    assert "{\\" not in render(whole, "srt")
    rows = list(csv.reader(io.StringIO(render(whole, "tsv")), delimiter="\t"))
    assert {len(row) for row in rows} == {3}
    assert rows[1][2].startswith("'=1+1")
    assert json.loads(render(whole, "json"))["text"] == whole.text


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
@pytest.mark.parametrize("name", ["srt", "vtt"])
def test_ffmpeg_reads_back_the_same_cues(tmp_path, name):
    whole = transcript(spoken(LONG, 1.234), spoken("Tom & Jerry: 面接.", 3700))
    path = tmp_path / f"a.{name}"
    path.write_text(render(whole, name), encoding="utf-8")
    command = ["ffmpeg", "-v", "error", "-i", path, "-f", "srt", "-"]
    output = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    assert re.sub("\r", "", output) == render(whole, "srt")


def test_clashing_stems_get_distinct_names():
    paths = ["a/x.wav", "b/x.wav", "x.mp3", "ep.1.wav", "ep.2.wav"]
    assert output_names(list(map(Path, paths))) == ["a_x.wav", "b_x.wav", "x.mp3", "ep.1", "ep.2"]


@given(st.sets(st.from_regex(r"([aA_]{1,3}/){0,2}[xX_]{1,2}(\.wav|\.mp3){1,2}", fullmatch=True)))
def test_output_names_never_clash(paths):
    assert len({name.casefold() for name in output_names(list(map(Path, paths)))}) == len(paths)
