import json

import numpy as np
import pytest
from click.testing import CliRunner

import asr
from asr.alignment.forcing import force_windows
from asr.alignment.script import read_script
from asr.cli.main import cli
from asr.transcription.results import DecodedWindow
from tests.signals import clip, silence

NAMES = ("weather", "library", "garden")
ADDED = "Um, the committee will meet again after lunch."


@pytest.fixture(scope="module")
def joined(samples):
    """Synthetic sentences with pauses, their texts, and the seconds that each lies in."""
    parts = [part for name in NAMES for part in (clip(name), silence(3))]
    edges = np.cumsum([0, *map(len, parts)])[:-1].reshape(-1, 2) / 16_000
    texts = [(samples / f"{name}.txt").read_text().strip() for name in NAMES]
    return np.concatenate(parts), texts, edges


def words_of(result):
    return [word for segment in result.segments for word in segment.words]


def check_times(result, texts, edges):
    """The words are the given ones, in order, each inside the clip that its text is of."""
    words = words_of(result)
    assert [word.word for word in words] == [f" {w}" for text in texts for w in text.split()]
    times = [time for word in words for time in (word.start, word.end)]
    assert times == sorted(times)
    remaining = iter(words)
    for text, edge in zip(texts, edges, strict=True):
        own = [next(remaining) for _ in text.split()]
        if edge is not None:
            assert abs(own[0].start - edge[0]) < 0.5 and abs(own[-1].end - edge[1]) < 0.7


def test_an_added_sentence_is_kept_and_reported_and_moves_nothing(tiny, joined):
    audio, texts, edges = joined
    given = [texts[0], ADDED, *texts[1:]]
    result = asr.align(tiny, audio, " ".join(given), language="en")
    check_times(result, given, [edges[0], None, *edges[1:]])
    assert [each.text for each in result.unspoken] == [ADDED] and not result.unwritten
    assert {word.probability for word in result.segments[1].words} == {0}
    assert ADDED in result.warnings[0]


def test_a_cut_sentence_is_reported_with_its_time(tiny, joined):
    audio, texts, edges = joined
    given = [texts[0].upper(), texts[2].upper()]
    result = asr.align(tiny, audio, " ".join(given), language="en")
    check_times(result, given, edges[::2])
    [missing] = result.unwritten
    assert np.allclose((missing.start, missing.end), edges[1], atol=0.7) and not result.unspoken


def test_corrections_symbols_and_speakers_are_kept(tiny, joined):
    audio, texts, edges = joined
    first, *middle, last = texts[1].split()
    odd = " ".join([first, "🙂 — [door slams] {x/y}", *middle, "Zoë’s", last])
    text = f"Ann: {texts[0]}\nBen: {odd}\nAnn: {texts[2]}"
    result = asr.align(tiny, audio, text, language="en")
    check_times(result, [texts[0], odd, texts[2]], edges)
    assert asr.render(result, "txt") == text.replace("\n", "\n\n") + "\n"
    assert not result.warnings


def test_a_text_that_is_nowhere_in_the_recording_is_an_error(tiny):
    for audio in (clip("weather"), silence(2)):
        with pytest.raises(asr.AsrError, match="no part of the text"):
            asr.align(tiny, audio, f"{ADDED} Bring your reports.", language="en")


@pytest.mark.parametrize("family", ["random_canary", "random_parakeet"])
def test_every_family_can_be_made_to_write_a_text(family, request):
    name, words = str(request.getfixturevalue(family)), ["a", "🙂", "bad", "cab"]
    window = DecodedWindow(0, 1.6, 1.6, model=name, language="en")
    with asr.load(name, device="cpu") as recognizer:
        texts = [(window, words)]
        source = asr.Source(clip("weather"))
        [timed] = force_windows(recognizer.batcher, source, texts, recognizer.check())
    assert [each and each.word.strip() for each in timed] == ["a", None, "bad", "cab"]
    times = [time for each in filter(None, timed) for time in (each.start, each.end)]
    assert times == sorted(times) and 0 <= times[0] < times[-1] <= 1.6


@pytest.mark.parametrize(
    ("name", "contents"),
    [
        ("x.txt", "[00:00:01] Ann: Well, 你好\n[00:00:05] Ben: so #1!"),
        ("x.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>Well, 你好\n<v Ben>so #1!"),
        ("x.stm", "x 1 Ann 0.0 1.0 { Well, / Will } 你好\nx 1 Ben 1.0 2.0 so #1!"),
        (
            "x.json",
            '{"format_version": 1, "text": "Well, 你好 no", "segments": ['
            '{"start": 0, "end": 1, "text": "Well, 你好", "channel": "Ann"},'
            '{"start": 1, "end": 2, "text": "so #1!", "channel": "Ben"}]}',
        ),
    ],
)
def test_a_script_is_read_from_any_format(tmp_path, name, contents):
    (path := tmp_path / name).write_text(contents, encoding="utf-8")
    words = read_script(path, asr.Source("x.wav")).words
    assert [(word.speaker, word.text) for word in words] == [
        *(("Ann", text) for text in (" Well,", " 你", "好")),
        *(("Ben", text) for text in (" so", " #1!")),
    ]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("007 is back.", "007 is back."),
        ("It was fun (laughs)\nIt was (applause)", "It was fun (laughs) It was (applause)"),
        ("call_1 hello there\ncall_2 good bye", "good bye"),
    ],
)
def test_no_word_is_taken_for_an_id_unless_one_names_the_recording(tmp_path, contents, words):
    (path := tmp_path / "x.txt").write_text(contents)
    script = read_script(path, asr.Source("call_2.wav"))
    assert "".join(word.text for word in script.words) == f" {words}"


def test_the_command_writes_again_once_the_text_has_changed(tiny, samples, tmp_path, monkeypatch):
    monkeypatch.setattr("asr.transcription.recognizer.load", lambda **_: tiny)
    monkeypatch.chdir(tmp_path)
    said = (samples / "weather.txt").read_text().strip()
    (text := tmp_path / "weather.txt").write_text(said)

    def run(*flags):
        arguments = [samples / "weather.flac", text, "--output-dir=.", "--language=en", *flags]
        result = CliRunner().invoke(cli, ["align", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0
        return result.stderr

    assert "is an input" in run("--overwrite") and text.read_text() == said
    assert "skipped" in run()
    text.write_text(f"{said} {ADDED}")
    assert f'not spoken: "{ADDED}"' in run("--output-format=json", "--overwrite")
    assert asr.read_transcript("weather.json").text == f"{said} {ADDED}"
    assert json.loads((tmp_path / "weather.json").read_text())["unspoken"][0]["text"] == ADDED


def test_swapped_arguments_are_explained(samples):
    arguments = ["align", str(samples / "hello.txt"), str(samples / "hello.flac")]
    result = CliRunner().invoke(cli, arguments)
    assert (result.exit_code, "give the audio first" in result.stderr) == (2, True)
