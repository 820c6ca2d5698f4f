import csv
import io
import json
import re
import shutil
import subprocess
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.errors import UsageError
from asr.transcripts.edits import timed_words
from asr.transcripts.output_names import output_names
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


def test_channels_are_printed_in_the_order_spoken():
    whole = transcript(spoken("Any pain?"), spoken("No.", 0.2), spoken("Good.", 0.2))
    ask, reply, close = (replace(s, channel=c) for s, c in zip(whole.segments, "ABA", strict=True))
    text = render(replace(whole, segments=(ask, close, reply)), "txt")
    assert text == "A: Any pain?\n\nB: No.\n\nA: Good.\n"


def conversation():
    whole = transcript(
        spoken("Any pain?"), spoken("No.", 0.1), spoken("Good.", 0.1), spoken("Bye.", 3700)
    )
    names = ["Dr Lee", "Ben", "Dr Lee", "Dr Lee"]
    return replace(
        whole, segments=tuple(map(Segment.with_speaker, whole.segments, names, strict=True))
    )


def test_each_turn_has_its_own_paragraph_cue_and_row():
    assert render(conversation(), "txt", timestamps=True) == (
        "[00:00:00] Dr Lee: Any pain?\n\n[00:00:00] Ben: No.\n\n"
        "[00:00:01] Dr Lee: Good.\n\n[01:01:41] Dr Lee: Bye.\n"
    )
    assert render(conversation(), "tsv").splitlines()[:4] == [
        "start\tend\ttext\tspeaker",
        "0\t700\tAny pain?\tDr Lee",
        "700\t1100\tNo.\tBen",
        "1100\t1900\tGood.\tDr Lee",
    ]


def test_rttm_has_a_line_for_each_stretch_of_speech():
    assert render(conversation(), "rttm", "calls/first visit.mp3").splitlines() == [
        "SPEAKER first_visit 1 0.000 0.600 <NA> <NA> Dr_Lee <NA> <NA>",
        "SPEAKER first_visit 1 0.700 0.300 <NA> <NA> Ben <NA> <NA>",
        "SPEAKER first_visit 1 1.100 0.300 <NA> <NA> Dr_Lee <NA> <NA>",
        "SPEAKER first_visit 1 3701.400 0.300 <NA> <NA> Dr_Lee <NA> <NA>",
    ]
    with pytest.raises(UsageError, match="--speakers"):
        render(transcript(spoken("One.")), "rttm")


@given(st.integers(16, 80), st.integers(1, 4), st.sampled_from([None, "Ann", "Dr Montgomery"]))
def test_cues_keep_to_any_width_and_number_of_lines(width, lines, speaker):
    whole = edited(transcript(spoken(LONG)), speaker=speaker)
    blocks = render(whole, "srt", line_width=width, max_lines=lines).strip().split("\n\n")
    cues = [block.splitlines()[2:] for block in blocks]
    texts = [" ".join(cue).removeprefix(f"{speaker}: ") for cue in cues]
    assert " ".join(texts) == LONG
    for cue, text in zip(cues, texts, strict=True):
        assert len(cue) <= lines
        assert max(map(len, cue)) <= width or (lines == 1 and speaker and " " not in text)


@pytest.mark.parametrize("shape", [{"line_width": 3}, {"max_lines": 0}, {"max_lines": 2.0}])
def test_an_impossible_cue_shape_is_a_usage_error(shape):
    with pytest.raises(UsageError, match="is from"):
        render(transcript(spoken(LONG)), "srt", **shape)


def test_an_unknown_format_is_a_usage_error():
    with pytest.raises(UsageError, match="docx"):
        render(transcript(spoken("One.")), "docx")


def edited(whole, **changes):
    return replace(whole, segments=(replace(whole.segments[0], **changes), *whole.segments[1:]))


@pytest.mark.parametrize("name", ["srt", "vtt", "tsv", "txt"])
def test_a_changed_text_is_written(name):
    whole = transcript(spoken("Take met forming daily."), spoken("Goodbye.", 3))
    for changes in ({}, {"words": ()}):
        text = render(edited(whole, text="Take metformin twice daily.", **changes), name)
        assert ("Take metformin twice daily." in text, "forming" in text) == (True, False)
    assert render(edited(whole, text=""), name) == render(
        replace(whole, segments=whole.segments[1:]), name
    )


def test_words_that_an_edit_leaves_keep_their_times():
    [segment] = transcript(spoken("Take met forming") + spoken("daily", 5)).segments
    words = timed_words(replace(segment, text="take metformin daily."))
    assert [(word.word, word.start, word.end) for word in words] == [
        (" take", 0, 0.3),
        (" metformin", 0.3, 0.9),
        (" daily.", 5.9, 6.2),
    ]


@given(st.lists(st.sampled_from([*LONG.split(), "面接，", "試験", "—"]), min_size=1), st.booleans())
def test_any_edit_gives_valid_cues_of_the_new_text(words, has_words):
    whole = transcript(spoken(LONG, 2))
    changed = edited(whole, text=" ".join(words), words=whole.segments[0].words * has_words)
    cues = make_cues(changed)
    assert "".join(line for cue in cues for line in cue.lines).replace(" ", "") == "".join(words)
    assert all(2 <= cue.start < cue.end <= whole.duration for cue in cues)
    assert all(first.end <= second.start for first, second in pairwise(cues))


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
