"""Aligning a recording's reference to its windows, since long audio has no single score."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from asr.diagnosis.spellings import Edit
from asr.evaluation.alignment import align_words
from asr.text.characters import WRITTEN_WORD
from asr.text.normalizers import Normalizer
from asr.text.scripts import separator
from asr.transcription.results import DecodedWindow


@dataclass
class Placed:
    """The errors of one window. Their characters are counted in `text`."""

    window: DecodedWindow
    text: str
    edits: list[Edit] = field(default_factory=list)
    # For each edit that is beside audio that is in no window, that audio: (from, to)
    unheard: dict[int, tuple[float, float]] = field(default_factory=dict)

    def times(self, edit: Edit) -> tuple[float, float]:
        """From its first wrong word to its last; for missing words, between their neighbours."""
        words = self.window.words
        ends = list(accumulate(len(word.word) for word in words))
        # A text other than the window's own is taken to be spread over the same words.
        scale = ends[-1] / max(1, len(self.text))
        wrong = self.text[edit.start : edit.end]
        first = bisect_right(ends, (edit.start + 0.5) * scale)
        if wrong.strip():
            last = bisect_right(ends, (edit.start + len(wrong.rstrip()) - 0.5) * scale)
            return words[min(first, last)].start, words[last].end
        middles = [self.window.start, *((w.start + w.end) / 2 for w in words), self.window.end]
        return middles[first], middles[first + 1]


def find_edits(reference: str, text: str, normalizer: Normalizer) -> list[Edit]:
    return [
        Edit(*span.hypothesis, _spaced(span.texts(reference, text)[0], text, *span.hypothesis))
        for span in align_words(reference, text, normalizer)
        if not span.correct
    ]


def _spaced(words: str, text: str, start: int, end: int) -> str:
    """Words for text[start:end], with the spaces that their neighbours there call for."""
    words, before, after = (
        " ".join(words.split()),
        text[max(0, start - 1) : start],
        text[end : end + 1],
    )
    if not words:
        return separator(before, after) if before else text[: len(text) - len(text.lstrip())]
    leading = separator(before, words) if before else " " * text.startswith(" ")
    return leading + words + separator(words, after)


def place(
    reference: str,
    windows: Sequence[DecodedWindow],
    texts: Sequence[str],
    normalizer: Normalizer,
    extent: tuple[float, float],
) -> list[Placed]:
    """Give each window, whose text is in `texts`, its share of the errors.

    The windows all have words, and `extent` is the start and the end of the recording.
    """
    placed = [Placed(window, text) for window, text in zip(windows, texts, strict=True)]
    # Each text is followed by one space, which belongs to no window.
    starts = [0, *accumulate(len(text) + 1 for text in texts)]
    joined = " ".join(texts)
    for edit in find_edits(reference, joined, normalizer):
        touched = range(bisect_right(starts, edit.start) - 1, bisect_right(starts, edit.end))
        ranges = {
            index: (
                max(0, edit.start - starts[index]),
                min(len(texts[index]), edit.end - starts[index]),
            )
            for index in touched
        }
        sizes = {index: len(texts[index][slice(*ranges[index])].strip()) for index in touched}
        if not any(sizes.values()):  # missing words go where there is most time for them
            sizes = {max(touched, key=lambda index: _room(placed[index], ranges[index][0])): 1}
        for index, words in _share_out(edit.reference, sizes).items():
            own, (start, end) = placed[index], ranges[index]
            if not own.text[:start].strip():
                earlier = windows[index - 1].end if index else extent[0]
                own.unheard[len(own.edits)] = earlier, own.window.start
            elif not own.text[end:].strip():
                later = windows[index + 1].start if index + 1 < len(windows) else extent[1]
                own.unheard[len(own.edits)] = own.window.end, later
            else:
                first, last = own.times(Edit(start, end, words))
                if pauses := [each for each in own.window.pauses if first <= each[0] <= last]:
                    own.unheard[len(own.edits)] = max(pauses, key=lambda each: each[1] - each[0])
            own.edits.append(Edit(start, end, _spaced(words, own.text, start, end)))
    return placed


def _room(placed: Placed, character: int) -> float:
    """Seconds between the window's edge, at this end of its text, and its nearest word."""
    window = placed.window
    return window.end - window.words[-1].end if character else window.words[0].start - window.start


def _share_out(text: str, sizes: dict[int, int]) -> dict[int, str]:
    """Divide a text's words in proportion to the sizes."""
    sizes = {key: size for key, size in sizes.items() if size}
    starts = [*(word.start() for word in WRITTEN_WORD.finditer(text)), len(text)]
    total = sum(sizes.values())
    cuts = [starts[round((len(starts) - 1) * n / total)] for n in (0, *accumulate(sizes.values()))]
    return {key: text[cuts[n] : cuts[n + 1]] for n, key in enumerate(sizes)}
