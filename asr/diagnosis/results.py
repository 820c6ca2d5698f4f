"""What a diagnosis returns. Scores are the objective's; times are seconds into the recording."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Literal, get_args

from asr.evaluation.comparison import Verdict
from asr.evaluation.results import Evaluation
from asr.evaluation.uncertainty import Interval

Fault = Literal["search", "model", "unscored"]
FAULTS: tuple[Fault, ...] = ("search", "model", "unscored")
Cause = Literal["search", "window", "style", "term", "reference", "hearing"]
CAUSES: tuple[Cause, ...] = get_args(Cause)
_EXAMPLES = 5  # of each cause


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
    """One run of wrong words, judged by correcting it alone."""

    reference: str
    hypothesis: str
    fault: Fault
    start: float
    end: float
    margin: float | None = None  # `mended.score` less `rival.score`
    close: bool = False  # the margin is within the noise of the arithmetic
    together: bool = False  # it wins only along with other errors, which `mended` corrects too
    reason: str | None = None  # why it is unscored
    window: int | None = None  # an index into the utterance's `windows`
    mended: Scored | None = None  # the window's text with it corrected, in its best spelling
    rival: Scored | None = None  # the best that is known of the texts which leave it wrong
    # For a model fault:
    lost_tokens: tuple[Token, ...] = ()  # where the corrected text lost most, in order
    flips_at_alpha: float | None = None  # where, from 0 to 2, the two would tie
    # For a search fault:
    fall: Pruned | None = None
    widths_tried: tuple[int, ...] = ()
    mended_at_width: int | None = None
    wins_instead: str | None = None  # the window's text at the widest beam, if none fixed it
    beam: BeamDrawing | None = field(default=None, repr=False)  # only where drawings are asked for
    cause: Cause = "hearing"
    evidence: str = ""  # for the cause, in one sentence
    word_errors: int = 1  # the substitutions, deletions and insertions that it counts for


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
    """The wider beam among the cures, in the form that version 1 of the JSON has."""

    width: int
    wer: float | None
    cer: float | None
    errors: int
    cost: float  # its search work over that of the width in use


@dataclass(frozen=True)
class UnknownWord:
    """A name or a rare word that the model missed."""

    word: str
    missed: int
    occurrences: int  # in the references


@dataclass(frozen=True)
class Example:
    """An error, and where it is in the diagnosis."""

    id: str  # of its utterance
    index: int  # into that utterance's `errors`
    error: Error

    def to_json(self) -> dict[str, Any]:
        names = ("reference", "hypothesis", "start", "end", "word_errors", "evidence")
        return {"id": self.id, "index": self.index} | {n: getattr(self.error, n) for n in names}


@dataclass(frozen=True)
class RankedCause:
    cause: Cause
    errors: int  # runs of wrong words
    word_errors: int
    share: float  # of all word errors
    examples: tuple[Example, ...]  # the worst first

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"examples": [each.to_json() for each in self.examples]}


@dataclass(frozen=True)
class Cure:
    """Another setting that was tried, and what it did to the whole test set's error rate."""

    kind: Literal["width", "exact", "vocabulary", "model"]
    flags: tuple[str, ...]  # command-line words, to add to those of this run
    wer: float | None
    cer: float | None
    interval: Interval | None  # 95%, of the main error rate
    errors: int  # word errors
    verdict: Verdict  # of a paired test against this run
    cost: float  # a multiple of this run's
    cost_unit: Literal["search work", "time"]  # search work is the prefixes that were extended
    recommended: bool = False
    share_tried: float = 1.0  # of the speech; the rest keeps its text
    note: str = ""  # how it was tried, in a sentence or two, where that needs saying


@dataclass(frozen=True)
class Diagnosis:
    evaluation: Evaluation  # its utterances are in the same order
    utterances: tuple[UtteranceDiagnosis, ...] = field(repr=False)
    wider_beam: WiderBeam | None
    unknown_words: tuple[UnknownWord, ...]
    # The hypothesis came from the user, so a verdict only says which text the model prefers:
    # "search" for the reference, and "model" for the hypothesis.
    given_hypothesis: bool = False
    cures: tuple[Cure, ...] = ()  # the best first
    vocabulary_file: str | None = None  # lists `unknown_words`, after the terms already in use
    stronger_model: str | None = None  # one that is worth trying, and wasn't tried
    # The words of the command that was diagnosed, such as ("data/test", "--model", "base").
    arguments: tuple[str, ...] = ()

    @cached_property
    def summary(self) -> dict[Fault, int]:
        """How many errors have each fault."""
        counts = Counter(error.fault for each in self.utterances for error in each.errors)
        return {fault: counts[fault] for fault in FAULTS}

    @cached_property
    def ranked_causes(self) -> tuple[RankedCause, ...]:
        """The causes that occur, by the word errors that they account for."""
        groups = [self._examples(cause) for cause in CAUSES]
        sizes = [sum(each.error.word_errors for each in group) for group in groups]
        ranked = [
            RankedCause(cause, len(group), size, size / max(1, sum(sizes)), _worst(group))
            for cause, group, size in zip(CAUSES, groups, sizes, strict=True)
            if group
        ]
        return tuple(sorted(ranked, key=lambda each: -each.word_errors))

    @property
    def causes(self) -> dict[Cause, int]:
        """How many errors have each cause, in the order of `ranked_causes`."""
        counts = {each.cause: each.errors for each in self.ranked_causes}
        return counts | {cause: 0 for cause in CAUSES if cause not in counts}

    @property
    def doubtful_references(self) -> list[Example]:
        """For a person to listen to. They count in the error rate like any other error."""
        return self._examples("reference")

    def _examples(self, cause: Cause) -> list[Example]:
        return [
            Example(utterance.id, index, error)
            for utterance in self.utterances
            for index, error in enumerate(utterance.errors)
            if error.cause == cause
        ]

    def to_json(self) -> dict[str, Any]:
        result = self.evaluation.to_json()
        utterances = [
            scores | asdict(each) | {"margin": each.margin}
            for scores, each in zip(result.pop("utterances"), self.utterances, strict=True)
        ]
        return {
            "summary": self.summary,
            "causes": self.causes,
            "ranked_causes": [each.to_json() for each in self.ranked_causes],
            "cures": [asdict(cure) | {"flags": list(cure.flags)} for cure in self.cures],
            "stronger_model": self.stronger_model,
            "vocabulary_file": self.vocabulary_file,
            "doubtful_references": [each.to_json() for each in self.doubtful_references],
            **result,
            "given_hypothesis": self.given_hypothesis,
            "wider_beam": self.wider_beam and asdict(self.wider_beam),
            "unknown_words": [asdict(word) for word in self.unknown_words],
            "utterances": utterances,
        }


def _worst(examples: Sequence[Example]) -> tuple[Example, ...]:
    """Those with the most word errors, without showing the same mistake twice."""
    distinct: dict[tuple[str, str], Example] = {}
    for each in sorted(examples, key=lambda each: -each.error.word_errors):
        distinct.setdefault((each.error.reference, each.error.hypothesis), each)
    return tuple(distinct.values())[:_EXAMPLES]
