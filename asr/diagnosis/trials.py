"""What `tune` returns: each setting's figures, and the choice among them."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from asr.evaluation.comparison import Verdict, compare
from asr.evaluation.results import Evaluation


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
