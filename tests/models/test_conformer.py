"""Canary and Parakeet against transformers, and the transducer against enumeration."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import (
    CanaryForConditionalGeneration,
    ParakeetFeatureExtractor,
    ParakeetForTDT,
)

import asr
from asr.audio.features import normalized_log_mel
from asr.models.checkpoints import find_checkpoint
from asr.models.interface import TokenTimes
from asr.models.token_times import retokenized
from asr.search import force
from tests.signals import RATE, clip, said

SAMPLES, TEXT = clip("silicon-valley"), " " + said("silicon-valley")
PROMPT = "startofcontext startoftranscript emo:undefined de en pnc noitn notimestamp nodiarize"


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


@pytest.fixture(params=["random", "real"])
def folder_of(request):
    def find(family):
        if request.param == "random":
            return request.getfixturevalue(f"random_{family}")
        request.getfixturevalue("large_models")
        return find_checkpoint(family).folder

    return find


def features(samples):
    found = ParakeetFeatureExtractor(128)(samples, sampling_rate=RATE, return_tensors="pt")
    return found.input_features[:, : len(samples) // 160]


def load(folder, **options):
    return asr.load(folder, device="cpu", **options).engine.model


def start(model, samples, language="en", task="transcribe"):
    return model.attend(model.encode([samples])).decoder([language], task)


@pytest.mark.parametrize("length", [400, 16_001, len(SAMPLES)])
def test_features_match_transformers(length):
    samples = SAMPLES[-length:] + np.float32(1e-3) * np.random.default_rng(0).random(length, "f4")
    found = normalized_log_mel(torch.from_numpy(samples), 128)
    assert (found - features(samples)[0]).abs().max() < 5e-3


def test_canarys_logits_match_transformers(folder_of):
    model = load(folder_of("canary"), exact=True)
    prompt, tokens = model.text.control_tokens(*PROMPT.split()), model.tokenizer.encode(TEXT)
    decoder = start(model, SAMPLES, "de", "translate")
    found = torch.cat([decoder.advance(torch.tensor([token])) for token in (prompt[-1], *tokens)])
    oracle = CanaryForConditionalGeneration.from_pretrained(folder_of("canary"))
    inputs = torch.tensor([[*prompt, *tokens]])
    expected = oracle(features(SAMPLES), decoder_input_ids=inputs).logits[0, len(prompt) - 1 :]
    assert (found - expected).abs().max() < 5e-3


def joint_probabilities(folder, samples, tokens):
    """From transformers: [frames, tokens so far, next token], and the same for durations."""
    oracle = ParakeetForTDT.from_pretrained(folder)
    blank = oracle.config.blank_token_id
    audio = oracle.encoder_projector(oracle.encoder(features(samples)).last_hidden_state)[0]
    text, _ = oracle.decoder.lstm(oracle.decoder.embedding(torch.tensor([[blank, *tokens]])))
    logits = oracle.joint.head((audio[:, None] + oracle.decoder.decoder_projector(text)).relu())
    return [part.double().softmax(2).numpy() for part in logits.tensor_split([blank + 1], 2)]


def transducer_logprob(model, samples, tokens):
    objective = replace(model.objective, masked=())
    return force(start(model, samples), objective, [(0, tokens)])[0].logprob


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_texts_probability_is_the_sum_over_its_enumerated_alignments(random_parakeet, count):
    model, samples = load(random_parakeet, exact=True), SAMPLES[8000:16000]
    tokens = model.tokenizer.encode(TEXT)[:count]
    symbols, durations = joint_probabilities(random_parakeet, samples, tokens)

    def alignments(frame, written):
        """The probability of each way to finish from here."""
        if frame >= len(symbols):
            yield float(written == len(tokens))
            return
        for duration, chance in enumerate(durations[frame, written]):
            moves = [(-1, max(duration, 1), 0)]
            moves += [(tokens[written], duration, 1)] if written < len(tokens) else []
            for symbol, step, added in moves:
                for rest in alignments(frame + step, written + added):
                    yield symbols[frame, written, symbol] * chance * rest

    expected = math.log(math.fsum(alignments(0, 0)))
    assert transducer_logprob(model, samples, tokens) == pytest.approx(expected, abs=1e-3)


def test_parakeet_matches_the_forward_algorithm_on_transformers_logits(folder_of):
    folder = folder_of("parakeet")
    model = load(folder, exact=True)
    tokens = model.tokenizer.encode(TEXT)
    symbols, durations = joint_probabilities(folder, SAMPLES, tokens)
    mass = np.zeros((len(symbols) + 5, len(tokens) + 1))
    mass[0, 0] = 1
    for frame, written in np.ndindex(len(symbols), len(tokens) + 1):
        for duration, chance in enumerate(durations[frame, written] * mass[frame, written]):
            mass[frame + max(duration, 1), written] += chance * symbols[frame, written, -1]
            if written < len(tokens):
                mass[frame + duration, written + 1] += (
                    chance * symbols[frame, written, tokens[written]]
                )
    expected = math.log(mass[len(symbols) :, -1].sum())
    assert transducer_logprob(model, SAMPLES, tokens) == pytest.approx(expected, abs=1e-2)


@pytest.mark.parametrize("family", ["canary", "parakeet"])
def test_the_fast_path_stays_close_to_exact(folder_of, family):
    def logprobs(**options):
        model = load(folder_of(family), **options)
        decoder, tokens = start(model, SAMPLES), model.tokenizer.encode(TEXT)[:6]
        steps = [decoder.advance(torch.tensor([each])) for each in (model.objective.start, *tokens)]
        return torch.cat(steps).log_softmax(1)

    expected, found = logprobs(exact=True), logprobs()
    assert (expected.exp() * (expected - found)).sum(1).mean() < 0.03  # KL divergence, nats


@pytest.mark.parametrize("family", ["canary", "parakeet"])
def test_tokens_are_those_of_the_checkpoints_own_tokenizer(folder_of, family):
    ours, theirs = load(folder_of(family)).tokenizer, find_checkpoint(folder_of(family)).tokenizer()
    assert list(ours.encode(TEXT)) == theirs.encode(TEXT.strip()).ids
    for text in (TEXT, "ing", " 42."):  # a word's start is marked only where there is a space
        assert ours.decode(ours.encode(text)) == text
    assert not set(ours.encode(" <|endoftext|> <unk> 東")) & set(ours.control_tokens.values())


def test_times_carry_over_to_other_tokens():
    times = TokenTimes(
        *np.array([[0, 1, 1.5, 2], [1, 1.5, 2, 4], [0.5, 1.2, 1.7, 3], [5, 6, 7, 8]])
    )
    moved = retokenized(times, [" one", "", " é", " two"], [" o", "ne", " é two"])
    assert moved.starts.tolist() == [0, 0.5, 1]
    assert moved.ends.tolist() == [0.5, 1, 4]
    assert moved.sources.tolist() == [5, 5, 8]
