"""The flags that every command with a model shares."""

import functools
import gc
from collections.abc import Callable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from asr.transcription.options import Options

if TYPE_CHECKING:
    from asr.transcription.recognizer import Recognizer

_FLAGS = [
    click.option(
        "--model",
        default="auto",
        show_default=True,
        metavar="NAME",
        help="canary, parakeet, a Whisper model (tiny, base, small, turbo and so on), a Hugging "
        "Face id, or a folder. auto chooses by the language. A model is downloaded on first use.",
    ),
    click.option(
        "--language",
        metavar="CODE",
        help="The language that is spoken, such as en or German. A list such as fr,de limits "
        "detection to those languages.  [default: detected]",
    ),
    click.option(
        "--task",
        type=click.Choice(["transcribe", "translate"]),
        help="translate writes English, whatever is spoken.  [default: transcribe]",
    ),
    click.option(
        "--beam-size",
        default=Options.beam_size,
        show_default=True,
        help="The beam width: how many partial texts the search keeps. 1 is greedy search.",
    ),
    click.option(
        "--alpha",
        default=Options.alpha,
        show_default=True,
        help="Length normalization, from 0 to 2. A text's score is its log-probability divided "
        "by its length to this power, so higher values favour longer texts.",
    ),
    click.option(
        "--vocabulary",
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="A file that lists names and terms to favour.",
    ),
    click.option(
        "--speech-detection/--no-speech-detection",
        default=True,
        help="Skip silence and music.  [default: on]",
    ),
    click.option(
        "--exact",
        is_flag=True,
        help="Compute in float32, without the speed-ups that approximate. It is much slower.",
    ),
    click.option("--device", help="cpu, cuda, cuda:1 or mps.  [default: cuda if present]"),
    click.option(
        "--precision",
        type=click.Choice(["int8", "bfloat16", "float16", "float32"]),
        help="The model's number format.  [default: the fastest on this hardware]",
    ),
    click.option(
        "--threads",
        type=click.IntRange(min=1),
        metavar="N",
        help="CPU threads to use.  [default: all cores]",
    ),
    click.option("--cluster", metavar="ADDRESS", help="Decode on this Dask scheduler's workers."),
]
_LOADING = ("model", "exact", "device", "precision", "threads", "cluster")


@dataclass(frozen=True)
class Decoding:
    """The shared flags' values: keyword arguments for `asr.load`, and for a decoding call."""

    loading: dict[str, Any]
    options: dict[str, Any]

    @property
    def task(self) -> str:
        return self.options.get("task", Options.task)

    def load(self) -> Recognizer:
        from asr.transcription.recognizer import load

        recognizer = load(**self.loading)
        # The imports are over. Closed audio files keep their buffers until the collector comes.
        gc.freeze()
        gc.set_threshold(2000)
        return recognizer


def decoding_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared flags, and pass their values as one `decoding` argument."""

    @functools.wraps(command)
    def gather(**arguments: Any) -> None:
        from asr.files import read_text
        from asr.text.terms import read_terms

        loading = {name: arguments.pop(name) for name in _LOADING}
        names = [field.name for field in fields(Options) if field.name in arguments]
        options = {name: arguments.pop(name) for name in names}
        if options["task"] is None:  # a checkpoint may have a default of its own
            del options["task"]
        path = options["vocabulary"]
        options["vocabulary"] = read_terms(read_text(path)) if path else ()
        Options(**options)  # a wrong value is refused before any model loads
        command(decoding=Decoding(loading, options), **arguments)

    return functools.reduce(lambda inner, flag: flag(inner), reversed(_FLAGS), gather)
