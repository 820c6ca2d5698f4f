"""Parakeet behind the interface that all model families share."""

from collections.abc import Sequence

import numpy as np
import torch

from asr.models.aligner import Aligner, AlignerMemory, with_samples
from asr.models.checkpoints import Checkpoint
from asr.models.conformer import FRAME_SECONDS, LANGUAGES, LONGEST_WINDOW, ConformerEncoder
from asr.models.interface import Encoding, Span, SpeechDecoder, TimedDecoder, TokenTimes
from asr.models.parakeet.decoder import Transducer, TransducerDecoder
from asr.models.parakeet.network import Joint, Predictor
from asr.models.precision import Precision
from asr.models.tokenizer import SentencePieceTokenizer, Tokenizer
from asr.models.weights import PreparedWeights
from asr.search import LOOP_TOKENS, Hypothesis, Objective

_MAX_TOKENS = 400
_MOST_CORRECTION = 0.2  # seconds by which the aligner may move a time; it is weak in some languages
_LEAST_MASS, _BAND = 1e-3, 4
# Exact decoding follows all the mass that a float32 probability can hold.
_EXACT_LEAST_MASS, _EXACT_BAND = float(np.finfo(np.float32).tiny), 24


class Parakeet:
    """It can't be told a language, and doesn't say which one it writes."""

    languages: tuple[str, ...] = LANGUAGES
    detects_language = False
    tasks: tuple[str, ...] = ("transcribe",)
    default_language: str | None = None
    longest_window = LONGEST_WINDOW
    error_bias = 0.57

    def __init__(self, checkpoint: Checkpoint, precision: Precision, exact: bool) -> None:
        config = checkpoint.json("config.json")
        weights = PreparedWeights(checkpoint, precision)
        self._precision, self._width = precision, config["encoder_config"]["hidden_size"]
        tokenizer = SentencePieceTokenizer(checkpoint.tokenizer())
        self.tokenizer: Tokenizer = tokenizer
        self._encoder = ConformerEncoder(weights, "encoder", config["encoder_config"], exact)
        self.aligner = Aligner(precision, exact)
        limits = (_EXACT_LEAST_MASS, _EXACT_BAND) if exact else (_LEAST_MASS, _BAND)
        self.transducer = Transducer(Predictor(weights, config), Joint(weights, config), *limits)
        blank = self.transducer.joint.blank
        masked = tuple(token for token in tokenizer.control_tokens.values() if token < blank)
        self.objective = Objective(
            blank, blank, max_tokens=_MAX_TOKENS, masked=masked, loop_tokens=LOOP_TOKENS
        )

    def batch_limit(self, seconds: float) -> int:
        return self._precision.batch_limit(8 * self._width * (seconds / FRAME_SECONDS + 1))

    def encode(self, windows: Sequence[np.ndarray]) -> list[Encoding]:
        return with_samples(self._encoder(windows), windows)

    def attend(self, encodings: Sequence[Encoding]) -> ParakeetMemory:
        return ParakeetMemory(self, encodings)


class ParakeetMemory:
    def __init__(self, model: Parakeet, encodings: Sequence[Encoding]) -> None:
        transducer, self._tokenizer = model.transducer, model.tokenizer
        self._aligner = AlignerMemory(model.aligner, encodings)
        self._transducer, self._lengths = transducer, [each.frames for each in encodings]
        self._audio = transducer.joint.project_audio(torch.cat([each.states for each in encodings]))

    def no_speech(self, best: Sequence[Hypothesis]) -> np.ndarray:
        """The probability of the empty text, as a share of its and the best text's."""
        blank = self._transducer.joint.blank
        logits = self.decoder((), "transcribe").advance(torch.full((len(best),), blank))
        odds = logits[:, blank].cpu() - torch.tensor([each.logprob for each in best])
        return odds.sigmoid().numpy()

    def languages(self, spans: Sequence[Span] | None = None) -> np.ndarray:
        rows = len(self._lengths if spans is None else spans)
        return np.full((rows, len(LANGUAGES)), 1 / len(LANGUAGES))

    def decoder(self, languages: Sequence[str | None], task: str) -> SpeechDecoder:
        decoder = TransducerDecoder(self._transducer, self._audio, self._lengths)

        def token_times(item: int, hypothesis: Hypothesis) -> TokenTimes:
            own = decoder.token_times(item, hypothesis)
            pieces = self._tokenizer.pieces(hypothesis.tokens[:-1])
            finer = self._aligner.token_times(item, pieces, LANGUAGES, task)
            starts, ends, peaks = (
                each.clip(rough - _MOST_CORRECTION, rough + _MOST_CORRECTION)
                for each, rough in zip(finer[:3], own[:3], strict=True)
            )
            return TokenTimes(starts, ends, peaks.clip(starts, ends), own.sources)

        return TimedDecoder(decoder, token_times, decoder.token_times)


load = Parakeet
