"""The README's commands, with `tiny`. With ASR_LARGE_MODELS, the first uses the default model."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.docs.pages import README, ROOT, blocks, commands
from tests.signals import errors, said

SMALL_MODEL = None if os.environ.get("ASR_LARGE_MODELS") else "tiny"
# These two run until they are stopped, and have tests of their own.
COMMANDS = [words for words in commands(README) if words[0] not in ("listen", "serve")]


@pytest.fixture
def clone(tmp_path, samples):
    shutil.copytree(samples, tmp_path / "samples")
    return tmp_path


def python(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    command = [sys.executable, *map(str, arguments)]
    result = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, encoding="utf-8"
    )
    assert result.returncode == 0, (arguments, result.stderr)
    return result.stdout


def run(folder, words, model="tiny"):
    flags = ["--model", model] if model and words[0] != "score" else []
    return python(folder, "-m", "asr", *words, *flags)


def test_the_commands_work_in_their_order(clone):
    first, *others = [words for words in COMMANDS if "--speakers" not in words]
    assert errors(said("silicon-valley"), run(clone, first, SMALL_MODEL)) == 0
    printed = {words[0]: run(clone, words) for words in others}

    assert len(list(clone.glob("out/*.srt"))) == len(list(clone.glob("samples/*.flac")))
    assert printed["align"].startswith("WEBVTT") and "last train" in printed["align"]
    # Scoring the subtitles, evaluating and diagnosing all measure the same transcripts.
    names = ("evaluate", "score", "diagnose")
    rates = [float(re.search(r"^WER ([\d.]+)%", printed[name], re.MULTILINE)[1]) for name in names]
    assert max(rates) < 40 and max(rates) - min(rates) < 5
    assert "Diagnosis" in (clone / "report.html").read_text("utf-8")


def test_the_command_that_labels_speakers(clone, speaker_model):
    [words] = [words for words in COMMANDS if "--speakers" in words]
    printed = run(clone, [*words, "--speaker-model", speaker_model.resolve()])
    assert printed.startswith("[00:00:00] Speaker 1: The forecast")


def test_the_python_example(clone):
    [program] = blocks(README, "python")
    program = program.replace("asr.load()", "asr.load('tiny')")
    assert errors(said("weather"), python(clone, "-c", program)) == 0
