"""Audio that is decoded as its bytes arrive, from a pipe or any other binary file object."""

import io
import struct
import threading
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

import av

from asr.audio.containers import FORMATS_WITH_HEADER, format_name, open_reader
from asr.audio.damage import describe
from asr.audio.decoding import frame_samples
from asr.audio.feed import MOST_CHANNELS, Feed
from asr.audio.raw import SAMPLE_FORMATS, raw_options
from asr.audio.samples import Chunk
from asr.audio.source import checked_rate
from asr.audio.timeline import UNTIMED_FORMATS, Timeline
from asr.audio.tracks import list_tracks, main_tracks
from asr.errors import AudioError, UsageError

_MAGIC = (b"RIFF", b"RF64", b"OggS", b"fLaC", b"\x1aE\xdf\xa3", b"ID3\x03", b"ID3\x04")
# The first chunk's name, the codec, channels, rate, bits, and the codec in an extensible header.
_WAV_HEADER = struct.Struct("<12x4s4xHHI6xH8xH")
_WAV_PCM, _WAV_EXTENSIBLE = 1, 0xFFFE
_WAV_INTEGERS = {8: "u8", 16: "s16le", 24: "s24le", 32: "s32le"}
_OPTIONS = {
    "format_whitelist": ",".join([FORMATS_WITH_HEADER, *sorted(UNTIMED_FORMATS)]),
    # By default FFmpeg reads several seconds ahead before it gives out the first packet.
    "formatprobesize": "16384",
    "analyzeduration": "100000",  # microseconds
    "max_probe_packets": "1",
    "fpsprobesize": "0",
}
# A format without a header counts as found once this many of its first packets decode in a row.
_PROOF, _MOST_TRIED = 8, 40
_MOST_READ_ERRORS = 100  # in a row
_UNKNOWN = (
    "the input is in no format that can be streamed; for raw PCM give --sample-rate, and "
    "--channels and --sample-format unless it is mono s16le"
)
_NOT_STREAMABLE = (
    "none of the input's audio can be decoded as it arrives; a file that keeps its index at the "
    "end, as most MP4 and M4A files do, needs asr transcribe"
)


class Stream(Feed):
    """Reads a binary file object on a thread of its own, from now until its end.

    With `sample_rate`, bytes that have no header are raw PCM. `track` counts from 1.
    """

    def __init__(
        self,
        file: IO[bytes] | io.IOBase,
        *,
        sample_rate: int | None = None,
        channels: int = 1,
        sample_format: str = "s16le",
        track: int | None = None,
    ) -> None:
        super().__init__()
        if isinstance(file, io.TextIOBase) or not hasattr(file, "read"):
            raise UsageError('a Stream reads a file object that is open with mode "rb"')
        if sample_format not in SAMPLE_FORMATS:
            raise UsageError(f"the sample formats are {', '.join(SAMPLE_FORMATS)}")
        if channels not in range(1, MOST_CHANNELS + 1):
            raise UsageError(f"channels are from 1 to {MOST_CHANNELS}, not {channels!r}")
        if sample_rate is None and (channels, sample_format) != (1, "s16le"):
            raise UsageError("raw PCM needs its sample rate too; give --sample-rate")
        self._raw = None
        if sample_rate is not None:
            self._raw = raw_options(sample_format, checked_rate(sample_rate), channels)
        self._reader, self._track = _Reader(file), track
        threading.Thread(target=self._run, name="asr-stream", daemon=True).start()

    def _run(self) -> None:
        failure: Exception | None = None
        try:
            with self._open() as container:
                for chunk in self._chunks(container):
                    self.add(chunk, wait=True)
                    if self.ended:
                        return
        except Exception as error:  # whoever transcribes it raises this
            failure = error
        if not self.seconds and self._reader.opening[4:8] == b"ftyp":
            failure = AudioError(_NOT_STREAMABLE)
        self.end(self._reader.error or failure)

    def _open(self) -> Any:
        reader, options = self._reader, _OPTIONS
        if not (opening := reader.begin()):
            raise AudioError("the input is empty")
        if self._raw and not opening.startswith(_MAGIC):
            options = self._raw
        elif opening[8:12] == b"WAVE":  # its writer couldn't know the length
            options = _plain_wav(reader) or {**_OPTIONS, "ignore_length": "1"}
        else:
            _skip_tags(reader)
        try:
            return open_reader(reader, **options)
        except av.FFmpegError as error:
            raise AudioError(_UNKNOWN) from error

    def _chunks(self, container: Any) -> Iterator[Chunk]:
        stream = container.streams.audio[self._choose_track(container) - 1]
        timeline = Timeline(format_name(container), 0.0)
        decoded: Iterable[list[Any] | None] = _decode(container, stream)
        if timeline.format in UNTIMED_FORMATS:
            decoded = _once_proven(iter(decoded))
        for frames in decoded:
            if frames is None and timeline.position:
                timeline.lost = timeline.lost or 0.0
            for frame in frames or ():
                timeline.change_rate(frame.sample_rate)
                is_timed = frame.pts is not None and timeline.format not in UNTIMED_FORMATS
                timestamp = float(frame.pts * stream.time_base) if is_timed else None
                if timestamp is not None and not timeline.position:
                    timeline.shift = -timestamp  # a broadcast's clock began long ago
                if damage := timeline.follow(timestamp):
                    self.warn(describe([damage], 0, damage.end + 1)[0])
                yield Chunk(timeline.position, timeline.rate, frame_samples(frame))
                timeline.position += frame.samples

    def _choose_track(self, container: Any) -> int:
        tracks = list_tracks(container)
        usable = [each for each in tracks if each.codec and self._track in (None, each.number)]
        if not usable:
            wanted = "" if self._track is None else f" {self._track}"
            raise AudioError(f"the input has no audio track{wanted} that can be decoded")
        chosen = main_tracks(usable)[0]
        for each in usable:
            if each != chosen:
                self.warn(f"audio {each} is left out; --track {each.number} chooses it")
        return chosen.number


class _Reader:
    """For PyAV: gives the bytes that have arrived, without waiting for as many as were asked."""

    def __init__(self, file: Any) -> None:
        self._read, self._held = getattr(file, "read1", file.read), b""
        self.error: AudioError | None = None
        self.opening = b""

    def begin(self) -> bytes:
        """Wait for enough bytes to tell the common formats apart."""
        self.opening = self.peek(_WAV_HEADER.size)
        return self.opening

    def read(self, count: int) -> bytes:
        data, self._held = self._held[:count], self._held[count:]
        return data or self._next(count)

    def peek(self, count: int) -> bytes:
        while len(self._held) < count and (more := self._next(count - len(self._held))):
            self._held += more
        return self._held[:count]

    def skip(self, count: int) -> None:
        while count and (data := self.read(min(count, 65536))):
            count -= len(data)

    def _next(self, count: int) -> bytes:
        try:
            return b"" if self.error else bytes(self._read(count))
        except Exception as error:  # a caller's object may raise anything; FFmpeg sees an end
            self.error = AudioError(f"the input can't be read: {error}")
            return b""


def _plain_wav(reader: _Reader) -> dict[str, str] | None:
    """Pass the header of a WAV of integers, and return its options as raw PCM. None for others.

    FFmpeg would hold back the first 64 kB, up to four seconds, to see if they are really Dolby's.
    """
    header = reader.opening.ljust(_WAV_HEADER.size)
    name, codec, channels, rate, bits, extended = _WAV_HEADER.unpack(header)
    codec = extended if codec == _WAV_EXTENSIBLE else codec
    if name != b"fmt " or codec != _WAV_PCM or bits not in _WAV_INTEGERS:
        return None
    reader.skip(12)
    while len(header := reader.peek(8)) == 8 and header[:4] != b"data":
        size = int.from_bytes(header[4:], "little")
        reader.skip(8 + size + size % 2)
    reader.skip(8)
    return raw_options(_WAV_INTEGERS[bits], rate, channels)


def _skip_tags(reader: _Reader) -> None:
    """An MP3's cover picture can be larger than all that FFmpeg is allowed to probe."""
    while len(header := reader.peek(10)) == 10 and header.startswith(b"ID3"):
        reader.skip(10 + sum((byte & 0x7F) << 7 * n for n, byte in enumerate(header[:5:-1])))


def _decode(container: Any, stream: Any) -> Iterator[list[Any] | None]:
    """Each packet's frames, or None if it is damaged."""
    errors = 0
    while errors < _MOST_READ_ERRORS:
        try:
            for packet in container.demux(stream):
                errors = 0
                try:
                    yield packet.decode()
                except av.FFmpegError:
                    yield None
            return
        except IndexError:  # PyAV, at the end of an input in which a stream began midway
            return
        except av.FFmpegError:
            errors += 1
            yield None
    raise AudioError("the rest of the input is damaged, and can't be read")


def _once_proven(decoded: Iterator[list[Any] | None]) -> Iterator[list[Any] | None]:
    """The same, unless they are raw samples in which FFmpeg has found some false frames."""
    good: list[list[Any] | None] = []
    for frames in islice(decoded, _MOST_TRIED):
        good = [] if frames is None else [*good, frames]
        if len(good) == _PROOF:
            return chain(good, decoded)
    raise AudioError(_UNKNOWN)
