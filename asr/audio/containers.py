"""Opening a part of a file with FFmpeg, and what its header can be trusted to say."""

import os
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import av

from asr.audio import ogg
from asr.audio.headerless import is_headerless, standard_options
from asr.audio.parts import Part
from asr.audio.shared_file import SharedFile
from asr.audio.timeline import UNTIMED_FORMATS
from asr.errors import AudioError

_OPEN: dict[str, Any] = {}
if int(av.__version__.split(".")[0]) < 19:  # later versions never fail on a tag's encoding
    _OPEN["metadata_errors"] = "ignore"

_COUNTED_LENGTH = {"mov", "flac", "nistsphere", "au", "wv", "ape"}  # formats
# FFmpeg knows many more, but some have so slight a header that raw samples can pass for them.
FORMATS_WITH_HEADER = (
    "wav,w64,aiff,au,caf,nistsphere,flac,ogg,matroska,mov,flv,asf,nut,avi,wv,mpegts,mpeg"
)
# A tag, AMR's name or an MP3 frame. Not an AAC frame: FFmpeg would take any samples after one.
_FRAMES_OPENING = re.compile(rb"ID3|#!AMR|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")


class _PartReader:
    """A part as a file object for PyAV."""

    def __init__(self, file: SharedFile, part: Part) -> None:
        self.name = file.name  # FFmpeg knows some formats only by the extension
        self._file, self._part, self._position = file, part, 0
        self.error: BaseException | None = None
        # Ctrl-C is raised in the next Python code to run, which is mostly `read`, and PyAV would
        # drop it there. A function can't catch what is raised on entering it, but a generator can.
        reads = self._reads()
        next(reads)
        self.read, self.finish = reads.send, reads.close

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        size = self._part.stop - self._part.start
        self._position = max(0, (0, self._position, size)[whence] + offset)
        return self._position

    def _reads(self) -> Generator[bytes, int]:
        try:
            count = yield b""
            while True:
                count = yield self._read(count)
        except GeneratorExit:
            return
        except BaseException as error:
            self.error = error
        while True:
            yield b""

    def _read(self, count: int) -> bytes:
        first = self._part.start + self._position
        data = self._file.read_at(first, min(count, self._part.stop - first))
        for position, patch in self._part.patches:
            if -len(patch) < (at := position - first) < len(data):
                patched = data[: max(0, at)] + patch[max(0, -at) :] + data[at + len(patch) :]
                data = patched[: len(data)]
        self._position += len(data)
        return data


def open_reader(reader: Any, format: str | None = None, **options: str) -> Any:
    """FFmpeg gets an open file and no protocols: no name is taken for a URL, and a playlist can't
    make it open anything else."""
    options["protocol_whitelist"] = "none"
    return av.open(reader, "r", format, container_options=options, **_OPEN)


def _open_part(reader: _PartReader) -> Any:
    """An extension such as .ul or .raw counts only if the file really has no header."""
    if not is_headerless(name := reader.name):
        return open_reader(reader)
    formats = [FORMATS_WITH_HEADER]
    if _FRAMES_OPENING.match(reader.read(5)):
        formats += sorted(UNTIMED_FORMATS)
    reader.name = "audio"
    reader.seek(0)
    with suppress(av.FFmpegError):
        container = open_reader(reader, format_whitelist=",".join(formats))
        # Samples that only begin like a frame of FLAC or MP3 have none that gives the channels.
        codecs = [stream.codec_context for stream in container.streams.audio]
        if all(codec is None or codec.channels for codec in codecs):
            return container
        container.close()
    reader.seek(0)
    return open_reader(reader, **standard_options(name))


@contextmanager
def open_container(file: SharedFile, part: Part) -> Iterator[Any]:
    """If reading fails or is interrupted, FFmpeg sees an end, and the cause is raised here."""
    reader = _PartReader(file, part)
    try:
        with _open_part(reader) as container:
            yield container
    except av.FFmpegError as error:
        raise AudioError(f"not a readable audio or video file ({error.strerror})") from error
    except GeneratorExit:  # nobody reads on, so a failure in reading ahead no longer matters
        reader.error = None
        raise
    finally:
        reader.finish()
        if reader.error is not None:
            raise reader.error


def format_name(container: Any) -> str:
    return container.format.name.split(",")[0]


def declared_seconds(container: Any, stream: Any) -> float | None:
    """A track's length by the header, or by FFmpeg's estimate from the size of the file."""
    if stream.duration is not None:
        return float(stream.duration * stream.time_base)
    if time := re.fullmatch(r"(\d+):(\d+):(\d+(\.\d+)?)", stream.metadata.get("DURATION", "")):
        seconds = int(time[1]) * 3600 + int(time[2]) * 60 + float(time[3])
        # A tag that was copied from a longer file outlasts the container.
        return min(seconds, (container.duration or 0) / av.time_base) or None
    return container.duration / av.time_base if container.duration else None


def promised_seconds(
    file: SharedFile, part: Part, container: Any, stream: Any, first_packet: int
) -> float:
    """The length that a track must have if it is whole: 0 unless its header gives a true count."""
    name, seconds = format_name(container), declared_seconds(container, stream) or 0.0
    if name == "mp3":  # the count is in a frame before the first one with audio
        before = file.read_at(part.start + max(0, first_packet - 2048), min(first_packet, 2048))
        count = re.search(b"(?s)(?:(?:Xing|Info)\0\0\0[\x01\x03\x07\x0f]|VBRI.{10})(....)", before)
        rate = stream.codec_context.sample_rate
        frame = 1152 if rate >= 32_000 else 576  # samples
        return int.from_bytes(count[1]) * frame / rate if count and rate else 0.0
    if name in ("matroska", "flv", "asf"):  # the length of the whole may be that of the video
        is_own = len(container.streams) == 1 or "DURATION" in stream.metadata
        return seconds - (container.start_time or 0) / av.time_base if is_own else 0.0
    return seconds if name in _COUNTED_LENGTH else 0.0


def lost_first_packets(file: SharedFile, part: Part, container: Any, first_packet: int) -> bool:
    """Whether a late start is damage. A recording of a live stream also starts late."""
    name = format_name(container)
    if name == "ogg" and len(container.streams) == 1:
        return part.start + first_packet > ogg.headers_end(file, part.start)
    if name == "flac":
        position, is_last = part.start + 4, False
        while not is_last and (header := file.read_at(position, 4)):  # the blocks of metadata
            position, is_last = position + 4 + int.from_bytes(header[1:]), header[0] >= 0x80
        return file.read_at(position, 2) not in (b"\xff\xf8", b"\xff\xf9")  # a frame's start
    return False
