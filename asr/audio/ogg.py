"""The pages of an Ogg file. FFmpeg drops a damaged one, and doesn't say so."""

import struct
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from asr.audio.checksum import crc
from asr.audio.shared_file import SharedFile

_HEADER = struct.Struct("<4sxBq8xIB")  # marker, flags, end time, checksum, number of segments
_LONGEST_PAGE = 65_307  # bytes
_LAST_PAGE_FLAG = 4
_JITTER = 0.1  # seconds


class _Page(NamedTuple):
    size: int  # bytes
    end_time: int  # samples; 0 on a page of headers, and -1 if no packet ends on it
    is_last: bool
    checksum: int


def _page(file: SharedFile, position: int) -> _Page | None:
    data = file.read_at(position, _HEADER.size + 255)
    if len(data) < _HEADER.size or not data.startswith(b"OggS"):
        return None
    _, flags, end_time, checksum, segments = _HEADER.unpack_from(data)
    size = _HEADER.size + segments + sum(data[_HEADER.size :][:segments])
    return _Page(size, end_time, bool(flags & _LAST_PAGE_FLAG), checksum)


def headers_end(file: SharedFile, position: int) -> int:
    """Where the first page of audio should be, in a file that begins at `position`."""
    while (page := _page(file, position)) and page.end_time <= 0:
        position += page.size
    return position


def ends_in_damage(file: SharedFile, start: int, stop: int) -> bool:
    """Whether bytes follow the last whole page, although that doesn't close the stream."""
    first = max(start, stop - 2 * _LONGEST_PAGE)
    tail = file.read_at(first, stop - first)
    at = len(tail)
    while (at := tail.rfind(b"OggS", 0, at)) >= 0:
        page = _page(file, first + at)
        if page is not None:
            unsigned = tail[at : at + 22] + bytes(4) + tail[at + 26 : at + page.size]
            if crc(unsigned, 0) == page.checksum:
                return not page.is_last and at + page.size < len(tail)
    return True


def retimed(file: SharedFile, start: int, packets: Iterable[Any]) -> Iterator[Any]:
    """The packets, timed by their own page. FFmpeg may count on from the page before a hole."""
    for position, group in groupby(packets, key=lambda packet: packet.pos):
        on_page = list(group)
        last = on_page[-1]
        if (
            position is not None
            and last.pts is not None
            and (page := _page(file, start + position))
        ):
            # On the last page, FFmpeg stretches the last packet over whatever time is missing.
            longest = max(packet.duration or 0 for packet in on_page[:-1] or on_page)
            early = page.end_time - last.pts - min(last.duration or 0, longest)
            if early * last.time_base > _JITTER:
                for packet in on_page:
                    packet.pts = None if packet.pts is None else packet.pts + early
        yield from on_page
