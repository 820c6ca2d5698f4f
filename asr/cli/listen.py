"""asr listen"""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

import click

from asr.audio.raw import SAMPLE_FORMATS
from asr.cli.captions import choose_printer
from asr.cli.console import note
from asr.cli.live_files import LiveFiles
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.output import Writing, output_flags
from asr.errors import AsrError, printable

if TYPE_CHECKING:
    from asr.audio.feed import Feed
    from asr.transcription.live_captions import Caption

_POLL_SECONDS = 0.1
_LAST_AUDIO_SECONDS = 0.5  # after a signal, for the audio that is still in a pipe or a device
_FIRST_AUDIO_SECONDS = 1.0  # after which the model loads, even if no audio has come


@click.command()
@click.argument("audio", metavar="[-]", required=False)
@click.option("--microphone", metavar="NAME", help="Its number, or a part of its name.")
@click.option("--list-microphones", is_flag=True, help="Show the devices that can record.")
@click.option("--sample-rate", type=int, metavar="HZ", help="Of raw PCM on standard input.")
@click.option("--channels", default=1, show_default=True, metavar="N", help="Of raw PCM.")
@click.option(
    "--sample-format",
    type=click.Choice(SAMPLE_FORMATS),
    default="s16le",
    show_default=True,
    help="Of raw PCM.",
)
@click.option(
    "--track", type=click.IntRange(min=1), metavar="N", help="This audio track of the stream."
)
@click.option("--name", metavar="STEM", help="Of the saved files.  [default: the date and time]")
@output_flags
@decoding_flags
def listen(
    decoding: Decoding,
    writing: Writing,
    audio: str | None,
    microphone: str | None,
    list_microphones: bool,
    name: str | None,
    **stream: Any,
) -> None:
    """Caption the microphone or a stream as it is spoken.

    Give - to read standard input. Ctrl-C ends it. With --output-dir, the transcript is saved in
    each --output-format as it grows. Without it, txt prints each final caption, and json prints
    partial and final captions.
    """
    if list_microphones:
        _list_microphones()
        return
    _check_input(audio, microphone)
    files = LiveFiles(writing, name)
    printer = choose_printer(writing.formats, writing.output_dir is not None, writing.timestamps)
    feed = _open(audio, microphone, stream)  # it keeps what arrives while the model loads
    failures: list[AsrError] = []

    def guarded(output: Any) -> Any:
        """Once standard output is closed, listening ends, but the transcript is still saved."""

        def call(value: Any) -> None:
            try:
                output(value)
            except AsrError as error:
                failures.append(error)
                feed.end()

        return call

    def show(caption: Caption) -> None:
        files.add(caption)
        printer.show(caption)

    with _ending_on_signals(feed) as signals:
        _check_beginning(feed)
        listener = decoding.load().listen(
            feed,
            on_caption=guarded(show),
            on_note=guarded(printer.note),
            **decoding.options,
        )
        signals.is_loading = False
        try:
            while not listener.wait(_POLL_SECONDS) and not signals.is_urgent:
                files.update(lambda: listener.transcript, guarded(printer.note))
            listener.close(finish=False)
        finally:
            transcript = listener.transcript
            if transcript.duration:
                files.save(transcript)
    if failures:
        raise failures[0]
    if signals.is_urgent:
        sys.exit(128 + signal.SIGINT)
    if not transcript.segments:
        note("no speech found")


def _check_beginning(feed: Feed) -> None:
    """Refuse an input that is no audio before a model is downloaded for it."""
    deadline = time.monotonic() + _FIRST_AUDIO_SECONDS
    while not (feed.seconds or feed.ended) and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS / 10)
    if feed.ended and not feed.seconds:
        raise feed.error or AsrError("the input holds no audio samples")


def _list_microphones() -> None:
    from asr.audio.microphone import Microphone

    if not (devices := Microphone.devices()):
        raise AsrError("there is no microphone")
    for number, name in devices.items():
        print(f"{number}\t{printable(name)}")


def _check_input(audio: str | None, microphone: str | None) -> None:
    context = click.get_current_context()
    for flag in ("sample_rate", "channels", "sample_format", "track") if audio is None else ():
        if context.get_parameter_source(flag) is click.core.ParameterSource.COMMANDLINE:
            raise click.UsageError(f"--{flag.replace('_', '-')} is for standard input; add -")
    if audio not in (None, "-"):
        raise click.UsageError("listen takes the microphone, or -; for a file, use asr transcribe")
    if audio and microphone:
        raise click.UsageError("give either - or --microphone")
    if audio and (sys.stdin is None or sys.stdin.isatty()):
        raise click.UsageError("- reads audio from standard input, but nothing is piped in")


def _open(audio: str | None, microphone: str | None, stream: dict[str, Any]) -> Feed:
    if audio is not None:
        from asr.audio.streams import Stream

        # Python can't shut down while a thread waits inside a buffered reader.
        return Stream(getattr(sys.stdin.buffer, "raw", sys.stdin.buffer), **stream)
    from asr.audio.microphone import Microphone

    feed = Microphone(int(microphone) if microphone and microphone.isdecimal() else microphone)
    note(f"Listening to {feed.name}. Captions begin once the model has loaded; Ctrl-C ends.")
    return feed


class _Signals:
    """The first signal ends the audio. A second Ctrl-C asks not to wait for its text."""

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._first: float | None = None  # when it came
        self.is_loading, self.is_urgent = True, False

    def __call__(self, number: int, frame: object) -> None:
        if self._first is None:
            self._first = time.monotonic()
            self._end_audio()
        # A program that started this one may pass on the same Ctrl-C, which then comes twice.
        elif number == signal.SIGINT and time.monotonic() > self._first + _LAST_AUDIO_SECONDS:
            self.is_urgent = True
            if self.is_loading:
                raise KeyboardInterrupt

    def _end_audio(self) -> None:
        timer = threading.Timer(_LAST_AUDIO_SECONDS, self._feed.end)
        timer.daemon = True
        timer.start()
        if self.is_loading or self._feed.lag > 1:
            with suppress(OSError):  # print can't be called while another print is interrupted
                os.write(2, b"\nFinishing the audio that is waiting; Ctrl-C again leaves it out.\n")


@contextmanager
def _ending_on_signals(feed: Feed) -> Iterator[_Signals]:
    handler = _Signals(feed)
    names = [name for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {number: signal.getsignal(number) for number in map(vars(signal).get, names) if number}
    for number, old in before.items():
        if old is not signal.SIG_IGN or number == signal.SIGINT:  # nohup ignores SIGHUP
            signal.signal(number, handler)
    try:
        yield handler
    finally:
        feed.close()
        for number, old in before.items():
            signal.signal(number, old)
