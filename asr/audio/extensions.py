"""What a file's extension says about whether it is a recording. Light to import."""

from asr.audio.headerless import STANDARD_EXTENSIONS

_AUDIO = (
    "3ga aac ac3 adts aif aifc aiff amr ape au awb caf dsf dss dts eac3 ec3 flac m4a m4b m4r "
    "mka mp2 mp3 mpc mpga oga ogg oma opus qcp ra rf64 shn snd sph spx tak tta voc w64 wav wave "
    "weba wma wv"
)
_VIDEO = (
    "3g2 3gp 3gpp asf avi dv f4v flv m2t m2ts m4v mkv mov mp4 mpeg mpg mts mxf ogv qt rm rmvb ts "
    "vob webm wmv wtv"
)
# What is often kept beside recordings, and is never audio itself.
_OTHER = (
    "ass bmp cfg conf css csv ctm cue db doc docx eaf gif heic htm html ini ipynb jpeg jpg js json "
    "jsonl lab log lrc m3u m3u8 md md5 nfo odt pdf phn pls png ppt pptx py pyc rst rtf rttm scp "
    "sh srt ssa stm svg textgrid tif tiff toml trn tsv txt vtt webp wrd xls xlsx xml yaml yml"
)

AUDIO_EXTENSIONS = STANDARD_EXTENSIONS | {f".{name}" for name in f"{_AUDIO} {_VIDEO}".split()}
OTHER_EXTENSIONS = frozenset(f".{name}" for name in _OTHER.split())
