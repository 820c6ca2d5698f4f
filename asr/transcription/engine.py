"""A loaded model, with the objective and the search that a run's options stand for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import torch

from asr.models.interface import Encoding, Memory, Model
from asr.models.tokenizer import Tokenizer
from asr.process import return_free_memory
from asr.search import Hypothesis, Objective, Pruning, Step, StepDecoder, Vocabulary, beam_search
from asr.text.terms import written_forms
from asr.transcription.options import Options
from asr.transcription.repair import Candidate, is_fit, printable
from asr.transcription.windows import Window

_MOST_BEAMS = 1536  # in one batch, unless a single window has more


@dataclass(frozen=True)
class Engine:
    """What a worker holds: a model, and whether the search may take its shortcuts."""

    name: str
    model: Model
    exact: bool
    device: torch.device

    def batches(self, lengths: Sequence[float], options: Options) -> list[slice]:
        """Divide windows with these seconds evenly into batches that fit in memory."""
        if not lengths:
            return []
        most = min(self.model.batch_limit(max(lengths)), max(1, _MOST_BEAMS // options.width))
        count = math.ceil(len(lengths) / most)
        edges = [len(lengths) * index // count for index in range(count + 1)]
        return [slice(*each) for each in pairwise(edges)]

    def encode(self, windows: Sequence[Window]) -> tuple[list[Encoding], Memory]:
        encodings = self.model.encode([window.audible() for window in windows])
        encodings = [
            replace(encoding, for_aligner=window.detector_encoding)
            for encoding, window in zip(encodings, windows, strict=True)
        ]
        if len(windows) > 1:  # the encoder leaves holes as large as all that the search needs
            return_free_memory()
        return encodings, self.model.attend(encodings)

    def objective(self, options: Options) -> Objective:
        vocabulary = _vocabulary(self.model.tokenizer, options.vocabulary)
        return replace(self.model.objective, alpha=options.alpha, vocabulary=vocabulary)

    def pruning(self, options: Options) -> Pruning | None:
        if self.exact:
            return None
        pruning = Pruning.for_width(options.width)
        # Merging drops exactly the runners-up that an N-best list is there to show.
        if options.n_best > 1:
            return replace(pruning, merge=math.inf, rank=2 * options.n_best)
        return pruning

    def search(
        self,
        decoder: StepDecoder,
        lengths: Sequence[float],
        options: Options,
        observer: Callable[[Step], None] | None = None,
    ) -> list[list[Hypothesis]]:
        """For windows with these seconds, the hypotheses that can be printed, best first."""

        def listed_as(item: int, hypothesis: Hypothesis) -> str | None:
            """Different tokens can spell the same text, and all unfit texts share one place."""
            candidate = self._candidate(hypothesis)
            return "".join(candidate.pieces).strip() if is_fit(candidate, lengths[item]) else None

        found = beam_search(
            decoder,
            self.objective(options),
            len(lengths),
            width=options.width,
            n_best=options.n_best,
            pruning=self.pruning(options),
            observer=observer,
            identity=listed_as if options.n_best > 1 else None,
        )
        return [
            [
                hypotheses[index]
                for index in printable(list(map(self._candidate, hypotheses)), seconds)
            ]
            for hypotheses, seconds in zip(found, lengths, strict=True)
        ]

    def _candidate(self, hypothesis: Hypothesis) -> Candidate:
        pieces = self.model.tokenizer.pieces(hypothesis.tokens[:-1])
        return Candidate(pieces, hypothesis.logprob, hypothesis.cut_short)


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: Tokenizer, terms: tuple[str, ...]) -> Vocabulary | None:
    forms = {form: tokenizer.encode(form) for term in terms for form in written_forms(term)}
    # Without a character that the model lacks, a form would be some other word.
    phrases = [
        tokens for form, tokens in forms.items() if len(tokenizer.decode(tokens)) >= len(form)
    ]
    return Vocabulary(phrases, tokenizer.joining) if phrases else None
