"""Length-normalized beam search and forced scoring, for any step-by-step model."""

from asr.search.beam import Step, StepCounter, beam_search
from asr.search.forcing import Lattice, best_paths, force
from asr.search.interface import Hypothesis, StepDecoder
from asr.search.objective import LOOP_TOKENS, Objective
from asr.search.pruning import Pruning
from asr.search.vocabulary import Vocabulary

__all__ = [
    "LOOP_TOKENS",
    "Hypothesis",
    "Lattice",
    "Objective",
    "Pruning",
    "Step",
    "StepCounter",
    "StepDecoder",
    "Vocabulary",
    "beam_search",
    "best_paths",
    "force",
]
