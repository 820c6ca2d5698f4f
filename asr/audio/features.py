"""Log-mel features: Whisper's, and those of NVIDIA's models."""

import math
from functools import cache

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from asr.audio import SAMPLE_RATE

FFT_SIZE = 400  # samples, 25 ms
HOP = 160  # samples, 10 ms
_PADDED_FFT_SIZE = 512
_PRE_EMPHASIS = 0.97
INT16_SCALE = 32767


def log_mel(samples: Tensor, bands: int) -> Tensor:
    """[samples] at 16 kHz to [samples // HOP, bands], spanning 80 dB below the loudest bin."""
    window = torch.hann_window(FFT_SIZE, device=samples.device)
    spectrum = torch.stft(samples, FFT_SIZE, HOP, window=window, return_complex=True).T[:-1]
    power = spectrum.real.square() + spectrum.imag.square()
    levels = (power @ _mel_filters(bands, FFT_SIZE, samples.device)).clamp(min=1e-10).log10()
    return (torch.maximum(levels, levels.max() - 8) + 4) / 4


def normalized_log_mel(samples: Tensor, bands: int) -> Tensor:
    """[samples] to [samples // HOP, bands], each band with mean 0 and deviation 1 over time."""
    samples = F.pad(samples, (0, max(0, 2 * HOP - len(samples))))  # a deviation needs two frames
    emphasized = samples - _PRE_EMPHASIS * F.pad(samples[:-1], (1, 0))
    window = torch.hann_window(FFT_SIZE, periodic=False, device=samples.device)
    spectrum = torch.stft(
        emphasized,
        _PADDED_FFT_SIZE,
        HOP,
        FFT_SIZE,
        window,
        pad_mode="constant",
        return_complex=True,
    ).T[:-1]
    power = spectrum.real.square() + spectrum.imag.square()
    levels = (power @ _mel_filters(bands, _PADDED_FFT_SIZE, samples.device) + 2**-24).log()
    return (levels - levels.mean(0)) / (levels.std(0) + 1e-5)


@cache
@torch.inference_mode(False)
def _mel_filters(bands: int, fft_size: int, device: torch.device) -> Tensor:
    """[FFT bins, bands]: triangles of equal area, evenly spaced on Slaney's mel scale.

    librosa has these too, but importing it takes seconds and changes the process's environment.
    """
    # The scale is linear up to 15 mels at 1 kHz, and then rises by 27 mels for each factor of 6.4.
    mels = np.linspace(0, 15 + 27 * math.log(SAMPLE_RATE / 2000, 6.4), bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    hertz = np.fft.rfftfreq(fft_size, 1 / SAMPLE_RATE)
    triangles = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    filters = np.column_stack(triangles) * 2 / (edges[2:] - edges[:-2])
    return torch.from_numpy(filters.astype(np.float32)).to(device)


def to_int16(samples: np.ndarray) -> np.ndarray:
    return (samples.clip(-1, 1) * INT16_SCALE).round().astype(np.int16)
