"""Times for a text's words in a decoded recording, and the passages in which the two differ."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice, takewhile
from statistics import fmean
from typing import NamedTuple

from asr.alignment.forcing import Timed, regroup
from asr.alignment.passages import Jump, Key, find_jumps
from asr.alignment.placement import Placed, written_text
from asr.alignment.script import ScriptWord
from asr.alignment.shares import DecodedRecording
from asr.text.alignment import texts_agree
from asr.text.characters import WRITTEN_WORD, bare
from asr.transcription.results import DecodedWindow
from asr.transcripts.subtitles import ends_sentence
from asr.transcripts.transcript import Word

# The mean probability of a passage's words under forced scoring, from which it counts as spoken.
# Words that weren't said have only what the model can guess from the words before them.
_SPOKEN = 0.5
_FEWEST_WORDS = 2  # in a passage
_MOST_SKIPPED = 100  # words that a model can have left out of speech for which it wrote others
_FASTEST_WORDS = 8  # a second
_NO_NOTATION = str.maketrans("{}()", "''''")  # a user's brackets are not sclite's

Force = Callable[[Sequence[tuple[DecodedWindow, Sequence[str]]]], list[Timed | None]]


@dataclass(frozen=True)
class Timing:
    words: dict[int, Word]  # by index in the text; a word that can't be timed is left out
    unspoken: list[range]  # of the text's words
    unwritten: list[list[Word]]  # speech that the text lacks


class _Slot(NamedTuple):
    """One word of what a window's speech is taken to be."""

    number: int | None  # in the text; None for a word that only the model has
    text: str
    heard: Word | None  # the same word as it was recognized


class Timer:
    def __init__(
        self, script: Sequence[ScriptWord], recording: DecodedRecording, force: Force
    ) -> None:
        self._script, self._recording, self._force = script, recording, force
        self._heard = [word for window in recording.windows for word in _heard_words(window)]
        # Models know a word in capitals less well.
        shouting = "".join(word.text for word in script).isupper()
        self._texts = [(each.text.lower() if shouting else each.text).strip() for each in script]
        self._forced: dict[tuple[float, tuple[str, ...]], Timed | None] = {}

    def __call__(self) -> Timing:
        """The text of each doubtful passage is tried first, as the model may have missed it."""
        jumps = list(self._jumps())
        tried = {jump for jump in jumps if jump.written and self._has_time_for(jump)}
        words = self._time([jump for jump in jumps if jump not in tried])
        spoken = {jump for jump in tried if self._probability(jump, words) >= _SPOKEN}
        jumps = [jump for jump in jumps if jump not in spoken]
        if spoken != tried:
            words = self._time(jumps)
        unwritten = [self._heard[jump.heard.start : jump.heard.stop] for jump in jumps]
        return Timing(
            words,
            [jump.written for jump in jumps if jump.written],
            [each for each in unwritten if len(each) >= _FEWEST_WORDS],
        )

    def _jumps(self) -> Iterator[Jump]:
        """Fillers and annotations are left out of the comparison."""
        normalizer = self._recording.normalizer
        key_of = cache(lambda text: "".join(normalizer.words(text)))
        written, written_at = _keys(
            [(key_of(w.text) if w.is_speech else "", w.closes) for w in self._script]
        )
        heard, heard_at = _keys([(key_of(w.word), ends_sentence(w.word)) for w in self._heard])
        for own, other in find_jumps(written, heard):
            if 0 < len(own) <= _FEWEST_WORDS < len(other) - len(own):
                # So few words beside a passage of speech were misheard.
                opens = not own.start or written[own.start - 1].closes
                own, other = own[:0], other[: -len(own)] if opens else other[len(own) :]
            jump = Jump(
                _among_all(own, written_at, lambda index: self._script[index].closes),
                _among_all(other, heard_at, lambda index: ends_sentence(self._heard[index].word)),
            )
            texts = (
                " ".join(self._texts[index] for index in jump.written).translate(_NO_NOTATION),
                " ".join(self._heard[index].word for index in jump.heard),
            )
            if not texts_agree(*texts, normalizer):  # as a long number does with its digits
                yield jump

    def _has_time_for(self, jump: Jump) -> bool:
        transcript, (first, stop) = self._recording.transcript, (jump.heard.start, jump.heard.stop)
        start = self._heard[first - 1].end if first else transcript.start
        is_last = stop == len(self._heard)
        end = transcript.start + transcript.duration if is_last else self._heard[stop].start
        return len(jump.written) <= _MOST_SKIPPED + _FASTEST_WORDS * (end - start)

    def _probability(self, jump: Jump, words: dict[int, Word]) -> float:
        spoken = [index for index in jump.written if self._script[index].is_speech]
        return fmean(words[index].probability if index in words else 0 for index in spoken)

    def _time(self, jumps: Sequence[Jump]) -> dict[int, Word]:
        """With the model's words in place of the text's in these passages."""
        slots = [_Slot(index, text, None) for index, text in enumerate(self._texts)]
        for written, heard in reversed(jumps):
            own = (_Slot(None, self._heard[index].word, None) for index in heard)
            slots[written.start : written.stop] = own
        slots = [
            each for each in slots if each.number is None or self._script[each.number].is_speech
        ]
        placed = self._recording.place(" ".join(s.text for s in slots).translate(_NO_NOTATION))
        given, recognized = iter(slots), iter(self._heard)
        shares = [(each.window, list(_paired(each, given, recognized))) for each in placed]

        # Where the model wrote the very same words, its search has scored and timed them already.
        keys = [(window.start, tuple(slot.text for slot in share)) for window, share in shares]
        new = {
            key: (window, key[1])
            for key, (window, share) in zip(keys, shares, strict=True)
            if window.model and key not in self._forced and not all(slot.heard for slot in share)
        }
        self._forced.update(zip(new, self._force(list(new.values())), strict=True))
        words = {}
        for key, (_, share) in zip(keys, shares, strict=True):
            timed = self._forced.get(key) or [slot.heard for slot in share]
            for slot, word in zip(share, timed, strict=True):
                if slot.number is not None and word is not None:
                    probability = max(word.probability, (slot.heard or word).probability)
                    words[slot.number] = Word(word.word, word.start, word.end, probability)
        return words


def _heard_words(window: DecodedWindow) -> list[Word]:
    timed = regroup(window.words, WRITTEN_WORD.findall(written_text(window)))
    return [word for word in timed if word is not None]


def _keys(words: Sequence[tuple[str, bool]]) -> tuple[list[Key], list[int]]:
    """The keys that aren't empty, and their indices with the number of words after them."""
    keys: list[Key] = []
    for text, closes in words:
        if text:
            keys.append(Key(text, closes))
        elif keys and closes:
            keys[-1] = Key(keys[-1].text, True)
    return keys, [*(index for index, (text, _) in enumerate(words) if text), len(words)]


def _among_all(keys: range, indices: Sequence[int], closes: Callable[[int], bool]) -> range:
    """The words of these keys, with the fillers that open or close their sentences."""
    first = indices[keys.start]
    if not keys:
        return range(first, first)
    stop, earliest = indices[keys.stop - 1] + 1, indices[keys.start - 1] + 1 if keys.start else 0
    opening = (at for at in range(first, earliest - 1, -1) if not at or closes(at - 1))
    closing = (at for at in range(stop, indices[keys.stop] + 1) if closes(at - 1))
    return range(next(opening, first), next(closing, stop))


def _paired(placed: Placed, given: Iterator[_Slot], recognized: Iterator[Word]) -> Iterator[_Slot]:
    """A window's share, in the model's spelling where the two agree.

    A word that only the model has stays in, so that no word of the text is given its time.
    """
    for part in placed.parts:
        own = list(islice(given, len(WRITTEN_WORD.findall(part.reference))))
        count = len(WRITTEN_WORD.findall(placed.text[part.start : part.end]))
        heard = list(islice(recognized, count))
        pairs = list(zip(own, heard, strict=False))
        if not (part.correct and len(own) == len(heard)):
            pairs = list(takewhile(lambda two: bare(two[0].text) == bare(two[1].word), pairs))
        yield from (_Slot(slot.number, word.word, word) for slot, word in pairs)
        yield from own[len(pairs) :] or (_Slot(None, w.word, w) for w in heard[len(pairs) :])
