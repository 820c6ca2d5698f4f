"""Which files make a checkpoint, and what to tell a user whose files are something else."""

from collections.abc import Collection
from fnmatch import filter as matching
from typing import Any

from asr.errors import AsrError
from asr.models.families import FAMILIES

CONFIG, GENERATION = "config.json", "generation_config.json"
WEIGHTS, SHARD_INDEX = "model.safetensors", "model.safetensors.index.json"
TOKENIZER = "tokenizer.json"
VOCAB, MERGES, ADDED_TOKENS = "vocab.json", "merges.txt", "added_tokens.json"
# With the weights, these decide the text.
SETTINGS_FILES = (CONFIG, GENERATION, TOKENIZER, VOCAB, MERGES, ADDED_TOKENS, SHARD_INDEX)
# Training copies these into its output, so that transformers can open that too.
PROCESSOR_FILES = ("tokenizer_config.json", "preprocessor_config.json", "processor_config.json")

_USE_ORIGINAL = "Use the model that it was converted from"
_SAVE_AGAIN = "Load it in transformers, and write model.safetensors with save_pretrained()"
# (file patterns, what they are, what to do). The first that matches is reported.
_OTHER_FORMATS = (
    (
        ("adapter_config.json", "adapter_model.*"),
        "a LoRA adapter, not a whole model",
        "Merge it into its base model with peft's merge_and_unload(), and save the model and "
        "its tokenizer with save_pretrained()",
    ),
    (("pytorch_model*.bin",), "a model in PyTorch's pickle format, pytorch_model.bin", _SAVE_AGAIN),
    (("model.bin",), "a CTranslate2 model, for faster-whisper", _USE_ORIGINAL),
    (("*ggml*.bin", "*.gguf"), "a GGML or GGUF model, as whisper.cpp uses", _USE_ORIGINAL),
    (("weights.npz", "weights.safetensors"), "an MLX model", _USE_ORIGINAL),
    (("*.onnx", "onnx"), "an ONNX model", _USE_ORIGINAL),
    (("*.nemo",), "a NeMo archive", "Convert it to the format of transformers"),
    (("tf_model.h5", "flax_model.msgpack"), "a TensorFlow or Flax model", _USE_ORIGINAL),
    (
        ("*.pt",),
        "a PyTorch pickle, as openai-whisper uses",
        "Convert it with transformers' script convert_openai_to_hf.py",
    ),
)


def check_weights_format(source: object, names: Collection[str]) -> None:
    """Refuse a folder or repository with these file names, unless it has safetensors weights."""
    if WEIGHTS in names or SHARD_INDEX in names:
        return
    for patterns, kind, remedy in _OTHER_FORMATS:
        if any(matching(names, pattern) for pattern in patterns):
            raise AsrError(f"{source}: this is {kind}. {remedy}")
    raise missing_file(source, WEIGHTS)


def tokenizer_files(source: object, names: Collection[str]) -> list[str]:
    """Those of `names` from which the tokenizer is read."""
    if TOKENIZER in names:
        return [TOKENIZER]
    if VOCAB in names and MERGES in names:
        return [name for name in (VOCAB, MERGES, ADDED_TOKENS) if name in names]
    raise AsrError(
        f"{source}: not a whole checkpoint: {TOKENIZER} is missing. In a folder with the other "
        f"files, add it (or {VOCAB} and {MERGES}) from the model that this one was trained from"
    )


def check_config(source: object, config: dict[str, Any]) -> None:
    """Refuse safetensors weights that none of the model families can run."""
    if (kind := config.get("model_type")) not in tuple(FAMILIES):
        known = ", ".join(FAMILIES)
        raise AsrError(f"{source}: the model type is {kind!r}, and asr runs only these: {known}")
    if config.get("quantization_config") or config.get("quantization"):
        raise AsrError(f"{source}: this is a quantized model. {_USE_ORIGINAL}")
    if kind == "whisper" and "n_audio_state" in config and "d_model" not in config:
        raise AsrError(f"{source}: this is an MLX model. {_USE_ORIGINAL}")


def missing_file(source: object, name: str) -> AsrError:
    return AsrError(f"{source}: not a whole checkpoint: {name} is missing")
