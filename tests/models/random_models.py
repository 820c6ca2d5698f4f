"""Tiny Canary and Parakeet checkpoints with random weights, as transformers writes them."""

import tokenizers
import torch
from transformers import (
    CanaryConfig,
    CanaryForConditionalGeneration,
    ParakeetForTDT,
    ParakeetTDTConfig,
)

from asr.models.conformer import LANGUAGES
from tests.signals import SAMPLES

_PROMPT = "endoftext startofcontext startoftranscript emo:undefined pnc noitn notimestamp nodiarize"
_SIZES = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2}
_HEADS = {"num_attention_heads": 2, "num_key_value_heads": 2}
_ENCODER = _SIZES | _HEADS
_ENCODER |= {"num_mel_bins": 128, "subsampling_conv_channels": 32, "scale_input": False}


def _tokenizer():
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(unk_token="<unk>"))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    control = ["<unk>", *(f"<|{name}|>" for name in (*_PROMPT.split(), *LANGUAGES))]
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=200, special_tokens=control, initial_alphabet=[*"Žžxz42Y"], show_progress=False
    )
    texts = [path.read_text(encoding="utf-8").strip() for path in sorted(SAMPLES.glob("*.txt"))]
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


@torch.no_grad()
def _save(model, tokenizer, folder):
    # Every tensor is random, so that a bias or a batch norm that is left out shows.
    for name, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.normal_(0, 0.7 / tensor[0].numel() ** 0.5 if tensor.dim() > 1 else 0.1)
            tensor += "running_var" in name or ("norm" in name and name.endswith("weight"))
    model.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def random_canary(folder):
    torch.manual_seed(0)
    tokenizer = _tokenizer()
    size = {"vocab_size": tokenizer.get_vocab_size()}
    decoder = _SIZES | _HEADS | size | {"head_dim": 32}
    config = CanaryConfig(encoder_config=_ENCODER, decoder_config=decoder, **size)
    return _save(CanaryForConditionalGeneration(config), tokenizer, folder)


def random_parakeet(folder):
    torch.manual_seed(0)
    tokenizer = _tokenizer()
    blank = tokenizer.get_vocab_size()
    config = ParakeetTDTConfig(
        encoder_config=_ENCODER | {"attention_bias": False, "convolution_bias": False},
        decoder_hidden_size=32,
        vocab_size=blank + 1,
        blank_token_id=blank,
    )
    model = ParakeetForTDT(config)
    _save(model, tokenizer, folder)
    model.joint.head.bias.data[blank] = 5  # as in a trained model, most frames are blank
    model.save_pretrained(folder)
    return folder
