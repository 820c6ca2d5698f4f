import json
import subprocess
import sys
from dataclasses import replace

import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import asr
from asr.cli.main import cli
from asr.transcripts.reading import parse_transcripts

# As version 0.2.0 wrote it.
VERSION_1 = """{"format_version": 1, "file": "call.wav", "text": "Hello there. Hi.",
"language": "en", "language_probability": null, "duration": 4.0, "segments": [
{"id": 0, "start": 0.5, "end": 1.5, "text": "Hello there.", "avg_logprob": -0.2, "words": [
{"word": " Hello", "start": 0.5, "end": 1.0, "probability": 0.9},
{"word": " there.", "start": 1.0, "end": 1.5, "probability": 0.8}], "channel": "A"},
{"id": 1, "start": 2.0, "end": 3.0, "text": "Hi.", "avg_logprob": -0.1, "words": [
{"word": " Hi.", "start": 2.0, "end": 3.0, "probability": 0.7}], "channel": "B"}],
"warnings": [], "settings": {"model": "small", "n_best": 1}, "start": 0.0}"""


def transcript(*texts):
    segments = []
    for index, text in enumerate(texts):
        words = tuple(
            asr.Word(f" {word}", 10.0 * index + n, 10.0 * index + n + 1, 0.5, "Ann", (" or",))
            for n, word in enumerate(text.split())
        )
        times = words[0].start, words[-1].end
        segments.append(asr.Segment(index, *times, text, -0.3, words, None, "en", "Ann"))
    settings = {"model": "auto", "n_best": 1}
    return asr.Transcript(
        " ".join(texts), "en", 0.9, 60.0, tuple(segments), (), ("odd",), settings, model="tiny"
    )


ORIGINAL = transcript("I take met forming daily.", "Since May.")


@pytest.fixture
def stored():
    return json.loads(asr.render(ORIGINAL, "json", "visit.wav"))


def read(document, edited=None):
    [found] = parse_transcripts(json.dumps(document, indent=2), "x.json", edited)
    return found


def timed(found, index=0):
    return [(w.word, w.start, w.end) for w in found.transcript.segments[index].words]


@given(st.lists(st.text("ab é<.'\"", max_size=20).map(str.split).filter(bool), max_size=4))
def test_what_was_written_is_read_back(texts):
    written = transcript(*map(" ".join, texts))
    assert read(json.loads(asr.render(written, "json"))).transcript == written


@pytest.mark.parametrize("where", ["whole", "segment", "whole segment"])
def test_an_edit_of_the_text_is_followed_and_other_words_keep_their_times(stored, where):
    for name, owner in (("whole", stored), ("segment", stored["segments"][0])):
        if name in where:
            owner["text"] = owner["text"].replace("met forming", "metformin")
    found = read(stored)
    assert found.transcript.text == "I take metformin daily. Since May." and not found.remarks
    assert timed(found) == [(" I", 0, 1), (" take", 1, 2), (" metformin", 2, 4), (" daily.", 4, 5)]
    assert [word.probability for word in found.transcript.segments[0].words] == [0.5, 0.5, 1, 0.5]
    assert found.transcript.segments[1] == ORIGINAL.segments[1]


def test_an_edit_of_the_words_is_followed(stored):
    words = stored["segments"][0]["words"]
    words[2]["word"], words[3]["word"] = "metformin", ""
    found = read(stored)
    assert found.transcript.text == "I take metformin daily. Since May." and not found.remarks
    assert timed(found)[2] == (" metformin", 2, 3)


def test_edits_that_conflict_are_named(stored):
    stored["segments"][1]["text"] = "Since March."
    stored["segments"][1]["words"][1]["word"] = " June."
    assert read(stored).transcript.segments[1].text == "Since March."
    assert "segments[1]" in read(stored).remarks[0]
    assert read(stored, "words").transcript.segments[1].text == "Since June."


def test_a_deleted_segment_stays_deleted(stored):
    del stored["segments"][0]
    assert (read(stored).transcript.text, read(stored).remarks) == ("Since May.", ())


def test_an_edit_replaces_an_n_best_list():
    listed = replace(
        ORIGINAL, n_best=(asr.Alternative(ORIGINAL.text, -1, -2),), settings={"n_best": 2}
    )
    document = json.loads(asr.render(listed, "json"))
    assert read(document).transcript == listed
    document["segments"][1]["text"] = "Since June."
    assert "Since June." in asr.render(read(document).transcript, "txt")


def test_a_speaker_can_be_changed_on_a_segment_or_on_words(stored):
    stored["segments"][1]["speaker"] = "Ben"
    stored["segments"][0]["words"][4]["speaker"] = "Cy"
    text = asr.render(read(stored).transcript, "txt")
    assert text == "Ann: I take met forming\n\nCy: daily.\n\nBen: Since May.\n"


def test_missing_keys_are_filled_in():
    words = [{"word": "a", "start": 4, "end": 5}, {"word": "b", "start": 5, "end": 6}]
    segments = [{"start": 0, "end": 2, "text": "x y"}, {"text": "new"}, {"words": words}]
    found = read({"segments": segments})
    spans = [(each.text, each.start, each.end) for each in found.transcript.segments]
    assert spans == [("x y", 0, 2), ("new", 2, 4), ("a b", 4, 6)]
    assert "NaN" not in asr.render(found.transcript, "json") and found.transcript.duration == 6


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "it is empty"),
        ("Hello.", "x:1:1: not valid JSON"),
        ('{"wer": 1}', "no `segments`"),
        ('{"segments": [], "format_version": 99}', "newer asr"),
        ('{"segments": [{"text": "a"}]}', "no times"),
        ('{"segments": [{"start": 2, "end": 1}]}', r"segments\[0\]: it ends at 1 s"),
        ('{"segments": [{"words": [{"word": "a", "end": "soon"}]}]}', r"words\[0\].end: input"),
        ('{"segments": [{"start": Infinity}]}', "start: input should be less"),
        ("[" * 100_000, "nested"),
    ],
    ids=lambda each: each[:20],
)
def test_a_wrong_file_gets_one_line(text, said):
    with pytest.raises(asr.AsrError, match=said) as caught:
        parse_transcripts(text, "x")
    assert "\n" not in str(caught.value)


def test_version_1_converts_without_torch(tmp_path):
    (path := tmp_path / "call.json").write_text(VERSION_1, encoding="utf-16")
    code = "import sys; sys.modules['torch'] = None; from asr.cli.main import main; main()"
    command = [sys.executable, "-c", code, "convert", path, "--timestamps"]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    assert printed == "[00:00:00] A: Hello there.\n\n[00:00:02] B: Hi.\n"
    assert asr.read_transcript(path).model == "small"


def test_convert_shapes_cues_names_each_line_and_spares_its_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = "".join(asr.render(ORIGINAL, "json", name) for name in ("in/a.wav", "b.wav"))
    (tmp_path / "a.json").write_text(lines)
    flags = "--output-dir=. --overwrite --line-width=16 --max-lines=1"
    formats = "--output-format=srt --output-format=json"
    result = CliRunner().invoke(cli, f"convert a.json gone.json {flags} {formats}")
    assert result.exit_code == 1 and "gone.json" in result.stderr
    assert (tmp_path / "a.json").read_text() == lines
    assert json.loads((tmp_path / "a.wav.json").read_text())["file"] == "in/a.wav"
    cues = [cue.splitlines()[2:] for cue in (tmp_path / "b.srt").read_text().strip().split("\n\n")]
    assert len(cues) > 2 and all(len(cue) == 1 and len(cue[0]) <= 16 for cue in cues)
