"""Which words of a live decoding are new, and which of those have settled. No model runs here.

The same audio is decoded again and again as more arrives. Each decoding begins with some words
that are final already, though it may spell and time them a little differently.
"""

from collections.abc import Sequence
from dataclasses import replace

import regex

from asr.transcription.results import DecodedWindow
from asr.transcription.sentences import Sentences
from asr.transcripts.subtitles import ends_clause, ends_sentence
from asr.transcripts.transcript import Alternative, Word

# Seconds by which two decodings may differ in placing one word. They may differ by more if they
# also share the word before it: a short word can be put at either end of a pause.
_TIME_ERROR, _TIME_ERROR_IN_PHRASE = 0.5, 1.5
# Nearer the end of the audio than this, a word and its punctuation often change.
SETTLING_SECONDS = 1.0
LONGEST_OPEN = 7.0  # seconds of a sentence, after which its first part becomes final
_CLAUSE_SECONDS = 0.3  # a comma is as good a place to divide a sentence as a pause this long


def count_known(final: Sequence[Word], until: float, heard: Sequence[Word]) -> int:
    """How many of the `heard` words belong to the audio before `until`, whose text is final.

    `final` are the last words of that text. Spelling decides as far as it can, since times are
    rough. Only the words after the last one that both texts share are judged by their time.
    """
    final_count, count = _last_match(final, heard)
    if count and final_count == len(final) and final[-1].end >= until:
        return count
    unmatched = [word for word in final[final_count:] if heard and word.end > heard[0].start]
    while count < len(heard) and _middle(heard[count]) < until:
        count, unmatched = count + 1, unmatched[1:]
    return count + _repeated(unmatched, heard[count:])


def _repeated(final: Sequence[Word], following: Sequence[Word]) -> int:
    """How many of the `following` words repeat the end of `final`, which the model hasn't written.

    It heard both places and wrote those words once, so it has only timed them late.
    """
    ending, opening = list(map(_bare, final)), list(map(_bare, following))
    return next((n for n in range(len(ending), 0, -1) if ending[-n:] == opening[:n]), 0)


def _last_match(final: Sequence[Word], heard: Sequence[Word]) -> tuple[int, int]:
    """How many words of each text lead up to the last pair in their best alignment."""
    spellings = [_bare(word) for word in heard]
    # For each number of heard words: the best weight so far, and the pair that it ends with.
    row = [(0.0, 0, 0)] * (len(heard) + 1)
    for final_count, word in enumerate(final, 1):
        above, row, spelling = row, row[:1], _bare(word)
        for count, other in enumerate(heard, 1):
            best = max(above[count], row[-1])
            weight, *pair = above[count - 1]
            in_phrase = weight > 0 and pair == [final_count - 1, count - 1]
            distance = _distance(word, other)
            is_near = distance < (_TIME_ERROR_IN_PHRASE if in_phrase else _TIME_ERROR)
            if is_near and spelling == spellings[count - 1]:
                weight += 1 - distance / _TIME_ERROR_IN_PHRASE
                best = max(best, (weight, final_count, count))
            row.append(best)
    return row[-1][1:]


def _distance(one: Word, other: Word) -> float:
    """In seconds, by the nearer edge: a model may stretch the other one over a pause."""
    return min(abs(one.start - other.start), abs(one.end - other.end))


def count_settled(windows: Sequence[DecodedWindow], end: float) -> int:
    """How many of these open words can be final, while the speech goes on at the time `end`.

    They are whole sentences, or the first part of one that has grown long.
    """
    words, sentences = words_of(windows), Sentences()
    old = sum(word.end <= end - SETTLING_SECONDS for word in words)
    segments = [segment for window in windows for segment in sentences.add(window)]
    if words and ends_sentence(words[-1].word):
        segments += sentences.flush()
    count = 0
    for segment in segments:
        if count + len(segment.words) > old:
            break
        count += len(segment.words)
    if count == old or end - words[count].start < LONGEST_OPEN:
        return count

    def pause(stop: int) -> float:
        following = words[stop].start if stop < len(words) else end
        return following - words[stop - 1].end + _CLAUSE_SECONDS * ends_clause(words[stop - 1].word)

    return max(range(old, (count + old) // 2, -1), key=pause)


def words_of(windows: Sequence[DecodedWindow]) -> list[Word]:
    return [word for window in windows for word in window.words]


def split(
    windows: Sequence[DecodedWindow], count: int
) -> tuple[list[DecodedWindow], list[DecodedWindow]]:
    """The windows with only their first `count` words in all, and with only the others."""
    before, after = [], []
    for window in windows:
        before.append(_with_words(window, window.words[:count]))
        after.append(_with_words(window, window.words[count:]))
        count = max(0, count - len(window.words))
    return before, after


def not_before(window: DecodedWindow, time: float) -> DecodedWindow:
    """The window with its words moved past this time, each lasting a millisecond at least."""
    words = []
    for word in window.words:
        start = round(max(word.start, time), 3)
        time = max(word.end, round(start + 0.001, 3))
        words.append(replace(word, start=start, end=time))
    return replace(window, words=tuple(words))


def _with_words(window: DecodedWindow, words: tuple[Word, ...]) -> DecodedWindow:
    if len(words) == len(window.words):
        return window
    best, share = window.alternatives[0], len(words) / len(window.words)
    text = "".join(word.word for word in words).strip()
    alternative = Alternative(text, share * best.score, share * best.logprob)
    return replace(window, words=words, tokens=(), alternatives=(alternative,))


def _bare(word: Word) -> str:
    return regex.sub(r"\W", "", word.word).casefold()


def _middle(word: Word) -> float:
    return (word.start + word.end) / 2
