"""Every format and field, through OpenAI's client and against that package's types."""

import io
import json
from typing import get_args, get_type_hints

import numpy as np
import openai
import pysubs2
import pytest
import soundfile
from openai.types import AudioModel, Model, audio
from openai.types.audio.transcription_create_params import TranscriptionCreateParamsStreaming
from pydantic import TypeAdapter

import asr
from asr.audio.reading import read_samples
from asr.server.fields import Fields
from asr.server.prompts import prompt_terms
from tests.server.servers import form, sample, serving
from tests.signals import RATE, clip, errors, said, silence

NAMES = ["weather", "library"]


def wav(samples):
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="WAV")
    return "a.wav", file.getvalue()


@pytest.fixture(scope="module")
def talk():
    return wav(np.concatenate([clip(NAMES[0]), silence(1), clip(NAMES[1])]))


def strictly(kind, endpoint, file, **fields):
    """The client itself checks nothing of a response."""
    raw = endpoint.with_raw_response.create(file=file, model="whisper-1", **fields)
    return kind.model_validate_json(raw.text, strict=True)


def events(server, file, **fields):
    create = server.openai.audio.transcriptions.with_streaming_response.create
    with create(file=file, model="gpt-transcribe", stream=True, **fields) as response:
        *lines, end = [line[6:] for line in response.iter_lines() if line.startswith("data: ")]
    assert end == "[DONE]"
    adapter = TypeAdapter(audio.TranscriptionStreamEvent)
    return [adapter.validate_json(line, strict=True) for line in lines]


def test_json_with_log_probabilities(server, talk):
    endpoint = server.openai.audio.transcriptions
    result = strictly(audio.Transcription, endpoint, talk, include=["logprobs"])
    assert errors(said(*NAMES), result.text) == 0
    assert [each.code for each in result.languages] == ["en"]
    assert result.usage.seconds == pytest.approx(soundfile.info(io.BytesIO(talk[1])).duration)
    assert "".join(each.token for each in result.logprobs).strip() == result.text
    assert all(-3 < each.logprob <= 0 for each in result.logprobs)


def test_verbose_json_has_the_librarys_times(server, tiny, talk):
    fields = {"response_format": "verbose_json", "timestamp_granularities": ["word", "segment"]}
    endpoint, own = server.openai.audio.transcriptions, tiny.transcribe(talk[1])
    result = strictly(audio.TranscriptionVerbose, endpoint, talk, **fields)
    assert (result.language, result.duration, result.text) == ("english", own.duration, own.text)
    assert "".join(each.text for each in result.segments).strip() == own.text
    assert [(s.start, s.end) for s in result.segments] == [(s.start, s.end) for s in own.segments]
    assert [(w.word, w.start, w.end) for w in result.words] == [
        (w.word.strip(), w.start, w.end) for s in own.segments for w in s.words
    ]


@pytest.mark.parametrize("kind", ["text", "srt", "vtt"])
def test_text_and_subtitles(server, kind):
    text = server.transcribe("weather", response_format=kind)
    if kind != "text":
        text = " ".join(cue.plaintext for cue in pysubs2.SSAFile.from_string(text, kind))
    assert errors(said("weather"), text) == 0


def test_silence_is_empty_in_every_format(server):
    file, endpoint = wav(silence(1)), server.openai.audio.transcriptions
    assert strictly(audio.Transcription, endpoint, file).languages == []
    verbose = strictly(audio.TranscriptionVerbose, endpoint, file, response_format="verbose_json")
    assert (verbose.text, verbose.segments) == ("", [])
    assert [each.text for each in events(server, file)] == [""]


def test_streamed_text_adds_up(server, talk):
    *deltas, done = events(server, talk, include=["logprobs"])
    assert len(deltas) > 1
    assert "".join(each.delta for each in deltas) == done.text
    assert sum(len(each.logprobs) for each in deltas) == len(done.logprobs)
    assert [each.type for each in server.transcribe("hello", stream=True)] == [
        *("transcript.text.delta", "transcript.text.done")
    ]


@pytest.mark.parametrize(("speakers", "label"), [("1", "A"), ("Ann", "Ann")])
def test_diarized_json_whole_and_streamed(server, talk, speakers, label):
    fields = {"response_format": "diarized_json", "extra_body": {"speakers": speakers}}
    endpoint = server.openai.audio.transcriptions
    whole = strictly(audio.TranscriptionDiarized, endpoint, talk, **fields)
    assert {each.speaker for each in whole.segments} == {label}
    streamed = events(server, talk, **fields)
    assert [each.model_dump() for each in streamed[1::2]] == whole.model_dump()["segments"]
    assert [each.segment_id for each in streamed[:-1:2]] == [each.id for each in whole.segments]


def test_two_real_voices_get_two_letters(tiny, corpus, speaker_model):
    path = next((corpus / "consultations").rglob("CAR0001.mp3"))
    file = wav(read_samples(asr.Source(path, end=40)))
    with serving(tiny, speaker_model=speaker_model) as server:
        result = server.transcribe(file, response_format="diarized_json", chunking_strategy="auto")
    assert list(dict.fromkeys(each.speaker for each in result.segments)) == ["A", "B"]


def test_translation(server, tiny):
    endpoint, file = server.openai.audio.translations, ("a.flac", sample("jane-visite"))
    expected = tiny.transcribe(file[1], task="translate").text
    assert expected != tiny.transcribe(file[1]).text
    assert (
        strictly(audio.Translation, endpoint, file, extra_body={"language": "en"}).text == expected
    )
    verbose = strictly(audio.TranslationVerbose, endpoint, file, response_format="verbose_json")
    assert (verbose.language, verbose.text) == ("english", expected)


def test_models(server):
    listed = server.request("GET", "/v1/models")[1]["data"]
    assert [Model.model_validate(each, strict=True).id for each in listed][0] == "tiny"
    for name in (*get_args(AudioModel), *(each.id for each in server.openai.models.list())):
        assert server.openai.models.retrieve(name).id == name


@pytest.mark.parametrize("name", ["base", "someone/model", "samples"])
def test_no_other_model_is_loaded(server, name):
    with pytest.raises(openai.NotFoundError) as raised:
        server.transcribe("hello", model=name)
    assert (raised.value.param, raised.value.code) == ("model", "model_not_found")


def test_every_field_of_the_client_has_been_considered():
    elsewhere = {"file", "chunking_strategy", "known_speaker_names", "known_speaker_references"}
    assert get_type_hints(TranscriptionCreateParamsStreaming).keys() <= {
        *(*Fields.model_fields, *elsewhere)
    }


def test_fields_reach_the_recognizer(tiny, monkeypatch):
    seen, transcribe = [], tiny.transcribe

    def watched(*arguments, **keywords):
        seen.append((result := transcribe(*arguments, **keywords)).settings)
        return result

    monkeypatch.setattr(tiny, "transcribe", watched)
    with serving(tiny, language="de", vocabulary=iter(["Ulm"]), beam_size=2) as server:
        chunking = {"type": "server_vad", "threshold": 0.5}
        server.transcribe("hello", temperature=0.8, chunking_strategy=chunking, language="")
        fields = {"languages": ["en", "fr"], "keywords": ["the pier"], "prompt": "Ask Ngozi."}
        server.transcribe("hello", **fields, extra_body={"beam_size": 3})
    assert [(each["language"], each["vocabulary"], each["beam_size"]) for each in seen] == [
        ("de", ["Ulm"], 2),
        ("en,fr", ["Ulm", "the pier", "Ngozi"], 3),
    ]


def test_times_are_refined_only_where_they_are_used(server, tiny, monkeypatch):
    seen = []

    def watched(*_, refine_times, **__):
        seen.append(refine_times)
        raise asr.UsageError("seen")

    monkeypatch.setattr(tiny, "transcribe", watched)
    monkeypatch.setattr(tiny, "speaker_labeller", lambda *_: None)
    for kind in ("json", "text", "srt", "vtt", "verbose_json", "diarized_json"):
        server.post(form(sample("hello"), response_format=kind))
    server.post(form(sample("hello"), response_format="text", speakers=2))
    server.post(form(sample("hello")), path="/review")
    assert seen == [False] * 2 + [True] * 6


@pytest.mark.parametrize(("sent", "wanted"), [("true", "auto"), ("False", None), ("Ann", "Ann")])
def test_speakers_may_be_a_boolean(sent, wanted):
    assert Fields(speakers=sent).wanted_speakers == wanted


@pytest.mark.parametrize("language", ["en", "EN", "en-US", "English"])
def test_english_on_a_translation_is_not_the_spoken_language(server, tiny, monkeypatch, language):
    def watched(*_, **options):
        raise asr.UsageError(f"spoken: {options.get('language')}")

    monkeypatch.setattr(tiny, "transcribe", watched)
    _, body = server.post(form(sample("hello"), language=language), path="/v1/audio/translations")
    assert body["error"]["message"] == "spoken: None"


def test_a_base_url_without_v1_is_explained(server):
    status, body = server.post(form(sample("hello")), path="/audio/transcriptions")
    assert (status, "/v1" in body["error"]["message"]) == (404, True)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"response_format": "xml"}, "response_format: Input should be"),
        ({"language": "Elvish1"}, "there is no language"),
        ({"language": "en", "languages": ["fr"]}, "not both"),
        ({"temperature": 3}, "temperature"),
        ({"timestamp_granularities": ["word"]}, "needs response_format verbose_json"),
        ({"include": ["logprobs"], "response_format": "srt"}, "needs response_format json"),
        ({"stream": True, "response_format": "vtt"}, "stream needs"),
        ({"known_speaker_names": ["Ann"]}, "can't be recognized from samples"),
        ({"prompt": "a" * 100_001}, "at most 100000"),
        ({"prompt": " ".join(f"Xq{n}" for n in range(3000))}, "2,000 names"),
        ({"extra_body": {"beam_size": 33}}, "beam_size"),
        ({"extra_body": {"speakers": "0"}}, "speakers are auto"),
        ({"extra_body": {"speaker_model": "a.onnx"}}, "no field 'speaker_model'"),
    ],
)
def test_what_cannot_be_honoured_is_refused(server, fields, message):
    with pytest.raises(openai.BadRequestError, match=message) as raised:
        server.transcribe("hello", **fields)
    assert openai.types.ErrorObject.model_validate(raised.value.body, strict=True)


def test_other_errors_have_openais_shape_too(server):
    answers = [
        server.request("GET", "/docs"),
        server.request("GET", "/v1/audio/transcriptions"),
        server.post(json.dumps({"file": "a.wav"}), {"Content-Type": "application/json"}),
        server.post(b"not a form"),
        server.post(form(None, model="whisper-1")),
        server.post(form(b"")),
        server.post(form(b"not audio", stream="true")),
        server.post(form(sample("hello"))[:-30]),
    ]
    assert [status for status, _ in answers] == [404, 405, *[400] * 6]
    assert all(openai.types.ErrorObject.model_validate(body["error"]) for _, body in answers)


def test_damage_is_reported_in_every_format(server):
    file = "a.flac", sample("weather")[:60_000]
    assert "cut off" in server.transcribe(file).warnings[0]
    create = server.openai.audio.transcriptions.with_raw_response.create
    raw = create(file=file, model="tiny", response_format="srt")
    assert "cut off" in raw.headers["Asr-Warnings"]


def test_a_fault_in_a_stream_is_an_error_and_its_words_are_not_logged(
    server, tiny, monkeypatch, caplog
):
    secret = "private words"

    def fail(*arguments, **keywords):
        raise RuntimeError(secret)

    monkeypatch.setattr(tiny, "transcribe", fail)
    with pytest.raises(openai.APIError, match="the server failed"):
        list(server.transcribe("hello", stream=True))
    assert "RuntimeError" in caplog.text
    assert secret not in caplog.text


@pytest.mark.parametrize(
    ("prompt", "language", "terms"),
    [
        (
            "ZyntriQix, Digique Plus, GPT-4, C++",
            None,
            ["ZyntriQix", "Digique Plus", "GPT-4", "C++"],
        ),
        ("Names: Aimee, lisinopril, and so on.", None, ["Aimee", "lisinopril"]),
        ("- Silicon Alley\n- the\n1. Node.js", None, ["Silicon Alley", "Node.js"]),
        (
            "This is a call with Siobhan Nkemelu about metformin.",
            "en",
            ["Siobhan Nkemelu", "metformin"],
        ),
        ("quay, harbour, and, then", None, ["quay", "harbour"]),
        ("Hello, welcome to my lecture.", None, []),
        ("Umm, let me think like, hmm... Okay, here's what I'm, like, thinking.", None, []),
        ("Yes. Sure. Then we went home and had 2,000 things to do", None, []),
        ("Der Arzt gibt dem Patienten Ramipril.", None, ["Ramipril"]),
        ("This is a meeting about the yearly budget.", "de", []),
        ("Mae hwn yn gyfarfod gyda Rhiannon heddiw.", "cy", ["Rhiannon"]),
        (
            "metformin lisinopril atorvastatin ramipril",
            None,
            ["metformin", "lisinopril", "atorvastatin", "ramipril"],
        ),
        ("张伟、量子计算", "zh", ["张伟", "量子计算"]),
        ("以下是普通话的句子。", "zh", []),
    ],
)
def test_a_prompt_gives_its_names_and_rare_words(prompt, language, terms):
    assert prompt_terms(prompt, language) == terms


def test_a_prompt_changes_the_spelling_of_its_names(server):
    assert "trawlers" not in server.transcribe("harbour").text
    assert "trawlers" in server.transcribe("harbour", prompt="This is about trawlers.").text
