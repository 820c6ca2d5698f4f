import json
import logging
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
from huggingface_hub import constants, hf_hub_download

from asr.errors import AsrError, UsageError
from asr.models.checkpoints import Checkpoint, find_checkpoint
from asr.models.hub import NAMES
from tests.mock_hub import running_hub


def config(**fields):
    return {"config.json": json.dumps({"model_type": "whisper"} | fields).encode()}


def without(files, *names):
    return {name: data for name, data in files.items() if name not in names}


def write(folder, files):
    folder.mkdir(exist_ok=True)
    for name, data in files.items():
        (folder / name).write_bytes(data)
    return folder


WEIGHTS = {"model.safetensors": bytes(3_000_000)}
WHISPER = config() | WEIGHTS | {"tokenizer.json": b"{}", "generation_config.json": b"{ }"}
NO_WEIGHTS = without(WHISPER, *WEIGHTS)
SHARDS = {
    "model.safetensors.index.json": b'{"weight_map": {"a": "a.safetensors", "b": "b.safetensors"}}',
    "a.safetensors": b"a",
    "b.safetensors": b"b",
}
SLOW_TOKENIZER = {"vocab.json": b"{}", "merges.txt": b"#version: 0.2"}
EXTRAS = {name: name.encode() for name in ("pytorch_model.bin", "model.fp32.safetensors", "a.json")}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """The client and any child process use a mock hub and an empty cache."""
    with running_hub() as server:
        for name, value in (("HF_HUB_CACHE", tmp_path / "hub"), ("HF_HOME", tmp_path / "home")):
            monkeypatch.setenv(name, str(value))
            monkeypatch.setattr(constants, name, str(value))
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        for name in ("HF_HUB_OFFLINE", "HF_TOKEN", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK"):
            monkeypatch.delenv(name, raising=False)
        yield server


@pytest.mark.parametrize(
    "files",
    [
        WHISPER,
        without(WHISPER, "generation_config.json"),
        without(WHISPER, "tokenizer.json") | SLOW_TOKENIZER,
        NO_WEIGHTS | SHARDS,
    ],
)
def test_only_what_is_needed_is_downloaded_and_only_once(hub, files):
    hub.publish("ann/model", files | EXTRAS)
    checkpoint = find_checkpoint("ann/model")
    assert {path.name: path.read_bytes() for path in checkpoint.folder.iterdir()} == files
    hub.requests.clear()
    assert find_checkpoint("ann/model") == checkpoint
    assert not hub.requests


@pytest.mark.parametrize(("name", "kind"), [("canary", "canary"), ("parakeet", "parakeet_tdt")])
def test_named_models_are_pinned(hub, name, kind):
    repository, commit = NAMES[name]
    pinned = WHISPER | config(model_type=kind)
    hub.publish(repository, pinned, "old", commit)
    latest = hub.publish(repository, pinned | {"model.safetensors": b"newer"})
    assert find_checkpoint(name).folder.name == commit
    for_training = ["generation_config.json"] * (name == "canary")
    expected = ["config.json", *for_training, "model.safetensors", "tokenizer.json"]
    assert sorted(hub.downloads) == expected
    hub.requests.clear()
    assert find_checkpoint(name) == find_checkpoint(repository) and not hub.requests
    assert find_checkpoint(f"{name}@main").folder.name == latest
    assert all(re.fullmatch("[0-9a-f]{40}", pin) for _, pin in NAMES.values())


@pytest.mark.parametrize("revision", ["v1.0", "refs/pr/3", None])
def test_a_revision_is_obeyed(hub, revision):
    commit = hub.publish("ann/model", WHISPER | {"model.safetensors": b"old"}, revision or "tag")
    hub.publish("ann/model", WHISPER)
    find_checkpoint("ann/model")
    name = f"ann/model@{revision or commit}"
    assert find_checkpoint(name).file("model.safetensors").read_bytes() == b"old"
    hub.requests.clear()
    assert find_checkpoint(name).has("model.safetensors") and not hub.requests
    assert find_checkpoint("ann/model").file("model.safetensors").stat().st_size == 3_000_000


@pytest.mark.parametrize("absent", ["generation_config.json", "tokenizer.json", "b.safetensors"])
def test_another_programs_partial_download_is_completed(hub, absent):
    files = NO_WEIGHTS | SHARDS
    hub.publish("ann/model", files)
    for name in without(files, absent):
        hf_hub_download("ann/model", name)
    hub.downloads.clear()
    assert find_checkpoint("ann/model").has(absent)
    assert hub.downloads == [absent]


def test_a_download_is_announced_first_and_can_be_repeated_after_a_failure(hub, caplog):
    hub.publish("ann/model", WHISPER | {"pytorch_model.bin": bytes(9_000_000)})
    hub.refused_files.add("model.safetensors")
    with pytest.raises(AsrError, match="couldn't be downloaded"):
        find_checkpoint("ann/model")
    ((_, level, message),) = [each for each in caplog.record_tuples if each[0] == "asr"]
    assert level == logging.WARNING and "ann/model (3 MB)" in message
    hub.refused_files.clear()
    assert find_checkpoint("ann/model").has("model.safetensors")


@pytest.mark.parametrize("first", ["", "from huggingface_hub import HfApi"])
def test_no_usage_details_are_sent_and_a_cached_model_needs_no_client(hub, first):
    def run(code):
        command = [sys.executable, "-c", code]
        environment = os.environ | {"AI_AGENT": "some-editor"}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)

    hub.publish("ann/model", WHISPER)
    find = "from asr.models.checkpoints import find_checkpoint as f; f('ann/model')"
    assert "Downloading ann/model (3 MB)" in run(f"{first}\n{find}").stderr
    for path, headers in hub.requests:
        assert "/ann/model/" in path
        assert not re.search("torch|agent/|some-editor", " ".join(headers.values()))
    again = run(f"{find}; import sys; print(*sys.modules)")
    assert not {"huggingface_hub.file_download", "torch"} & set(again.stdout.split())
    assert not again.stderr


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (NO_WEIGHTS | {"pytorch_model.bin": b"x"}, "pickle.*save_pretrained"),
        (NO_WEIGHTS | {"pytorch_model-00001-of-00002.bin": b"x"}, "pickle.*save_pretrained"),
        ({"adapter_config.json": b"{}", "adapter_model.safetensors": b"x"}, "LoRA.*merge_and"),
        ({"config.json": b"{}", "model.bin": b"x", "vocabulary.txt": b"x"}, "CTranslate2"),
        ({"ggml-tiny.bin": b"x"}, "whisper.cpp"),
        (config() | {"weights.npz": b"x"}, "MLX"),
        (WHISPER | config(n_audio_state=384), "MLX"),
        (NO_WEIGHTS | {"encoder_model.onnx": b"x"}, "ONNX"),
        ({"parakeet.nemo": b"x"}, "NeMo"),
        ({"small.pt": b"x"}, "openai-whisper"),
        (WHISPER | config(model_type="wav2vec2"), "model type is 'wav2vec2'"),
        (WHISPER | config(quantization_config={"bits": 4}), "quantized"),
        (without(WHISPER, "tokenizer.json") | {"vocab.json": b"{}"}, "tokenizer.json is missing"),
        (without(WHISPER, "config.json"), "config.json is missing"),
        (NO_WEIGHTS | without(SHARDS, "b.safetensors"), "b.safetensors is missing"),
        (NO_WEIGHTS | {"model.safetensors.index.json": b"{}"}, "no weight_map"),
        (WHISPER | {"config.json": b"[" * 5000}, "not valid JSON"),
        (WHISPER | {"config.json": b"[]"}, "not a JSON object"),
        ({"README.md": b"x"}, "model.safetensors is missing"),
    ],
)
def test_other_formats_are_explained_before_the_download(hub, tmp_path, files, message):
    hub.publish("ann/model", files)
    for name in ("ann/model", write(tmp_path / "model", files)):
        with pytest.raises(AsrError, match=message) as caught:
            find_checkpoint(name)
        assert "\n" not in str(caught.value)
    assert set(hub.downloads) <= {"config.json", "model.safetensors.index.json"}


def test_an_unreachable_hub_is_reported_without_retries(hub, caplog):
    hub.shutdown()
    hub.server_close()
    with pytest.raises(AsrError, match="couldn't be downloaded.*Check the network"):
        find_checkpoint("tiny")
    assert not caplog.records


def test_refusals_of_the_hub_are_told_apart(hub):
    hub.publish("ann/gated", WHISPER)
    hub.gated.add("ann/gated")
    for name, message in (
        ("ann/gated", "gated repository.*hf auth login"),
        ("ann/mistyped", "no public model of that name"),
        ("ann/gated@v9", "no commit, branch or tag 'v9'"),
    ):
        with pytest.raises(AsrError, match=message):
            find_checkpoint(name)


@pytest.mark.parametrize(
    "name", ["smal", "", "./a", "/a/b", "a/b/c", "a/b@", "a/b@../c", "a/b--c", "x" * 5000, "a\0"]
)
def test_a_wrong_name_is_refused_without_a_request(hub, name):
    with pytest.raises(UsageError, match="the model"):
        find_checkpoint(name)
    assert not hub.requests


def test_names_folders_and_files(hub, tmp_path, monkeypatch):
    with pytest.raises(UsageError, match="auto, canary, parakeet, tiny"):
        find_checkpoint("smal")
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "small", {"talk.wav": b""})
    hub.publish(NAMES["small"][0], WHISPER | WEIGHTS)
    with suppress(AsrError):  # the hub here lacks the pinned revision
        find_checkpoint("small")
    assert hub.requests
    for name in ("small", "run@2"):
        assert find_checkpoint(write(tmp_path / name, WHISPER).name).folder.name == name
    with pytest.raises(UsageError, match="give the checkpoint's folder"):
        find_checkpoint("small/model.safetensors")
    with pytest.raises(AsrError, match="whisper.cpp"):
        find_checkpoint(write(tmp_path, {"ggml-base.bin": b"x"}) / "ggml-base.bin")


def test_the_keys_follow_the_files_that_matter_to_each(tmp_path):
    def keys(folder=tmp_path / "model"):
        return Checkpoint(folder).fingerprint(), Checkpoint(folder).weights_key()

    folder = write(tmp_path / "model", WHISPER)
    fingerprint, weights_key = keys()
    write(folder, {"results.json": b"{}"})
    assert keys() == (fingerprint, weights_key)
    assert keys(shutil.copytree(folder, tmp_path / "copy"))[1] == weights_key
    for name in ("config.json", "generation_config.json", "tokenizer.json", *SLOW_TOKENIZER):
        before = keys()[0]
        write(folder, {name: b'{"changed": 1}'})
        assert keys()[0] != before and keys()[1] == weights_key

    # As `cp -p` or an archive with fixed times would leave it.
    before, path = keys()[0], folder / "model.safetensors"
    times = path.stat().st_atime_ns, path.stat().st_mtime_ns
    path.write_bytes(bytes(2_999_999) + b"\1")
    os.utime(path, ns=times)
    assert keys()[0] != before and keys()[1] != weights_key


@pytest.mark.parametrize(
    ("typed", "meant"), [("parrakeet", "parakeet"), ("Canary", "canary"), ("whisper-base", "base")]
)
def test_a_mistyped_name_gets_a_suggestion(typed, meant):
    with pytest.raises(UsageError, match=f"Did you mean {meant}"):
        find_checkpoint(typed)
