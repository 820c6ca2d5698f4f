"""`--model auto`: which model transcribes which language."""

from asr.models import conformer
from asr.models.aligner import ALIGNER
from asr.models.precision import Precision
from asr.models.whisper.language_table import CODES
from asr.models.whisper.model import LONGEST_WINDOW

AUTO = "auto"
_PARAMETERS = {"canary": 1.02e9, "turbo": 0.81e9, "small": 0.24e9, "base": 0.07e9}
_WORKING_BYTES = 1.3e9  # torch, audio and activations
_MEMORY_SHARE = 0.8  # the rest is left to the system


class AutoChoice:
    """The best model for each language that fits in the device's memory."""

    detector = ALIGNER  # Canary needs it anyway
    languages: tuple[str, ...] = CODES
    detects_language = True
    tasks: tuple[str, ...] = ("transcribe", "translate")
    default_language: str | None = None
    longest_window = min(conformer.LONGEST_WINDOW, LONGEST_WINDOW)

    def __init__(self, precision: Precision) -> None:
        self._room = (precision.memory() * _MEMORY_SHARE - _WORKING_BYTES) / precision.weight_bytes

    def model_for(self, language: str, task: str) -> str:
        european = self._first_that_fits(["canary", "small"], self._room)
        if language in conformer.LANGUAGES or european != "canary":
            return european
        # One run may need both models. Turbo can't translate.
        others = ["small"] if task == "translate" else ["turbo", "small"]
        return self._first_that_fits(others, self._room - _PARAMETERS[european])

    @staticmethod
    def _first_that_fits(names: list[str], parameters: float) -> str:
        return next((name for name in names if _PARAMETERS[name] <= parameters), "base")
