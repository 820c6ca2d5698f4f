"""The speaker model, which turns a stretch of speech into an embedding of its voice."""

import hashlib
import logging
from functools import lru_cache
from pathlib import Path

import kaldi_native_fbank
import numpy as np

from asr.audio import SAMPLE_RATE
from asr.audio.onnx import open_session
from asr.errors import AsrError, first_line
from asr.models.hub import Repository
from asr.transcription.speakers.request import SpeakerModelPath
from asr.transcription.speakers.voices import unit_length

# 3D-Speaker's CAM++ (Apache 2.0), as the sherpa-onnx project exported it.
REPOSITORY = Repository(
    "csukuangfj/speaker-embedding-models", "0743f301363dec56491a490f6d6cbc9d67f9a3bf"
)
FILE = "3dspeaker_speech_campplus_sv_zh_en_16k-common_advanced.onnx"
SIZE = 28_281_164  # bytes
SHA256 = "aa3cfc16963a10586a9393f5035d6d6b57e98d358b347f80c2a30bf4f00ceba2"

SHORTEST_INPUT = 0.3  # seconds
_BANDS = 80
_log = logging.getLogger(__name__)


class SpeakerModel:
    """An ONNX model from [1, frames, 80] filterbanks to [1, dimensions]. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self.name = path.name
        try:
            self._session = open_session(path)
            self._input = self._session.get_inputs()[0].name
            lengths = round(SHORTEST_INPUT * SAMPLE_RATE), SAMPLE_RATE
            shapes = {self._run(filterbanks(np.zeros(each, np.float32))).shape for each in lengths}
            if len(shapes) > 1 or len(shapes.pop()) != 1:
                raise ValueError("its output isn't one vector")
        except Exception as error:  # ONNX Runtime's errors share no base class
            raise AsrError(
                f"{path}: it isn't an ONNX model from [batch, frames, {_BANDS}] filterbanks to a "
                f"speaker embedding ({first_line(error)})"
            ) from error

    def embed(self, samples: np.ndarray) -> np.ndarray:
        """A vector of unit length, from at least `SHORTEST_INPUT` seconds at 16 kHz."""
        embedding = np.nan_to_num(self._run(filterbanks(samples)))
        # In a model that ends in a ReLU, all embeddings share a positive part. This removes it.
        return unit_length(embedding - embedding.mean())

    def _run(self, features: np.ndarray) -> np.ndarray:
        return self._session.run(None, {self._input: features[None]})[0][0]


def filterbanks(samples: np.ndarray) -> np.ndarray:
    """[frames, 80] of Kaldi's log-mel filterbanks, less their mean over time."""
    options = kaldi_native_fbank.FbankOptions()
    options.frame_opts.dither = 0
    options.mel_opts.num_bins = _BANDS
    computer = kaldi_native_fbank.OnlineFbank(options)
    # Taking the mean away undoes any gain, except that quiet speech would meet the log's floor.
    computer.accept_waveform(SAMPLE_RATE, (samples / max(np.abs(samples).max(), 1e-9)).tolist())
    computer.input_finished()
    features = np.array([computer.get_frame(n) for n in range(computer.num_frames_ready)])
    return features - features.mean(0)


def load_speaker_model(file: SpeakerModelPath = None) -> SpeakerModel:
    """The model in `file`, or else ours, which is downloaded on first use."""
    path = _download() if file is None else Path(file).expanduser()
    if not path.is_file():
        raise AsrError(f"{path}: there is no such speaker model file")
    return _open(path.absolute(), path.stat().st_mtime_ns, pinned=file is None)


@lru_cache(maxsize=1)
def _open(path: Path, modified: int, pinned: bool) -> SpeakerModel:
    """`modified` is part of the cache's key, so that a file that changes is read again."""
    if pinned and hashlib.sha256(path.read_bytes()).hexdigest() != SHA256:
        raise AsrError(
            f"the speaker model has the wrong checksum; delete {path.resolve()} and try again"
        )
    return SpeakerModel(path)


def _download() -> Path:
    if (path := REPOSITORY.snapshot() / FILE).is_file():
        return path
    _log.warning(
        "Downloading the speaker model from %s (%.0f MB). This is needed only once.",
        REPOSITORY.id,
        SIZE / 1e6,
    )
    try:
        return REPOSITORY.fetch(FILE)
    except AsrError as error:
        raise AsrError(
            f"the speaker model couldn't be downloaded ({first_line(error.__cause__ or error)}). "
            f"Get {FILE} from {REPOSITORY.id} on Hugging Face, and give it with --speaker-model"
        ) from error
