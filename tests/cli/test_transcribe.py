import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from asr.cli.main import cli
from tests.audio.recordings import encode
from tests.signals import EASY, clip, errors, said, save, silence


@pytest.fixture
def run(tiny, monkeypatch, tmp_path):
    monkeypatch.setattr("asr.transcription.recognizer.load", lambda **_: tiny)
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, **keywords):
        arguments = ["transcribe", *map(str, arguments)]
        return CliRunner().invoke(cli, arguments, catch_exceptions=False, **keywords)

    return invoke


def test_help_imports_nothing_heavy():
    code = "import sys, asr.cli.main; assert not {'torch', 'numpy', 'rich'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_json_has_openai_whispers_keys_and_repeats_exactly(run, samples):
    first, second = (run(samples / "weather.flac", "--output-format=json").stdout for _ in "12")
    result = json.loads(first)
    assert first == second
    assert {"text", "language", "duration", "settings", "segments"} <= set(result)
    assert {"id", "start", "end", "text", "avg_logprob", "words"} <= set(result["segments"][0])
    assert set(result["segments"][0]["words"][0]) >= {"word", "start", "end", "probability"}


def test_a_url_is_refused_with_the_reason(run):
    result = run("https://example.invalid/talk.mp3")
    assert (result.exit_code, "download it first" in result.stderr) == (1, True)


def test_bad_files_are_named_and_the_others_finished(run, tmp_path, samples):
    (tmp_path / "bad.m4a").write_text("not audio")
    good = samples / "weather.flac", samples / "library.flac"
    result = run(good[0], "bad.m4a", "gone.wav", good[1], "--output-dir=out", "--language=en")
    assert result.exit_code == 1
    *causes, closing = result.stderr.splitlines()
    assert sorted(line.split(":")[0] for line in causes) == ["bad.m4a", "gone.wav"]
    assert closing == "2 of 4 inputs failed"
    assert sorted(os.listdir("out")) == ["library.txt", "weather.txt"]  # noqa: PTH208


def test_silence_gives_valid_empty_outputs_and_a_note(run, tmp_path):
    formats = [f"--output-format={name}" for name in ("txt", "srt", "vtt", "tsv", "json")]
    result = run(save(tmp_path / "a.wav", silence(30)), "--output-dir=out", *formats)
    texts = {path.suffix: path.read_text() for path in (tmp_path / "out").iterdir()}
    assert (result.exit_code, "no speech" in result.stderr) == (0, True)
    assert json.loads(texts.pop(".json"))["segments"] == []
    assert texts == {".txt": "", ".srt": "", ".vtt": "WEBVTT\n\n", ".tsv": "start\tend\ttext\n"}


def test_m4a_with_its_index_at_the_end_on_standard_input(run, tmp_path):
    data = save(tmp_path / "a.m4a", clip("weather"), "aac").read_bytes()
    assert data.index(b"moov") > data.index(b"mdat")
    assert errors(said("weather"), run("-", input=data).stdout) == 0


def test_an_existing_file_is_kept_unless_asked(run, tmp_path, samples):
    shutil.copy(samples / "weather.flac", "x.flac")
    (tmp_path / "x.txt").write_text("my reference")
    first, second = (run(".", "--output-dir=.") for _ in "12")
    assert (first.exit_code, second.exit_code, "skipped" in second.stderr) == (0, 0, True)
    assert "--overwrite" not in first.stderr + second.stderr
    assert errors(said("weather"), (tmp_path / "x.flac.txt").read_text()) == 0
    (tmp_path / "x.flac.txt").write_text("an older transcript")
    run(".", "--output-dir=.", "--overwrite")
    assert (tmp_path / "x.txt").read_text() == "my reference"
    assert errors(said("weather"), (tmp_path / "x.flac.txt").read_text()) == 0


def test_overwrite_spares_the_vocabulary_and_the_audio(run, tmp_path, samples):
    shutil.copy(samples / "hello.flac", "x.flac")
    shutil.copy(samples / "hello.flac", "y.txt")
    (tmp_path / "x.txt").write_text("Ljubljana")
    result = run("x.flac", "y.txt", "--output-dir=.", "--overwrite", "--vocabulary=x.txt")
    assert (result.exit_code, result.stderr.count("is an input")) == (0, 2)
    assert (tmp_path / "x.txt").read_text() == "Ljubljana"
    assert (tmp_path / "y.txt").read_bytes() == (samples / "hello.flac").read_bytes()


def test_each_recording_on_standard_input_gets_its_own_output(run, tmp_path, samples):
    for name in ("weather", "hello", "weather"):
        result = run("-", "--output-dir=out", input=(samples / f"{name}.flac").read_bytes())
    assert "skipped" in result.stderr
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"stdin.txt", "stdin-2.txt"}


def test_a_folder_is_searched_by_contents_too_and_nothing_is_left_out_unsaid(run, tmp_path):
    save(tmp_path / "in" / "a.flac", clip("hello")).rename(tmp_path / "in" / "REC001")
    save(tmp_path / "in" / ".hidden.flac", clip("hello"))
    (tmp_path / "in" / "call.xyz").write_bytes(bytes(999))
    (tmp_path / "in" / "notes.txt").write_text("notes")
    result = run("in")
    assert (result.exit_code, errors(said("hello"), result.stdout)) == (0, 0)
    named = [name in result.stderr for name in (".hidden.flac", "call.xyz", "notes.txt")]
    assert named == [True, True, False]


def test_all_tracks_are_transcribed_unless_one_is_chosen(run, tmp_path):
    later = np.concatenate([silence(6), clip("garden")])
    path = encode(tmp_path / "a.mkv", clip("weather"), later, flags="-c:a flac")
    assert errors(said("weather", "garden"), run(path).stdout) == 0
    assert errors(said("garden"), run(path, "--track=2").stdout) == 0


@pytest.mark.skipif(not sys.platform.startswith("linux"), reason="needs /dev/full")
@pytest.mark.parametrize(("redirection", "cause"), [(">/dev/full", "No space"), (">&-", "closed")])
@pytest.mark.parametrize("arguments", ["--help", "score hello.txt garden.txt"])
def test_standard_output_that_fails_gives_one_line(samples, arguments, redirection, cause):
    command = ["sh", "-c", f'"$0" -m asr {arguments} {redirection}', sys.executable]
    result = subprocess.run(command, cwd=samples, stderr=subprocess.PIPE, text=True)
    [line] = [line for line in result.stderr.splitlines() if not line.startswith(("hello", "gar"))]
    assert (result.returncode, "standard output" in line, cause in line) == (1, True, True)


def test_like_names_in_a_folder_give_distinct_outputs(run, tmp_path):
    for name in ("a/x.wav", "b/x.wav", "x.flac", "ep.1.wav", "ep.2.wav"):
        save(tmp_path / "in" / name, clip("hello"))
    assert run("in", "--output-dir=out").exit_code == 0
    assert len(list((tmp_path / "out").iterdir())) == 5


def test_a_full_disk_leaves_no_half_file(run, tmp_path, samples, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        result = run(samples / "weather.flac", "--output-dir=out")
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert not list((tmp_path / "out").iterdir())
    assert (
        "taken from an interrupted run" in run(samples / "weather.flac", "--output-dir=out").stderr
    )


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_a_stopped_process_leaves_whole_files_and_goes_on(tiny, tmp_path, name, status):
    save(tmp_path / "a.wav", clip("weather"))
    sentences = [part for each in EASY * 12 for part in (clip(each), silence(2.5))]
    save(tmp_path / "b.wav", np.concatenate(sentences))
    command = [sys.executable, "-m", "asr", "transcribe", "a.wav", "b.wav", "--output-dir=out"]
    command += ["--model=tiny", "--device=cpu", "--threads=1"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr.readline().startswith("a.wav: language")
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == status
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["a.txt"]

    again = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert "a.wav: skipped" in again.stderr
    text = (tmp_path / "out" / "b.txt").read_text()
    assert errors(" ".join(map(said, EASY * 12)), text) < 12


def test_odd_names_and_a_console_that_is_not_utf8(tiny, tmp_path, samples):
    names = ["面接 é 1.flac", "http:12:30.flac"]
    for name in names:
        shutil.copy(samples / "weather.flac", tmp_path / name)
    result = subprocess.run(
        [sys.executable, "-m", "asr", "transcribe", "--model=tiny", *names],
        cwd=tmp_path,
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        check=True,
    )
    assert names[0] in result.stdout.decode("utf-8")
    assert result.stdout.count(b"forecast") == 2


@pytest.mark.parametrize(
    "flags",
    [
        ["--beam-size=0"],
        ["--alpha=nan"],
        ["--start=5", "--end=2"],
        ["--start=x"],
        ["--language=xx"],
    ],
)
def test_a_wrong_call_exits_with_2(run, samples, flags):
    assert run(samples / "hello.flac", *flags).exit_code == 2
