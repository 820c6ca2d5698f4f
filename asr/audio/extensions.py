"""Which files in a folder are recordings. Light to import."""

_AUDIO = (
    "aac ac3 aif aifc aiff amr ape au caf flac m4a m4b mka mp2 mp3 oga ogg opus sph spx w64 wav "
    "wave weba wma wv"
)
_VIDEO = "3gp avi flv m4v mkv mov mp4 mpeg mpg mts ogv ts webm wmv"

AUDIO_EXTENSIONS = frozenset(f".{name}" for name in f"{_AUDIO} {_VIDEO}".split())
