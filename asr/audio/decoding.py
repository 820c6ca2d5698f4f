"""Decoding one audio track into chunks, from any time on, and noting what is damaged.

Most formats can't seek to an exact sample, and a file's timestamps may start again midway. So a
track is decoded from its start, which leaves bookmarks. A later read seeks to before a bookmark,
and goes on from there only if it meets the very same packet.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import av
import numpy as np
from av.stream import Discard

from asr.audio import SAMPLE_RATE, containers, ogg
from asr.audio.damage import CUT_SHORT, UNREADABLE, Damage, add_damage
from asr.audio.parts import Part, is_tag
from asr.audio.samples import CHUNK_SECONDS, Chunk
from asr.audio.shared_file import SharedFile
from asr.audio.timeline import UNTIMED_FORMATS, Timeline

_LEAD = 1.0  # seconds decoded after a seek, for the codec to settle
# Nearer the start than this, decoding it all is quick, and the noise that some codecs add to their
# output is then the same as in a whole read.
_FIRST_BOOKMARK = 60.0  # seconds
_LONGEST_SEARCH = 60.0  # seconds decoded after a seek in search of a bookmark
_SHORTFALL = 0.5  # seconds that a whole track may be shorter than its header says
_MOST_READ_ERRORS = 100  # in a row
_PCM_FORMATS = {"wav", "w64", "aiff", "caf", "au", "nistsphere"}


@dataclass(frozen=True)
class Bookmark:
    packet: tuple[int, int | None, int]  # its timestamp, its byte position and its checksum
    timeline: Timeline  # as it was before that packet


@dataclass
class TrackIndex:
    """What earlier reads learned of a track."""

    bookmarks: dict[int, Bookmark] = field(default_factory=dict)  # by the chunk that follows
    first_packet: int = 0  # byte position
    scale: float | None = None  # of float samples


class TrackDecoder:
    """Reads a track once. Times are from the start of its part."""

    def __init__(self, file: SharedFile, part: Part, track: int, index: TrackIndex) -> None:
        self._file, self._part, self._track, self._index = file, part, track, index
        self._timeline = Timeline("", 0.0)
        self._fifo = av.AudioFifo()  # decoded samples that end at the timeline's position
        self.damage: list[Damage] = []

    @property
    def seconds(self) -> float:
        """How far it has read."""
        return self._timeline.seconds

    def chunks(self, start: float) -> Iterator[Chunk]:
        """The chunk that holds the time `start`, and all later ones. A little more may lead."""
        start -= start % CHUNK_SECONDS
        for may_seek in (True, False):
            with containers.open_container(self._file, self._part) as container:
                stream = container.streams.audio[self._track - 1]
                for other in container.streams:
                    if other is not stream:
                        other.discard = Discard.all
                origin = (container.start_time or 0) / av.time_base
                self._timeline = Timeline(containers.format_name(container), -origin)
                packets = self._seek(container, stream, start if may_seek else 0)
                if packets is not None:
                    yield from self._decode(stream, packets, start)
                    self._check_end(container, stream)
                    return

    def _packets(self, container: Any, stream: Any) -> Iterator[Any]:
        packets = self._demux(container, stream)
        if self._timeline.format == "ogg":
            return ogg.retimed(self._file, self._part.start, packets)
        return packets

    def _demux(self, container: Any, stream: Any) -> Iterator[Any]:
        errors = 0
        while errors < _MOST_READ_ERRORS:
            try:
                for packet in container.demux(stream):
                    yield packet
                    errors = 0
                return
            except IndexError:  # PyAV, at the end of a file in which a stream began midway
                return
            except av.FFmpegError:
                errors += 1
                self._timeline.lost = self._timeline.lost or 0.0
        self._timeline.lost = math.inf

    def _seek(self, container: Any, stream: Any, start: float) -> Iterator[Any] | None:
        """The packets from before `start` on, with the timeline set for them. None on failure."""
        timeline = self._timeline
        is_pcm = timeline.format in _PCM_FORMATS and stream.codec_context.name.startswith("pcm_")
        # These formats' timestamps count samples, unless the file is an excerpt that kept them.
        if start and (is_pcm or timeline.format == "flac") and not timeline.shift:
            target = min(start, containers.declared_seconds(container, stream) or start)
            packets = self._packets_from(container, stream, target - _LEAD)
            first = next(packets, None)
            if first is None or first.pts is None or first.pts * stream.time_base > start:
                return None
            timeline.change_rate(stream.codec_context.sample_rate)
            timeline.position = round(first.pts * stream.time_base * timeline.rate)
            return chain([first], packets)
        bookmarks = list(self._index.bookmarks.values())  # another thread may add to them
        if earlier := [each for each in bookmarks if each.timeline.seconds <= start]:
            latest = max(earlier, key=lambda each: each.timeline.seconds)
            return self._resume(container, stream, latest)
        return self._begin(container, stream)

    def _begin(self, container: Any, stream: Any) -> Iterator[Any]:
        packets = self._packets(container, stream)
        if (first := next(packets, None)) is None:
            return packets
        position = self._index.first_packet = first.pos or 0
        if containers.lost_first_packets(self._file, self._part, container, position):
            self._timeline.shift = 0.0
        elif first.pts is not None:  # audio may start later than the video, and nothing is lost
            self._timeline.change_rate(stream.codec_context.sample_rate or SAMPLE_RATE)
            self._timeline.follow(max(float(first.pts * stream.time_base), -self._timeline.shift))
        return chain([first], packets)

    def _resume(self, container: Any, stream: Any, bookmark: Bookmark) -> Iterator[Any] | None:
        wanted = float(bookmark.packet[0] * stream.time_base)
        packets = self._packets_from(container, stream, wanted - _LEAD)
        for count, packet in enumerate(packets):
            if count and _identity(packet) == bookmark.packet:
                self._timeline = replace(bookmark.timeline)
                return chain([packet], packets)
            time = wanted if packet.pts is None else packet.pts * stream.time_base
            if not wanted - _LONGEST_SEARCH < time <= wanted:
                break
            try:
                packet.decode()
            except av.FFmpegError:
                continue
        return None

    def _packets_from(self, container: Any, stream: Any, seconds: float) -> Iterator[Any]:
        try:
            container.seek(int(seconds / stream.time_base), stream=stream)
        except av.FFmpegError:
            return iter(())
        return self._packets(container, stream)

    def _decode(self, stream: Any, packets: Iterator[Any], start: float) -> Iterator[Chunk]:
        timeline, decode = self._timeline, stream.codec_context.decode
        tick = 0.0 if timeline.format in UNTIMED_FORMATS else float(stream.time_base)  # seconds
        next_bookmark = chunk_end = 0  # positions
        for packet in packets:
            if timeline.position >= next_bookmark:
                next_bookmark = self._bookmark(packet)
            try:
                frames = decode(packet)
            except av.FFmpegError:
                self._note_failure(stream, packet)
                continue
            for frame in frames:
                if frame.sample_rate != timeline.rate:
                    yield from self._flush()
                    timeline.change_rate(frame.sample_rate)
                    next_bookmark = chunk_end = 0
                timestamp = frame.pts * tick if tick and frame.pts is not None else None
                if timestamp is not None or timeline.lost is not None:
                    before = timeline.position
                    if damage := timeline.follow(timestamp):
                        add_damage(self.damage, damage)
                    if timeline.position != before:
                        yield from self._flush(before)
                if timeline.position + frame.samples > start * timeline.rate:
                    frame.pts = None  # or else the FIFO insists on exact timestamps
                    try:
                        self._fifo.write(frame)
                    except ValueError:  # the channels or the type of the samples have changed
                        yield from self._flush()
                        self._fifo.write(frame)
                timeline.position += frame.samples
                if timeline.position >= chunk_end:
                    size = CHUNK_SECONDS * timeline.rate
                    chunk_end = timeline.position - timeline.position % size + size
                    yield from self._take(timeline.position, chunk_end - size)
        yield from self._flush()

    def _bookmark(self, packet: Any) -> int:
        """Mark this packet, shortly before a chunk. Returns the position for the next bookmark."""
        timeline = self._timeline
        if packet.pts is None or packet.pos is None or timeline.lost is not None:
            return timeline.position  # it couldn't be told from others, so the next one is tried
        chunk = int((timeline.seconds + _LEAD) // CHUNK_SECONDS)
        if chunk * CHUNK_SECONDS >= _FIRST_BOOKMARK:
            self._index.bookmarks.setdefault(chunk, Bookmark(_identity(packet), replace(timeline)))
        return math.ceil(((chunk + 1) * CHUNK_SECONDS - _LEAD) * timeline.rate)

    def _note_failure(self, stream: Any, packet: Any) -> None:
        if not is_tag(bytes(packet)):  # joined MP3 files have tags between them
            # In a format without timestamps, the packet takes in all bytes up to the next frame.
            bit_rate = stream.codec_context.bit_rate or math.inf
            self._timeline.lost = (self._timeline.lost or 0.0) + packet.size * 8 / bit_rate

    def _take(self, held_stop: int, stop: int) -> Iterator[Chunk]:
        """The FIFO's samples before the position `stop`. All of them end at `held_stop`."""
        rate = self._timeline.rate
        size = CHUNK_SECONDS * rate
        while (position := held_stop - self._fifo.samples) < stop:
            frame = self._fifo.read(min(size - position % size, stop - position))
            yield Chunk(position, rate, frame_samples(frame))

    def _flush(self, held_stop: int | None = None) -> Iterator[Chunk]:
        stop = self._timeline.position if held_stop is None else held_stop
        yield from self._take(stop, stop)
        self._fifo = av.AudioFifo()

    def _check_end(self, container: Any, stream: Any) -> None:
        promised = containers.promised_seconds(
            self._file, self._part, container, stream, self._index.first_packet
        )
        end = self.seconds
        if self._part.is_cut or end < promised - _SHORTFALL:
            self.damage.append(Damage(CUT_SHORT, end, end))
        elif (self._timeline.lost or 0.0) > _SHORTFALL:  # less is padding, or half a last frame
            self.damage.append(Damage(UNREADABLE, end, end))


def frame_samples(frame: Any) -> np.ndarray:
    """[channels, samples]"""
    channels = frame.layout.nb_channels
    # PyAV has no arrays of 64-bit integers, and miscounts the planes of eight or more channels.
    if frame.format.name.startswith("s64") or (frame.format.is_planar and channels >= 8):
        [frame] = av.AudioResampler("flt").resample(frame)
    samples = frame.to_ndarray()
    return samples if frame.format.is_planar else samples.reshape(-1, channels).T


def _identity(packet: Any) -> tuple[int, int | None, int]:
    return packet.pts, packet.pos, zlib.crc32(packet)
