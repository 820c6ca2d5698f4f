"""Whisper's control tokens: its prompts, its masks and its languages."""

from asr.models.checkpoints import Checkpoint
from asr.search import Objective

MAX_TOKENS = 224  # half of the context, which is as much text as Whisper was trained to write
LOOP_TOKENS = 40


class Prompts:
    def __init__(self, checkpoint: Checkpoint) -> None:
        # config.json repeats some of these, but wrongly for turbo.
        generation = checkpoint.json("generation_config.json")
        end = generation["eos_token_id"]
        self.end: int = end[0] if isinstance(end, list) else end
        self.start: int = generation["decoder_start_token_id"]
        self.no_timestamps: int = generation["no_timestamps_token_id"]
        self.no_speech = self.no_timestamps - 1
        multilingual = generation.get("is_multilingual", "lang_to_id" in generation)
        self.language_tokens: dict[str, int] = {
            name.strip("<|>"): token
            for name, token in (generation["lang_to_id"] if multilingual else {}).items()
        }
        self._task_tokens: dict[str, int] = generation["task_to_id"] if multilingual else {}
        # Only text and the end token can be written, so the output layer stops there, rounded up
        # to a size that suits the kernels and the search.
        self.outputs = -(-(self.end + 1) // 128) * 128
        symbols = [token for token in generation.get("suppress_tokens") or () if token < self.end]
        self.objective = Objective(
            start=self.no_timestamps,
            end=self.end,
            max_tokens=MAX_TOKENS,
            masked=(*symbols, *range(self.end + 1, self.outputs)),
            masked_first=tuple(generation.get("begin_suppress_tokens") or (self.end,)),
            loop_tokens=LOOP_TOKENS,
        )

    def prompt(self, language: str, task: str) -> list[int]:
        """What comes before the objective's start token."""
        if not self.language_tokens:
            return [self.start]
        return [self.start, self.language_tokens[language], self._task_tokens[task]]
