"""The `asr` command. Subcommands import the library only when they run."""

import gc
import os
import signal
import sys
import threading
from typing import Any

import click

from asr.cli.align import align
from asr.cli.console import note, prepare_streams
from asr.cli.convert import convert
from asr.cli.diagnose import diagnose
from asr.cli.evaluate import evaluate
from asr.cli.listen import listen
from asr.cli.score import score
from asr.cli.serve import serve
from asr.cli.train import train
from asr.cli.transcribe import transcribe
from asr.cli.tune import tune
from asr.errors import AsrError, UsageError
from asr.process import tune_process


class _Commands(click.Group):
    def add_command(self, command: click.Command, name: str | None = None) -> None:
        # In the list of commands, click cuts a long first sentence off unless it is given this.
        command.short_help = command.get_short_help_str(limit=200)
        super().add_command(command, name)

    def invoke(self, context: click.Context) -> Any:
        try:
            return super().invoke(context)
        except UsageError as error:
            raise click.UsageError(str(error)) from error
        except AsrError as error:
            raise click.ClickException(str(error)) from error
        except KeyboardInterrupt:
            resumes = context.invoked_subcommand in ("transcribe", "evaluate", "train")
            note("Interrupted." + " The same command goes on from what was finished." * resumes)
            sys.exit(128 + signal.SIGINT)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="asr-beam")
def cli() -> None:
    """Transcribe speech, measure word error rate, and explain each error."""


cli.add_command(transcribe)
cli.add_command(serve)
cli.add_command(listen)
cli.add_command(align)
cli.add_command(convert)
cli.add_command(evaluate)
cli.add_command(score)
cli.add_command(diagnose)
cli.add_command(tune)
cli.add_command(train)


def _run() -> None:
    try:
        try:
            cli(prog_name="asr")
        finally:
            sys.stdout.flush()
    except AsrError as error:  # standard output failed outside a command
        note(f"Error: {error}")
        sys.exit(1)


def main() -> None:
    tune_process()
    prepare_streams()
    # Importing torch makes a million objects that live to the end. At its usual pace the
    # collector walks them again and again, and once more on the way out: a second in all.
    gc.set_threshold(100_000)
    try:
        _run()
    except SystemExit as ending:
        if isinstance(ending.code, int) and ending.code and threading.active_count() > 1:
            # After Ctrl-C or an error, Python would wait for the workers to finish their batches.
            os._exit(ending.code)
        raise
    finally:
        gc.freeze()
