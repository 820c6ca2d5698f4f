"""Reading any source as a stream of 16 kHz mono blocks."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from itertools import takewhile

import numpy as np

from asr.audio import SAMPLE_RATE, clock
from asr.audio.damage import UNDECODABLE, Damage, describe
from asr.audio.recordings import ArrayPart, FilePart, TrackReader, open_parts
from asr.audio.samples import Block
from asr.audio.source import Source
from asr.audio.tracks import CHUNK, Track, main_tracks, mix, without_rivals
from asr.errors import AudioError

__all__ = ["AudioStream", "Block", "probe", "read_samples", "without_gaps"]

_SURVEY = 120 * SAMPLE_RATE  # samples on which tracks are compared
_SILENCE = 1e-4  # of full scale


class AudioStream:
    """Iterates over a source's mono blocks at 16 kHz, in order and in flat memory.

    A gap in the recording is a jump in position. Afterwards, `duration` is the seconds from the
    source's start to the end of what was read, and `warnings` says what was damaged or left out.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._first = round(source.start * SAMPLE_RATE)
        self._last = math.inf if source.end in (None, math.inf) else round(source.end * SAMPLE_RATE)
        self._reset()

    def _reset(self) -> None:
        self.duration = 0.0
        self._notes: list[str] = []
        self._damage: list[Damage] = []
        self._readers: list[TrackReader] = []

    @property
    def warnings(self) -> list[str]:
        damage = describe(self._damage, self._source.start, self._last / SAMPLE_RATE)
        return [*dict.fromkeys(self._notes), *damage]

    def __iter__(self) -> Iterator[Block]:
        self._reset()
        offset = 0  # the position at which the next part begins
        errors: list[AudioError] = []
        with open_parts(self._source) as parts:
            for part in parts:
                try:
                    offset = yield from self._read_part(part, offset)
                except AudioError as error:
                    errors.append(error)
                    offset = max(offset, self._reached() if self.duration else 0)
                    seconds = offset / SAMPLE_RATE
                    self._damage.append(Damage(UNDECODABLE, seconds, seconds))
                if offset >= self._last:
                    break
        if errors and (len(errors) == len(parts) or not self.duration):
            raise errors[0]
        self._check()

    def _reached(self) -> int:
        return self._first + round(self.duration * SAMPLE_RATE)

    def _read_part(self, part: FilePart | ArrayPart, offset: int) -> Generator[Block, None, int]:
        """Yields the part's blocks that are in range, and returns the position that it reached."""
        readers = self._choose(part)
        self._readers += readers
        first = max(0, self._first - offset)
        if len(readers) == 1:
            blocks = readers[0].blocks(first)
        else:
            blocks = mix([reader.blocks(first - first % CHUNK) for reader in readers])
        for block in blocks:
            block = Block(block.position + offset, block.samples)
            wanted = block.between(self._reached(), self._last)
            self._reach(block.stop)
            if len(wanted.samples):
                yield wanted
            if block.stop >= self._last:
                break
        seconds = offset / SAMPLE_RATE
        self._damage += [
            Damage(each.message, each.start + seconds, each.end + seconds)
            for reader in readers
            for each in (*reader.decoder.damage, *reader.invalid)
        ]
        stop = offset + round(max(reader.decoder.seconds for reader in readers) * SAMPLE_RATE)
        self._reach(stop)
        return stop

    def _reach(self, position: int) -> None:
        self.duration = max(self.duration, (min(position, self._last) - self._first) / SAMPLE_RATE)

    def _choose(self, part: FilePart | ArrayPart) -> list[TrackReader]:
        number, channel = self._source.track, self._source.channel
        chosen = _candidates(part, number)
        if number is None:
            if channel is None:
                chosen = part.index.chosen = part.index.chosen or _by_listening(part, chosen)
            self._notes += [_left_out(each) for each in part.tracks() if each not in chosen]
        if channel is not None and _are_channels(chosen):
            if channel >= len(chosen):
                raise _no_channel(channel, len(chosen))
            return [part.reader(sorted(chosen, key=lambda track: track.number)[channel])]
        return [part.reader(track, channel) for track in chosen]

    def _check(self) -> None:
        """Raise the reason, if there was nothing to hear."""
        if not self.duration:
            if self._first:
                raise AudioError(f"it ends before {clock(self._source.start)}")
            raise AudioError(
                "none of its audio can be decoded" if self._damage else "it holds no audio samples"
            )
        if not any(reader.has_valid_samples for reader in self._readers):
            if any(reader.invalid for reader in self._readers):
                raise AudioError("its samples are not numbers (NaN or infinity), or far too large")
            channel, most = self._source.channel, max(each.channels for each in self._readers)
            if channel is not None and 0 < most <= channel:
                raise _no_channel(channel, most)


def _no_channel(channel: int, count: int) -> AudioError:
    return AudioError(f"it has no channel {channel + 1}, only {count}")


def _left_out(track: Track) -> str:
    if track.codec is None:
        return f"audio {track} is in a format that can't be decoded"
    return f"audio {track} is an alternative, and was left out; --track {track.number} chooses it"


def _candidates(part: FilePart | ArrayPart, number: int | None) -> list[Track]:
    """The track with this number, or else the tracks that the header doesn't rule out."""
    if not (tracks := part.tracks()):
        raise AudioError("it has no audio track")
    if number is not None and number > len(tracks):
        raise AudioError(f"it has no audio track {number}, only {len(tracks)}")
    usable = [track for track in tracks if track.codec and number in (None, track.number)]
    if not usable:
        raise AudioError("its audio is in a format that can't be decoded")
    return main_tracks(usable)


def _are_channels(tracks: Sequence[Track]) -> bool:
    """Recorders and cameras often store each channel as a mono track."""
    return len(tracks) > 1 and all(track.channels == 1 for track in tracks)


def _by_listening(part: FilePart | ArrayPart, chosen: list[Track]) -> list[Track]:
    """Correct the header's choice: it may have chosen silence, or missed an alternative."""

    def opening(track: Track) -> np.ndarray:
        blocks = part.reader(track).blocks(0)
        early = list(takewhile(lambda block: block.position < _SURVEY, blocks))
        return _filled(early, 0, max([SAMPLE_RATE, *(block.stop for block in early)]))

    others = [track for track in part.tracks() if track.codec and track not in chosen]
    if others and not any(_has_sound(part.reader(track)) for track in chosen):
        return chosen + without_rivals(main_tracks(others), opening)
    return without_rivals(chosen, opening)


def _has_sound(reader: TrackReader) -> bool:
    return any(np.abs(block.samples).max() > _SILENCE for block in reader.blocks(0))


def _filled(blocks: Iterable[Block], first: int, count: int) -> np.ndarray:
    samples = np.zeros(count, np.float32)
    for block in blocks:
        block = block.between(first, first + count)
        samples[block.position - first : block.stop - first] = block.samples
    return samples


def read_samples(source: Source) -> np.ndarray:
    """All of a source as one array that begins at its start, with zeros in the gaps."""
    stream = AudioStream(source)
    blocks = list(stream)
    return _filled(blocks, round(source.start * SAMPLE_RATE), round(stream.duration * SAMPLE_RATE))


def without_gaps(stream: AudioStream, start: float) -> Iterator[np.ndarray]:
    """A stream's samples from `start` seconds on, with zeros in the gaps."""
    reached = round(start * SAMPLE_RATE)
    for block in stream:
        for first in range(reached, block.position, CHUNK):
            yield np.zeros(min(CHUNK, block.position - first), np.float32)
        yield block.samples
        reached = block.stop


def probe(source: Source) -> tuple[float | None, int]:
    """The seconds that the whole recording declares, if any, and its number of channels."""
    lengths, channels, errors = [], 0, []
    with open_parts(source) as parts:
        for part in parts:
            try:
                tracks = _candidates(part, source.track)
            except AudioError as error:
                errors.append(error)
                continue
            lengths.append(max(track.seconds or 0.0 for track in tracks))
            counts = [len(tracks)] if _are_channels(tracks) else [each.channels for each in tracks]
            channels = max(channels, *counts)
    if not lengths:
        raise errors[0]
    return sum(lengths) if all(lengths) else None, channels
