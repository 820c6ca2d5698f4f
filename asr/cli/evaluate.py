"""`asr evaluate`."""

from pathlib import Path

import click

from asr.cli.console import note, progress_bar
from asr.cli.model_flags import Decoding, decoding_flags
from asr.cli.reference import check_reference, set_or_recording, words_or_file
from asr.cli.scoring_flags import Scoring, note_problems, scoring_flags
from asr.cli.speaker_flags import speaker_flags


@click.command()
@set_or_recording
@scoring_flags
@speaker_flags
@decoding_flags
def evaluate(
    path: Path,
    reference: str | None,
    decoding: Decoding,
    scoring: Scoring,
    speakers: str | None,
    speaker_model: Path | None,
) -> None:
    """Transcribe a test set and measure its word error rate.

    TEST_SET is a folder or a manifest: a transcript beside each recording (text, SRT, VTT or
    TextGrid), STM, SegLST, LibriSpeech, Kaldi, lhotse, NeMo, Common Voice, Sphinx, Parquet, CSV or
    TSV. One recording needs --reference. Run the same command again to resume an interrupted run.
    """
    from asr.audio.source import Source
    from asr.datasets.single import single_recording
    from asr.datasets.transcripts import read_transcript
    from asr.evaluation import scoring as library
    from asr.reports.scores import report
    from asr.text.guessing import guess_language

    task = decoding.task
    check_reference(path, reference)
    if (said := words_or_file(reference, task, scoring)) is None:
        test_set = scoring.read_test_set(path, task)
    else:
        test_set = single_recording(Source(path), read_transcript(said))
    references = (utterance.reference for utterance in test_set.utterances)
    if task == "translate" and guess_language(references) != "en":
        note("The references don't look like English; name the translations with --text-column")
    recognizer = decoding.load()
    with progress_bar("Transcribing") as progress:
        evaluation = library.evaluate(
            recognizer,
            test_set,
            normalizer=scoring.normalizer,
            speakers=speakers,
            speaker_model=speaker_model,
            resume=True,
            progress=progress,
            **decoding.options,
        )
    if speakers and evaluation.speaker_counts is None:
        note("Speakers aren't scored: the references name none, or no words were heard")
    failed = note_problems(evaluation)
    scoring.show(report(evaluation), evaluation)
    if failed:
        raise SystemExit(1)
