"""The checksum of Ogg pages and of the tables in MPEG transport streams."""

import zlib

_REVERSED_BITS = bytes(int(f"{byte:08b}"[::-1], 2) for byte in range(256))


def crc(data: bytes, initial: int) -> int:
    """CRC-32 with the highest bit first. zlib's is the same with every bit order reversed."""
    mirrored = zlib.crc32(data.translate(_REVERSED_BITS), initial ^ 0xFFFFFFFF) ^ 0xFFFFFFFF
    return int.from_bytes(mirrored.to_bytes(4, "little").translate(_REVERSED_BITS))
