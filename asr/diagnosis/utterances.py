"""From an utterance to the tasks for its windows, and from their findings to its verdict."""

from collections.abc import Sequence
from dataclasses import replace

from asr.alignment.placement import Placed, place, splice, written_text
from asr.diagnosis.attribution import fault_of
from asr.diagnosis.batch import WindowTask
from asr.diagnosis.context import InContext, count_errors, in_context
from asr.diagnosis.examination import UNDETECTED, Findings
from asr.diagnosis.lexicon import is_foreign, likeliest_language
from asr.diagnosis.results import Error, UtteranceDiagnosis
from asr.diagnosis.transcribing import Transcribed
from asr.text.alignment import texts_agree
from asr.text.markup import plain_text
from asr.text.scripts import join_texts
from asr.text.words import Normalizer
from asr.transcripts.transcript import Failure, Transcript


def place_text(transcribed: Transcribed, text: str, own: Sequence[str] = ()) -> list[Placed]:
    """Align a text to the windows' `own` texts, which by default are those that were written."""
    own = own or list(map(written_text, transcribed.windows))
    return place(text, transcribed.windows, own, transcribed.normalizer, transcribed.extent)


def window_tasks(transcribed: Transcribed, given: str | None) -> list[WindowTask]:
    placed = place_text(transcribed, transcribed.utterance.reference)
    tasks = [WindowTask(each, transcribed.normalizer_name, transcribed.language) for each in placed]
    if given is None:
        return tasks
    texts = [splice(each.text, each.edits) for each in place_text(transcribed, given)]
    return [replace(each, given=text) for each, text in zip(tasks, texts, strict=True)]


def conclude(
    transcribed: Transcribed, findings: Sequence[Findings], given: str | None
) -> UtteranceDiagnosis:
    name, reference = transcribed.utterance.id, transcribed.utterance.reference
    text = join_texts([each.text.strip() for each in findings])
    wrong = [each for each in findings if each.diagnosis]
    windows = tuple(each.diagnosis for each in wrong if each.diagnosis)
    errors = [replace(e, window=index) for index, each in enumerate(wrong) for e in each.errors]
    if not findings and not texts_agree(reference, given or "", transcribed.normalizer):
        failed = isinstance(transcribed.result, Failure) and transcribed.result.cause
        reason = failed or UNDETECTED
        errors = [
            Error(
                plain_text(reference), given or "", "unscored", *transcribed.extent, reason=reason
            )
        ]
    if not errors:
        score = logprob = None
        if findings and given is None and isinstance(transcribed.result, Transcript):
            score, logprob = (
                transcribed.result.n_best[0].score,
                transcribed.result.n_best[0].logprob,
            )
        return UtteranceDiagnosis(name, None, text, text, score, score, logprob, logprob)

    scorable = {error.window for error in errors if error.fault != "unscored"}
    pairs = [
        (window.reference, window.hypothesis)
        for index, window in enumerate(windows)
        if window.reference and window.hypothesis and index in scorable
    ]
    if not pairs:
        scores = (None,) * 4
        return UtteranceDiagnosis(name, "unscored", None, text, *scores, tuple(errors), windows)
    right, found = ([pair[side] for pair in pairs] for side in (0, 1))
    sums = sum(each.score for each in right), sum(each.score for each in found)
    raw = sum(each.logprob for each in right), sum(each.logprob for each in found)
    spelled = [
        each.diagnosis.reference.text if each.diagnosis and each.diagnosis.reference else each.text
        for each in findings
    ]
    spelling = join_texts([each.strip() for each in spelled])
    fault = fault_of(*sums)
    return UtteranceDiagnosis(name, fault, spelling, text, *sums, *raw, tuple(errors), windows)


def errors_in_context(
    transcribed: Transcribed, findings: Sequence[Findings], utterance: UtteranceDiagnosis
) -> list[InContext]:
    """The utterance's errors in order, each with the word errors that it counts for."""
    normalizer = transcribed.normalizer
    if not findings:
        whole = (InContext(each, language=transcribed.language) for each in utterance.errors)
        return [_counted(each, normalizer) for each in whole]
    texts = [each.text for each in findings]
    edits = [(index, edit) for index, each in enumerate(findings) for edit in each.edits]
    located = []
    for error, (index, edit) in zip(utterance.errors, edits, strict=True):
        spoken = transcribed.windows[index].language
        language = _language(transcribed, splice(texts[index], findings[index].edits), spoken)
        own = replace(in_context(error, edit, texts, index), language=language, spoken=spoken)
        located.append(_counted(own, normalizer))
    return located


def _language(transcribed: Transcribed, said: str, spoken: str | None) -> str | None:
    """Of a window's reference. A set that names none is scored by one, but may hold several."""
    if transcribed.utterance.language:
        return transcribed.language
    language = likeliest_language(said, [spoken, transcribed.language])
    # Parakeet doesn't say which language it took the speech for.
    return None if spoken is None and is_foreign(said, language) else language


def _counted(located: InContext, normalizer: Normalizer) -> InContext:
    error = located.error
    said, written = located.phrase(error.reference), located.phrase(error.hypothesis)
    word_errors = max(1, count_errors(said, written, normalizer))
    return replace(located, error=replace(error, word_errors=word_errors))
