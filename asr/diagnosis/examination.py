"""Everything that is found out about one batch of windows, while their keys are in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from asr.alignment.placement import Edit, Placed, find_edits, splice
from asr.diagnosis.attribution import Case, Judgement, Verdict, flipping_alpha
from asr.diagnosis.batch import EncodedBatch, WindowTask
from asr.diagnosis.results import Error, Scored, Token, WindowDiagnosis
from asr.diagnosis.tracking import BeamTracker, TrackedText, shared_length
from asr.search import Hypothesis
from asr.search.forcing import Tokens
from asr.text.normalizers import get_normalizer
from asr.transcription.engine import Engine
from asr.transcription.options import Options

UNDETECTED = "no speech was detected there, so it was never put in a window"
_WIDTHS = (2, 5, 10, 20, 50)  # tried in turn on a search fault
_LOST_TOKENS = 3
_SECONDS_A_WORD = 0.3
_ABSENT_COST = 2.5  # nats a word: more than missed words cost when they are in the window


@dataclass(frozen=True)
class Plan:
    noise: float  # nats by which the arithmetic can move a text's sum
    drawings: bool


@dataclass(frozen=True)
class Findings:
    text: str  # of the hypothesis, as it was scored
    diagnosis: WindowDiagnosis | None  # None where the window is right
    errors: tuple[Error, ...]
    edits: Sequence[Edit]  # each error's, in `text`


def examine(
    engine: Engine, tasks: Sequence[WindowTask], options: Options, plan: Plan
) -> list[Findings]:
    """A job for workers."""
    return _Examination(engine, tasks, options, plan).findings()


class _Examination:
    def __init__(
        self, engine: Engine, tasks: Sequence[WindowTask], options: Options, plan: Plan
    ) -> None:
        self._tasks, self._plan, self._options = tasks, plan, options
        self._batch = EncodedBatch(engine, [each.placed.window for each in tasks], options.task)
        self._tokenizer, self._end = engine.model.tokenizer, engine.model.objective.end
        self._placed = [each.placed for each in tasks]
        self._tokens = [each.window.tokens for each in self._placed]
        self._searched = tasks[0].given is None

    def findings(self) -> list[Findings]:
        items = range(len(self._tasks))
        if not self._searched:
            self._adopt_given_texts()
        wrong = [item for item in items if self._placed[item].edits]
        cases = [self._case(item, self._placed[item].edits) for item in wrong]
        judgements = dict(zip(wrong, self._batch.judge(cases, self._options).judge(), strict=True))
        errors = {
            (item, edit): self._error(item, edit, verdict)
            for item, judgement in judgements.items()
            for edit, verdict in sorted(judgement.verdicts.items())
        }
        if self._searched:
            self._track(errors, judgements)
            self._widen(errors)
        return [
            Findings(
                self._placed[item].text,
                self._window(item, judgements[item]) if item in judgements else None,
                tuple(error for (owner, _), error in errors.items() if owner == item),
                self._placed[item].edits,
            )
            for item in items
        ]

    def _case(self, item: int, edits: Sequence[Edit]) -> Case:
        text = self._placed[item].text
        return self._batch.case(item, self._tokens[item], text, edits, self._tasks[item])

    def _edits(self, item: int, reference: str, text: str) -> list[Edit]:
        task = self._tasks[item]
        return find_edits(reference, text, get_normalizer(task.normalizer, task.language))

    def _reference(self, item: int) -> str:
        return splice(self._placed[item].text, self._placed[item].edits)

    def _adopt_given_texts(self) -> None:
        """A given hypothesis gets its best spelling too, or the reference would win on that."""
        given = [task.given or "" for task in self._tasks]
        cases = [
            self._case(item, self._edits(item, text, self._placed[item].text))
            for item, text in enumerate(given)
        ]
        for item, best in enumerate(self._batch.judge(cases, self._options).references()):
            self._tokens[item] = best.tokens[:-1] if best else self._tokenizer.encode(given[item])
            text = self._tokenizer.decode(self._tokens[item])
            edits = self._edits(item, self._reference(item), text)
            self._placed[item] = Placed(self._placed[item].window, text, edits)

    def _labels(self, tokens: Tokens) -> list[str]:
        ended = tokens[-1:] == (self._end,)
        return self._tokenizer.pieces(tokens[: len(tokens) - ended]) + ["<end>"] * ended

    def _scored(self, forced: Hypothesis | None) -> Scored | None:
        if forced is None:
            return None
        tokens = tuple(
            map(Token, self._labels(forced.tokens), forced.logprobs, forced.bonuses, strict=True)
        )
        text = self._tokenizer.decode(forced.tokens[:-1]).strip()
        return Scored(text, forced.score, forced.logprob, tokens)

    def _window(self, item: int, judgement: Judgement) -> WindowDiagnosis:
        window = self._placed[item].window
        texts = map(self._scored, (judgement.reference, judgement.hypothesis))
        return WindowDiagnosis(window.start, window.end, *texts)

    def _error(self, item: int, index: int, verdict: Verdict) -> Error:
        placed, edit = self._placed[item], self._placed[item].edits[index]
        wrong = placed.text[edit.start : edit.end]
        first, last = (round(seconds, 3) for seconds in placed.times(edit))
        error = Error(edit.reference.strip(), wrong.strip(), "unscored", first, last)
        corrected, rival = verdict.corrected, verdict.rival
        if corrected is None or rival is None:
            return replace(error, reason=self._why_unscored(splice(placed.text, [edit]), rival))

        missing = len(edit.reference.split()) - len(wrong.split())
        start, end = placed.unheard.get(index, (0, 0))
        fits = missing > 0 and end - start > (missing + 1) * _SECONDS_A_WORD
        if fits and verdict.deficit > (missing + 1) * _ABSENT_COST:
            return replace(error, start=round(start, 3), end=round(end, 3), reason=UNDETECTED)

        noise = self._plan.noise / len(rival.tokens) ** self._options.alpha
        margin, scored = corrected.score - rival.score, self._scored(corrected)
        error = replace(error, fault=verdict.fault, margin=margin, close=abs(margin) < noise)
        error = replace(error, mended=scored, rival=self._scored(rival), together=verdict.together)
        if error.fault == "search" or scored is None:
            return error
        lost = _costliest(corrected, rival)
        tokens = tuple(scored.tokens[step] for step in lost)
        return replace(error, lost_tokens=tokens, flips_at_alpha=flipping_alpha(corrected, rival))

    def _why_unscored(self, corrected: str, rival: Hypothesis | None) -> str:
        if rival is None:
            return "the model can't write the hypothesis"
        if not corrected.strip():
            return "nothing was said in this window, and the model can't write an empty text"
        if (
            len(self._tokenizer.encode(corrected.lower()))
            >= self._batch.engine.model.objective.max_tokens
        ):
            return "the reference is longer than the model can write for one window"
        return "every spelling of it has a symbol that the model can't write"

    def _track(
        self, errors: dict[tuple[int, int], Error], judgements: dict[int, Judgement]
    ) -> None:
        """Search again as before, following the corrected texts."""
        wanted = ("search", "model") if self._plan.drawings else ("search",)
        items = sorted({item for (item, _), error in errors.items() if error.fault in wanted})
        tracked = {}
        for (item, edit), error in errors.items():
            if error.fault in wanted and (corrected := judgements[item].verdicts[edit].corrected):
                texts = corrected.tokens, (*self._tokens[item], self._end)
                tracked[item, edit] = TrackedText(
                    items.index(item), *texts, self._labels(corrected.tokens)
                )
        tracker = BeamTracker(
            list(tracked.values()), self._end, lambda each: self._labels(each)[-1]
        )
        self._batch.search(items, self._options, tracker)
        for key, text in tracked.items():
            drawing = text.drawing() if self._plan.drawings else None
            errors[key] = replace(errors[key], fall=text.pruned, beam=drawing)

    def _widen(self, errors: dict[tuple[int, int], Error]) -> None:
        """A better text exists, but a wider beam may find a third. So try, and report."""
        left = [key for key, error in errors.items() if error.fault == "search"]
        for wider in (each for each in _WIDTHS if each > self._options.beam_size):
            items = sorted({item for item, _ in left})
            found = self._batch.search(items, replace(self._options, beam_size=wider))
            texts = dict(zip(items, map(self._tokenizer.decode, found), strict=True))
            for item, edit in left:
                fixed = self._is_fixed(item, edit, texts[item])
                errors[item, edit] = replace(
                    errors[item, edit],
                    widths_tried=(*errors[item, edit].widths_tried, wider),
                    mended_at_width=wider if fixed else None,
                    wins_instead=None if fixed else texts[item].strip(),
                )
            left = [key for key in left if errors[key].mended_at_width is None]

    def _is_fixed(self, item: int, index: int, text: str) -> bool:
        edits = self._placed[item].edits
        shift = sum(len(edit.reference) - (edit.end - edit.start) for edit in edits[:index])
        start = edits[index].start + shift  # in the reference
        end = start + len(edits[index].reference)
        remaining = self._edits(item, text, self._reference(item))
        return not any(edit.start <= end and start <= edit.end for edit in remaining)


def _costliest(corrected: Hypothesis, rival: Hypothesis) -> list[int]:
    """The steps, in order, at which the corrected text pays most where the two texts differ."""
    first = min(shared_length(corrected.tokens, rival.tokens), len(corrected.tokens) - 1)
    # The token after the difference can be the surprise, as where words were left out.
    stop = len(corrected.tokens) - shared_length(corrected.tokens[::-1], rival.tokens[::-1]) + 1
    steps = range(first, min(max(stop, first + 1), len(corrected.tokens)))
    worst = sorted(steps, key=lambda step: corrected.logprobs[step])[:_LOST_TOKENS]
    return sorted(step for step in worst if step == worst[0] or corrected.logprobs[step] < -1)
