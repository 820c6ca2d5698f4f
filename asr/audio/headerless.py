"""Files that are nothing but samples, so that only their extension says how to read them."""

from pathlib import PurePath

from asr.audio.raw import raw_options
from asr.errors import AudioError

# Telephone systems write these, each at one rate and in mono. The values are options for FFmpeg.
_STANDARD = {
    **dict.fromkeys(("ul", "ulaw", "ulw", "mulaw", "pcmu", "g711u"), raw_options("mulaw", 8000)),
    **dict.fromkeys(("al", "alaw", "alw", "pcma", "g711a"), raw_options("alaw", 8000)),
    **dict.fromkeys(("sln", "slin"), raw_options("s16le", 8000)),
    **{f"sln{khz}": raw_options("s16le", 1000 * khz) for khz in (12, 16, 24, 32, 48, 96, 192)},
    "sln44": raw_options("s16le", 44_100),
    **{name: {"format": name} for name in ("gsm", "g722", "g729")},
}
# These are written at any rate. FFmpeg would take several of them for 44.1 or 48 kHz.
_OTHERS = "raw pcm sb sw ub uw s8 s16 s24 s32 u8 u16 f32 f64 s16le f32le vox g711 g726 aptx aptxhd"

STANDARD_EXTENSIONS = frozenset(f".{name}" for name in _STANDARD)


def is_headerless(name: str) -> bool:
    """Whether files with this name's extension usually have no header."""
    return _extension(name) in (*_STANDARD, *_OTHERS.split())


def standard_options(name: str) -> dict[str, str]:
    """How FFmpeg is to read a file that has no header, if its name settles that."""
    if (options := _STANDARD.get(_extension(name))) is None:
        raise AudioError(
            f"it has no header, and a .{_extension(name)} file may have any sample rate; convert "
            "it with its own rate and format, as in ffmpeg -f s16le -ar 16000 -i FILE out.wav"
        )
    return options


def _extension(name: str) -> str:
    return PurePath(name).suffix[1:].lower()
