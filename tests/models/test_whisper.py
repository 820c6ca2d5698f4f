import json
import os
import shutil
import subprocess
import sys

import pytest
import torch
from transformers import WhisperConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

import asr
from asr.errors import AsrError, UsageError
from asr.models.checkpoints import find_checkpoint
from asr.search import beam_search, force
from tests.signals import RATE, clip, errors, said, silence


@torch.inference_mode()
def logits_of(model, samples, tokens):
    decoder = model.attend(model.encode([samples])).decoder(["en"], "transcribe")
    steps = [decoder.advance(torch.tensor([token])) for token in (model.objective.start, *tokens)]
    return torch.cat(steps)[:, : model.objective.end + 1].float().cpu()


@torch.inference_mode()
def assert_matches_transformers(folder, recognizer):
    model, samples = recognizer.engine.model, clip("silicon-valley")
    tokens = model.tokenizer.encode(" " + said("silicon-valley"))
    oracle = WhisperForConditionalGeneration.from_pretrained(folder, dtype=torch.float32)
    extractor = WhisperFeatureExtractor(oracle.config.num_mel_bins)
    features = extractor(samples, sampling_rate=RATE, return_tensors="pt").input_features
    prompt = model.prompts.prompt("en", "transcribe")
    inputs = torch.tensor([[*prompt, model.objective.start, *tokens]])
    expected = oracle(features, decoder_input_ids=inputs).logits[0, len(prompt) :]
    found = logits_of(model, samples, tokens)
    assert (found - expected[:, : found.shape[1]]).abs().max() < 2e-3


@pytest.mark.parametrize("name", ["tiny", "tiny.en"])
def test_logits_match_transformers(name):
    recognizer = asr.load(name, exact=True, device="cpu")
    assert_matches_transformers(find_checkpoint(name).folder, recognizer)


@pytest.fixture(scope="module")
def turbo_shaped(tmp_path_factory):
    """Random weights in shards: 128 mel bands, a cut-down decoder, no alignment heads."""
    folder, tiny = tmp_path_factory.mktemp("turbo"), find_checkpoint("tiny")
    sizes = {"encoder_layers": 6, "decoder_layers": 2, "d_model": 128, "num_mel_bins": 128}
    for side in ("encoder", "decoder"):
        sizes |= {f"{side}_attention_heads": 2, f"{side}_ffn_dim": 256}
    torch.manual_seed(0)
    model = WhisperForConditionalGeneration(WhisperConfig(**sizes, init_std=0.08))
    model.half().save_pretrained(folder, max_shard_size="5MB")
    generation = tiny.json("generation_config.json") | {"alignment_heads": [[9, 0]]}
    (folder / "generation_config.json").write_text(json.dumps(generation))
    shutil.copy(tiny.file("tokenizer.json"), folder)
    return folder


def test_turbos_shape_matches_transformers_and_refuses_to_translate(turbo_shaped):
    recognizer = asr.load(turbo_shaped, exact=True, device="cpu")
    assert_matches_transformers(turbo_shaped, recognizer)
    with pytest.raises(UsageError, match="can't translate"):
        recognizer.transcribe(silence(1), task="translate")


@pytest.mark.parametrize("name", ["tiny", "base"])
@pytest.mark.parametrize("precision", [None, "bfloat16"])
def test_shortcuts_stay_close_to_exact(name, precision):
    exact, tuned = asr.load(name, exact=True), asr.load(name, precision=precision)
    for sample in ("hello", "jane-visits"):
        tokens = exact.engine.model.tokenizer.encode(" " + said(sample))
        expected, found = (
            logits_of(each.engine.model, clip(sample), tokens).log_softmax(1)
            for each in (exact, tuned)
        )
        assert (expected.exp() * (expected - found)).sum(1).mean() < 0.06  # KL divergence, nats


@pytest.mark.parametrize("fixture", ["tiny", "tiny_exact"])
@torch.inference_mode()
def test_cache_gives_the_same_scores_to_search_and_forcing(request, fixture):
    model = request.getfixturevalue(fixture).engine.model
    memory = model.attend(model.encode([clip("harbour"), clip("hello")]))
    found = beam_search(memory.decoder(["en"] * 2, "transcribe"), model.objective, 2, width=12)
    pairs = [(item, each) for item, hypotheses in enumerate(found) for each in hypotheses]
    sequences = [(item, each.tokens[:-1]) for item, each in pairs]
    forced = force(memory.decoder(["en"] * 2, "transcribe"), model.objective, sequences, 2)
    tolerance = 1e-3 if fixture == "tiny_exact" else 0.1
    assert [each.score for each in forced] == pytest.approx(
        [p[1].score for p in pairs], abs=tolerance
    )


def test_text_is_never_a_control_token_or_a_broken_character(tiny):
    model = tiny.engine.model
    text = " <|endoftext|><|0.00|> 面接 გამარჯობა"
    tokens = model.tokenizer.encode(text)
    assert max(tokens) < model.objective.end
    assert "".join(model.tokenizer.pieces(tokens)) == model.tokenizer.decode(tokens) == text
    for stop in range(len(tokens)):
        assert "\ufffd" not in "".join(model.tokenizer.pieces(tokens[:stop]))


def run_asr(*arguments, **environment):
    command = [sys.executable, "-m", "asr", "transcribe", *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


@pytest.mark.parametrize(
    "limits",
    [
        {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"},
        {"ATEN_CPU_CAPABILITY": "default"},  # the portable path
    ],
)
def test_older_processors_and_no_network(tiny, samples, limits):
    # Nothing listens on port 1, so any request to the hub would fail.
    arguments = samples / "weather.flac", "--model=tiny", "--device=cpu", "--output-format=json"
    result = json.loads(run_asr(*arguments, **limits, HF_ENDPOINT="http://127.0.0.1:1").stdout)
    assert errors(said("weather"), result["text"]) == 0
    if "default" in limits.values():
        assert result["settings"]["precision"] == "float32"


def test_missing_model_without_network_is_explained(samples, tmp_path):
    result = run_asr(samples / "hello.flac", HF_HUB_CACHE=str(tmp_path), HF_HUB_OFFLINE="1")
    assert result.returncode == 1
    assert "couldn't be downloaded" in result.stderr
    assert "Traceback" not in result.stderr


def test_broken_checkpoints_are_named(turbo_shaped, tmp_path):
    folder = shutil.copytree(turbo_shaped, tmp_path / "copy")
    next(folder.glob("*.safetensors")).write_bytes(b"cut")
    with pytest.raises(AsrError, match="damaged"):
        asr.load(folder)
    (folder / "tokenizer.json").unlink()
    with pytest.raises(AsrError, match="tokenizer.json is missing"):
        asr.load(folder)
    with pytest.raises(UsageError, match="no folder"):
        asr.load("smal")


def test_a_damaged_cache_is_rebuilt(tiny, tmp_path, monkeypatch):
    monkeypatch.setenv("ASR_CACHE", str(tmp_path))
    asr.load("tiny", device="cpu")
    for path in tmp_path.rglob("*.safetensors"):
        path.write_bytes(path.read_bytes()[:100])
    assert asr.load("tiny", device="cpu").transcribe(clip("hello")) == tiny.transcribe(
        clip("hello")
    )
