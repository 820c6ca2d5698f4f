"""Each recording here is a file of text, and its transcript is that text."""

import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from asr.audio.source import Source
from asr.transcripts.output_folder import OutputFolder
from asr.transcripts.transcript import Segment, Transcript


def record(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name("new").write_text(text)
    return path.with_name("new").replace(path)


def run(out, *paths, formats=("txt",), overwrite=False, inputs=(), start=0):
    """The texts that had to be transcribed, and the notes."""
    notes, transcribed = [], []
    folder = OutputFolder(out, overwrite, inputs, notes.append)
    plans = folder.plan([Source(path, start) for path in paths], formats)
    for path, outputs in zip(paths, plans, strict=True):
        if outputs.formats:
            transcribed.append(text := path.read_text()[start:])
            segments = (Segment(0, 0, 1, text, 0, ()),)
            folder.write(outputs, Transcript(text, "en", None, 1, segments, (), (), {}))
    return transcribed, "\n".join(notes)


def contents(out):
    return {path.name: path.read_text().strip() for path in out.glob("*.txt")}


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def test_another_recording_of_the_same_name_gets_its_own_files(tmp_path, out):
    a, b, c = (record(tmp_path / name / "x.wav", name) for name in "abc")
    assert [run(out, path)[0] for path in (a, b, c)] == [["a"], ["b"], ["c"]]
    assert contents(out) == {"x.txt": "a", "x.wav.txt": "b", "x.wav-2.txt": "c"}
    assert run(out, b)[0] == run(out, a, b, c)[0] == []
    run(out, b, formats=["srt"], overwrite=True)
    assert [path.name for path in out.glob("*.srt")] == ["x.wav.srt"]


def test_a_new_recording_or_range_at_the_same_path_is_not_taken_for_done(tmp_path, out):
    run(out, record(tmp_path / "x.wav", "one"))
    assert run(out, record(tmp_path / "x.wav", "other"))[0] == ["other"]
    assert run(out, tmp_path / "x.wav", start=2)[0] == ["her"]
    assert sorted(contents(out).values()) == ["her", "one", "other"]


def test_a_recording_that_was_copied_elsewhere_is_still_done(tmp_path, out):
    run(out, record(tmp_path / "a" / "x.wav", "one"))
    assert run(out, record(tmp_path / "b" / "x.wav", "one"))[0] == []


def test_a_deleted_output_is_made_again_and_other_formats_are_added(tmp_path, out):
    run(out, path := record(tmp_path / "x.wav", "one"))
    (out / "x.txt").unlink()
    run(out, path, formats=["txt", "srt"])
    assert sorted(path.name for path in out.iterdir()) == ["x.srt", "x.txt"]


def test_overwrite_is_only_suggested_for_our_own_unedited_files(tmp_path, out):
    run(out, path := record(tmp_path / "x.wav", "one"))
    assert "--overwrite" in run(out, path)[1]
    (out / "x.srt").write_text("mine")
    assert "--overwrite" not in run(out, path, formats=["txt", "srt"])[1]
    (out / "x.txt").write_text("corrected")
    transcribed, notes = run(out, path)
    assert (transcribed, "skipped" in notes, "--overwrite" in notes) == ([], True, False)


@pytest.mark.parametrize("formats", [["txt"], ["srt", "txt"]])
def test_overwrite_replaces_a_recordings_own_file_and_not_the_one_that_it_avoided(
    tmp_path, out, formats
):
    record(out / "x.txt", "my reference")
    run(out, path := record(tmp_path / "x.wav", "one"), formats=formats)
    (out / "x.wav.txt").write_text("older")
    run(out, path, formats=formats, overwrite=True)
    assert contents(out) == {"x.txt": "my reference", "x.wav.txt": "one"}


def test_an_input_is_never_replaced_under_any_of_its_names(tmp_path, out):
    terms = record(out / "x.txt", "terms")
    (tmp_path / "link").hardlink_to(terms)
    path = record(tmp_path / "x.wav", "one")
    for _ in "12":
        run(out, path, overwrite=True, inputs=[tmp_path / "link"])
    assert contents(out) == {"x.txt": "terms", "x.wav.txt": "one"}


@pytest.mark.parametrize("damage", [b"", b'\xff\n[1]\n{"a'])
def test_lost_records_cost_only_time(tmp_path, out, monkeypatch, damage):
    monkeypatch.setenv("ASR_CACHE", str(tmp_path / "cache"))
    run(out, path := record(tmp_path / "x.wav", "one"))
    [records] = (tmp_path / "cache" / "outputs").iterdir()
    records.write_bytes(damage)
    assert [run(out, path)[0] for _ in "12"] == [["one"], []]
    shutil.rmtree(tmp_path / "cache")
    run(out, record(path, "other"))
    assert contents(out) == {"x.txt": "one", "x.wav.txt": "other"}


NAMES = ["a/x.wav", "b/x.wav", "c/X.wav", "a/x.mp3", "x.wav.wav", "x.wav-2.wav", "a_x.wav.wav"]


@given(st.lists(st.lists(st.sampled_from(NAMES), min_size=1, unique=True), max_size=5))
def test_over_any_runs_each_recording_is_transcribed_once_into_a_file_of_its_own(runs):
    with tempfile.TemporaryDirectory() as name:
        root, transcribed = Path(name), []
        for each in NAMES:
            record(root / each, each)
        for names in runs:
            transcribed += run(root / "out", *(root / each for each in names))[0]
        wanted = sorted({(root / each).read_text() for names in runs for each in names})
        assert sorted(transcribed) == sorted(contents(root / "out").values()) == wanted
