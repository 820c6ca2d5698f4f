"""The jobs that workers run on a batch of windows: finding their languages, and their text."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from asr.models.interface import Encoding, Memory, SpeechDecoder
from asr.search import Hypothesis, Step, StepCounter
from asr.transcription.confidence import with_confidence
from asr.transcription.detection import find_stretches, weigh_languages
from asr.transcription.engine import Engine
from asr.transcription.languages import likeliest
from asr.transcription.options import Options
from asr.transcription.repair import Attempt, Repair
from asr.transcription.results import DecodedWindow, Stretch
from asr.transcription.rivals import SearchRecord, Tree, find_rivals
from asr.transcription.windows import Window
from asr.transcription.word_times import time_words
from asr.transcripts.transcript import Alternative


def decode_windows(
    engine: Engine, windows: Sequence[Window], options: Options, keep_encodings: bool = False
) -> list[list[Stretch]]:
    """Each window's stretches, decoded. A window is divided where its language changes."""
    encodings, memory = engine.encode(windows)
    divided = find_stretches(engine, memory, windows, options)
    parts = [
        window.part(stretch.first, stretch.stop)
        for window, stretches in zip(windows, divided, strict=True)
        for stretch in stretches
    ]
    if len(parts) > len(windows):
        del memory
        encodings, memory = engine.encode(parts)
    detected = weigh_languages(engine, memory, parts, options)
    parts = [
        replace(part, languages={likeliest(each): 0.0}) if each else part
        for part, each in zip(parts, detected, strict=True)
    ]
    decoder = _Decoder(engine, options, keep_encodings)
    attempts = decoder.attempts(parts, encodings, memory)
    del encodings, memory
    repair = Repair(decoder, options.speech_detection, options.task == "translate")
    results = iter(zip(decoder.with_seams(repair(attempts)), detected, strict=True))
    return [[_decoded(stretch, *next(results)) for stretch in each] for each in divided]


def _decoded(stretch: Stretch, windows: list[DecodedWindow], detected: dict[str, float]) -> Stretch:
    if len(detected) > 1:
        probability = round(max(detected.values()), 4)
        windows = [replace(window, language_probability=probability) for window in windows]
    # What has no words has no say in its neighbours' language.
    weight = stretch.weight * any(window.words for window in windows)
    return replace(stretch, languages=detected, weight=weight, windows=tuple(windows))


class _Decoder:
    """Decodes windows whose language has been settled."""

    def __init__(self, engine: Engine, options: Options, keep_encodings: bool) -> None:
        self._engine, self._options, self._keep_encodings = engine, options, keep_encodings
        self._tokenizer = engine.model.tokenizer

    def __call__(self, windows: Sequence[Window]) -> list[Attempt]:
        attempts = []
        for batch in self._engine.batches([window.seconds for window in windows], self._options):
            attempts += self.attempts(windows[batch], *self._engine.encode(windows[batch]))
        return attempts

    def attempts(
        self, windows: Sequence[Window], encodings: Sequence[Encoding], memory: Memory
    ) -> list[Attempt]:
        languages = [window.languages and likeliest(window.languages) or None for window in windows]
        decoder = memory.decoder(languages, self._options.task)
        counter, record = StepCounter(len(windows)), SearchRecord(len(windows))

        def observe(step: Step) -> None:
            counter(step)
            record(step)

        lengths = [window.seconds for window in windows]
        found = self._engine.search(decoder, lengths, self._options, observe)
        no_speech = memory.no_speech([hypotheses[0] for hypotheses in found])
        attempts = []
        trees = record.trees()
        for item, (window, hypotheses) in enumerate(zip(windows, found, strict=True)):
            blank = replace(
                DecodedWindow.blank(window),
                model=self._engine.name,
                language=languages[item],
                seam_audio=window.seam,
                search_work=int(counter.prefixes[item]),
                encoding=encodings[item].to("cpu") if self._keep_encodings else None,
            )
            attempts.append(
                self._attempt(
                    window, blank, hypotheses, trees[item], decoder, item, no_speech[item]
                )
            )
        return attempts

    def with_seams(self, results: list[list[DecodedWindow]]) -> list[list[DecodedWindow]]:
        """Decode the audio around each cut that may be inside a sentence."""
        cut = [window for each in results for window in each if window.words and window.seam_audio]
        seams = [window.seam_audio for window in cut if window.seam_audio]
        lengths, texts = [seam.seconds for seam in seams], []
        for batch in self._engine.batches(lengths, self._options):
            _, memory = self._engine.encode(seams[batch])
            decoder = memory.decoder([each.language for each in cut[batch]], self._options.task)
            found = self._engine.search(decoder, lengths[batch], self._options)
            texts += [self._tokenizer.decode(each[0].tokens[:-1]).strip() for each in found]
        heard = iter(texts)

        def with_seam(window: DecodedWindow) -> DecodedWindow:
            if not (window.words and window.seam_audio):
                return replace(window, seam_audio=None)
            again = window.redecoded_seconds + window.seam_audio.seconds
            return replace(window, seam=next(heard), seam_audio=None, redecoded_seconds=again)

        return [list(map(with_seam, each)) for each in results]

    def _attempt(
        self,
        window: Window,
        blank: DecodedWindow,
        hypotheses: Sequence[Hypothesis],
        tree: Tree,
        decoder: SpeechDecoder,
        item: int,
        no_speech: float,
    ) -> Attempt:
        best = hypotheses[0]
        pieces = self._tokenizer.pieces(best.tokens[:-1])
        result = replace(blank, avg_logprob=best.logprob / len(best.tokens))
        if not "".join(pieces).strip():
            return Attempt(window, result, (), np.zeros(0), float(no_speech), best.cut_short)
        texts: dict[str, Alternative] = {}
        for hypothesis in hypotheses:
            text = self._tokenizer.decode(hypothesis.tokens[:-1]).strip()
            texts.setdefault(text, Alternative(text, hypothesis.score, hypothesis.logprob))
        wanted = self._options.n_best
        refine = self._options.refine_times
        times = (decoder.token_times if refine else decoder.rough_token_times)(item, best)
        words = time_words(window, pieces, best.logprobs, times)
        rivals = list(find_rivals(tree, best.tokens, self._tokenizer.pieces))
        words = with_confidence(words, pieces, best.logprobs, rivals, self._engine.model.error_bias)
        result = replace(
            result,
            tokens=best.tokens[:-1],
            words=words,
            alternatives=tuple(texts.values())[: wanted if wanted > 1 else None],
            opens_with_common_word=self._is_common(words[0].word),
        )
        return Attempt(window, result, pieces, times.sources, float(no_speech), best.cut_short)

    def _is_common(self, word: str) -> bool:
        """BPE gives commoner spellings fewer and earlier tokens: "picking", but "London"."""
        written = " " + word.strip().rstrip(",.?!")
        lower, given = map(self._tokenizer.encode, (written.lower(), written))
        return len(lower) < len(given) or (len(lower) == len(given) == 1 and lower < given)
