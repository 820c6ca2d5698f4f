"""Splitting a file into the complete files that were joined to make it.

FFmpeg stops at the end of the first, or where a header says that the audio ends. So each part is
found here, by its bytes, and given to FFmpeg alone.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from asr.audio import ogg, transport_streams
from asr.audio.shared_file import SharedFile
from asr.errors import AudioError

_MOST_PARTS = 20_000
_SEARCH_BLOCK = 1 << 18  # bytes
_LONGEST_SIGNATURE = 64  # bytes
_TAGS = (b"ID3", b"TAG", b"APETAGEX", b"LYRICSBEGIN")
_UNKNOWN_SIZE = 0x7FFF0000  # programs that write to a pipe declare about 2 GB, or more


@dataclass(frozen=True)
class Part:
    """A range of bytes that is an audio or video file by itself."""

    start: int
    stop: int
    is_cut: bool = False  # its end is known to be missing
    patches: tuple[tuple[int, bytes], ...] = ()  # (position, bytes) that correct a stale header


@dataclass(frozen=True)
class _Chunks:
    """The layout of a format that is a list of named chunks, one of which holds the samples."""

    first: int  # bytes before the first chunk
    size: struct.Struct  # the field after a chunk's name
    samples: bytes = b"data"
    alignment: int = 2
    name_length: int = 4
    counted_header: int = 0  # bytes of a chunk's header that its size includes

    def read(self, file: SharedFile, position: int) -> tuple[bytes, int, int] | None:
        """The name of the chunk at a position, where its contents start, and their size."""
        length = self.name_length + self.size.size
        if len(header := file.read_at(position, length)) < length:
            return None
        [size] = self.size.unpack(header[self.name_length :])
        return header[:4], position + length, max(0, size - self.counted_header)


@dataclass(frozen=True)
class _Format:
    signature: re.Pattern[bytes]
    marker: bytes  # the signature's fixed start, which is quick to search for
    chunks: _Chunks | None


def _format(marker: bytes, rest: bytes = b"", chunks: _Chunks | None = None) -> _Format:
    return _Format(re.compile(re.escape(marker) + rest, re.DOTALL), marker, chunks)


_LITTLE, _BIG = struct.Struct("<I"), struct.Struct(">I")
_LITTLE_64, _BIG_64 = struct.Struct("<Q"), struct.Struct(">Q")
_RF64 = _format(b"RF64", b"....WAVEds64", _Chunks(12, _LITTLE))
_AIFF = _format(b"FORM", b"....AIF[FC]", _Chunks(12, _BIG, b"SSND"))
_OGG = _format(b"OggS\0\x02" + bytes(8))
_MATROSKA = _format(b"\x1a\x45\xdf\xa3", b".{1,40}(matroska|webm)")
_FORMATS = (
    _format(b"RIFF", b"....WAVE", _Chunks(12, _LITTLE)),
    _format(b"RIFX", b"....WAVE", _Chunks(12, _BIG)),
    _format(b"riff\x2e\x91\xcf\x11", b"", _Chunks(40, _LITTLE_64, b"data", 8, 16, 24)),  # Wave64
    _format(b"caff\0\x01\0\0desc", b"", _Chunks(8, _BIG_64, alignment=1)),
    _format(b"fLaC", b"[\0\x80]\0\0\x22"),
    _format(b"FLV\x01", b".\0\0\0\x09"),
    _format(b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),  # Windows Media
    _format(b".snd\0\0\0", b".{5}\0\0\0"),
    _format(b"#!AMR", b"(-WB)?\n"),
    _RF64,
    _AIFF,
    _OGG,
    _MATROSKA,
)


def find_parts(file: SharedFile) -> list[Part]:
    """The parts of a file, in order. Most files are one."""
    if _format_at(file, 0) is None and transport_streams.is_transport_stream(file):
        cuts = chain([0], transport_streams.stream_changes(file), [file.size])
        found: Iterator[Part] = (Part(start, stop) for start, stop in pairwise(cuts))
    else:
        found = _joined_parts(file)
    parts = list(islice(found, _MOST_PARTS + 1))
    if len(parts) > _MOST_PARTS:
        raise AudioError(f"it is made of more than {_MOST_PARTS:,} joined files")
    return parts


def _joined_parts(file: SharedFile) -> Iterator[Part]:
    start = 0
    while start < file.size:
        yield (part := _first_part(file, start))
        start = part.stop


def is_tag(data: bytes) -> bool:
    """Whether these bytes begin a block of titles and the like, which may follow any audio."""
    return data.startswith(_TAGS)


def _first_part(file: SharedFile, start: int) -> Part:
    after_tag = start + _id3_size(file.read_at(start, 10))
    if (kind := _format_at(file, after_tag)) is None:
        return Part(start, _mp4_end(file, start))
    start = after_tag
    if kind.chunks is not None:
        return _chunked_part(file, start, kind, kind.chunks)
    declared = _matroska_end(file, start) if kind is _MATROSKA else None
    if declared is not None and (declared == file.size or _format_at(file, declared)):
        return Part(start, declared)
    if kind is _OGG:  # each of its streams has a first page with the signature
        stop = _search(file, kind, max(start + 1, ogg.headers_end(file, start)))
        return Part(start, stop, ogg.ends_in_damage(file, start, stop))
    stop = _search(file, kind, start + 1)
    return Part(start, stop, is_cut=declared is not None and declared > stop)


def _format_at(file: SharedFile, position: int) -> _Format | None:
    head = file.read_at(position, _LONGEST_SIGNATURE)
    return next((kind for kind in _FORMATS if kind.signature.match(head)), None)


def _search(file: SharedFile, kind: _Format, position: int) -> int:
    """Where the next file of this format begins, or else the end of the whole file."""
    for first in range(position, file.size, _SEARCH_BLOCK):
        data = file.read_at(first, _SEARCH_BLOCK + _LONGEST_SIGNATURE)
        at = data.find(kind.marker)
        while at >= 0:
            if kind.signature.match(data, at):
                return first + at
            at = data.find(kind.marker, at + 1)
    return file.size


def _id3_size(header: bytes) -> int:
    if not header.startswith(b"ID3"):
        return 0
    return 10 + sum(byte << 7 * power for power, byte in enumerate(reversed(header[6:])))


def _chunked_part(file: SharedFile, start: int, kind: _Format, chunks: _Chunks) -> Part:
    """A WAV file or the like. A recorder that crashed leaves too small a size in the header."""
    listed = _list_chunks(file, start + chunks.first, chunks)
    found = next((chunk for chunk in listed if chunk[0] == chunks.samples), None)
    if found is None:
        return Part(start, _search(file, kind, start + 1))
    _, first, size = found
    field, field_position = chunks.size, first - chunks.size.size
    if kind is _RF64:
        field, field_position = _LITTLE_64, start + 28
        [size] = field.unpack(file.read_at(field_position, 8).ljust(8, b"\0"))
    ends = first + size + -size % chunks.alignment, first + size  # some writers don't pad
    for end in ends:
        if end <= file.size and (after := _metadata_end(file, end, kind, chunks)):
            return Part(start, after)

    stop = _search(file, kind, first)
    largest = 256**field.size - 1  # to FFmpeg, this means "up to the end"
    patches = [(field_position, field.pack(min(stop - first + chunks.counted_header, largest)))]
    if kind is _AIFF:
        patches.append((start + 4, field.pack(min(stop - start - 8, largest))))
    return Part(start, stop, stop - first < size < _UNKNOWN_SIZE, tuple(patches))


def _list_chunks(
    file: SharedFile, position: int, chunks: _Chunks
) -> Iterator[tuple[bytes, int, int]]:
    while (chunk := chunks.read(file, position)) and re.fullmatch(b"[ -~]{4}", chunk[0]):
        yield chunk
        _, first, size = chunk
        position = first + size + -size % chunks.alignment


def _metadata_end(file: SharedFile, position: int, kind: _Format, chunks: _Chunks) -> int | None:
    """Where the chunks and tags after the samples end. None if more samples follow instead."""
    for _, first, size in _list_chunks(file, position, chunks):
        if _format_at(file, position) or first + size > file.size:
            break
        if (position := first + size) == file.size or _format_at(file, position):
            break
        position = min(position + -size % chunks.alignment, file.size)
    if position == file.size or _format_at(file, position):
        return position
    return _search(file, kind, position) if is_tag(file.read_at(position, 16)) else None


def _matroska_end(file: SharedFile, position: int) -> int | None:
    """The end of the second element, which holds all but the header. A live stream has none."""
    for _ in range(2):
        field = file.read_at(position + 4, 8).ljust(8, b"\0")
        length = 9 - field[0].bit_length()  # the leading zeros count the further bytes
        unknown = (1 << 7 * length) - 1
        if length > 8 or (size := int.from_bytes(field[:length]) & unknown) == unknown:
            return None
        position += 4 + length + size
    return position


def _mp4_end(file: SharedFile, start: int) -> int:
    """Where a second MP4 file begins, or else the end of the whole file."""
    if file.read_at(start + 4, 4) != b"ftyp":
        return file.size
    position = start
    while len(header := file.read_at(position, 16)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", header)
        if name == b"ftyp" and position > start:
            return position
        if (size := long_size if size == 1 else size) < 8:
            break
        position += size
    return file.size
