"""Speech recognition that measures and explains its own mistakes.

Names are imported on first use, so that `asr --help` and `asr score` never wait for torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asr.alignment.aligning import Alignment, align
    from asr.audio.microphone import Microphone
    from asr.audio.source import Source
    from asr.audio.streams import Stream
    from asr.datasets.test_sets import read_test_set
    from asr.diagnosis.diagnosing import diagnose, diagnose_audio
    from asr.diagnosis.tuning import tune
    from asr.errors import AsrError, AudioError, UsageError
    from asr.evaluation.comparison import compare
    from asr.evaluation.scoring import evaluate, score
    from asr.process import tune_process
    from asr.reports.html.page import write_html
    from asr.reports.html.review import render_review
    from asr.server import create_app
    from asr.text.equivalences import with_equivalences
    from asr.training import train
    from asr.transcription.live import Listener
    from asr.transcription.live_captions import Caption
    from asr.transcription.options import OptionArguments
    from asr.transcription.recognizer import Recognizer, load
    from asr.transcription.speakers.labelling import label_speakers
    from asr.transcripts.reading import read_transcript
    from asr.transcripts.transcript import Alternative, Failure, Segment, Transcript, Word
    from asr.transcripts.writers import render
else:
    _HOMES = {
        "Alignment": "asr.alignment.aligning",
        "Alternative": "asr.transcripts.transcript",
        "AsrError": "asr.errors",
        "AudioError": "asr.errors",
        "Caption": "asr.transcription.live_captions",
        "Failure": "asr.transcripts.transcript",
        "Listener": "asr.transcription.live",
        "Microphone": "asr.audio.microphone",
        "OptionArguments": "asr.transcription.options",
        "Recognizer": "asr.transcription.recognizer",
        "Segment": "asr.transcripts.transcript",
        "Source": "asr.audio.source",
        "Stream": "asr.audio.streams",
        "Transcript": "asr.transcripts.transcript",
        "UsageError": "asr.errors",
        "Word": "asr.transcripts.transcript",
        "align": "asr.alignment.aligning",
        "compare": "asr.evaluation.comparison",
        "create_app": "asr.server",
        "diagnose": "asr.diagnosis.diagnosing",
        "diagnose_audio": "asr.diagnosis.diagnosing",
        "evaluate": "asr.evaluation.scoring",
        "label_speakers": "asr.transcription.speakers.labelling",
        "load": "asr.transcription.recognizer",
        "read_test_set": "asr.datasets.test_sets",
        "read_transcript": "asr.transcripts.reading",
        "render": "asr.transcripts.writers",
        "render_review": "asr.reports.html.review",
        "score": "asr.evaluation.scoring",
        "train": "asr.training",
        "tune": "asr.diagnosis.tuning",
        "tune_process": "asr.process",
        "with_equivalences": "asr.text.equivalences",
        "write_html": "asr.reports.html.page",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'asr' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__():
        return __all__


__all__ = [
    "Alignment",
    "Alternative",
    "AsrError",
    "AudioError",
    "Caption",
    "Failure",
    "Listener",
    "Microphone",
    "OptionArguments",
    "Recognizer",
    "Segment",
    "Source",
    "Stream",
    "Transcript",
    "UsageError",
    "Word",
    "align",
    "compare",
    "create_app",
    "diagnose",
    "diagnose_audio",
    "evaluate",
    "label_speakers",
    "load",
    "read_test_set",
    "read_transcript",
    "render",
    "render_review",
    "score",
    "train",
    "tune",
    "tune_process",
    "with_equivalences",
    "write_html",
]
