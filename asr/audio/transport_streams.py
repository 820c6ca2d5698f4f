"""Finding where an MPEG transport stream changes its streams' ids or codecs.

PyAV only gives the packets of the streams that it saw on opening a file.
"""

import re
from collections.abc import Iterator

from asr.audio.checksum import crc
from asr.audio.shared_file import SharedFile

_PACKET = 188  # bytes
_SEARCH_BLOCK = 1 << 20  # bytes
# A packet that starts the table of programs (0) or the table of one program's streams (2).
_TABLE = re.compile(
    rb"\x47[\x40-\x5f].(?:[\x10-\x1f]|[\x30-\x3f].\x00\xff*)\x00([\x00\x02])\xb0(.)", re.DOTALL
)


def is_transport_stream(file: SharedFile) -> bool:
    """Whether packets recur, each with its first byte of 0x47. Blu-ray's are 4 bytes longer."""
    head = file.read_at(0, 9 * (_PACKET + 4))
    starts = [match.start() for match in re.finditer(b"\x47", head[: _PACKET + 4])]
    return any(
        head[start::step][:8] == b"\x47" * 8 for start in starts for step in (_PACKET, _PACKET + 4)
    )


def stream_changes(file: SharedFile) -> Iterator[int]:
    """The position of each table that lists a program or a stream which is new."""
    known: dict[bytes, set[bytes]] = {}
    for position, table in _tables(file):
        is_program = table[0] == 2
        name = table[3:5] if is_program else b""
        entries = set(_streams(table) if is_program else re.findall(b"(?s)....", table[8:-4]))
        if not entries <= known.setdefault(name, entries):
            known = {name: entries}
            yield position


def _tables(file: SharedFile) -> Iterator[tuple[int, bytes]]:
    for first in range(0, file.size, _SEARCH_BLOCK):
        data = file.read_at(first, _SEARCH_BLOCK + _PACKET)
        for match in _TABLE.finditer(data):
            table = data[match.start(1) : match.end() + match[2][0]]
            if match.start() < _SEARCH_BLOCK and crc(table, 0xFFFFFFFF) == 0:
                yield first + match.start(), table


def _streams(table: bytes) -> Iterator[bytes]:
    """The codec and the id of each of a program's streams."""
    at = 12 + (int.from_bytes(table[10:12]) & 0xFFF)
    while at + 5 <= len(table) - 4:
        yield table[at : at + 3]
        at += 5 + (int.from_bytes(table[at + 3 : at + 5]) & 0xFFF)
