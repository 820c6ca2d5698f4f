"""What is on the disk while `asr listen` is still running."""

import csv
from dataclasses import replace

import pysubs2
import pytest

import asr
from asr.cli.live_files import LiveFiles
from asr.cli.output import Writing

WORDS = [asr.Word(f" Line{n}.", n / 2, n / 2 + 0.4, 1.0) for n in range(6)]
FINALS = [asr.Caption("final", w.word.strip(), w.start, w.end, "en", (w,)) for w in WORDS]
TEXTS = [each.text for each in FINALS]


def files_in(folder, *formats):
    writing = Writing(
        formats=formats,
        output_dir=folder,
        overwrite=False,
        timestamps=False,
        line_width=42,
        max_lines=2,
    )
    return LiveFiles(writing, "a")


def transcript_of(count):
    segments = [asr.Segment(n, *(f.start, f.end, f.text, 0, f.words)) for n, f in enumerate(FINALS)]
    text = " ".join(TEXTS[:count])
    return asr.Transcript(text, "en", None, 3.0, tuple(segments[:count]), (), (), {})


def test_finals_are_appended_without_the_whole_transcript(tmp_path):
    files = files_in(tmp_path, "txt", "srt", "vtt", "tsv")
    for count, final in enumerate(FINALS, 1):
        files.add(replace(final, type="partial"))
        files.add(final)
        files.update(pytest.fail, pytest.fail)
        assert (tmp_path / "a.txt").read_text().split() == TEXTS[:count]
    for name in ("a.srt", "a.vtt"):
        cues = [(cue.start, cue.end, cue.text) for cue in pysubs2.load(tmp_path / name)]
        assert cues == [(500 * n, 500 * n + 400, text) for n, text in enumerate(TEXTS)]
    blocks = (tmp_path / "a.srt").read_text().strip().split("\n\n")
    assert [block.split()[0] for block in blocks] == list("123456")
    assert (tmp_path / "a.vtt").read_text().count("WEBVTT") == 1
    rows = csv.DictReader((tmp_path / "a.tsv").read_text().splitlines(), delimiter="\t")
    assert [row["text"] for row in rows] == TEXTS


def test_json_is_rewritten_as_often_as_its_cost_allows(tmp_path, monkeypatch):
    class Clock:
        now = used = 0.0
        monotonic, thread_time = lambda: Clock.now, lambda: Clock.used

    def saved_at(now, count):
        def transcript():
            Clock.used += 0.1
            return transcript_of(count)

        Clock.now = now
        files.update(transcript, pytest.fail)
        return asr.read_transcript(tmp_path / "a.json").text.split()

    monkeypatch.setattr("asr.cli.live_files.time", Clock)
    files = files_in(tmp_path, "json")
    files.add(FINALS[0])
    assert saved_at(0, 1) == TEXTS[:1]
    files.add(FINALS[1])
    assert saved_at(1, 2) == TEXTS[:1]
    assert saved_at(6, 2) == saved_at(60, 3) == TEXTS[:2]


def test_a_file_that_cannot_be_written_costs_no_other_and_catches_up(tmp_path, monkeypatch):
    monkeypatch.setattr("asr.cli.live_files._REWRITING_SHARE", float("inf"))
    files, warnings = files_in(tmp_path, "txt", "srt"), []

    def add(index):
        files.add(FINALS[index])
        files.update(lambda: transcript_of(index + 1), warnings.append)

    add(0)
    (text := tmp_path / "a.txt").unlink()
    text.mkdir()
    add(1)
    add(2)
    assert (len(warnings), len(pysubs2.load(tmp_path / "a.srt"))) == (1, 3)
    with pytest.raises(asr.AsrError, match=r"a\.txt"):
        files.save(transcript_of(4))
    assert "Line3" in (tmp_path / "a.srt").read_text()
    text.rmdir()
    add(4)
    assert text.read_text().split() == TEXTS[:5]
