"""`asr` as a guest in someone else's program."""

import inspect
import io
import logging
import os
import subprocess
import sys
import textwrap
from contextlib import chdir
from pathlib import Path

import pytest
import soxr
import torch

import asr
from asr.models import kernels
from tests.signals import RATE, clip, errors, said

ROOT = Path(__file__).parent.parent


def run_python(code):
    environment = {k: v for k, v in os.environ.items() if k != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", textwrap.dedent(code)]
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_only_telemetry_settings_change_in_the_host(tiny):
    run_python("""
        import gc, logging, os, threading, torch
        from concurrent.futures import ThreadPoolExecutor

        def state():
            in_new_thread = ThreadPoolExecutor(1).submit(torch.get_num_threads).result()
            environment = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k}
            flags = torch.backends.cuda.cudnn_sdp_enabled(), torch.is_grad_enabled()
            random = torch.get_rng_state().tolist()
            host = gc.get_threshold(), logging.root.handlers[:]
            return environment, torch.get_num_threads(), in_new_thread, flags, random, host

        torch.set_num_threads(3)
        before = state()
        import asr
        recognizer = asr.load("tiny", device="cpu", threads=2)
        assert all(r.text for r in recognizer.transcribe_many(["samples/hello.flac"] * 4))
        assert recognizer.transcribe("samples/hello.flac").text
        assert state() == before, [(a, b) for a, b in zip(state(), before) if a != b]
    """)


def test_telemetry_is_off_before_onnx_runtime_loads(tiny):
    run_python("""
        import os, sys, asr
        seen = []
        def watch(event, arguments):
            if event == "import" and arguments[0] == "onnxruntime":
                seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
        sys.addaudithook(watch)
        asr.load("tiny", device="cpu").transcribe("samples/hello.flac")
        assert set(seen) == {"1"}, seen
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_gets_a_clear_error(tiny):
    run_python("""
        import os, asr
        recognizer = asr.load("tiny", device="cpu")
        recognizer.transcribe("samples/hello.flac")
        if not os.fork():
            try:
                recognizer.transcribe("samples/hello.flac")
            except asr.UsageError as error:
                os._exit("spawn" not in str(error))
            os._exit(1)
        assert os.wait()[1] == 0
    """)


def test_a_type_checker_sees_every_name_and_option(tmp_path):
    api = pytest.importorskip("mypy.api")
    lines = ["import asr", *(f"reveal_type(asr.{name})" for name in asr.__all__)]
    wrong = [
        "asr.lod",
        "asr.load().transcribe('a.wav', beam_sise=3)",
        "asr.load().transcribe('a.wav', alpha='high')",
        "asr.load().transcribe('a.wav').segments[0].words[0].begin",
        "asr.evaluate(asr.load(), 'set', beam_sise=3)",
        "asr.diagnose(asr.load(), 'set', beam_sise=3)",
        "asr.diagnose_audio(asr.load(), 'a.wav', 'text', beam_sise=3)",
        "asr.tune(asr.load(), 'set', beam_sise=3)",
    ]
    right = "with asr.load('tiny') as r: r.transcribe(b'', sample_rate=8000, language=['de'])"
    program = tmp_path / "program.py"
    program.write_text("\n".join([*lines, right, *wrong]))
    with chdir(ROOT):  # with the project's settings, mypy finds torch's types in its cache
        report = api.run([str(program)])[0]
    assert 'type is "Any"' not in report
    failing = {int(line.split(":")[1]) for line in report.splitlines() if ": error:" in line}
    assert failing == set(range(len(lines) + 2, len(lines) + 2 + len(wrong)))


def test_every_public_name_can_be_imported():
    assert all(getattr(asr, name).__name__ == name for name in asr.__all__)


def test_public_signatures_can_be_inspected():
    public = [getattr(asr, name) for name in asr.__all__]
    members = [member for each in public for member in vars(each).values()]
    functions = [each for each in public + members if inspect.isfunction(each)]
    names = {each.__qualname__: list(inspect.signature(each).parameters) for each in functions}
    assert names["evaluate"][0] == names["create_app"][0] == "recognizer"


def test_bytes_file_objects_and_arrays_at_any_rate(tiny, samples):
    data = (samples / "weather.flac").read_bytes()
    results = [tiny.transcribe(data), tiny.transcribe(io.BytesIO(data))]
    results.append(tiny.transcribe(soxr.resample(clip("weather"), RATE, 44100), sample_rate=44100))
    assert [errors(said("weather"), result.text) for result in results] == [0, 0, 0]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"beam_sise": 3}, "did you mean beam_size"),
        ({"beam_size": "5"}, "beam size"),
        ({"alpha": None}, "alpha"),
        ({"vocabulary": "Ljubljana"}, "list of terms"),
        ({"vocabulary": [3]}, "list of terms"),
        ({"language": "Blorvish"}, "Blorvish"),
    ],
)
def test_a_wrong_option_is_a_usage_error(tiny, options, said):
    with pytest.raises(asr.UsageError, match=said):
        tiny.transcribe(clip("hello"), **options)


@pytest.mark.skipif(not kernels.has_packed_kernels(torch.device("cpu")), reason="needs AVX2")
@pytest.mark.parametrize("fault", [lambda *_: 1 / 0, lambda *_: torch.zeros(1, 64)])
def test_a_changed_private_operator_falls_back_with_a_note(monkeypatch, caplog, fault):
    monkeypatch.setattr(kernels, "weighted_row_sums", fault)
    kernels._kernels_work.cache_clear()
    try:
        with caplog.at_level(logging.WARNING, "asr"):
            result = asr.load("tiny", device="cpu").transcribe(clip("weather"))
    finally:
        kernels._kernels_work.cache_clear()
    assert (result.settings["precision"], errors(said("weather"), result.text)) == ("float32", 0)
    assert caplog.text.count("fast kernels don't work") == 1


@pytest.mark.parametrize(
    ("name", "arguments"),
    [("evaluate", ["set"]), ("diagnose", ["set"]), ("tune", ["set"])]
    + [("diagnose_audio", ["a.wav", "words"]), ("align", ["a.wav", "words"])],
)
def test_a_models_name_in_place_of_a_recognizer_is_a_usage_error(name, arguments):
    with pytest.raises(asr.UsageError, match=r"asr\.load"):
        getattr(asr, name)("tiny", *arguments)


@pytest.mark.parametrize("name", ["align", "diagnose_audio"])
def test_a_files_name_is_not_taken_for_the_spoken_words(tiny, samples, name):
    with pytest.raises(asr.UsageError, match="Path"):
        getattr(asr, name)(tiny, samples / "hello.flac", str(samples / "hello.txt"))
