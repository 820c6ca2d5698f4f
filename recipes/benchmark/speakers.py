"""Measure speaker labels on one half of what prepare_speakers.py laid out.

Prints the count found and the share of misattributed words or the DER of each recording, and the
CPU time of labelling beside that of transcribing. The number of speakers is never given.
Transcripts are kept in the folder as NAME.json. Delete them to transcribe, and be timed, again.
"""

import argparse
import io
import subprocess
import time
from collections import Counter, defaultdict
from pathlib import Path

import soundfile
from pyannote.core import Annotation, Segment, Timeline
from pyannote.database.util import load_rttm
from pyannote.metrics.diarization import DiarizationErrorRate

import asr
from asr.audio.reading import read_samples

COLLAR = 0.5  # seconds in all, so 0.25 on each side of a boundary of the reference
# senko has dependencies of its own, so it runs in another environment and writes RTTM.
SENKO = """
import pathlib, sys, senko
diarizer = senko.Diarizer(device="cpu", warmup=False)
for path in map(pathlib.Path, sys.argv[1:]):
    turns = (diarizer.diarize(str(path)) or {}).get("merged_segments", [])
    path.with_suffix(".rttm").write_text("".join(
        f"SPEAKER a 1 {t['start']} {t['end'] - t['start']} <NA> <NA> {t['speaker']} <NA> <NA>\\n"
        for t in turns
    ))
"""


def read_rttm(text: str) -> Annotation:
    return next(iter(load_rttm(io.StringIO(text)).values())) if text else Annotation()


def run_senko(python: Path, recordings: list[Path], folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    new = [path for path in recordings if not (folder / f"{path.stem}.rttm").exists()]
    copies = [folder / f"{path.stem}.wav" for path in new]
    for path, copy in zip(new, copies, strict=True):
        soundfile.write(copy, read_samples(asr.Source(path)), 16_000)
    if copies:
        subprocess.run([python, "-c", SENKO, *copies], check=True)


def word_errors(audio: Path, transcript: asr.Transcript) -> dict[str, float]:
    reference = audio.with_suffix(".txt")
    counts = asr.score(reference, [asr.render(transcript, "txt")]).speaker_counts
    return {
        "speakers": counts.reference_speakers,
        "found": counts.hypothesis_speakers,
        "total": counts.aligned_words,
        "wrong speaker": counts.misattributed_words,
    }


def time_errors(audio: Path, rttm: str) -> dict[str, float]:
    turns = read_rttm(rttm)
    reference = read_rttm(audio.with_suffix(".rttm").read_text(encoding="utf-8"))
    whole = Timeline([Segment(0, soundfile.info(audio).duration)])
    parts = DiarizationErrorRate(COLLAR).compute_components(reference, turns, uem=whole)
    kinds = {kind: parts[kind] for kind in ("missed detection", "false alarm", "confusion")}
    counts = {"speakers": len(reference.labels()), "found": len(turns.labels())}
    return {**counts, "total": parts["total"], "DER": sum(kinds.values()), **kinds}


def show(name: str, system: str, errors: dict[str, float]) -> None:
    rates = (f"{kind} {errors[kind] / errors['total']:.2%}" for kind in list(errors)[3:])
    print(f"{name:14} {system:6} {errors['found']} of {errors['speakers']}  ", ", ".join(rates))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("half", type=Path, help="the folder `held-out` or `tuning`")
    parser.add_argument("--model", default="auto")
    parser.add_argument("--speaker-model", type=Path)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--senko", type=Path, help="a Python that has senko, to measure it too")
    arguments = parser.parse_args()
    half, threads = arguments.half, arguments.threads

    timed = sorted(half.glob("*/*.flac"))  # their references are RTTM
    if arguments.senko:
        run_senko(arguments.senko, timed, half / "senko")
    recognizer = asr.load(arguments.model, threads=threads)
    totals: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    transcribing = labelling = 0.0
    for audio in [*sorted(half.glob("*/*.mp3")), *timed]:
        stored = half / f"{audio.stem}.json"
        if is_new := not stored.exists():
            if not transcribing:  # loading the model isn't counted
                recognizer.transcribe(asr.Source(audio, end=10), language="en")
            started = time.process_time()
            transcript = recognizer.transcribe(audio, language="en")
            transcribing += time.process_time() - started
            stored.write_text(asr.render(transcript, "json"), encoding="utf-8")
        started = time.process_time()
        labelled = asr.label_speakers(
            asr.read_transcript(stored),
            audio,
            speaker_model=arguments.speaker_model,
            threads=threads,
        )
        labelling += is_new * (time.process_time() - started)
        if audio in timed:
            results = {"asr": time_errors(audio, asr.render(labelled, "rttm"))}
            if arguments.senko:
                theirs = (half / "senko" / f"{audio.stem}.rttm").read_text()
                results["senko"] = time_errors(audio, theirs)
        else:
            results = {"asr": word_errors(audio, labelled)}
        for system, errors in results.items():
            show(audio.stem, system, errors)
            totals[audio.parent.name, system].update(errors)
    for (kind, system), errors in totals.items():
        show(kind, system, errors)
    if transcribing:
        print(f"CPU time: {transcribing:.1f} s to transcribe, {labelling:.1f} s to label")


if __name__ == "__main__":
    main()
