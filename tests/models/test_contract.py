"""What every model family must do, through `Model` and through `Recognizer`."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

import asr
from asr.audio import SAMPLE_RATE
from asr.search import beam_search, force
from asr.training.corpus import heard
from tests.training.small_runs import ENDS, SAMPLES, SPOKEN, rnn_config

SOURCES = [asr.Source(SAMPLES / f"{clip}.flac", end=end) for clip, end in ENDS.items()]


@pytest.fixture(scope="module", params=["whisper", "rnn"])
def name(request, tmp_path_factory):
    if request.param == "whisper":
        return "tiny"
    return asr.train(rnn_config(tmp_path_factory.mktemp("rnn")), device="cpu", threads=1).folder


@pytest.fixture(scope="module")
def recognizer(name):
    return asr.load(name, device="cpu")


@pytest.fixture(scope="module")
def model(name):
    return asr.load(name, device="cpu", precision="float32").engine.model


@pytest.fixture(scope="module")
def windows():
    return [heard(source) for source in SOURCES]


@pytest.fixture(scope="module")
def memory(model, windows):
    with torch.inference_mode():
        return model.attend(model.encode(windows))


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def start(memory, items=3):
    return memory.decoder(["en"] * items, "transcribe")


def test_the_search_and_forced_scoring_agree(model, memory):
    found = beam_search(start(memory), model.objective, 3, width=4, n_best=4)
    pairs = [(item, each) for item, hypotheses in enumerate(found) for each in hypotheses]
    sequences = [(item, each.tokens[:-1]) for item, each in pairs]
    assert len(pairs) > 3
    for (_, searched), forced in zip(
        pairs, force(start(memory), model.objective, sequences, 3), strict=True
    ):
        assert forced.logprobs == pytest.approx(searched.logprobs, abs=2e-3)


def test_a_window_scores_the_same_alone_as_in_a_batch(model, memory, windows):
    tokens = model.tokenizer.encode(" Yes, Jane.")
    for item, window in enumerate(windows):
        alone = start(model.attend(model.encode([window])), 1)
        [expected] = force(alone, model.objective, [(0, tokens)])
        [batched] = force(start(memory), model.objective, [(item, tokens)], 3)
        assert batched.logprobs == pytest.approx(expected.logprobs, abs=2e-3)


def test_rows_can_be_repeated_reordered_and_dropped(model, memory):
    first = torch.full((3,), model.objective.start)
    second = torch.tensor(model.tokenizer.encode(" Jane visits Africa")[:3])
    parents = torch.tensor([2, 0, 2, 2])
    plain, shuffled = start(memory), start(memory)
    for decoder in plain, shuffled:
        decoder.advance(first), decoder.advance(second)
    shuffled.select(parents)
    expected = plain.advance(second).log_softmax(1)[parents]
    assert torch.allclose(shuffled.advance(second[parents]).log_softmax(1), expected, atol=2e-3)


def test_identify_gives_probabilities(model, memory):
    languages, no_speech = memory.identify()
    assert languages.sum(1) == pytest.approx([1] * 3, abs=1e-4)
    assert [model.languages[index] for index in languages.argmax(1)] == ["en"] * 3
    assert no_speech.shape == (3,) and (no_speech < 0.5).all()


@pytest.mark.parametrize("seconds", [0.01, 0.1, 30])
def test_windows_of_any_length_decode_and_give_attention(model, windows, seconds):
    window = np.resize(windows[0][SAMPLE_RATE // 2 :], int(seconds * SAMPLE_RATE))
    [encoding] = model.encode([window])
    assert encoding.frames * model.frame_seconds == pytest.approx(seconds, abs=model.frame_seconds)
    decoder = start(model.attend([encoding]), 1)
    [[best, *_]] = beam_search(decoder, replace(model.objective, max_tokens=12), width=2)
    attention = decoder.attention(0, best.rows)
    assert attention.shape == (len(best.tokens), encoding.frames)
    assert np.isfinite(attention).all() and np.isfinite(best.score)
    assert model.batch_limit(seconds) >= 1


def test_any_text_can_be_scored_even_if_longer_than_the_audio(model, windows):
    text = " Žižek 東京 xylophone 42"
    tokens = model.tokenizer.encode(text)
    assert model.tokenizer.decode(tokens) == text
    decoder = start(model.attend(model.encode([windows[0][: SAMPLE_RATE // 10]])), 1)
    [scored] = force(decoder, model.objective, [(0, tokens)])
    assert -np.inf < scored.score < -1


def test_encodings_can_travel_to_another_machine(model, windows):
    encodings = model.encode(windows)
    first = torch.full((3,), model.objective.start)
    travelled = start(model.attend(pickle.loads(pickle.dumps(encodings))))
    assert torch.allclose(travelled.advance(first), start(model.attend(encodings)).advance(first))


def test_transcripts_have_the_words_and_their_times(recognizer):
    for clip, transcript in zip(ENDS, recognizer.transcribe_many(SOURCES), strict=True):
        assert asr.score([SPOKEN[clip]], [transcript.text]).wer == 0
        words = [word for segment in transcript.segments for word in segment.words]
        assert "".join(word.word for word in words).strip() == transcript.text
        times = [0, *(time for word in words for time in (word.start, word.end))]
        assert times == sorted(times) and times[-1] <= transcript.duration
        assert transcript.language == "en"


def test_n_best_texts_are_distinct_and_ranked(recognizer):
    best = recognizer.transcribe(SOURCES[0], n_best=4, beam_size=20).n_best
    assert len({each.text for each in best}) == len(best) > 1
    assert [each.score for each in best] == sorted((each.score for each in best), reverse=True)


def test_silence_has_no_text(recognizer):
    assert recognizer.transcribe(np.zeros(SAMPLE_RATE, np.float32)).text == ""


def test_an_unknown_language_is_refused(recognizer):
    with pytest.raises(asr.AsrError, match="no language 'xx'"):
        recognizer.transcribe(SOURCES[0], language="xx")
