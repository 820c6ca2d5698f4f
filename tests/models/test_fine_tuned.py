"""Whisper checkpoints as people save them, against what transformers makes of the same folder."""

import json
import random

import pytest
import torch
from transformers import WhisperFeatureExtractor, WhisperForConditionalGeneration, WhisperTokenizer
from transformers.models.whisper.tokenization_whisper import LANGUAGES, TO_LANGUAGE_CODE

import asr
from asr.errors import AsrError
from asr.models.checkpoints import Checkpoint, find_checkpoint
from asr.models.trainable import TrainingSetup
from asr.models.whisper.language_table import CODE_OF_NAME, CODES
from asr.models.whisper.prompts import Prompts
from asr.models.whisper.trainable import TrainableWhisper
from asr.training.folder import write_model
from tests.signals import RATE, clip

GERMAN, HINDI, TRANSLATE, TRANSCRIBE, NO_TIMESTAMPS = 50261, 50276, 50358, 50359, 50363
UNLISTED = dict.fromkeys(("lang_to_id", "task_to_id", "is_multilingual", "no_timestamps_token_id"))


def variant(folder, generation=(), config=(), base="tiny", slow_tokenizer=False):
    """A copy of `base` with keys changed. None removes a key, or all the generation settings."""
    original = find_checkpoint(base)
    (folder / "model.safetensors").symlink_to(original.file("model.safetensors"))
    for name, changes in (("config.json", config), ("generation_config.json", generation)):
        if changes is not None:
            fields = original.json(name) | dict(changes)
            (folder / name).write_text(
                json.dumps({k: v for k, v in fields.items() if v is not None})
            )
    if slow_tokenizer:
        original.tokenizer().model.save(str(folder))  # vocab.json and merges.txt
    else:
        (folder / "tokenizer.json").symlink_to(original.file("tokenizer.json"))
    return Checkpoint(folder)


def prompt_of(checkpoint):
    """Ours for English speech, with no options given."""
    prompts = Prompts(checkpoint)
    start = prompts.prompt(prompts.language or "en", prompts.task or "transcribe")
    return [*start, prompts.objective.start]


def oracle_prompt(checkpoint):
    model = WhisperForConditionalGeneration.from_pretrained(checkpoint.folder)
    extractor = WhisperFeatureExtractor()
    features = extractor(clip("weather"), sampling_rate=RATE, return_tensors="pt").input_features
    calls = []
    model.model.decoder.embed_tokens.register_forward_pre_hook(lambda _, ids: calls.append(ids[0]))
    model.generate(features, max_new_tokens=1)
    return calls[-1][0].tolist()


def forced(*tokens):
    return {"forced_decoder_ids": [[place, token] for place, token in enumerate(tokens, 1)]}


@pytest.mark.parametrize(
    ("changes", "language", "task"),
    [
        ({}, None, "transcribe"),
        ({"base": "tiny.en"}, None, None),
        ({"base": "tiny.en", "generation": None}, None, None),
        ({"generation": {"language": "Hindi"}}, "hi", None),
        ({"generation": {"language": "<|de|>", "task": "translate"}}, "de", "translate"),
        ({"generation": {"language": "myanmar"} | forced(GERMAN, TRANSLATE)}, "my", None),
        ({"generation": {"task": "translate"} | forced(GERMAN, TRANSCRIBE)}, None, "translate"),
        ({"generation": forced(GERMAN, TRANSLATE, NO_TIMESTAMPS)}, "de", "translate"),
        ({"generation": forced(None, TRANSLATE)}, None, "translate"),
        ({"generation": UNLISTED | forced(HINDI, TRANSCRIBE, NO_TIMESTAMPS)}, "hi", "transcribe"),
        (
            {"generation": {"forced_decoder_ids": None}, "config": forced(HINDI, TRANSCRIBE)},
            "hi",
            "transcribe",
        ),
        (
            {"generation": None, "config": forced(GERMAN, TRANSLATE, NO_TIMESTAMPS)},
            "de",
            "translate",
        ),
    ],
)
def test_the_prompt_is_that_of_transformers(tmp_path, changes, language, task):
    checkpoint = variant(tmp_path, **changes)
    assert prompt_of(checkpoint) == oracle_prompt(checkpoint)
    assert (Prompts(checkpoint).language, Prompts(checkpoint).task) == (language, task)


@pytest.mark.parametrize("base", ["tiny", "tiny.en"])
@pytest.mark.parametrize("generation", [None, UNLISTED])
@pytest.mark.parametrize("slow_tokenizer", [False, True])
def test_unlisted_control_tokens_are_worked_out(tmp_path, base, generation, slow_tokenizer):
    checkpoint = variant(tmp_path, generation, {"forced_decoder_ids": None}, base, slow_tokenizer)
    found, listed = Prompts(checkpoint), Prompts(find_checkpoint(base))
    assert found.language is None
    assert (found.language_tokens, found.objective) == (listed.language_tokens, listed.objective)
    for task in ("transcribe", "translate"):
        assert found.prompt("su", task) == listed.prompt("su", task)


def test_the_larger_vocabulary_of_v3_has_one_more_language(tmp_path):
    config = {"vocab_size": 51866, "forced_decoder_ids": None}
    checkpoint = variant(tmp_path, None, config, slow_tokenizer=True)
    assert Prompts(checkpoint).prompt("yue", "transcribe") == [50258, 50358, 50360]
    assert Prompts(checkpoint).no_timestamps == 50364


def test_the_table_of_languages_is_that_of_transformers():
    assert (tuple(LANGUAGES), TO_LANGUAGE_CODE) == (CODES, CODE_OF_NAME)


@pytest.mark.parametrize(
    ("generation", "message"),
    [
        ({"language": "Klingon"}, "no language 'Klingon'"),
        ({"task": "summarize"}, "not 'summarize'"),
        (forced(GERMAN, 440), "forced token 440"),
        ({"alignment_heads": [1, 2]}, "generation settings"),
    ],
)
def test_unusable_settings_are_named(tmp_path, generation, message):
    with pytest.raises(AsrError, match=message):
        Prompts(variant(tmp_path, generation))


def test_alignment_heads_are_those_that_exist(tmp_path):
    checkpoint = variant(tmp_path, {"alignment_heads": [[2, 1], [9, 0], [3, 17]]})
    assert Prompts(checkpoint).alignment_heads == [(2, 1)]
    checkpoint.file("generation_config.json").unlink()
    assert Prompts(checkpoint).alignment_heads == [(n, head) for n in (2, 3) for head in range(6)]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_vocab_and_merges_give_the_tokens_of_transformers(tmp_path, ending):
    checkpoint, tiny = variant(tmp_path, slow_tokenizer=True), find_checkpoint("tiny")
    merges = checkpoint.file("merges.txt")
    merges.write_bytes(merges.read_bytes().replace(b"\n", ending.encode()))
    added = {each["content"]: each["id"] for each in tiny.json("tokenizer.json")["added_tokens"]}
    (tmp_path / "added_tokens.json").write_text(json.dumps(added, sort_keys=True))
    ours, oracle = checkpoint.tokenizer(), WhisperTokenizer.from_pretrained(tiny.folder)
    assert {name: ours.token_to_id(name) for name in added} == added
    pieces = [
        " the",
        "ing",
        " it's",
        " 1984",
        "#",
        "##",
        " नमस्ते",
        "面接",
        "ß",
        "🙂",
        "  ",
        "\n",
        "…",
    ]
    generator = random.Random(0)
    for _ in range(200):
        text = "".join(generator.choices(pieces, k=8))
        assert ours.encode(text).ids == oracle.encode(text, add_special_tokens=False)
        assert ours.decode(ours.encode(text).ids) == text
    merges.write_text("one two three")
    with pytest.raises(AsrError, match="merges.txt.* is damaged"):
        checkpoint.tokenizer()


def test_the_barest_folder_transcribes_as_the_whole_one(tmp_path, tiny):
    variant(tmp_path, None, {"forced_decoder_ids": None}, slow_tokenizer=True)
    found, expected = (
        each.transcribe(clip("weather")) for each in (asr.load(tmp_path, device="cpu"), tiny)
    )
    assert (found.text, found.language) == (expected.text, "en")


@pytest.mark.parametrize(
    ("changes", "language"),
    [
        ({}, None),
        ({"generation": {"language": "hindi", "task": "translate"}}, "de"),
        ({"generation": None, "slow_tokenizer": True}, "de"),  # config.json forces English
    ],
)
def test_training_replaces_the_language_that_its_base_names(tmp_path, changes, language):
    model = TrainableWhisper(
        variant(tmp_path, **changes), TrainingSetup("de", torch.device("cpu"), 0, tmp_path)
    )
    write_model(tmp_path / "trained", model, model.tensors)
    trained = find_checkpoint(tmp_path / "trained")
    assert (Prompts(trained).language, Prompts(trained).task) == (language, "transcribe")
    assert prompt_of(trained) == oracle_prompt(trained)
