"""A batch of encoded windows, to search and to force as often as needed."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from asr.diagnosis.attribution import Case, Judge
from asr.diagnosis.falls import Watcher
from asr.diagnosis.listening import encoding_of
from asr.diagnosis.placement import Placed
from asr.diagnosis.spellings import Edit, Speller
from asr.models.interface import SpeechDecoder
from asr.search.forcing import Tokens
from asr.text.normalizers import get_normalizer
from asr.transcription.decoding import DecodedWindow
from asr.transcription.loops import sound_hypotheses, without_loop
from asr.transcription.options import Options
from asr.transcription.searching import Engine


@dataclass(frozen=True)
class Subject:
    placed: Placed
    normalizer: str
    language: str | None
    given: str | None = None  # a user's text for the window, to judge in place of ours


class Bench:
    def __init__(self, engine: Engine, windows: Sequence[DecodedWindow], task: str) -> None:
        self.engine, self.tokenizer, self._task = engine, engine.model.tokenizer, task
        self._memory = engine.model.attend(
            [encoding_of(window).to(engine.device) for window in windows]
        )
        self._languages = [window.language for window in windows]
        self._seconds = [window.end - window.start for window in windows]

    def decoder(self) -> SpeechDecoder:
        return self._memory.decoder(self._languages, self._task)

    def search(
        self, items: Sequence[int], options: Options, observer: Watcher | None = None
    ) -> list[Tokens]:
        """These windows' best texts. An observer sees them numbered from 0."""
        if not items:
            return []
        decoder = self.decoder()
        decoder.select(torch.tensor(items))
        chosen = []
        searched = self.engine.search(decoder, len(items), options, observer)
        for item, found in zip(items, searched, strict=True):
            sound = sound_hypotheses(found, self.tokenizer, self._seconds[item])
            chosen.append(sound[0].tokens[:-1] if sound else without_loop(found[0].tokens[:-1]))
        return chosen

    def case(self, item: int, tokens: Tokens, edits: Sequence[Edit], subject: Subject) -> Case:
        normalizer = get_normalizer(subject.normalizer, subject.language)
        speller = Speller(self.tokenizer, tokens, edits, normalizer, subject.language)
        return Case(item, tokens, speller)

    def judge(self, cases: Sequence[Case], options: Options) -> Judge:
        objective = self.engine.objective(options)
        return Judge(self.decoder, len(self._languages), objective, self.tokenizer, cases)
