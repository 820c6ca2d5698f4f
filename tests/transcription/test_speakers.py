"""Most of these use pulsing tones as synthetic voices, and a model that tells them apart."""

import hashlib
import json
import os
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import onnx
import pytest
import soundfile
import torch
from click.testing import CliRunner
from huggingface_hub import constants
from hypothesis import given
from hypothesis import strategies as st
from torchaudio.compliance import kaldi

import asr
from asr.audio.reading import read_samples
from asr.cli.main import cli
from asr.transcription.speakers import embedding, model
from asr.transcription.speakers.phrases import Phrase
from asr.transcription.speakers.request import SpeakerRequest
from asr.transcription.speakers.turns import assign_voices
from asr.transcription.speakers.voices import find_voices, reliability, unit_length
from asr.transcripts.transcript import Segment, Transcript, Word
from tests.mock_hub import running_hub
from tests.signals import RATE, clip

PITCHES = {"A": 300, "B": 1500, "C": 4000}  # hertz


def write_model(path, body, output="float[N, 80] y"):
    text = (
        f'<ir_version: 8, opset_import: ["" : 13]> f (float[N, T, 80] x) => ({output}) {{{body}}}'
    )
    onnx.save(onnx.parser.parse_model(text), path)
    return path


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """Its embedding is how much each band varies."""
    path = tmp_path_factory.mktemp("speakers") / "toy.onnx"
    return write_model(path, "y = ReduceSumSquare <axes = [1], keepdims = 0> (x)")


def conversation(*sentences):
    """A transcript and its samples. Each letter of a sentence is a word in that voice."""
    segments, sounds, time = [], [], 0.0
    seconds = np.arange(RATE // 2) / RATE
    for index, voices in enumerate(sentences):
        words = []
        for position, voice in enumerate(voices):
            if voice != " ":  # a pause
                text = f" {voice}{'.' * (position == len(voices) - 1)}"
                words.append(Word(text, time, time + 0.5, 0.9))
            tone = np.sin(2 * np.pi * PITCHES.get(voice, 0) * seconds)
            sounds.append(0.05 * tone * np.sin(8 * np.pi * seconds) ** 8)
            time += 0.5
        text = "".join(word.word for word in words).strip()
        segments.append(Segment(index, words[0].start, time, text, -0.1, tuple(words)))
    samples = np.concatenate(sounds) + np.random.default_rng(0).normal(0, 1e-3, round(time * RATE))
    text = " ".join(segment.text for segment in segments)
    return Transcript(text, "en", None, time, tuple(segments), (), (), {}), samples


def words_of(transcript):
    return [word for segment in transcript.segments for word in segment.words]


@pytest.mark.parametrize(
    ("speakers", "names"),
    [("auto", None), (3, None), ("3", None), ("Ann, Ben,Cy", ["Ann", "Ben", "Cy"])],
)
def test_each_word_gets_its_voice_in_order_of_first_words(toy, speakers, names):
    plain, samples = conversation("BBBB", "A", "BBBBBBBBBB", "CCCC AAAA", "B", "AAAA")
    labelled = asr.label_speakers(plain, samples, speakers, speaker_model=toy)
    expected = dict(zip("BAC", names or ["Speaker 1", "Speaker 2", "Speaker 3"], strict=True))
    assert words_of(labelled) == [replace(w, speaker=expected[w.word[1]]) for w in words_of(plain)]
    assert [(each.id, each.text, each.speaker) for each in labelled.segments[3:5]] == [
        (3, "C C C C", expected["C"]),
        (4, "A A A A.", expected["A"]),
    ]
    assert (labelled.text, labelled.warnings) == (plain.text, ())


def test_edited_segments_and_a_part_of_a_recording_are_labelled(toy):
    plain, samples = conversation("CCCC", "AAAA", "BBBB", "AAAA")
    _, first, second, third = plain.segments
    edited = replace(
        plain, segments=(first, replace(second, text="New."), replace(third, words=()))
    )
    labelled = asr.label_speakers(edited, asr.Source(samples, start=2), "X,Y", speaker_model=toy)
    assert asr.render(labelled, "txt") == "X: A A A A.\n\nY: New.\n\nX: A A A A.\n"


def test_too_little_speech_is_no_error(toy):
    plain, samples = conversation("A")
    assert (
        asr.label_speakers(replace(plain, segments=()), samples, speaker_model=toy).segments == ()
    )
    labelled = asr.label_speakers(plain, 0 * samples, 2, speaker_model=toy)
    assert labelled.segments[0].speaker == "Speaker 1"
    assert labelled.warnings == ("only 1 of the 2 speakers could be told apart",)


def test_a_transcript_of_other_audio_is_refused(toy):
    plain, samples = conversation("AAAA", "BBBB", "AAAA")
    with pytest.raises(asr.AudioError, match="where there is no audio"):
        asr.label_speakers(plain, samples[: 2 * RATE], speaker_model=toy)


@given(st.lists(st.tuples(st.integers(0, 100 * RATE), st.integers(1, 10 * RATE)), max_size=20))
def test_excerpts_are_slices_of_the_recording(spans):
    samples = np.linspace(0, 1, 100 * RATE, dtype=np.float32)
    padded, spans = np.pad(samples, (0, 10 * RATE)), sorted(spans)
    excerpts = embedding._excerpts(asr.Source(samples), spans)
    for (first, count), excerpt in zip(spans, excerpts, strict=True):
        assert np.array_equal(excerpt, padded[first : first + count])


def test_audio_is_not_held_in_memory(toy, tmp_path):
    with soundfile.SoundFile(tmp_path / "long.wav", "w", RATE, 1) as file:
        for _ in range(20):
            file.write(np.full(60 * RATE, 0.1))
    segments = tuple(Segment(n, 100 * n, 100 * n + 1, "A.", 0, ()) for n in range(12))
    plain = Transcript("", "en", None, 1200, segments, (), (), {})
    tracemalloc.start()
    asr.label_speakers(plain, tmp_path / "long.wav", speaker_model=toy, threads=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6  # the samples are 77 MB


def noisy_embeddings(owners, seconds):
    """Each is its owner's voice, with as much noise as real ones of that length have."""
    random = np.random.default_rng(0)
    voices = unit_length(random.normal(size=(max(owners) + 1, 192)))
    noise, share = (
        unit_length(random.normal(size=(len(owners), 192))),
        reliability(seconds)[:, None],
    )
    return voices, unit_length(np.sqrt(share) * voices[owners] + np.sqrt(1 - share) * noise)


@pytest.mark.parametrize("count", [None, 13])
def test_a_brief_voice_is_found_in_a_long_recording(count):
    random = np.random.default_rng(1)
    owners, seconds = random.integers(12, size=2500), random.uniform(0.3, 3, 2500)
    owners[700:705], seconds[700:705] = 12, 2
    voices, embeddings = noisy_embeddings(owners, seconds)
    found = find_voices(embeddings, seconds, count)
    assert len(found) == 13
    assert (voices @ found.T).max(1).min() > 0.9


@pytest.mark.parametrize(("before", "expected"), [("Any pain?", 1), ("And the", 0)])
def test_the_text_decides_where_the_sound_does_not(before, expected):
    texts = ["Hello.", "Hi.", "Well.", "Yes.", before, "no."]
    seconds = np.array([3, 3, 3, 3, 3, 0.2])
    phrases = [Phrase(n, 0, (), texts[n], 4 * n, 4 * n + seconds[n]) for n in range(6)]
    _, embeddings = noisy_embeddings([0, 1, 0, 1, 0, 0], seconds)
    embeddings[-1] = 0
    assert assign_voices(phrases, embeddings, None) == [0, 1, 0, 1, 0, expected]


@pytest.mark.parametrize("given", ["", "0", "-1", "2.5", 101, 2.0, True, [], [1], "A,A", "A,"])
def test_a_wrong_request_is_a_usage_error(given):
    with pytest.raises(asr.UsageError, match="speaker"):
        SpeakerRequest.parse(given)


def test_filterbanks_are_kaldis_at_any_level():
    samples = clip("weather") + np.random.default_rng(0).normal(0, 1e-3, len(clip("weather")))
    expected = kaldi.fbank(torch.tensor(32768 * samples[None]), num_mel_bins=80).numpy()
    for gain in (1, 1e-3):
        found = model.filterbanks((gain * samples).astype(np.float32))
        assert np.abs(found - (expected - expected.mean(0))).mean() < 0.005


def test_a_file_that_is_no_speaker_model_is_named(tmp_path):
    (tmp_path / "text.onnx").write_text("no model")
    write_model(tmp_path / "frames.onnx", "y = Abs(x)", "float[N, T, 80] y")
    for name in ("text.onnx", "frames.onnx", "missing.onnx"):
        with pytest.raises(asr.AsrError, match=name) as raised:
            model.load_speaker_model(tmp_path / name)
        assert "\n" not in str(raised.value)


def test_the_download_is_announced_pinned_and_checked(toy, tmp_path, monkeypatch, caplog):
    with running_hub() as hub:
        monkeypatch.setattr(constants, "ENDPOINT", hub.url)
        template = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        with pytest.raises(asr.AsrError, match="couldn't be downloaded.*--speaker-model"):
            model.load_speaker_model()
        files = {model.FILE: toy.read_bytes()}
        hub.publish(model.REPOSITORY.id, files, "old", model.REPOSITORY.revision)
        hub.publish(model.REPOSITORY.id, {model.FILE: b"newer"})
        with pytest.raises(asr.AsrError, match="wrong checksum"):
            model.load_speaker_model()
        assert "(28 MB)" in caplog.text
        monkeypatch.setattr(model, "SHA256", hashlib.sha256(toy.read_bytes()).hexdigest())
        hub.requests.clear()
        assert model.load_speaker_model().name == model.FILE
        assert (hub.downloads, hub.requests) == ([model.FILE], [])


def test_telemetry_is_off_before_onnx_runtime_loads(toy):
    code = f"""
import os, sys
seen = []
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        seen.append(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
from asr.transcription.speakers.model import load_speaker_model
load_speaker_model({str(toy)!r})
assert seen == ["1"], seen
"""
    environment = os.environ | {"ORT_DISABLE_TELEMETRY": "true"}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)


def test_the_commands_label_write_and_score(toy, samples, tmp_path):
    def run(*arguments):
        shared = ["--model", "tiny", "--language", "en", "--speaker-model", toy]
        return CliRunner().invoke(cli, list(map(str, [*arguments, *shared])))

    audio = tmp_path / "hello.flac"
    audio.write_bytes((samples / "hello.flac").read_bytes())
    assert run("transcribe", audio, "--speakers", "Ann,Ben", "--timestamps").stdout.startswith(
        "[00:00:00] Ann: Hello"
    )
    formats = "--output-format", "rttm", "--output-format", "json"
    assert (
        "1 speaker" in run("transcribe", audio, *formats, "--output-dir", tmp_path / "out").stderr
    )
    assert (tmp_path / "out/hello.rttm").read_text().split()[1::6] == ["hello", "Speaker_1"]
    [segment, *_] = json.loads((tmp_path / "out/hello.json").read_text())["segments"]
    assert segment["speaker"] == segment["words"][0]["speaker"] == "Speaker 1"
    assert run("transcribe", audio, "--speakers", "2", "--channels", "A,B").exit_code == 2
    (tmp_path / "script.txt").write_text(segment["text"])
    aligned = run("align", audio, tmp_path / "script.txt", "--speakers", "Ann")
    assert aligned.stdout == f"Ann: {segment['text']}\n"

    row = {"audio": "hello.flac", "text": segment["text"], "speaker": "Ann"}
    (tmp_path / "set.jsonl").write_text(json.dumps(row))
    report = run("evaluate", tmp_path / "set.jsonl", "--speakers", "auto").stdout
    assert "Wrong speaker 0.00%" in report


def test_real_voices_are_counted_and_told_apart(tiny, speaker_model, corpus):
    source = asr.Source(corpus / "consultations/GAS0002.mp3", end=90)
    transcript = tiny.transcribe(
        source, language="en", speakers="auto", speaker_model=speaker_model
    )
    reference = (corpus / "consultation-turns/GAS0002.txt").read_text()
    heard = asr.render(transcript, "txt")
    counts = asr.score([reference[: len(heard)]], [heard]).speaker_counts
    assert counts.hypothesis_speakers == 2
    assert counts.aligned_words > 100
    assert counts.speaker_error_rate < 0.05


def test_readers_who_take_turns_are_told_apart(speaker_model, corpus):
    readers = sorted((corpus / "librispeech/test-other").iterdir())[:5]
    owners = [0, 1, 2, 0, 3, 4, 2, 1, 4, 3]
    clips = [iter(sorted(reader.rglob("*.flac"))) for reader in readers]
    sounds = [read_samples(asr.Source(next(clips[owner])))[: 4 * RATE] for owner in owners]
    ends = np.cumsum([0, *map(len, sounds)]) / RATE
    segments = tuple(Segment(n, ends[n], ends[n + 1], "Words.", 0, ()) for n in range(len(owners)))
    plain = Transcript("", "en", None, ends[-1], segments, (), (), {})
    labelled = asr.label_speakers(plain, np.concatenate(sounds), speaker_model=speaker_model)
    assert [each.speaker for each in labelled.segments] == [f"Speaker {n + 1}" for n in owners]
