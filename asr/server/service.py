"""From a request's fields and upload to its transcript. These calls block, and know no HTTP."""

import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath
from typing import IO

from asr.audio.reading import AudioStream, probe
from asr.audio.shared_file import SharedFile
from asr.audio.source import Source
from asr.errors import AudioError, UsageError
from asr.server.errors import ApiError
from asr.server.fields import Fields
from asr.server.limits import MAX_TERMS, Limits
from asr.server.prompts import prompt_terms
from asr.text.languages import language_code
from asr.transcription.options import OptionArguments, Progress
from asr.transcription.recognizer import Recognizer
from asr.transcription.speakers.request import SpeakerModelPath
from asr.transcripts.transcript import Segment, Transcript

# OpenAI's names, which all stand for the loaded model.
_ALIASES = (
    *("whisper-1", "gpt-transcribe"),
    *("gpt-4o-transcribe", "gpt-4o-mini-transcribe", "gpt-4o-transcribe-diarize"),
)
_ALIAS = re.compile(r"whisper(-1)?|gpt-([\w.-]+-)?transcribe[\w.-]*")
_EXTENSION = re.compile(r"\.[A-Za-z0-9]{1,8}\Z")


@dataclass(frozen=True)
class Order:
    """A request that has passed every check."""

    source: Source
    seconds: float
    options: OptionArguments
    speakers: str | None


class Service:
    def __init__(
        self,
        recognizer: Recognizer,
        options: OptionArguments,
        speaker_model: SpeakerModelPath,
        limits: Limits,
    ) -> None:
        if "task" in options or options.get("n_best", 1) != 1:
            raise UsageError("a server takes no task or n-best list; each endpoint has its task")
        self._recognizer, self._speaker_model, self.limits = recognizer, speaker_model, limits
        self._defaults = recognizer.check(**options)
        self._options = options
        # Of a model's folder, clients are told only the name.
        name = recognizer.describe(self._defaults)["model"]
        self.models = (PurePath(name).name or name, *_ALIASES)
        self._name = name
        if speaker_model is not None:
            recognizer.speaker_labeller("auto", speaker_model)
        recognizer.warm_up(self._defaults)
        prompt_terms("This loads the lists of words.", self._defaults.fixed_language)

    def check_model(self, name: str) -> None:
        if name not in (self._name, *self.models) and not _ALIAS.fullmatch(name):
            message = f"this server has only the model {self.models[0]}; ask for it or whisper-1"
            raise ApiError(404, message, "model", "model_not_found")

    def order(self, fields: Fields, task: str, file: IO[bytes], name: str, timed: bool) -> Order:
        """Check all that can be checked before decoding.

        `name` is the client's for the file. `timed` asks for exact word times in any format.
        """
        self.check_model(fields.model or self._name)
        options, speakers = self._options_of(fields, task), fields.wanted_speakers
        options["refine_times"] = self._defaults.refine_times and (timed or fields.needs_times)
        if speakers is not None:
            self._recognizer.speaker_labeller(speakers, self._speaker_model)
        audio = SharedFile(file)
        # FFmpeg knows formats that have no header by their extension, and gets no more of the name.
        audio.name = "upload" + "".join(_EXTENSION.findall(name))
        # A header may understate the length, so reading stops just past the limit.
        source = Source(audio, end=self.limits.hours * 3600 + 1, label="file")
        try:
            seconds = probe(source)[0] or _decoded_seconds(source)
        except AudioError as error:
            raise AudioError(f"{source.name}: {error}") from error
        self._check_length(seconds)
        return Order(source, seconds, options, speakers)

    def transcribe(
        self,
        order: Order,
        cancel: threading.Event,
        on_segment: Callable[[Segment], None] | None = None,
        progress: Progress | None = None,
    ) -> Transcript:
        transcript = self._recognizer.transcribe(
            order.source,
            speakers=order.speakers,
            speaker_model=self._speaker_model if order.speakers else None,
            cancel=cancel,
            progress=progress,
            on_segment=(lambda _, segment: on_segment(segment)) if on_segment else None,
            **order.options,
        )
        self._check_length(transcript.duration)
        return transcript

    def _options_of(self, fields: Fields, task: str) -> OptionArguments:
        options: OptionArguments = {**self._options, "task": task, "vocabulary": ()}
        options["beam_size"] = fields.beam_size or self._defaults.beam_size
        # With OpenAI, `en` on a translation is the language of the text, not of the speech.
        if task != "translate" or language_code(fields.language) != "en":
            options["language"] = fields.languages or fields.language or self._defaults.language
        spoken = self._recognizer.check(**options).fixed_language
        language = "en" if task == "translate" else spoken
        terms = [*fields.keywords, *prompt_terms(fields.prompt, language)]
        if len(terms) > MAX_TERMS:
            message = f"prompt and keywords may hold {MAX_TERMS:,} names and rare words in all"
            raise ApiError(400, message, "prompt")
        options["vocabulary"] = (*self._defaults.vocabulary, *terms)
        return options

    def _check_length(self, seconds: float) -> None:
        if seconds > self.limits.hours * 3600:
            message = f"the recording is longer than the limit of {self.limits.hours:g} hours"
            raise ApiError(413, f"{message} (--max-hours)", "file", "audio_too_long")


def _decoded_seconds(source: Source) -> float:
    """Of a file that doesn't state its length, such as a browser's recording."""
    for _ in (stream := AudioStream(source)):
        pass
    return stream.duration
