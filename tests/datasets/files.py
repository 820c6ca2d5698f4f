"""Small sets for the readers' tests."""

import numpy as np
import pytest
import soundfile

from asr.datasets.test_sets import read_test_set
from asr.errors import AsrError

STEREO = object()


def make(folder, files):
    """Files by name: text, bytes, None for two seconds of audio, or STEREO for two channels."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None or content is STEREO:
            shape = (16_000, 2 if content else 1)
            soundfile.write(path, np.zeros(shape), 8000, format="WAV")
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def problems(path, **options):
    with pytest.raises(AsrError) as caught:
        read_test_set(path, **options)
    return str(caught.value)


def cuts(test_set):
    return [
        (each.id, each.reference, each.source.start, each.source.end, each.source.channel)
        for each in test_set.utterances
    ]
