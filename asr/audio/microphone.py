"""Recording from a sound device, through PortAudio."""

from typing import Any

import numpy as np

from asr.audio import clock
from asr.audio.feed import Feed
from asr.audio.samples import Chunk
from asr.errors import AudioError, first_line

_BLOCK_SECONDS = 0.05
# The device's buffer. Loading a library can keep the callback from running for a second or two.
_BUFFER_SECONDS = 4.0
_WARNING_INTERVAL = 10.0  # seconds
_SILENT_SECONDS = 5.0  # of nothing but zeros, which no open microphone gives


class Microphone(Feed):
    """Records from now until it is closed, at the device's own rate.

    `device` is a number or a part of a name, from `Microphone.devices()`.
    """

    def __init__(self, device: int | str | None = None) -> None:
        super().__init__()
        sounddevice = _sounddevice()
        self._position, self._next_warning, self._is_silent = 0, 0.0, True
        if not self.devices():
            raise AudioError("there is no microphone; connect one, or pipe audio to asr listen -")
        try:
            facts = sounddevice.query_devices(device, "input")
        except (ValueError, sounddevice.PortAudioError) as error:
            cause = " ".join(str(error).split())
            raise AudioError(f"{cause}; asr listen --list-microphones shows them") from error
        self.name: str = facts["name"]
        self._rate, most = round(facts["default_samplerate"]), facts["max_input_channels"]
        # A sound server offers dozens of channels, all copies. Some hardware takes only its own.
        for channels in (min(2, most), most):
            try:
                self._stream = sounddevice.InputStream(
                    self._rate,
                    round(_BLOCK_SECONDS * self._rate),
                    facts["index"],
                    channels,
                    "float32",
                    _BUFFER_SECONDS,
                    callback=self._record,
                    finished_callback=self._finished,
                )
                self._stream.start()
                return
            except sounddevice.PortAudioError as error:
                cause = first_line(error)
        raise AudioError(f"the microphone {self.name!r} can't be opened: {cause}")

    @staticmethod
    def devices() -> dict[int, str]:
        """The name of each device that can record, by its number."""
        devices = _sounddevice().query_devices()
        return {each["index"]: each["name"] for each in devices if each["max_input_channels"]}

    def close(self) -> None:
        self.end()
        self._stream.close()

    def _record(self, samples: np.ndarray, count: int, time: Any, status: Any) -> None:
        if status.input_overflow and self.seconds >= self._next_warning:
            self._next_warning = self.seconds + _WARNING_INTERVAL
            self.warn(
                f"the microphone's buffer overflowed, and lost audio at {clock(self.seconds)}"
            )
        if self._is_silent and (samples.any() or self.seconds >= _SILENT_SECONDS):
            self._is_silent = False
            if not samples.any():
                self.warn("the microphone gives only silence; it may be muted, or need permission")
        self.add(Chunk(self._position, self._rate, samples.T))
        self._position += count

    def _finished(self) -> None:
        self.end(AudioError(f"the microphone {self.name!r} has stopped"))


def _sounddevice() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise AudioError(
            "the microphone needs the PortAudio library; on Debian or Ubuntu, install libportaudio2"
        ) from error
    except Exception as error:  # PortAudio starts on import, and its error class comes with it
        raise AudioError(f"the sound system can't be used: {first_line(error)}") from error
    return sounddevice
