"""What a diagnosis returns. Scores are the objective's; times are seconds into the recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from asr.evaluation.comparison import Verdict, compare
from asr.evaluation.results import Evaluation

Fault = Literal["search", "model", "unscored"]
FAULTS: tuple[Fault, ...] = ("search", "model", "unscored")


@dataclass(frozen=True)
class Token:
    text: str  # the end token's is "<end>"
    logprob: float
    bonus: float  # from the vocabulary


@dataclass(frozen=True)
class Scored:
    """One text for one window, forced through the decoder."""

    text: str
    score: float  # normalized for length
    logprob: float  # raw
    tokens: tuple[Token, ...]


@dataclass(frozen=True)
class Pruned:
    """Where the search lost a text."""

    step: int  # from 0: the index of the token that wasn't kept
    token: str
    rank: int  # from 1, among all extensions of the beam at that step
    behind: float  # nats behind the best of them
    # width, stop, or the shortcut margin, merge or horizon. "finished" means that the search did
    # reach the text's end.
    rule: str


@dataclass(frozen=True)
class BeamNode:
    token: str
    total: float  # the sum so far
    rank: int
    parent: int | None  # an index into the step before, if that node is drawn
    kept: bool  # it was extended, or set aside as finished
    on_reference: bool
    on_hypothesis: bool


@dataclass(frozen=True)
class BeamDrawing:
    """The best candidates at the steps around the one where two texts part."""

    first_step: int
    before: str  # the text that they share before the first step
    steps: tuple[tuple[BeamNode, ...], ...]


@dataclass(frozen=True)
class Error:
    """One run of wrong words, judged by mending it alone."""

    reference: str
    hypothesis: str
    fault: Fault
    start: float
    end: float
    margin: float | None = None  # `mended.score` less `rival.score`
    close: bool = False  # the margin is within the noise of the arithmetic
    together: bool = False  # it wins only along with other errors, which `mended` mends too
    reason: str | None = None  # why it is unscored
    window: int | None = None  # an index into the utterance's `windows`
    mended: Scored | None = None  # the window's text with this error mended, in its best spelling
    rival: Scored | None = None  # the best that is known of the texts which leave it wrong
    # For a model fault:
    lost_tokens: tuple[Token, ...] = ()  # where the mended text lost most, in order
    flips_at_alpha: float | None = None  # where, from 0 to 2, the two would tie
    # For a search fault:
    fall: Pruned | None = None
    widths_tried: tuple[int, ...] = ()
    mended_at_width: int | None = None
    wins_instead: str | None = None  # the window's text at the widest beam, if none mended it
    beam: BeamDrawing | None = field(default=None, repr=False)  # only where drawings are asked for


@dataclass(frozen=True)
class WindowDiagnosis:
    """A window with errors, and the scores of its two whole texts."""

    start: float
    end: float
    reference: Scored | None  # None where it can't be scored
    hypothesis: Scored | None


@dataclass(frozen=True)
class UtteranceDiagnosis:
    """Over several windows, the scores are sums over those with errors that could be scored."""

    id: str
    fault: Fault | None  # None where it is right
    scored_reference: str | None
    scored_hypothesis: str
    reference_score: float | None
    hypothesis_score: float | None
    reference_logprob: float | None
    hypothesis_logprob: float | None
    errors: tuple[Error, ...] = ()
    windows: tuple[WindowDiagnosis, ...] = ()

    @property
    def margin(self) -> float | None:
        if self.reference_score is None or self.hypothesis_score is None:
            return None
        return self.reference_score - self.hypothesis_score


@dataclass(frozen=True)
class WiderBeam:
    """What happened when every window was decoded again."""

    width: int
    wer: float | None
    cer: float | None
    errors: int
    cost: float  # its search time over that of the width in use


@dataclass(frozen=True)
class UnknownWord:
    word: str
    missed: int  # in model faults
    occurrences: int  # in the references


@dataclass(frozen=True)
class Diagnosis:
    evaluation: Evaluation  # its utterances are in the same order
    utterances: tuple[UtteranceDiagnosis, ...] = field(repr=False)
    wider_beam: WiderBeam | None
    unknown_words: tuple[UnknownWord, ...]
    # The hypothesis came from the user, so a verdict only says which text the model prefers:
    # "search" for the reference, and "model" for the hypothesis.
    given_hypothesis: bool = False

    @cached_property
    def summary(self) -> dict[Fault, int]:
        """How many errors have each fault."""
        counts = Counter(error.fault for each in self.utterances for error in each.errors)
        return {fault: counts[fault] for fault in FAULTS}

    def to_json(self) -> dict[str, Any]:
        result = self.evaluation.to_json()
        utterances = [
            scores | asdict(each) | {"margin": each.margin}
            for scores, each in zip(result.pop("utterances"), self.utterances, strict=True)
        ]
        return {
            "summary": self.summary,
            **result,
            "given_hypothesis": self.given_hypothesis,
            "wider_beam": self.wider_beam and asdict(self.wider_beam),
            "unknown_words": [asdict(word) for word in self.unknown_words],
            "utterances": utterances,
        }


@dataclass(frozen=True)
class Trial:
    """One setting of a sweep."""

    beam_size: int
    alpha: float
    wer: float | None
    cer: float | None
    errors: int
    search_faults: int
    model_faults: int
    length_ratio: float | None  # words written over words in the references
    seconds: float  # of searching; encoding is the same for every setting, and isn't counted
    verdict: Verdict = "similar"  # against the best: "worse", "similar" or "too little data"

    @property
    def within_noise(self) -> bool:
        """Whether it is known to be about as good as the best."""
        return self.verdict == "similar"

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"within_noise": self.within_noise}


@dataclass(frozen=True)
class Tuning:
    trials: tuple[Trial, ...]
    best: Trial  # the fewest errors
    recommended: Trial  # the narrowest beam that is known to be about as good, or else the best
    evaluation: Evaluation = field(repr=False)  # of the recommended setting

    @property
    def undecided(self) -> list[Trial]:
        """The settings that this test set is too small to tell from the best."""
        return [trial for trial in self.trials if trial.verdict == "too little data"]

    def to_json(self) -> dict[str, Any]:
        shared = "metric normalizer normalizer_version equivalences settings test_set"
        return {
            "recommended": self.recommended.to_json(),
            "best": self.best.to_json(),
            "enough_data": not self.undecided,
            "generalizes_to": self.evaluation.uncertainty.generalizes_to,
            "trials": [trial.to_json() for trial in self.trials],
            **{name: getattr(self.evaluation, name) for name in shared.split()},
        }


def choose(trials: Sequence[Trial], evaluations: Sequence[Evaluation], alpha: float) -> Tuning:
    """Test each setting against the best, and recommend one. `alpha` is the one in use."""
    rates = [getattr(each, each.metric) or each.counts.errors for each in evaluations]
    # Among equals, the narrowest beam, and then the alpha nearest to the one in use.
    distance = [abs(trial.alpha - alpha) for trial in trials]
    widths = [trial.beam_size for trial in trials]
    best = min(range(len(trials)), key=lambda n: (rates[n], widths[n], distance[n]))
    tested = tuple(
        trial if n == best else replace(trial, verdict=compare(evaluations[best], each).verdict)
        for n, (trial, each) in enumerate(zip(trials, evaluations, strict=True))
    )
    good = [n for n, trial in enumerate(tested) if trial.within_noise]
    chosen = min(good, key=lambda n: (widths[n], rates[n], distance[n]))
    return Tuning(tested, tested[best], tested[chosen], evaluations[chosen])
