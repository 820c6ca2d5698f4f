"""asr transcribe"""

import sys
from pathlib import Path

import click

from asr.cli.console import note, progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.output import Output, Writing, output_flags
from asr.cli.recordings import find_sources, part_flags
from asr.cli.speaker_flags import speaker_flags
from asr.transcripts.transcript import Transcript


@click.command()
@click.argument("audio", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@output_flags
@click.option("--n-best", default=1, metavar="N", help="Show the N best texts, with their scores.")
@click.option(
    "--channels",
    metavar="LABEL,LABEL",
    help="Transcribe each channel separately, as a speaker with this label.",
)
@part_flags
@speaker_flags
@decoding_flags
def transcribe(
    decoding: Decoding,
    writing: Writing,
    audio: tuple[str, ...],
    start: float | None,
    end: float | None,
    channels: str | None,
    track: int | None,
    speakers: str | None,
    speaker_model: Path | None,
) -> None:
    """Transcribe audio or video.

    AUDIO is one or more files or folders, or - for standard input.
    """
    sources, failed = find_sources(audio, start or 0.0, end, track)
    inputs = len(sources) + failed
    output = Output(writing, sources)
    if jobs := output.jobs:
        labels = [label.strip() for label in channels.split(",")] if channels else []
        if "rttm" in writing.formats and not labels:
            speakers = speakers or "auto"
        shows_times = writing.timestamps or set(writing.formats) != {"txt"}
        recognizer = decoding.load()
        with progress_bar("Transcribing") as progress:
            results = recognizer.transcribe_many(
                [job.source for job in jobs],
                channels=labels,
                speakers=speakers,
                speaker_model=speaker_model,
                resume=repr((Path.cwd(), audio)),
                progress=progress,
                on_segment=output.segment if decoding.options["n_best"] == 1 else None,
                refine_times=bool(shows_times or labels or speakers),
                **decoding.options,
            )
            for job, result in zip(jobs, results, strict=True):
                if not output.finish(job, result, job.source.name, job.source):
                    failed += 1
                elif isinstance(result, Transcript):
                    for remark in _remarks(result):
                        note(f"{job.source.name}: {remark}")
    if failed:
        if inputs > 1:  # by now, their own lines may have scrolled away
            note(f"{failed:,} of {inputs:,} inputs failed")
        sys.exit(1)


def _remarks(transcript: Transcript) -> list[str]:
    remarks = [f"warning: {warning}" for warning in transcript.warnings]
    if not transcript.segments:
        remarks.append("no speech found")
    facts = []
    if (probability := transcript.language_probability) is not None:
        doubt = "; if that is wrong, give --language" * (probability < 0.5)
        others = {each.language for each in transcript.segments} - {None, transcript.language}
        facts.append(f"language {transcript.language} (probability {probability:.2f}{doubt})")
        facts += [f"also {' and '.join(sorted(map(str, others)))}"] if others else []
    if transcript.segments and transcript.model != transcript.settings["model"]:
        facts.append(f"model {transcript.model}")
    if transcript.segments and transcript.settings.get("speakers") == "auto":
        count = len({each.speaker for each in transcript.segments})
        facts.append(f"{count} speaker{'s' * (count > 1)}")
    remarks += [", ".join(facts)] if facts else []
    if transcript.resumed_seconds:
        remarks.append(f"{transcript.resumed_seconds:.0f} s were taken from an interrupted run")
    return remarks
