"""Reading a stored transcript, which a person or a program may have edited.

The JSON holds the text three times: whole, by segment and by word. Checksums show which of them was
changed, and the other two are made to agree with it.
"""

import os
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, groupby, pairwise
from pathlib import Path
from typing import Literal

from rapidfuzz.distance import Levenshtein

from asr.errors import AsrError, UsageError
from asr.files import read_text
from asr.text.characters import WRITTEN_WORD
from asr.text.scripts import join_texts, separator
from asr.transcripts.edits import checksum, timed_words
from asr.transcripts.stored import StoredSegment, StoredTranscript, parse
from asr.transcripts.transcript import Segment, Transcript, Word

Edited = Literal["text", "words"]


@dataclass(frozen=True)
class Stored:
    transcript: Transcript
    recording: str | None  # its name, as it was given to the command that wrote the JSON
    remarks: tuple[str, ...]  # edits that couldn't be followed; they are among the warnings too


def read_transcript(path: str | os.PathLike[str], *, edited: Edited | None = None) -> Transcript:
    """Read the JSON of one transcript. Raises AsrError if it isn't one.

    Where a segment's `text` and `words` differ, the one that was changed counts, or else `edited`.
    """
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"a transcript is read from a path, not from {type(path).__name__}")
    found = parse_transcripts(read_text(Path(path)), os.fspath(path), edited)
    if len(found) > 1:
        raise AsrError(f"{path}: it has {len(found):,} transcripts; save each line as a file")
    return found[0].transcript


def parse_transcripts(text: str, name: str, edited: Edited | None = None) -> list[Stored]:
    if edited not in (None, "text", "words"):
        raise UsageError(f"what was edited is text or words, not {edited!r}")
    return [_read(stored, place, edited) for place, stored in parse(text, name)]


def _read(stored: StoredTranscript, place: str, edited: Edited | None) -> Stored:
    texts, remarks = _corrected_texts(stored, edited)
    segments: list[Segment] = []
    spans = _spans(stored, place)
    for own, text, span in zip(stored.segments, texts, spans, strict=True):
        for segment in _by_speaker(_segment(own, text, *span)) if text.strip() else ():
            segments.append(replace(segment, id=len(segments)))
    text, settings, n_best = join_texts([s.text for s in segments]), stored.settings, stored.n_best
    if stored.text is not None and _same(stored.text, text):
        text = stored.text
    if not (n_best and _same(n_best[0].text, text) and isinstance(settings.get("n_best"), int)):
        # Plain text would show the list in place of the corrected words.
        n_best, settings = (), settings | ({"n_best": 1} if "n_best" in settings else {})
    last = max((segment.end for segment in segments), default=0.0) - stored.start
    transcript = Transcript(
        text=text,
        language=stored.language,
        language_probability=stored.language_probability,
        duration=stored.duration or max(last, 0.0),
        segments=tuple(segments),
        n_best=n_best,
        warnings=(*stored.warnings, *remarks),
        settings=settings,
        start=stored.start,
        model=stored.model or str(settings.get("model") or "") or None,
    )
    return Stored(transcript, stored.file, tuple(remarks))


def _same(one: str, other: str) -> bool:
    return "".join(one.split()) == "".join(other.split())


def _spelled(segment: StoredSegment) -> list[str]:
    """The words' texts. A person who types a word, and some programs, leave out its space."""
    words = [word.word for word in segment.words]
    if "".join(words).split() == (segment.text or "").split():
        return words
    spaced, before = [], ""
    for word in words:
        opens_word = word[:1].isalnum() and (separator(before, word) if before else " ")
        spaced.append((opens_word or "") + word)
        before = word or before
    return spaced


def _corrected_texts(
    stored: StoredTranscript, edited: Edited | None
) -> tuple[list[str], list[str]]:
    """Each segment's text with the edits, and remarks on the edits that conflict."""
    texts, unchosen, conflicts = [], [], []
    for index, segment in enumerate(stored.segments):
        spelled = "".join(_spelled(segment)).strip()
        text = spelled if segment.text is None else segment.text.strip()
        if segment.words and checksum(text) != checksum(spelled):
            if edited == "words" or (not edited and checksum(text) == segment.checksum):
                text, spelled = spelled, text
            elif not edited and checksum(spelled) != segment.checksum:
                conflicts.append(index)
        texts.append(text)
        unchosen.append(spelled if segment.words else text)
    remarks = []
    if conflicts:
        others = f" and {len(conflicts) - 1:,} more" * (len(conflicts) > 1)
        remarks.append(
            f"in segments[{conflicts[0]}]{others}, `text` and `words` differ, and `text` was used; "
            "if the words are right, give --edited words"
        )
    whole = stored.text
    if not whole or checksum(whole) == stored.checksum:
        return texts, remarks
    if _same(whole, "".join(texts)) or _same(whole, "".join(unchosen)):
        return texts, remarks
    if texts and checksum(join_texts(texts)) == stored.checksum:
        return _divided_like(whole, texts), remarks
    return texts, [*remarks, "the whole `text` differs from the segments, which were used"]


def _divided_like(whole: str, texts: Sequence[str]) -> list[str]:
    """An edited text, cut where the texts that it was made from meet."""
    old = [WRITTEN_WORD.findall(text) for text in texts]
    new = list(WRITTEN_WORD.finditer(whole))
    blocks = list(Levenshtein.opcodes([w for each in old for w in each], [w[0] for w in new]))
    firsts, starts = [block.src_start for block in blocks], [*(w.start() for w in new), len(whole)]
    cuts = [0]
    for count in list(accumulate(map(len, old)))[:-1]:
        block = blocks[bisect_right(firsts, count) - 1]
        cuts.append(starts[min(block.dest_start + count - block.src_start, block.dest_end)])
    return [whole[start:end].strip() for start, end in pairwise([*cuts, len(whole)])]


def _spans(stored: StoredTranscript, place: str) -> list[tuple[float, float]]:
    """Each segment's start and end. A missing one comes from its words, or from its neighbours."""
    edges: list[float | None] = []
    for segment in stored.segments:
        times = [t for word in segment.words for t in (word.start, word.end) if t is not None]
        edges.append(min(times, default=None) if segment.start is None else segment.start)
        edges.append(max(times, default=None) if segment.end is None else segment.end)
    if edges and all(edge is None for edge in edges):
        raise AsrError(f"{place}: it has no times; `asr align` finds them in the recording")
    known: list[float] = []
    for is_missing, group in groupby(enumerate(edges), lambda each: each[1] is None):
        run = list(group)
        if not is_missing:
            known += [edge or 0.0 for _, edge in run]
            continue
        before, stop = known[-1] if known else stored.start, run[-1][0] + 1
        after = (edges[stop] or 0.0) if stop < len(edges) else stored.start + stored.duration
        # The segments without times share the gap equally.
        first, count = run[0][0] // 2, (stop - 1) // 2 - run[0][0] // 2 + 1
        step = max(after - before, 0) / count
        known += [round(before + step * ((at + 1) // 2 - first), 3) for at, _ in run]
    return [(start, max(start, end)) for start, end in zip(known[::2], known[1::2], strict=True)]


def _segment(stored: StoredSegment, text: str, start: float, end: float) -> Segment:
    words: list[Word] = []
    for own, spelled in zip(stored.words, _spelled(stored), strict=True):
        if own.start is None or own.end is None or not spelled.strip():
            continue
        if not words or own.start >= words[-1].start:  # one out of order is timed by its place
            words.append(
                Word(spelled, own.start, own.end, own.probability, own.speaker, own.alternatives)
            )
    segment = Segment(
        0, start, end, text, stored.avg_logprob, tuple(words), stored.channel, stored.language
    )
    if (timed := timed_words(segment)) is not segment.words:
        # Words that weren't edited keep what was known of them. A person's word is not in doubt.
        kept = {(word.word.strip(), word.start): word for word in words}
        timed = tuple(
            replace(kept[key], word=word.word, end=word.end)
            if (key := (word.word.strip(), word.start)) in kept
            else replace(word, probability=1.0)
            for word in timed
        )
    return replace(segment, words=timed, speaker=stored.speaker)


def _by_speaker(segment: Segment) -> Iterator[Segment]:
    """The segment with its speaker on its words, or divided, if they were given to several."""
    speakers = [word.speaker for word in segment.words if word.speaker]
    if len(set(speakers)) < 2:
        yield segment.with_speaker(segment.speaker or next(iter(speakers), None))
        return
    for speaker, group in groupby(segment.words, lambda word: word.speaker or segment.speaker):
        words = tuple(group)
        text = "".join(word.word for word in words).strip()
        part = replace(segment, start=words[0].start, end=words[-1].end, text=text, words=words)
        yield part.with_speaker(speaker)
