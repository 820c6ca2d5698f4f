"""Times, channels and audio in manifests."""

import gzip
import json

import pyarrow
import pyarrow.parquet
import pytest

from asr.datasets import parquet
from asr.datasets.test_sets import read_test_set
from tests.datasets.files import STEREO, cuts, make, problems


@pytest.mark.parametrize(
    "table",
    [
        "start_time,end_time\n0.5,1.5",
        "begin,duration\n0.5,1",
        "Begin Time,Stop\n00:00:00.500,0:01.5",
        "start (ms),duration_ms\n500,1000",
    ],
)
def test_time_columns(tmp_path, table):
    header, row = table.split("\n")
    make(tmp_path, {"a.wav": None, "set.csv": f"path,text,{header}\na.wav,hi,{row}"})
    assert cuts(read_test_set(tmp_path)) == [("a", "hi", 0.5, 1.5, None)]


def test_times_that_only_describe_a_clip_cut_nothing(tmp_path):
    files = {"a.wav": None, "b.wav": None}
    make(tmp_path, files | {"set.csv": "path,text,duration\na.wav,x,1.9\nb.wav,y,0.5"})
    assert [each.source.end for each in read_test_set(tmp_path).utterances] == [None, 0.5]
    make(tmp_path, {"set.csv": "path,text,begin_time,end_time\na.wav,x,60,62"})
    assert cuts(read_test_set(tmp_path)) == [("a", "x", 0, None, None)]


@pytest.mark.parametrize("labels", ["0 1", "1 2", "a b", "left Right"])
def test_a_channel_column(tmp_path, labels):
    table = "path,text,channel\na.wav,x,{}\na.wav,y,{}".format(*labels.split())
    test_set = read_test_set(make(tmp_path, {"a.wav": STEREO, "set.csv": table}))
    assert [each.source.channel for each in test_set.utterances] == [0, 1]


@pytest.mark.parametrize(
    ("audio", "rows", "message"),
    [
        (STEREO, "a.wav,x,1", "from 0 or from 1"),
        (STEREO, "a.wav,x,agent\na.wav,y,caller", "which is 'agent' isn't known"),
        (None, "a.wav,x,B", "has no channel B"),
    ],
)
def test_an_unclear_channel_is_refused(tmp_path, audio, rows, message):
    make(tmp_path, {"a.wav": audio, "set.csv": f"path,text,channel\n{rows}"})
    assert message in problems(tmp_path)


def test_kaldi_segments_with_a_channel(tmp_path):
    files = {"wav.scp": "r a.wav", "segments": "u1 r 0 1 1\nu2 r 1 2 1", "text": "u1 x\nu2 y"}
    test_set = read_test_set(make(tmp_path, files | {"a.wav": STEREO}))
    assert cuts(test_set) == [("u1", "x", 0, 1, 1), ("u2", "y", 1, 2, 1)]


STM = "call A ann 0 0.5 hi\ncall B ben 0.2 1 yes\ncall A ann 1.5 2 bye\n"


def test_stm_is_transcribed_by_channel_and_around_ignored_stretches(tmp_path):
    ignored = "call A x 1 1.4 IGNORE_TIME_SEGMENT_IN_SCORING"
    make(tmp_path, {"stm/call.stm": STM + ignored, "sph/call.sph": STEREO})
    assert cuts(read_test_set(tmp_path)) == [
        ("call/A@0", "hi", 0, 1, 0),
        ("call/A@1.4", "bye", 1.4, None, 0),
        ("call/B", "yes", 0, None, 1),
    ]
    make(tmp_path, {"stm/call.stm": STM, "sph/call.sph": None})
    assert cuts(read_test_set(tmp_path)) == [("call", "hi yes bye", 0, None, None)]
    make(tmp_path, {"stm/call.stm": STM.replace(" B ", " A "), "sph/call.sph": STEREO})
    assert cuts(read_test_set(tmp_path)) == [("call", "hi yes bye", 0, None, None)]


def test_transcripts_of_any_kind_beside_recordings(tmp_path):
    cue = "1\n00:00:00,000 --> 00:00:01,000\nhello\n"
    files = {"a.wav": None, "a.en.srt": cue, "b.wav": None, "b.txt": "0 16000 hello"}
    test_set = read_test_set(make(tmp_path, files | {"c.wav": None, "c.vtt": f"WEBVTT\n\n{cue}"}))
    assert cuts(test_set) == [(name, "hello", 0, None, None) for name in "abc"]
    assert read_test_set(tmp_path / "c.vtt").utterances[0].source.path == tmp_path / "c.wav"
    assert "choose with --format" in problems(make(tmp_path, {"c.srt": cue}))


def packed(*rows):
    return gzip.compress("".join(json.dumps(row) + "\n" for row in rows).encode())


def test_lhotse(tmp_path):
    sources = [{"type": "file", "channels": [0, 1], "source": "audio/a.wav"}]
    recording = {"id": "r", "sources": sources, "sampling_rate": 8000, "duration": 2}
    said = {"id": "s", "recording_id": "r", "start": 0.75, "duration": 0.5, "channel": 1}
    said |= {"text": "hi", "language": "English", "speaker": "ann"}
    cut = {"id": "c", "start": 0.5, "duration": 1, "supervisions": [said | {"start": 0.25}]}
    files = {
        "audio/a.wav": STEREO,
        "lists/x_recordings_test.jsonl.gz": packed(recording),
        "lists/x_supervisions_test.jsonl.gz": packed(said),
        "cuts/cuts.jsonl.gz": packed(cut | {"recording": recording}),
    }
    make(tmp_path, files)
    for name in ["lists", "cuts", *list(files)[1:]]:
        test_set = read_test_set(tmp_path / name)
        assert cuts(test_set) == [("s", "hi", 0.75, 1.25, 1)], name
        assert (test_set.format, test_set.utterances[0].language) == ("lhotse", "en")
    faster = recording | {"transforms": [{"name": "Speed"}]}
    command = recording | {"sources": [sources[0] | {"type": "command", "source": "cat a.wav"}]}
    for changed, message in [(faster, "Speed"), (command, "never run"), ({"id": "r"}, "sources")]:
        make(tmp_path, {"cuts/cuts.jsonl.gz": packed(cut | {"recording": changed})})
        assert message in problems(tmp_path / "cuts")


def test_parquet_with_its_audio_inside(tmp_path, score, monkeypatch):
    audio = (make(tmp_path, {"a.wav": None}) / "a.wav").read_bytes()
    (tmp_path / "set").mkdir()
    for name, ids in [("test-0-of-2", "ab"), ("test-1-of-2", "c"), ("train-0-of-1", "d")]:
        rows = [
            {"file": "/gone.wav", "audio": {"bytes": audio, "path": None}, "text": key, "id": key}
            for key in ids
        ]
        path = tmp_path / f"set/{name}.parquet"
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    test_set = read_test_set(tmp_path / "set")
    found = [(each.id, each.source.audio, each.duration) for each in test_set.utterances]
    assert found == [(key, audio, 2) for key in "abc"]
    assert score({"set/README.md": "", "h.txt": "a a\nb b\nc x"}, normalizer="none").wer == 1 / 3
    size = (tmp_path / "set/test-0-of-2.parquet").stat().st_size
    monkeypatch.setattr(parquet, "MAX_AUDIO_BYTES", size)
    assert "isn't read at once" in problems(tmp_path / "set")
    assert read_test_set(tmp_path / "set", limit=1).total == 3
