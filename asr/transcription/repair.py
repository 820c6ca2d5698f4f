"""Deciding whether a window's text can be printed, and decoding it again where it can't.

Every threshold of that is here. Nothing here runs a model: `repair` is handed a function that
does. In its result, all speech is under words or under a problem, and no loop is printed.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from asr.audio.speech import FRAME_SECONDS
from asr.text.scripts import UNSPACED
from asr.transcription.results import DecodedWindow, Problem, ProblemKind
from asr.transcription.windows import CLEAR, LIKELY, POSSIBLE, Window, runs, to_frames
from asr.transcription.word_times import group_words

# Loops. Length normalization favours them, since repeats cost almost nothing.
_LOOP_COPIES, _LOOP_TOKENS = 3, 6  # a loop has at least as many of both, without punctuation
_SHORTEST_COPY = 0.1  # seconds from one true repeat to the next
_FASTEST_WORDS = 8  # a second; nobody speaks faster, so a longer text was made up
_WORDS_A_CHARACTER = 0.6  # of Chinese or Japanese

# Sounds that aren't speech. The model has a say unless the detector is sure.
_SURE_SHARE = 0.4  # of the possible speech is clear
_CERTAIN = 0.95  # a probability that the detector reaches on even one short word
_BRIEF_SECONDS = 0.6
_NO_SPEECH = 0.5  # the model's probability, from which there is no text

# Skipped speech.
GAP_SECONDS = 1.3  # of speech that no token was taken from: about four words
# Less is enough in whole phrases, where none of it can be the rest of a slow word. After the last
# word it is less again, since models tend to stop early.
_PHRASE_GAP_SECONDS, _LAST_GAP_SECONDS = 0.8, 0.5
_PHRASE_PAUSE = to_frames(0.2)
_GAP_MARGIN = to_frames(0.16)  # of a pause, kept beside the speech of a gap that is decoded alone
# New words in a gap, which show that it was skipped. Inside a window, the ends of slow words on
# both sides of a gap can pass for two.
_FEWEST_FOUND, _FEWEST_FOUND_LAST = 3, 2
_UNLIKELY = -1.0  # nats a token; a less likely text is a guess
_LONGEST_FILLER = 2.0  # seconds of speech
_FILLER = re.compile(r"[uea]+[hmr]+|[hm]+|[hm]+-[hm]+|oh|[äö]h?m?|euh")

_SHORTEST_CUT = 2.0  # seconds; a shorter window isn't cut again
_MOST_CUTS = 5  # times that one window's parts are cut again


class Candidate(NamedTuple):
    """One of the search's hypotheses, as far as choosing among them goes."""

    pieces: Sequence[str]  # the text of each token
    logprob: float
    cut_short: bool  # the search ended it, not the model


@dataclass(frozen=True)
class Attempt:
    """What a model made of a window."""

    window: Window
    result: DecodedWindow
    pieces: Sequence[str]  # the text of each of the result's tokens
    sources: np.ndarray  # [tokens], the seconds in the window that each was taken from
    no_speech: float  # the model's probability
    cut_short: bool


Decode = Callable[[Sequence[Window]], list[Attempt]]


def find_loop(pieces: Sequence[str]) -> list[int]:
    """The first token of each copy in the first loop, and the token after them. Empty if none.

    A loop is one run of tokens that comes several times in a row, whatever its case and
    punctuation. Text can't tell it from what was really said that often.
    """
    keys = [re.sub(r"[\W_]", "", piece).casefold() for piece in pieces]
    tokens = [index for index, key in enumerate(keys) if key]
    # A digit equals nothing: 1000000 is no loop.
    codes = np.array([-1 - n if keys[n].isdigit() else keys.index(keys[n]) for n in tokens])
    for period in range(1, len(codes) // _LOOP_COPIES + 1):
        equal = codes[period:] == codes[:-period]
        needed = max(_LOOP_COPIES * period, _LOOP_TOKENS) - period
        for first, stop in runs(equal, 1) if equal.sum() >= needed else ():
            if stop - first >= needed:
                return [*tokens, len(pieces)][first : stop + period + 1 : period]
    return []


def runs_on(pieces: Sequence[str], cut_short: bool, seconds: float) -> bool:
    """Whether a text reached the length cap, or is longer than anyone could say in the time."""
    text = "".join(pieces)
    words = len(text.split()) + _WORDS_A_CHARACTER * len(UNSPACED.findall(text))
    return cut_short or words > _FASTEST_WORDS * (seconds + 0.5)


def is_fit(candidate: Candidate, seconds: float) -> bool:
    pieces = candidate.pieces
    return not runs_on(pieces, candidate.cut_short, seconds) and not find_loop(pieces)


def printable(candidates: Sequence[Candidate], seconds: float) -> list[int]:
    """The indices of the hypotheses to use, best first. There is always one."""
    best = candidates[0]
    fit = [index for index, each in enumerate(candidates) if is_fit(each, seconds)]
    if not runs_on(best.pieces, best.cut_short, seconds):
        return list(dict.fromkeys([0, *fit]))
    # A runner-up will do if it lost only through normalization. If not, it may lack words.
    return [index for index in fit if candidates[index].logprob > best.logprob] or [0]


def may_be_speech(window: Window, no_speech: float) -> bool:
    """The detector is never sure of a cough, a bark or music, so there the model has a say."""
    certain = window.speech.max() >= _CERTAIN
    if certain and (window.speech > CLEAR).sum() >= _SURE_SHARE * (window.speech > POSSIBLE).sum():
        return True
    # Models take any brief sound for a word, so that needs both to agree.
    return no_speech < _NO_SPEECH and (certain or window.speech_seconds >= _BRIEF_SECONDS)


@dataclass(frozen=True)
class Repair:
    decode: Decode
    only_speech: bool = True  # if not, the speech detector decides nothing
    translating: bool = False  # a translation follows the audio more loosely

    def __call__(
        self, attempts: Sequence[Attempt], cuts: int = _MOST_CUTS
    ) -> list[list[DecodedWindow]]:
        """Each attempt's window as it is finally cut, with its text and its problems."""
        checks = [self._check(attempt) for attempt in attempts]
        checks = self._listen_to_gaps(checks)
        parts = [self._parts(check) if cuts else [] for check in checks]
        windows = [window for each in parts for window in each]
        redone = iter(self(self.decode(windows), cuts - 1) if windows else ())
        return [
            _better(check, [result for _ in each for result in next(redone)])
            for check, each in zip(checks, parts, strict=True)
        ]

    def _check(self, attempt: Attempt) -> _Check:
        window, result = attempt.window, attempt.result
        if not self._has_words(attempt):
            blank = _first_words(attempt, 0)
            if window.speech_seconds < _LAST_GAP_SECONDS:
                return _Check(attempt, blank)
            is_speech = not self.only_speech or may_be_speech(window, attempt.no_speech)
            spans = [(0.0, window.seconds)]
            return _Check(attempt, blank, "no words", spans, worth_cutting=is_speech)
        copies = find_loop(attempt.pieces)
        if copies or runs_on(attempt.pieces, attempt.cut_short, window.seconds):
            return _check_loop(attempt, copies)
        gaps = _gaps(attempt, 2 if self.translating else 1)
        return _Check(attempt, result, "missing words" if gaps else None, gaps)

    def _has_words(self, attempt: Attempt) -> bool:
        if not re.search(r"\w", attempt.result.text):
            return False
        # A loop is what models write for a wail or a siren, however sure they are of speech.
        no_speech = 1.0 if attempt.cut_short else attempt.no_speech
        return not self.only_speech or may_be_speech(attempt.window, no_speech)

    def _listen_to_gaps(self, checks: list[_Check]) -> list[_Check]:
        """Most gaps are fillers that the model left out. Decoding just the gap tells them apart."""
        gaps = [
            (index, span, _speech_in(check.attempt.window, span))
            for index, check in enumerate(checks)
            if check.problem == "missing words"
            for span in check.spans
        ]
        heard = self.decode([window for *_, window in gaps]) if gaps else []
        skipping = set()
        for (index, span, _), attempt in zip(gaps, heard, strict=True):
            check = checks[index]
            has_gaps = bool(_gaps(attempt, 1))
            if skipped := self._is_skipped(check.attempt, span, attempt, has_gaps):
                skipping.add(index)
            # Speech that even its own words don't cover must be reported, whether it is cut or not.
            unclear = attempt.window.speech_seconds >= _LONGEST_FILLER and has_gaps
            spans = [each for each in check.spans if skipped or unclear or each != span]
            checks[index] = replace(
                check,
                result=_with_cost(check.result, attempt.window.seconds),
                problem=check.problem if spans else None,
                spans=spans,
                worth_cutting=index in skipping,
            )
        return checks

    def _is_skipped(
        self, whole: Attempt, span: tuple[float, float], gap: Attempt, has_gaps: bool
    ) -> bool:
        """`gap` is the span decoded alone, and `has_gaps` says that it has gaps of its own."""
        made_up = runs_on(gap.pieces, gap.cut_short, gap.window.seconds)
        # Where much speech can't be made out alone, or is skipped again, other cuts may help.
        is_much = gap.window.speech_seconds >= 2 * GAP_SECONDS
        if not self._has_words(gap) or made_up or gap.result.avg_logprob < _UNLIKELY:
            return is_much
        if is_much and has_gaps:
            return True
        start, end = (whole.window.recording_time(each) for each in span)
        start, end = start - 1, end + 1
        nearby = [word for word in whole.result.words if start < word.end and word.start < end]
        new = {_bare(word.word) for word in gap.result.words} - {_bare(w.word) for w in nearby}
        is_last = span[1] > whole.window.seconds - 2 * FRAME_SECONDS
        found = sum(not _FILLER.fullmatch(word) for word in new)
        return found >= (_FEWEST_FOUND_LAST if is_last else _FEWEST_FOUND)

    def _parts(self, check: _Check) -> list[Window]:
        """The window cut in two, or nothing if it needs no second try or can't have one."""
        window = check.attempt.window
        if not check.worth_cutting or not check.spans or window.seconds < _SHORTEST_CUT:
            return []
        earliest, latest = 0.3 * window.seconds, 0.7 * window.seconds
        if check.problem == "missing words":
            # Models seldom skip what opens a window, or what is alone in one. A gap's edges are
            # rough, since a word beside skipped speech is often timed inside it.
            start, end = check.spans[0]
            if start > 1 or end < window.seconds - 1:
                edge = start if start > 1 else end
                earliest, latest = edge - 1, edge + 1
        last = len(window.frames) - 1
        first = min(max(1, to_frames(earliest)), last - 1)
        parts = window.split(window.best_pause(first, min(max(first + 1, to_frames(latest)), last)))
        return [part for part in parts if not self.only_speech or part.speech_seconds]


@dataclass(frozen=True)
class _Check:
    attempt: Attempt
    result: DecodedWindow  # what to print if nothing better is found
    problem: ProblemKind | None = None
    spans: Sequence[tuple[float, float]] = ()  # where the problem is, in seconds of the window
    worth_cutting: bool = True


def _check_loop(attempt: Attempt, copies: list[int]) -> _Check:
    """Cutting the window finds what was really repeated in its parts. Where it can't be cut, the
    copies stay for as long as each comes from later audio than the one before."""
    window, kept = attempt.window, len(attempt.pieces)
    if copies:
        stalled = np.flatnonzero(np.diff(attempt.sources[copies[:-1]]) < _SHORTEST_COPY)
        kept = copies[stalled[0] + 1] if len(stalled) else kept
        kept = copies[1] if attempt.cut_short else kept  # the model itself never stopped
    while runs_on(attempt.pieces[:kept], False, window.seconds):
        kept -= 1
    result = _first_words(attempt, kept)
    if kept == len(attempt.pieces) and not attempt.cut_short:
        gaps = _gaps(attempt, 1)
        return _Check(attempt, result, "loop" if gaps else None, gaps or [(0.0, window.seconds)])
    return _Check(attempt, result, "loop", [(0.0, window.seconds)])


def _gaps(attempt: Attempt, tolerance: float) -> list[tuple[float, float]]:
    """(start, end) in the window of the speech that no token was taken from."""
    window = attempt.window
    # A full stop is often taken from the sentence after it. Part of a character has no text.
    voiced = [not piece or bool(re.search(r"\w", piece)) for piece in attempt.pieces]
    sources = np.sort(attempt.sources[np.array(voiced, bool)]).clip(0, window.seconds)
    times = np.concatenate([[0], sources, [window.seconds]])
    heard = np.concatenate([[0], np.cumsum(window.speech > LIKELY)]) * FRAME_SECONDS
    speech = np.diff(np.interp(times, np.arange(len(heard)) * FRAME_SECONDS, heard))
    in_phrases = np.zeros(len(speech))  # seconds of the phrases that lie wholly in each gap
    for phrase in runs(window.speech > LIKELY, _PHRASE_PAUSE):
        start, end = np.multiply(phrase, FRAME_SECONDS)
        before, until = np.searchsorted(sources, [start, end])
        in_phrases[before] += (end - start) * (before == until)
    long = (speech >= GAP_SECONDS * tolerance) | (in_phrases >= _PHRASE_GAP_SECONDS * tolerance)
    long[-1] |= in_phrases[-1] >= _LAST_GAP_SECONDS * tolerance
    return [(float(times[gap]), float(times[gap + 1])) for gap in np.flatnonzero(long)]


def _speech_in(window: Window, span: tuple[float, float]) -> Window:
    """A span without its pauses, which take time to decode and invite made-up words."""
    part = replace(window.part(*map(to_frames, span)), seam=None)
    near_speech = np.zeros(len(part.frames), bool)
    for first, stop in runs(part.speech > POSSIBLE, 1):
        near_speech[max(0, first - _GAP_MARGIN) : stop + _GAP_MARGIN] = True
    return part.only(near_speech)


def _better(check: _Check, parts: list[DecodedWindow]) -> list[DecodedWindow]:
    """The parts, unless they have no more words than the whole, which had more context."""
    whole, window = check.result, check.attempt.window
    cost = sum(part.seconds + part.redecoded_seconds for part in parts)
    found = sum(len(part.words) for part in parts) - len(whole.words)
    if parts and (found > 0 or check.problem in ("loop", None)):
        first = replace(parts[0], redecoded_seconds=whole.redecoded_seconds + cost)
        return [first, *(replace(part, redecoded_seconds=0.0) for part in parts[1:])]
    problems = [
        Problem(check.problem, window.recording_time(start), window.recording_time(end))
        for start, end in check.spans
        if check.problem is not None
    ]
    return [replace(_with_cost(whole, cost), problems=tuple(problems))]


def _first_words(attempt: Attempt, tokens: int) -> DecodedWindow:
    """The result up to the last word that ends within this many tokens."""
    result = attempt.result
    if tokens >= len(attempt.pieces) > 0:
        return result
    groups = [group for group in group_words(attempt.pieces) if 0 < group.stop <= tokens]
    words = result.words[: len(groups)]
    text = "".join(word.word for word in words).strip()
    return replace(
        result,
        tokens=result.tokens[: groups[-1].stop if groups else 0],
        words=words,
        alternatives=(replace(result.alternatives[0], text=text),),
    )


def _with_cost(result: DecodedWindow, seconds: float) -> DecodedWindow:
    return replace(result, redecoded_seconds=result.redecoded_seconds + seconds)


def _bare(word: str) -> str:
    return re.sub(r"^\W+|\W+$", "", word).casefold()
