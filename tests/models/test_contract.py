"""What every model family must do, through `Model` and `Recognizer`, on a GPU if there is one."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

import asr
from asr.audio import SAMPLE_RATE
from asr.models.interface import Span
from asr.search import beam_search, force
from asr.training.speech import model_input
from tests.training.small_runs import ENDS, SAMPLES, SPOKEN, rnn_config, write_set

SOURCES = [asr.Source(SAMPLES / f"{clip}.flac", end=end) for clip, end in ENDS.items()]


FAMILIES = ["whisper", "rnn", "canary", "parakeet"]


@pytest.fixture(scope="module", params=[*FAMILIES, "random_canary", "random_parakeet"])
def name(request, tmp_path_factory):
    if request.param.startswith("random"):
        return request.getfixturevalue(request.param)
    if request.param == "rnn":
        config = rnn_config(tmp_path_factory.mktemp("rnn"))
        return asr.train(config, threads=1).folder
    if request.param == "whisper":
        return "tiny"
    request.getfixturevalue("large_models")
    return request.param


def trained(test):
    """For what random weights can't do."""
    return pytest.mark.parametrize("name", FAMILIES, indirect=True)(test)


@pytest.fixture(scope="module")
def recognizer(name):
    with asr.load(name) as loaded:
        yield loaded


@pytest.fixture(scope="module")
def model(name):
    return asr.load(name, precision="float32").engine.model


@pytest.fixture(scope="module")
def windows():
    return [model_input(source) for source in SOURCES]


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
    objective = replace(model.objective, max_tokens=20)
    found = beam_search(start(memory), objective, 3, width=4, n_best=4)
    pairs = [(item, each) for item, hypotheses in enumerate(found) for each in hypotheses]
    sequences = [(item, each.tokens[:-1]) for item, each in pairs]
    assert len(pairs) > 3
    for (_, searched), forced in zip(
        pairs, force(start(memory), objective, sequences, 3), strict=True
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


@trained
def test_it_knows_speech_and_its_language(model, memory):
    best = [found[0] for found in beam_search(start(memory), model.objective, 3, width=1)]
    assert memory.no_speech(best).shape == (3,) and (memory.no_speech(best) < 0.35).all()
    for languages in memory.languages(), memory.languages([Span(n, 0, 2) for n in (2, 0, 0)]):
        assert languages.sum(1) == pytest.approx([1] * 3, abs=1e-4)
        if model.detects_language:
            assert [model.languages[index] for index in languages.argmax(1)] == ["en"] * 3


@pytest.mark.parametrize("seconds", [0.01, 0.1, 30])
def test_windows_of_any_length_decode_and_give_times(model, windows, seconds):
    assert seconds <= model.longest_window
    window = np.resize(windows[0][SAMPLE_RATE // 2 :], int(seconds * SAMPLE_RATE))
    decoder, tokens = (
        start(model.attend(model.encode([window])), 1),
        model.tokenizer.encode(" Yes, Jane"),
    )
    [forced] = force(decoder, model.objective, [(0, tokens)])
    times = np.array(decoder.token_times(0, forced))
    assert times.shape == (4, len(tokens))
    assert 0 <= times.min() <= times.max() <= seconds + 0.1
    assert (np.diff(times[0]) >= 0).all() and (times[0] <= times[1]).all()
    assert model.batch_limit(seconds) >= 1


def test_any_text_can_be_scored_even_if_longer_than_the_audio(model, windows):
    text = " Žižek xylophone 42"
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


@trained
def test_transcripts_have_the_words_and_their_times(recognizer):
    for clip, transcript in zip(ENDS, recognizer.transcribe_many(SOURCES), strict=True):
        assert asr.score([SPOKEN[clip]], [transcript.text]).wer == 0
        words = [word for segment in transcript.segments for word in segment.words]
        assert "".join(word.word for word in words).strip() == transcript.text
        times = [0, *(time for word in words for time in (word.start, word.end))]
        assert times == sorted(times) and times[-1] <= transcript.duration
        assert transcript.language == ("en" if transcript.model != "parakeet" else None)


@trained
def test_n_best_texts_are_distinct_and_ranked(recognizer):
    best = recognizer.transcribe(SOURCES[0], n_best=4, beam_size=20).n_best
    assert len({each.text for each in best}) == len(best) > 1
    assert [each.score for each in best] == sorted((each.score for each in best), reverse=True)


@trained
def test_a_vocabulary_diagnosis_and_tuning_work(recognizer, tmp_path):
    assert "Jane" in recognizer.transcribe(SOURCES[0], vocabulary=["Jane", "C#", "東京"]).text
    diagnosis = asr.diagnose_audio(recognizer, SOURCES[1], "Yellow", drawings=True)
    assert diagnosis.summary == {"search": 0, "model": 1, "unscored": 0}
    asr.write_html(diagnosis, tmp_path / "page.html")
    assert "Yellow" in (tmp_path / "page.html").read_text(encoding="utf-8")
    test_set = write_set(tmp_path / "set.csv", [("a", SAMPLES / "hello.flac", "Yellow", "A")])
    tuning = asr.tune(recognizer, test_set, beam_sizes=[1, 3])
    assert [trial.model_faults for trial in tuning.trials] == [1] * 6


@pytest.mark.parametrize("name", ["canary", "parakeet"], indirect=True)
def test_noise_and_music_have_no_text(recognizer, corpus):
    results = recognizer.transcribe_many(sorted((corpus / "non-speech").glob("*.ogg")))
    assert [result.text for result in results] == [""] * 18


def test_silence_has_no_text(recognizer):
    assert recognizer.transcribe(np.zeros(SAMPLE_RATE, np.float32)).text == ""


def test_an_unknown_language_is_refused(recognizer):
    with pytest.raises(asr.AsrError, match="has no language 'zu'"):
        recognizer.transcribe(SOURCES[0], language="Zulu")
