"""Readers of test sets, training sets, references and systems' output."""

# Here, so that the command line can list them without importing any library.
TEXT_FORMATS = ("ids", "trn", "lines", "plain", "turns", "timit")
FORMATS = (
    *("pairs", "librispeech", "kaldi", "sphinx", "common-voice", "csv", "tsv", "nemo", "json"),
    *("lhotse", "parquet", "stm", "ctm", "srt", "vtt", "textgrid", "seglst", *TEXT_FORMATS),
)
