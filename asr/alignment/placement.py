"""Placing a reference that has no times on a recording's decoded windows.

The reference is aligned to all of the windows' text at once, as it is for a score. That gives each
window its share of the reference and of the errors, and each error its time.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from asr.text.alignment import align_words
from asr.text.characters import WRITTEN_WORD
from asr.text.scripts import join_texts, separator
from asr.text.words import Normalizer
from asr.transcription.results import DecodedWindow

_LONG_ERROR = 6  # wrong words in a row, which are seldom just misheard


@dataclass(frozen=True)
class Edit:
    """Putting `reference` in place of the hypothesis's characters `start` to `end` fixes it."""

    start: int
    end: int
    reference: str


class Part(NamedTuple):
    """The reference's words, as written, for characters `start` to `end` of a window's text."""

    correct: bool
    start: int
    end: int
    reference: str


@dataclass
class Placed:
    """One window's share of a reference. Characters are counted in `text`."""

    window: DecodedWindow
    text: str
    edits: list[Edit] = field(default_factory=list)
    # For each edit that is beside audio that is in no window, that audio: (from, to)
    unheard: dict[int, tuple[float, float]] = field(default_factory=dict)
    parts: list[Part] = field(default_factory=list)  # right and wrong, in order
    # Words at this end of its share may belong to the next window that way, or the reverse.
    unsure_start: bool = False
    unsure_end: bool = False

    @property
    def reference(self) -> str:
        """Its share as written, with case and punctuation. Of alternatives, the chosen one."""
        return join_texts([" ".join(part.reference.split()) for part in self.parts])

    @property
    def doubt(self) -> str | None:
        """Why its share may not be what is said in the window, if there is a sign of that."""
        wrong = [
            max(_count_words(edit.reference), _count_words(self.text[edit.start : edit.end]))
            for edit in self.edits
        ]
        if max(wrong, default=0) >= _LONG_ERROR or 2 * sum(wrong) > _count_words(self.reference):
            return "the reference and the speech differ too much"
        if self.unsure_start or self.unsure_end:
            return "words at its edge may belong to another window"
        return None

    @cached_property
    def _word_ends(self) -> list[int]:
        return list(accumulate(len(word.word) for word in self.window.words))

    def wrong_words(self, edit: Edit) -> range:
        """The window's words that an edit replaces. For missing words, an empty range there."""
        ends = self._word_ends or [0]
        # A text other than the window's own is taken to be spread over the same words.
        scale = ends[-1] / max(1, len(self.text))
        wrong = self.text[edit.start : edit.end]
        first = bisect_right(ends, (edit.start + 0.5) * scale)
        if not wrong.strip():
            return range(first, first)
        last = bisect_right(ends, (edit.start + len(wrong.rstrip()) - 0.5) * scale)
        return range(min(first, last), last + 1)

    def times(self, edit: Edit) -> tuple[float, float]:
        """From its first wrong word to its last; for missing words, between their neighbours."""
        window, words = self.window, self.window.words
        if not words:
            return window.start, window.end
        if wrong := self.wrong_words(edit):
            return words[wrong[0]].start, words[wrong[-1]].end
        at = wrong.start
        return (
            (words[at - 1].start + words[at - 1].end) / 2 if at else window.start,
            (words[at].start + words[at].end) / 2 if at < len(words) else window.end,
        )


def written_text(window: DecodedWindow) -> str:
    """A window's text as its tokens spell it, with the leading space."""
    return "".join(word.word for word in window.words)


def splice(text: str, edits: Sequence[Edit]) -> str:
    for edit in reversed(edits):
        text = text[: edit.start] + edit.reference + text[edit.end :]
    return text


def find_edits(reference: str, text: str, normalizer: Normalizer) -> list[Edit]:
    return [
        Edit(*span.hypothesis, _spaced(span.texts(reference, text)[0], text, *span.hypothesis))
        for span in align_words(reference, text, normalizer)
        if not span.correct
    ]


def place(
    reference: str,
    windows: Sequence[DecodedWindow],
    texts: Sequence[str],
    normalizer: Normalizer,
    extent: tuple[float, float],
) -> list[Placed]:
    """Give each window, whose text is in `texts`, its share of the reference.

    Every word of the reference goes to one window, in order. `extent` is the start and the end of
    the recording.
    """
    placed = [Placed(window, text) for window, text in zip(windows, texts, strict=True)]
    # Each text is followed by one space, which belongs to no window.
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    joined = " ".join(texts)
    for span in align_words(reference, joined, normalizer) if placed else ():
        (first, stop), said = span.hypothesis, span.texts(reference, joined)[0]
        ranges = {
            index: (max(0, first - starts[index]), min(len(texts[index]), stop - starts[index]))
            for index in range(bisect_right(starts, first) - 1, bisect_right(starts, stop))
        }
        sizes = {index: _count_words(texts[index][slice(*ranges[index])]) for index in ranges}
        surplus = _count_words(said) - sum(sizes.values())
        if surplus > 0 or (surplus and said and sum(map(bool, sizes.values())) > 1):
            _mark_unsure(placed, ranges, span.correct)
        shares = _share_out(said, sizes if any(sizes.values()) else _rooms(placed, ranges))
        for index, words in shares.items():
            own, (start, end) = placed[index], ranges[index]
            own.parts.append(Part(span.correct, start, end, words))
            if not span.correct:
                edit = Edit(start, end, _spaced(words, own.text, start, end))
                if unheard := _unheard_beside(edit, own, windows, index, extent):
                    own.unheard[len(own.edits)] = unheard
                own.edits.append(edit)
    return placed


def _mark_unsure(placed: list[Placed], ranges: dict[int, tuple[int, int]], correct: bool) -> None:
    """Mark the cuts between windows that a span with no word-for-word match lies at."""
    first, last = min(ranges), max(ranges)
    if correct:
        # A correct span begins with the space before it, and ends with any filler after it.
        first += not placed[first].text[slice(*ranges[first])].strip()
        last += ranges[last][1] == len(placed[last].text) and last + 1 < len(placed)
    for index in range(first, last):
        placed[index].unsure_end = placed[index + 1].unsure_start = True


def _unheard_beside(
    edit: Edit,
    own: Placed,
    windows: Sequence[DecodedWindow],
    index: int,
    extent: tuple[float, float],
) -> tuple[float, float] | None:
    if not own.text[: edit.start].strip():
        return windows[index - 1].end if index else extent[0], own.window.start
    if not own.text[edit.end :].strip():
        return own.window.end, windows[index + 1].start if index + 1 < len(windows) else extent[1]
    first, last = own.times(edit)
    pauses = [each for each in own.window.pauses if first <= each[0] <= last]
    return max(pauses, key=lambda each: each[1] - each[0], default=None)


def _rooms(placed: list[Placed], ranges: dict[int, tuple[int, int]]) -> dict[int, float]:
    """Missing words go to speech for which no words were found, or where there is most time."""
    windows = {index: placed[index].window for index in ranges}

    def room(index: int) -> float:
        window = windows[index]
        if not window.words:
            return 0.0
        at_end = ranges[index][0] > 0
        return window.end - window.words[-1].end if at_end else window.words[0].start - window.start

    wordless = {
        index: each.seconds for index, each in windows.items() if each.problems and not each.words
    }
    return wordless or {max(ranges, key=room): 1}


def _share_out(text: str, sizes: dict[int, int] | dict[int, float]) -> dict[int, str]:
    """Divide a text's words in proportion to the sizes."""
    kept = {key: size for key, size in sizes.items() if size}
    starts = [*(word.start() for word in WRITTEN_WORD.finditer(text)), len(text)]
    sums = [0, *accumulate(kept.values())]
    cuts = [starts[round((len(starts) - 1) * each / sums[-1])] for each in sums]
    return {key: text[cuts[n] : cuts[n + 1]] for n, key in enumerate(kept)}


def _count_words(text: str) -> int:
    return len(WRITTEN_WORD.findall(text))


def _spaced(words: str, text: str, start: int, end: int) -> str:
    """Words for text[start:end], with the spaces that their neighbours there call for."""
    words = " ".join(words.split())
    before, after = text[max(0, start - 1) : start], text[end : end + 1]
    if not words:
        return separator(before, after) if before else text[: len(text) - len(text.lstrip())]
    leading = separator(before, words) if before else " " * text.startswith(" ")
    return leading + words + separator(words, after)
