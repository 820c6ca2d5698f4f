"""Speech recognition that measures and explains its own mistakes.

Names are imported on first use, so that `asr --help` and `asr score` never wait for torch.
"""

import os
from importlib import import_module
from typing import Any

# torch reads both once, as it starts. Huge pages halve the page faults. OpenMP's threads
# otherwise spin for milliseconds as they wait, which triples the time on a busy machine. With
# much less spinning than this, they fall asleep between a decoding step's products.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
os.environ.setdefault("GOMP_SPINCOUNT", "2000")
# oneDNN keeps a kernel for each shape that it has met, and torch a description of it in each
# thread. At their usual 1,024 entries, these caches keep growing over hours of audio.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "16")

_HOMES = {
    "AsrError": "asr.errors",
    "AudioError": "asr.errors",
    "UsageError": "asr.errors",
    "render": "asr.transcripts.writers",
    "Failure": "asr.transcripts.transcript",
    "Recognizer": "asr.transcription.recognizer",
    "Source": "asr.audio.source",
    "Transcript": "asr.transcripts.transcript",
    "compare": "asr.evaluation.comparison",
    "evaluate": "asr.evaluation.scoring",
    "read_test_set": "asr.datasets.test_sets",
    "score": "asr.evaluation.scoring",
    "train": "asr.training",
    "diagnose": "asr.diagnosis.diagnosing",
    "diagnose_audio": "asr.diagnosis.diagnosing",
    "tune": "asr.diagnosis.tuning",
    "with_equivalences": "asr.text.equivalences",
    "write_html": "asr.reports.html.page",
    "load": "asr.transcription.recognizer",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'asr' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
