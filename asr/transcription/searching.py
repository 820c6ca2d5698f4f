"""The objective and the search that a run's options stand for."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache

import torch

from asr.models.interface import Model
from asr.models.tokenizer import Tokenizer
from asr.search import Hypothesis, Objective, Pruning, Step, StepDecoder, Vocabulary, beam_search
from asr.text.scripts import UNSPACED
from asr.transcription.options import MAX_BEAM_SIZE, Options


@dataclass(frozen=True)
class Engine:
    """What a worker holds: a model, and whether the search may take its shortcuts."""

    model: Model
    exact: bool
    device: torch.device

    def objective(self, options: Options) -> Objective:
        vocabulary = _vocabulary(self.model.tokenizer, options.vocabulary)
        return replace(self.model.objective, alpha=options.alpha, vocabulary=vocabulary)

    def pruning(self, options: Options) -> Pruning | None:
        # The shortcuts drop exactly the runners-up that an N-best list is there to show.
        if self.exact or options.n_best > 1:
            return None
        pruning = Pruning.for_width(options.beam_size)
        # A vocabulary lifts hundreds of first tokens close to the best, and would fill every beam.
        return replace(pruning, margin=0.65 * pruning.margin) if options.vocabulary else pruning

    def search(
        self,
        decoder: StepDecoder,
        items: int,
        options: Options,
        observer: Callable[[Step], None] | None = None,
    ) -> list[list[Hypothesis]]:
        # Different tokens can spell the same text, so more are found than will be shown.
        wanted = min(2 * options.n_best - 1, MAX_BEAM_SIZE)
        return beam_search(
            decoder,
            self.objective(options),
            items,
            width=options.width,
            n_best=wanted,
            pruning=self.pruning(options),
            observer=observer,
        )


def written_forms(term: str) -> list[str]:
    """How a listed term may appear in a transcript."""
    forms = [term, term[:1].upper() + term[1:]]  # it may open a sentence
    if term.islower() or term.isupper():  # such a list says nothing about case
        forms += [term.lower(), term.capitalize(), " ".join(map(str.capitalize, term.split()))]
    spaced = [f" {form}" for form in dict.fromkeys(forms)]
    return [*spaced, term] if UNSPACED.match(term) else spaced


@lru_cache(maxsize=4)
def _vocabulary(tokenizer: Tokenizer, terms: tuple[str, ...]) -> Vocabulary | None:
    phrases = [tokenizer.encode(form) for term in terms for form in written_forms(term)]
    return Vocabulary(phrases, tokenizer.joining) if phrases else None
