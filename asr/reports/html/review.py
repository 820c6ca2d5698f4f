"""The page on which a person checks a transcript against its recording, and corrects it."""

import json
from base64 import b64encode
from dataclasses import replace
from pathlib import PurePath

import xxhash

from asr.audio import clock
from asr.audio.source import Audio, Source
from asr.errors import AudioError, UsageError, printable
from asr.reports.html.templating import environment, pack
from asr.transcripts.edits import timed_words
from asr.transcripts.subtitles import LINE_WIDTH, MAX_LINES, check_layout
from asr.transcripts.transcript import DOUBTFUL, Transcript
from asr.transcripts.writers import to_json

_PIECE = 3_000_000  # bytes of audio in one element, since a browser limits the length of a string


def render_review(
    transcript: Transcript,
    audio: Audio | Source | None = None,
    name: str | None = None,
    *,
    timestamps: bool = False,
    line_width: int = LINE_WIDTH,
    max_lines: int = MAX_LINES,
) -> str:
    """The contents of an HTML file in which a person can listen to a transcript and correct it.

    The page holds the part of `audio` that was transcribed, at about 14 MB an hour. Without it, the
    page asks for the recording. `name` is the recording's. The other options are those of `render`,
    for the text and the subtitles that the page saves.
    """
    if not isinstance(transcript, Transcript):
        raise UsageError(f"only a Transcript can be reviewed, not {type(transcript).__name__}")
    check_layout(line_width, max_lines)
    source = audio if audio is None or isinstance(audio, Source) else Source(audio)
    name = name or (source.name if source else None)
    opus, beginnings = _audio(transcript, source)
    segments = tuple(replace(each, words=timed_words(each)) for each in transcript.segments)
    stored = to_json(replace(transcript, segments=segments), name)
    # A browser's JSON has no NaN.
    fields = json.loads(stored, parse_constant=lambda _: None)
    data = {
        "transcript": fields,
        # Edits are stored under this, by each word's index. It stays the same if the file is moved.
        "key": xxhash.xxh3_64_hexdigest(json.dumps(fields["segments"]).encode()),
        "stem": PurePath(name).stem if name not in (None, "-") else "transcript",
        "beginnings": beginnings,
        "layout": {"timestamps": timestamps, "lineWidth": line_width, "maxLines": max_lines},
    }
    pieces = [b64encode(opus[at : at + _PIECE]).decode() for at in range(0, len(opus), _PIECE)]
    subject = printable(PurePath(name or "").name)
    template = environment().get_template("review.html")
    return template.render(
        transcript=transcript, subject=subject, doubtful=DOUBTFUL, data=pack(data), audio=pieces
    )


def _audio(
    transcript: Transcript, source: Source | None
) -> tuple[bytes, list[tuple[float, float]]]:
    if source is None or not transcript.duration:
        return b"", [(0, 0)]
    from asr.reports.html.clips import whole_recording  # only a page with audio needs a codec

    end = transcript.start + transcript.duration
    try:
        whole = whole_recording(replace(source, start=transcript.start, end=end))
    except AudioError as error:
        raise AudioError(f"{source.name}: {error}") from error
    if not whole.beginnings or any(each.start > whole.end for each in transcript.segments):
        raise AudioError(
            f"{source.name}: it ends at {clock(whole.end)}, before the transcript does; "
            "is it the right recording?"
        )
    return whole.opus, whole.beginnings
