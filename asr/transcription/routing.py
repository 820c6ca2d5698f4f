"""Which job each window of a run goes to, given what is known of its language."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from asr.transcription.decoding import decode_windows
from asr.transcription.detection import detect_languages
from asr.transcription.languages import likeliest, normalized
from asr.transcription.options import Options
from asr.transcription.workers import Job

# The main model would write nonsense for a language that it lacks, while the other knows its
# languages too. So it needs the likeliest language, and at least this probability in all.
_MAIN_SHARE = 0.4


@dataclass(frozen=True)
class Router:
    options: Options
    model_for: Callable[[str, str], str]  # from a language and a task
    languages: Sequence[str]  # that the speech may be in
    detector: str  # the model that detects the language, where that decides between models
    keep_encodings: bool = False

    @property
    def main_model(self) -> str:
        """That of English, if it serves any of the languages."""
        models = [self.model_for(code, self.options.task) for code in self.languages]
        english = self.model_for("en", self.options.task)
        return english if english in models else models[0]

    def first_job(self, known: Mapping[str, float] | None) -> Job:
        """Decode at once, unless the choice of a model waits for the language."""
        if known is not None:
            return self.decoding_job(known)
        if len({self.model_for(code, self.options.task) for code in self.languages}) > 1:
            return Job(detect_languages, self.detector, self.options)
        return self.decoding_job({})

    def decoding_job(self, scores: Mapping[str, float]) -> Job:
        """For speech with these log-probabilities of languages, or none if nothing is known."""
        model = self._model(scores) if scores else self.main_model
        return Job(decode_windows, model, self.options, (self.keep_encodings,))

    def _model(self, scores: Mapping[str, float]) -> str:
        shares: Counter[str] = Counter()
        for code, probability in normalized(scores).items():
            shares.update({self.model_for(code, self.options.task): probability})
        model = self.model_for(likeliest(scores), self.options.task)
        if model == self.main_model and shares.pop(model) < _MAIN_SHARE:
            return likeliest(shares)
        return model
