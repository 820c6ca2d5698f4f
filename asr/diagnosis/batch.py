"""A batch of encoded windows, to search and to force as often as needed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from asr.alignment.placement import Edit, Placed
from asr.diagnosis.attribution import Case, Judge
from asr.diagnosis.spellings import Speller, carry_edits
from asr.diagnosis.transcribing import encoding_of
from asr.models.interface import SpeechDecoder
from asr.search import Step
from asr.search.forcing import Tokens
from asr.text.normalizers import get_normalizer
from asr.transcription.engine import Engine
from asr.transcription.options import Options
from asr.transcription.results import DecodedWindow


@dataclass(frozen=True)
class WindowTask:
    placed: Placed
    normalizer: str
    language: str | None
    given: str | None = None  # a user's text for the window, to judge in place of ours


class EncodedBatch:
    def __init__(self, engine: Engine, windows: Sequence[DecodedWindow], task: str) -> None:
        self.engine, self.tokenizer, self._task = engine, engine.model.tokenizer, task
        self._memory = engine.model.attend(
            [encoding_of(window).to(engine.device) for window in windows]
        )
        self._languages = [window.language for window in windows]
        self._seconds = [window.seconds for window in windows]

    def decoder(self) -> SpeechDecoder:
        return self._memory.decoder(self._languages, self._task)

    def search(
        self, items: Sequence[int], options: Options, observer: Callable[[Step], None] | None = None
    ) -> list[Tokens]:
        """These windows' best texts. An observer sees them numbered from 0."""
        if not items:
            return []
        decoder = self.decoder()
        decoder.select(torch.tensor(items))
        lengths = [self._seconds[item] for item in items]
        found = self.engine.search(decoder, lengths, options, observer)
        return [best.tokens[:-1] for best, *_ in found]

    def case(
        self, item: int, tokens: Tokens, text: str, edits: Sequence[Edit], task: WindowTask
    ) -> Case:
        """`edits` are in `text`, which may differ from what the tokens spell, as at a seam."""
        edits = carry_edits(edits, text, self.tokenizer.decode(tokens))
        normalizer = get_normalizer(task.normalizer, task.language)
        speller = Speller(self.tokenizer, tokens, edits, normalizer, task.language)
        return Case(item, tokens, speller)

    def judge(self, cases: Sequence[Case], options: Options) -> Judge:
        objective = self.engine.objective(options)
        return Judge(self.decoder, len(self._languages), objective, self.tokenizer, cases)
