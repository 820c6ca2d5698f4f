"""Whisper's control tokens: its prompts, its masks and its languages.

The control tokens follow the text tokens in a fixed order: end, start, the languages, translate,
transcribe, three others, no-timestamps, and the timestamps. That order supplies whatever a
checkpoint's JSON files leave out.
"""

import json
from typing import Any

from asr.errors import AsrError
from asr.models.checkpoints import Checkpoint
from asr.models.layout import CONFIG, GENERATION
from asr.models.whisper.language_table import CODE_OF_NAME, CODES
from asr.search import LOOP_TOKENS, Objective

MAX_TOKENS = 224  # half of the context, which is as much text as Whisper was trained to write

_TIMESTAMPS = 1501
_ENGLISH_ONLY_END = 50256  # the end token of the .en models' vocabulary


class Prompts:
    """`language` and `task` are those that the checkpoint names for itself, if it does."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._checkpoint = checkpoint
        config = checkpoint.json(CONFIG)
        # config.json repeats many of these, but wrongly for turbo, so it only stands in.
        listed = checkpoint.json(GENERATION) if checkpoint.has(GENERATION) else config
        self._generation = {key: value for key, value in listed.items() if value is not None}
        inherited = ("eos_token_id", "decoder_start_token_id", "forced_decoder_ids")
        settings = {key: config[key] for key in inherited if key in config} | self._generation
        try:
            self._read_tokens(settings, config)
            self.language, self.task = self._read_defaults(settings)
            self.alignment_heads = _alignment_heads(settings, config)
        except (TypeError, ValueError, AttributeError, IndexError) as error:
            message = f"{checkpoint.folder}: its generation settings can't be used: {error}"
            raise AsrError(message) from error

    def prompt(self, language: str, task: str) -> list[int]:
        """What comes before the objective's start token."""
        if not self.language_tokens:
            return [self.start]
        return [self.start, self.language_tokens[language], self._task_tokens[task]]

    def files_after_training(self, language: str) -> dict[str, str]:
        """The settings of a copy that has learned to transcribe `language`, by file name."""
        settings = self._generation
        if self.language not in (None, language) or self.task == "translate":
            settings = settings | {
                "language": language,
                "task": "transcribe",
                "lang_to_id": {f"<|{code}|>": each for code, each in self.language_tokens.items()},
                "task_to_id": self._task_tokens,
                "no_timestamps_token_id": self.no_timestamps,
            }
        elif not self._checkpoint.has(GENERATION):
            return {}
        return {GENERATION: json.dumps(settings, indent=2)}

    def _read_tokens(self, settings: dict[str, Any], config: dict[str, Any]) -> None:
        end = settings["eos_token_id"]
        self.end: int = end[0] if isinstance(end, list) else end
        self.start: int = settings["decoder_start_token_id"]
        self.no_timestamps: int = (
            settings.get("no_timestamps_token_id")
            or self._checkpoint.tokenizer().token_to_id("<|notimestamps|>")
            or config["vocab_size"] - _TIMESTAMPS - 1
        )
        self.no_speech = self.no_timestamps - 1

        self.language_tokens: dict[str, int] = {}
        self._task_tokens: dict[str, int] = {}
        multilingual = "lang_to_id" in settings or self.end != _ENGLISH_ONLY_END
        if settings.get("is_multilingual", multilingual):
            translate = self.no_timestamps - 5
            in_order = dict(zip(CODES, range(self.start + 1, translate), strict=False))
            languages = settings.get("lang_to_id") or in_order
            self.language_tokens = {name.strip("<|>"): token for name, token in languages.items()}
            tasks = {"translate": translate, "transcribe": translate + 1}
            self._task_tokens = tasks | settings.get("task_to_id", {})

        # Only text and the end token can be written, so the output layer stops there, rounded up
        # to a size that suits the kernels and the search.
        self.outputs = -(-(self.end + 1) // 128) * 128
        symbols, first_symbols = (
            [token for token in settings.get(key, ()) if 0 <= token < self.end]
            for key in ("suppress_tokens", "begin_suppress_tokens")
        )
        self.objective = Objective(
            start=self.no_timestamps,
            end=self.end,
            max_tokens=MAX_TOKENS,
            masked=(*symbols, *range(self.end + 1, self.outputs)),
            masked_first=(*first_symbols, self.end),
            loop_tokens=LOOP_TOKENS,
        )

    def _read_defaults(self, settings: dict[str, Any]) -> tuple[str | None, str | None]:
        """As in transformers, `forced_decoder_ids` counts only without `language` and `task`."""
        if not self.language_tokens:
            return None, None
        language, task = settings.get("language"), settings.get("task")
        if language is None and task is None:
            forced = dict(settings.get("forced_decoder_ids") or ())  # position -> token or None
            if 1 not in forced:
                return None, None
            tokens = set(forced.values()) - {None, self.no_timestamps}
            language = _name_of(tokens, self.language_tokens)
            task = _name_of(tokens, self._task_tokens)
            if others := tokens - {*self.language_tokens.values(), *self._task_tokens.values()}:
                raise ValueError(f"the forced token {min(others)} is no language or task")
            return language, task

        if isinstance(language, list):  # one for each recording of a batch
            language = language[0] if len(set(language)) == 1 else None
        if language is not None:
            language = CODE_OF_NAME.get(language.lower(), language.lower().strip("<|>"))
            if language not in self.language_tokens:
                raise ValueError(f"the model has no language {settings['language']!r}")
        if task is not None and task not in self._task_tokens:
            raise ValueError(f"the task is transcribe or translate, not {task!r}")
        return language, task


def _name_of(tokens: set[int], names: dict[str, int]) -> str | None:
    return next((name for name, token in names.items() if token in tokens), None)


def _alignment_heads(settings: dict[str, Any], config: dict[str, Any]) -> list[tuple[int, int]]:
    """The (layer, head) pairs whose cross-attention follows the audio in time."""
    layers, heads = config["decoder_layers"], config["decoder_attention_heads"]
    # Distilled models often keep their teacher's list, with layers that they no longer have.
    listed = settings.get("alignment_heads", ())
    return [(layer, head) for layer, head in listed if layer < layers and head < heads] or [
        (layer, head) for layer in range(layers // 2, layers) for head in range(heads)
    ]
