import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from asr.cli.main import cli
from asr.cli.model_flags import Decoding
from asr.transcription.options import Options
from asr.transcripts.transcript import Alternative, Failure, Transcript


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(command, files=()):
        for name, text in dict(files).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8")
        return CliRunner().invoke(cli, command.split(), catch_exceptions=False)

    return invoke


REFERENCES = "u1 the cat sat\nu2 on the mat\n"


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("h.txt", {"h.txt": "u2 on a mat\nu1\tThe cat sat.\n"}),
        ("h.txt", {"h.txt": "The cat sat. (u1)\non a mat (u2)\n"}),
        ("h.txt", {"h.txt": "\x1b[32mu1 The cat sat.\x1b[0m\nu2 on a mat"}),
        ("h.tsv", {"h.tsv": "u1\tThe cat sat.\nu2\ton a mat\n"}),
        ("h", {"h/u1.txt": "The cat\nsat.", "h/u2.txt": "on a mat"}),
        ("h.csv", {"h.csv": "id,text,hypothesis\nu1,x,The cat sat.\nu2,x,on a mat\n"}),
        (
            "h",
            {
                "h/u1.json": '{"text": "The cat sat.", "segments": []}',
                "h/u2.json": '{"text": "on a mat", "segments": []}',
            },
        ),
    ],
)
def test_score_reads_any_systems_output(run, name, files):
    result = run(f"score r.txt {name} --json -", files | {"r.txt": REFERENCES})
    scores = json.loads(result.stdout)
    assert (result.exit_code, scores["substitutions"], scores["wer"]) == (0, 1, 1 / 6)
    assert scores["utterances"][0]["hypothesis"] == "The cat sat."


def test_score_reads_its_own_json_on_either_side(run):
    run("score r.txt h.txt --json out.json", {"r.txt": REFERENCES, "h.txt": "u1 the cat\nu2\n"})
    for references in ("r.txt", "out.json"):
        assert json.loads(run(f"score {references} out.json --json -").stdout)["wer"] == 4 / 6


def test_equivalences_are_applied_listed_and_never_overwritten(run):
    files = {"r.txt": REFERENCES, "h.txt": "u1 the cat sat\nu2 on the rug", "same.txt": "rug = mat"}
    result = json.loads(run("score r.txt h.txt --equivalences same.txt --json -", files).stdout)
    assert (result["wer"], result["equivalences"]) == (0, [["rug", "mat"]])
    assert (result["normalizer"], result["normalizer_version"]) == ("default", 2)
    assert run("score r.txt h.txt --equivalences same.txt --json same.txt").exit_code == 2


def test_the_first_word_of_prose_is_not_taken_for_an_id(run):
    files = {
        "r.txt": "From fairest creatures\nwe desire",
        "h.txt": "For fairest creatures we desire",
    }
    assert json.loads(run("score r.txt h.txt --json -", files).stdout)["wer"] == 1 / 5
    files = {"r.txt": "ann good day\nbob see you\n", "h.txt": "ann good way\nbob see you\n"}
    assert "--text-format" in run("score r.txt h.txt", files).stderr
    for format, wer in [("ids", 1 / 4), ("lines", 1 / 6)]:
        result = run(f"score r.txt h.txt --text-format {format} --json -")
        assert json.loads(result.stdout)["wer"] == wer


@pytest.mark.parametrize(
    ("hypotheses", "message"),
    [
        ("u1 the cat sat\n", "u2: not in h.txt"),
        ("u1 a\nu2 b\nu1 c\n", "h.txt:3: duplicate id 'u1'"),
        ("x1 a\nx2 b\n", "no id is in both"),
    ],
)
def test_bad_ids_fail_by_name(run, hypotheses, message):
    result = run("score r.txt h.txt", {"r.txt": REFERENCES, "h.txt": hypotheses})
    assert result.exit_code == 1 and message in result.stderr


def test_two_systems(run):
    def lines(text):
        return "".join(f"u{number} {text}\n" for number in range(20))

    files = {"r.txt": lines("good day"), "a.txt": lines("good way"), "b.txt": lines("Good day.")}
    result = run("score r.txt a.txt b.txt --json out.json", files)
    assert "B is significantly better" in result.stdout and "20 of 20" in result.stdout
    comparison = json.loads(run("score r.txt a.txt b.txt --json -").stdout)["comparison"]
    assert (comparison["difference"], comparison["second"]["wer"]) == (-0.5, 0)


def test_users_text_stays_text(run):
    files = {"r.txt": "[red]1 say [bold]this :smile:\n", "h.txt": "[red]1 say [/x]\x1b[2Jthat\n"}
    output = run("score r.txt h.txt", files).stdout
    assert all(text in output for text in ["[red]1", "[bold]this", "[/x]", ":smile:"])
    assert "\x1b" not in output


def test_score_never_imports_torch(run):
    run("--help", {"r.txt": REFERENCES})
    command = [sys.executable, "-X", "importtime", "-m", "asr", "score", "r.txt", "r.txt"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "rapidfuzz" in imports and "torch" not in imports


class FakeRecognizer:
    resumed_seconds = 0.0

    def check(self, **options):
        return Options(**options)

    def settings(self, **options):
        return {"model": "fake", **options}

    def transcribe_many(self, sources, *, resume, progress, **options):
        texts = ["good way", "good day"][: options["beam_size"]]
        n_best = tuple(Alternative(text, 0.0, 0.0) for text in texts)
        for source in sources:
            if source.audio.name == "bad.wav":
                yield Failure(source.name, "not audio")
            else:
                yield Transcript(texts[0], "cy", 0.5, 1.0, (), n_best, (), {}, self.resumed_seconds)


@pytest.fixture
def loads(run, tmp_path, monkeypatch):
    """A set of one good and one broken recording, and the list of models that were loaded."""
    table = "path,text,speaker\ngood.wav,Good day!,ann\nbad.wav,see you soon,bob\n"
    run("--help", {"set/list.csv": table, "set/bad.wav": "text"})
    soundfile.write(tmp_path / "set/good.wav", np.zeros(16_000), 16_000)
    loaded = []
    monkeypatch.setattr(Decoding, "load", lambda self: loaded.append(self) or FakeRecognizer())
    return loaded


def test_evaluate_counts_a_failure_as_deleted_words(run, loads):
    result = run("evaluate set --json -")
    scores = json.loads(result.stdout)
    assert result.exit_code == 1 and "bad: not audio" in result.stderr
    assert (scores["wer"], scores["deletions"], scores["oracle_wer"]) == (4 / 5, 3, 3 / 5)
    assert [(name, each["wer"]) for name, each in scores["speakers"].items()] == [
        ("bob", 1),
        ("ann", 0.5),
    ]
    assert (scores["model"], scores["speed"]["audio_seconds"]) == ("fake", 1)


@pytest.mark.parametrize("reference", ["said.txt", "Good-day!"])
def test_evaluate_takes_one_recording_with_its_reference(run, loads, reference):
    assert "needs --reference" in run("evaluate set/good.wav").stderr and not loads
    command = f"evaluate set/good.wav --reference {reference} --json -"
    assert json.loads(run(command, {"said.txt": "Good day!"}).stdout)["wer"] == 1 / 2


def test_a_note_on_labels_names_the_flag_for_its_side(run):
    turns = "Ann: the cat sat\nBen: on the mat\nAnn: and slept\nBen: all day\n"
    files = {"r/a.txt": "the cat sat on the mat and slept all day", "h/a.txt": turns}
    assert "; --hypothesis-format plain reads" in run("score r h", files).stderr
    assert "; --format plain reads" in run("score h r").stderr
    assert "4 insertions" in run("score r h --hypothesis-format plain").stdout


def test_a_resumed_run_claims_no_speed(run, loads, monkeypatch):
    assert "real time" in run("evaluate set --limit 1").stdout
    monkeypatch.setattr(FakeRecognizer, "resumed_seconds", 0.5)
    result = run("evaluate set --limit 1")
    assert result.exit_code == 0 and "WER 50.00%" in result.stdout
    assert "real time" not in result.stdout


@pytest.mark.parametrize(
    "output", ["set/list.csv", "set/bad.wav", "set", "set/list.csv/x", "v.txt"]
)
def test_a_bad_output_is_refused_before_the_model_loads(run, loads, output):
    result = run(f"evaluate set --limit 1 --vocabulary v.txt --json {output}", {"v.txt": "term"})
    assert (result.exit_code, loads) == (2, [])
    assert output in result.stderr


def test_a_bad_set_is_refused_before_the_model_loads(run, loads, tmp_path):
    (tmp_path / "set/bad.wav").unlink()
    result = run("evaluate set")
    assert (result.exit_code, loads) == (1, [])
    assert "list.csv:3" in result.stderr
