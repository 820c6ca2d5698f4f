"""Limits on what is read, and outputs that spare the inputs."""

import gzip
import json
import os
import subprocess
import sys

import pytest

from asr.datasets import reading
from tests.datasets.files import make, problems

DEEP = "[" * 2000 + "]" * 2000
TEXTS = {"r/a.txt": "good day", "h/a.txt": "good way"}


@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("score deep.json deep.json", DEEP),
        ("evaluate deep.json", '{"audio_filepath": "a.wav", "text": ' + DEEP + "}"),
        ("train deep.toml", f"# it's deep\nseed = {DEEP}"),
        ("train deep.toml", "seed = " + "{a = " * 2000 + "1" + "}" * 2000),
        (f"train deep.toml --set seed={DEEP}", ""),
    ],
    ids=range(5),
)
def test_deep_nesting_is_refused_in_one_line(run, command, text):
    result = run(command, {command.split()[1]: text})
    assert result.exit_code == 1
    assert "more than 100 levels" in result.stderr and result.stderr.count("\n") == 1


def test_brackets_in_text_are_no_nesting(score):
    row = json.dumps({"id": "u1", "text": 'say \\" ' + "[ " * 200})
    assert score({"r.jsonl": row, "h.txt": "u1 say"}).wer == 0


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MAX_BYTES", 1000)
    text = b"path,text\n" + b"a.wav,x\n" * 200
    make(tmp_path, {"a.csv": text, "b.csv.gz": gzip.compress(text)})
    assert all("split it" in problems(tmp_path / name) for name in ("a.csv", "b.csv.gz"))


@pytest.mark.parametrize("flag", ["--json", "--html"])
@pytest.mark.parametrize(
    "output", ["r/a.txt", "h/a.txt", "r/a.wav", "r/a.srt", "list.json", "link", "h/a.json"]
)
def test_an_output_never_replaces_a_file_of_a_set(run, tmp_path, flag, output):
    others = {"r/a.wav": None, "r/a.srt": "1", "list.json": '{"audio_filepath": "a.wav"}'}
    make(tmp_path, TEXTS | others | {"h/a.json": '{"text": "", "segments": []}'})
    (tmp_path / "link").symlink_to("r/a.wav")
    before = (tmp_path / output).read_bytes()
    assert run(f"score r h {flag} {output}").exit_code == 2
    assert (tmp_path / output).read_bytes() == before


def test_an_earlier_result_is_replaced(run):
    assert [run("score r h --json out.txt", TEXTS).exit_code for _ in range(2)] == [0, 0]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_the_json_is_written_when_standard_output_fails(tmp_path, redirection):
    make(tmp_path, TEXTS)
    paths = [tmp_path / name for name in ("r", "h", "out.json")]
    script = f'"$0" -m asr score "$1" "$2" --json "$3" {redirection}'
    result = subprocess.run(["sh", "-c", script, sys.executable, *paths], capture_output=True)
    assert json.loads(paths[2].read_text())["wer"] == 0.5
    assert b"Traceback" not in result.stderr
