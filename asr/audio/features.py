"""Whisper's log-mel features, which the other model families use too."""

from functools import cache

import torch
from torch import Tensor

from asr.audio import SAMPLE_RATE
from asr.cache import cached_tensors

FFT_SIZE = 400  # samples, 25 ms
HOP = 160  # samples, 10 ms


def log_mel(samples: Tensor, bands: int) -> Tensor:
    """[samples] at 16 kHz to [samples // HOP, bands], spanning 80 dB below the loudest bin."""
    window = torch.hann_window(FFT_SIZE, device=samples.device)
    spectrum = torch.stft(samples, FFT_SIZE, HOP, window=window, return_complex=True).T[:-1]
    power = spectrum.real.square() + spectrum.imag.square()
    levels = (power @ _mel_filters(bands, samples.device)).clamp(min=1e-10).log10()
    return (torch.maximum(levels, levels.max() - 8) + 4) / 4


@cache
@torch.inference_mode(False)
def _mel_filters(bands: int, device: torch.device) -> Tensor:
    """[FFT bins, bands]. Kept on disk, since importing librosa takes longer than a short clip."""

    def compute() -> dict[str, Tensor]:
        from librosa.filters import mel

        return {"filters": torch.from_numpy(mel(sr=SAMPLE_RATE, n_fft=FFT_SIZE, n_mels=bands))}

    return cached_tensors(f"mel-{bands}", compute)["filters"].T.contiguous().to(device)
